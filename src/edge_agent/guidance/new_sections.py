"""Where new text goes in prose. A small model puts it after any line that it was shown."""

from itertools import dropwhile

from ..finding.blocks import block_at, without_blank_end
from ..finding.passages import VERSION, Text
from ..finding.roles import role_of
from .line_edits import Edit


def in_a_changelog(text: Text, new: list[str]) -> Edit | None:
    """A new release goes above the newest, and a new item to the end of the first section."""
    releases = _releases(text)
    preamble = {"", *(line.strip() for line in text.lines[: releases[0]])} if releases else set()
    if not (releases and (new := list(dropwhile(lambda line: line.strip() in preamble, new)))):  # a model copies it
        return None
    if Text(text.path, new).opens_section(0):
        is_taken = any(text.lines[index].strip() == new[0].strip() for index in text.sections)
        return None if is_taken else Edit(range(releases[0], releases[0]), [*new, ""])
    above = [index for index in text.sections[1:] if index < releases[0]]  # such as "Unreleased"
    stop = block_at(text, [*above, *releases][0]).stop
    return Edit(range(stop, stop), new)


def as_a_section(text: Text, anchor: int, new: list[str]) -> Edit | None:
    """A new heading in the middle of a section would take over the rest of it."""
    if not (text.is_prose and text.sections and Text(text.path, new).opens_section(0)):
        return None
    if edit := in_a_changelog(text, new):
        return edit
    stop = next((index for index in text.sections if index > anchor), len(text.lines))
    stop = without_blank_end(text, range(anchor, stop)).stop
    return Edit(range(stop, stop), ["", *new])


def is_newest_first(text: Text) -> bool:
    """Whether it is a changelog that grows at its top."""
    return bool(_releases(text))


def title_of_release(text: Text, version: str) -> str:
    """How a new release's title starts: as the newest does, up to the version. Left free, a model copies an old one."""
    return VERSION.split(text.lines[_releases(text)[0]][:200])[0] + version


def _releases(text: Text) -> list[int]:
    if not (text.is_prose and role_of(text.path) == "history"):
        return []
    found = {index: version[0] for index in text.sections if (version := VERSION.search(text.lines[index][:200]))}
    versions = [[int(number) for number in version.split(".")] for version in found.values()]
    return list(found) if versions[:1] >= versions[-1:] else []
