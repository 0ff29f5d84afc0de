"""One pass over a reply, from marker to marker. The first complete step outside reasoning wins."""

import re
from collections.abc import Iterator
from dataclasses import replace

from . import markers, reasoning
from .answers import drop_residue
from .dialects import READERS, harmony
from .steps import SPACE, Answer, Call, Malformed, Reader, Reading, pattern, skip

_THOUGHT_LABEL = pattern(rf"[\s>#*•+-]{{0,20}}?(?:\d\. )?{markers.label(markers.THOUGHT, colon_optional=True)}")
_MARKUP = pattern(rf"{markers.CALL_TAG}|<[|｜][^<>\n]{{1,40}}>|^[ \t]{{0,8}}(?:```|~~~)\w{{0,20}}")
_ACTION_LABEL = pattern(markers.line_label(markers.ACTION))
_REPLY_END = pattern(rf"\s*(?:\Z|{markers.END_OF_TURN})")


def _pass_over(text: str, found: re.Match[str]) -> Reading:
    return Reading("text", found.end())


def _read_lone_closing(text: str, found: re.Match[str]) -> Reading:
    return Reading("reasoning" if reasoning.ends_reasoning(text, found) else "text", found.end())


_FENCE = Reader(pattern(markers.FENCE), _pass_over)
_LONE_CLOSING = Reader(reasoning.CLOSING, _read_lone_closing)
_ALL = (reasoning.BLOCK, _LONE_CLOSING, *READERS, _FENCE, Reader(pattern(markers.QUOTED), _pass_over))


def find_step(text: str) -> Call | Answer | None:
    settled: tuple[int, Reading] | None = None
    maybe: tuple[int, Reading] | None = None
    lead, reasoned = 0, False
    # Until the last closing tag is passed, any step may yet turn out to have been a draft.
    last_closing = max((found.start() for found in reasoning.CLOSING.finditer(text)), default=-1)
    for reader, start, reading in _readings(text):
        if reading.kind == "reasoning":
            if reader is _LONE_CLOSING and not reasoned:
                settled = maybe = None
            reasoned = True
            if not (settled or maybe):
                lead = reading.end
        elif reading.kind == "step":
            settled = settled or (start, reading)
        elif reading.kind == "maybe" and not (maybe and maybe[1].step):
            maybe = (start, reading)
        elif reading.kind == "result":
            settled = settled or maybe
        if settled and (reasoned or reading.end > last_closing):
            break
    start, reading = settled or maybe or (0, Reading("text", 0))
    step = reading.step
    return step and replace(step, thought=step.thought or _thought(text[lead:start]))


def without_reasoning(text: str) -> str:
    at = skip(SPACE, text, 0)
    if not (reasoning.OPENING.match(text, at) or harmony.HEADER.match(text, at)):
        closings = ((reader, reading) for reader, _, reading in _readings(text) if reading.kind == "reasoning")
        reader, reading = next(closings, (None, Reading("text", at)))
        at = reading.end if reader is _LONE_CLOSING else at
    while True:
        at = skip(SPACE, text, at)
        if block := reasoning.OPENING.match(text, at):
            at = reasoning.BLOCK.read(text, block).end
        elif header := harmony.HEADER.match(text, at):
            at = harmony.skip_reasoning(text, header)
        else:
            return drop_residue(text[at:])


def _readings(text: str) -> Iterator[tuple[Reader, int, Reading]]:
    # Each reader's next marker is remembered, so that no stretch of text is searched twice for it.
    upcoming = [(reader, found) for reader in _ALL if (found := reader.marker.search(text))]
    lead, unwrapped = skip(SPACE, text, 0), False
    while upcoming:
        reader, found = min(upcoming, key=lambda pair: pair[1].start())
        if reader is _FENCE:
            reading = _read_fence(text, found, leads=found.start() == lead and not unwrapped)
            unwrapped = unwrapped or reading.end == found.end()  # once only: each try reads to the fence's end
        else:
            reading = _read(reader, text, found)
        yield reader, found.start(), reading
        at = max(reading.end, found.start() + 1)
        if reading.kind == "reasoning":
            lead = skip(SPACE, text, at)
        upcoming = [
            (reader, ahead)
            for reader, found in upcoming
            if (ahead := found if found.start() >= at else reader.marker.search(text, at))
        ]


def _read(reader: Reader, text: str, found: re.Match[str]) -> Reading:
    try:
        return reader.read(text, found)
    except Malformed as stop:
        return Reading("step", stop.at)


def _read_fence(text: str, opening: re.Match[str], *, leads: bool) -> Reading:
    """A fence holds data, unless it wraps the whole reply or holds nothing but a call in some native format."""
    inside = skip(SPACE, text, opening.end())
    end = markers.fence_end(text, opening, opening.end()) or len(text)
    labelled = markers.STEP_LABEL.match(text, opening.end()) or markers.STEP_LABEL.match(text, inside)
    if leads:
        whole = _REPLY_END.match(text, end) or markers.RESULT.match(text, skip(SPACE, text, end))
        nested = labelled and drop_residue(text[-200:]).endswith(opening["fence"])
        if whole or nested or _THOUGHT_LABEL.match(text, inside):
            return Reading("text", opening.end())
    if labelled or opening["language"].lower() not in ("", "json", "json5", "jsonc", "xml", "text"):
        return Reading("text", end)
    reading = _read_at(text, inside)
    if reading.kind == "text" and reading.end < end:  # an outer tag, such as <tool_call>
        reading = _read_at(text, skip(SPACE, text, reading.end))
    if reading.end > end:  # what looked like the fence's end was in a string
        end = markers.fence_end(text, opening, reading.end) or len(text)
    return Reading("maybe" if reading.step else "text", end, reading.step)


def _read_at(text: str, at: int) -> Reading:
    readings = (_read(reader, text, found) for reader in READERS if (found := reader.marker.match(text, at)))
    return next(readings, Reading("text", at))


def _thought(before: str) -> str:
    if action := _ACTION_LABEL.search(before):
        before = before[: action.start()]
    before = _MARKUP.sub("", before).strip()
    return before[skip(_THOUGHT_LABEL, before, 0) :].strip()
