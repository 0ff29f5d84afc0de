"""Where a final answer ends: models run on into further steps, turns and half a stop word."""

import re

from . import markers, reasoning
from .steps import pattern

_RUNAWAY = markers.line_label(f"{markers.THOUGHT}|{markers.ACTION}|{markers.FINAL}|{markers.OBSERVATION}|question")
_LANDMARK = pattern(
    rf"{markers.FENCE}|(?P<quoted>{markers.QUOTED})|(?P<label>{_RUNAWAY})|(?P<closing>{reasoning.CLOSING.pattern})"
    rf"|{markers.END_OF_TURN}|^[ \t]*(?:{markers.CALL_TAG}|<function=|<tool_response>|<think>)"
)
_ALWAYS_A_STEP = pattern(markers.label(f"thought|{markers.FINAL}|observation"))
_REST_OF_CALL = pattern(
    rf"[ \t]{{0,4}}[\w.]{{1,80}}(?:\(\w{{1,80}}=|[(\[]\{{)|\s{{0,8}}(?:```\w{{0,9}}\s{{1,8}})?\{{"
    rf"|\s{{0,4}}[^\n]{{0,120}}?(?:\n[\s>#*•+-]{{0,20}})?{markers.label(f'(?=action|tool)(?:{markers.INPUT})')}"
)
_NEXT_THOUGHT = pattern(r"[^\n]{0,500}\s{1,4}thought:")
_HALF_STOP_WORD = r"\n[*# ]{0,4}(?-i:Obs(?:e(?:r(?:v(?:a(?:t(?:i(?:on?)?)?)?)?)?)?)?)|<\|\w{0,20}\|?"
_RESIDUE = pattern(rf"(?:(?:{markers.END_OF_TURN})\s*)+\Z|(?:{_HALF_STOP_WORD})\Z")


def drop_residue(text: str) -> str:
    text = text.strip()
    found = _RESIDUE.search(text, max(0, len(text) - 100))
    return text[: found.start()].rstrip() if found else text


def read_answer(text: str, start: int) -> tuple[str, int]:
    end = _find_end(text, start)
    answer = drop_residue(text[start:end])
    if answer.endswith("```") and answer.count("```") == 1:  # of a fence around the whole reply
        answer = answer.rstrip("`").rstrip()
    return answer, end


def _find_end(text: str, start: int) -> int:
    at = start
    while found := _LANDMARK.search(text, at):
        at = found.end()
        if found["fence"]:
            closed = markers.fence_end(text, found, at)
            if closed is None:
                closes_wrapper = not found["language"] and text.find(found["fence"], 0, start) >= 0
                return found.start() if closes_wrapper else len(text)
            at = closed
        elif found["label"]:
            if _opens_step(text, found):
                return found.start()
        elif found["closing"]:
            if reasoning.ends_reasoning(text, found):
                return found.start()
        elif not found["quoted"]:
            return found.start()
    return len(text)


def _opens_step(text: str, label: re.Match[str]) -> bool:
    """An answer may well hold `Action: call the plumber`, or a list with an item `- Observation: ...`."""
    if "question" in label[0].lower():
        return bool(_NEXT_THOUGHT.match(text, label.end()))
    if _ALWAYS_A_STEP.search(label[0]):
        return "observation" not in label[0].lower() or not label[0].lstrip().startswith(("- ", "* ", "+ ", "•"))
    return bool(_REST_OF_CALL.match(text, label.end()))
