"""Fuzz the reply parser: `pip install atheris`, then `python benchmarks/fuzz_parsers.py -max_total_time=600`."""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["edge_agent.protocols.parsing"]):
    import edge_agent.protocols.parsing.scanner  # noqa: F401  (else imported on first use, uninstrumented)
    from edge_agent.protocols.parsing import Call, parse_arguments, parse_reply, strip_reasoning

REPLIES = Path(__file__).parent.parent / "tests" / "parsing" / "replies.jsonl"


def check(data: bytes) -> None:
    text = data.decode("utf-8", "replace")
    parse_reply(text)
    parse_arguments(text)
    assert strip_reasoning(text) in text

    args = {"content": text}
    reply = f"Action: write\nAction Input: {json.dumps(args, ensure_ascii=len(data) % 2 == 0)}"
    assert parse_reply(reply) == Call("write", args)
    assert parse_reply(reply[: sum(data) % len(reply)]) is None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, line in enumerate(REPLIES.read_text("utf-8").splitlines()):
            Path(corpus, str(number)).write_text(json.loads(line)["reply"], "utf-8")
        atheris.Setup([*sys.argv, "-timeout=5", corpus], check)
        atheris.Fuzz()
