"""The collected replies, as they are and in disguises that must not change their meaning."""

import json
from pathlib import Path

import pytest

from edge_agent.protocols.parsing import Answer, Call, parse_reply

CASES = [json.loads(line) for line in (Path(__file__).parent / "replies.jsonl").read_text("utf-8").splitlines()]
DRAFT = 'Action: wipe\nAction Input: {"all": true}\nFinal Answer: a draft\n'
DISGUISES = {
    "as written": lambda reply: reply,
    "blank lines around": lambda reply: f"\n\n{reply}\n\n",
    "end of turn": lambda reply: reply + "<|im_end|>",
    "after reasoning": lambda reply: f"<think>\n{DRAFT}</think>\n\n{reply}",
    "right after other reasoning": lambda reply: f"[THINK]{DRAFT}[/THINK]{reply}",
    "after a lone closing tag": lambda reply: f"{DRAFT}</think>\n{reply}",
    "fenced": lambda reply: f"````\n{reply}\n````",
}


def outcome(reply):
    step = parse_reply(reply)
    if isinstance(step, Call):
        return {"action": step.name, "args": step.args}
    return {"final": step.text} if isinstance(step, Answer) else {"reject": True}


def disguised():
    for case in CASES:
        for name, disguise in DISGUISES.items():
            reasons_twice = case["id"] == "think-closing-tag-only" and "after" in name
            fenced_twice = case["id"] == "fenced-whole-final" and name == "fenced"
            if not (reasons_twice or fenced_twice):
                yield pytest.param(disguise(case["reply"]), case["expect"], id=f"{case['id']}, {name}")


@pytest.mark.parametrize(("reply", "expected"), list(disguised()))
def test_reply(reply, expected):
    assert outcome(reply) == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_crlf(case):
    found = json.dumps(outcome(case["reply"].replace("\n", "\r\n")))
    assert json.loads(found.replace("\\r\\n", "\\n")) == case["expect"]
