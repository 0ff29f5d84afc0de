"""From an edit that is written as a block to a call of a file tool."""

from itertools import takewhile
from typing import NamedTuple

from ..finding.blocks import nest_at
from ..finding.excerpts import Excerpt
from ..finding.line_signs import ENTRY
from ..finding.passages import margin_of
from ..finding.words import telling_words, words_in
from ..protocols.base import ToolCall
from . import placing
from .among_its_like import among_its_like
from .forms import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE, Written
from .guess import SURE
from .likely_lines import is_to_precede
from .line_edits import STEP, Edit, renumbered, with_its_comma, with_its_remark
from .marks import in_its_column
from .new_functions import as_a_property, new_method
from .new_sections import in_a_changelog
from .overrun import without_copied_tail
from .removals import is_a_removal
from .second_keys import over_namesakes
from .state import RunState

_MOST_RIVALS, _MOST_LINES_BELOW_HEADING = 5, 6


class Rivals(NamedTuple):
    """The places that a block may mean, each under the lines that tell it from the others."""

    written: Written
    places: dict[str, list[int]]


def call_for(run: RunState, written: Written, asked: Rivals | None) -> tuple[ToolCall, Rivals | None]:
    """`asked` are the places that the model was to choose from."""
    text = run.files.text(written.path)
    if text and written.form in (ADD, REWRITE):
        written = written._replace(new=without_copied_tail(text, written.new))
    if text and written.form in (ADD, INSERT):
        written = written._replace(new=as_a_property(run.aim, text, written.new))
    form, path, old, new = written
    excerpt = run.findings.of(path) or (Excerpt(text, [], []) if text else None)
    if asked and excerpt and form == REMOVE and (place := asked.places.get("\n".join(old or ()))):
        excerpt, written = Excerpt(excerpt.text, place, []), asked.written  # the other lines merely told the place

    def call_at(shown: Excerpt) -> ToolCall | None:
        edit = _edit_for(run, written, shown)
        return ToolCall("edit_file", {"path": path, **edit.as_arguments(shown.text.lines)}) if edit else None

    if excerpt and (call := call_at(excerpt)):
        return call, None
    if old is None:
        args = {"path": path, "content": "\n".join(new) + "\n", **({"append": True} if form == ADD else {})}
        return ToolCall("write_file", args, fault="that is not a whole function." if form == REWRITE else None), None
    args = {"path": path, "old": "\n".join(old), "new": "\n".join([*old, *new] if form == INSERT else new)}
    if not (excerpt and len(places := _told_apart(excerpt, old, by_what_follows=form == REMOVE)) > 1):
        return ToolCall("edit_file", args), None
    if (meant := _the_one_spoken_of(places, run.aim)) and (call := call_at(Excerpt(excerpt.text, meant, []))):
        return call, None
    doubt = f"that stands in {len(places)} places. Which one is meant?\n" + "\nor\n".join(places)
    return ToolCall("edit_file", args, fault=doubt), Rivals(written, places)


def _edit_for(run: RunState, written: Written, excerpt: Excerpt) -> Edit | None:
    text = excerpt.text
    edit = _placed(run, written, excerpt)
    if edit or written.form == ADD:
        edit = over_namesakes(text, edit or Edit(range(len(text.lines), len(text.lines)), written.new)) or edit
    return edit and with_its_comma(text, edit)


def _placed(run: RunState, written: Written, excerpt: Excerpt) -> Edit | None:
    form, _, old, new = written
    if form == ADD and (method := new_method(run.aim, excerpt.text)):
        excerpt = Excerpt(excerpt.text, excerpt.indexes, [method.after])
    if form in (ADD, INSERT) and (edit := placing.merged(excerpt, new)):
        return edit
    if form == ADD and excerpt.text.is_prose:
        return in_a_changelog(excerpt.text, new)
    if form == ADD:
        return placing.with_functions(excerpt, new) or among_its_like(excerpt.text, new)
    if old is None:
        return None if form == CREATE else placing.with_functions(excerpt, new)
    if form == REMOVE or (form == EDIT and run.guess.is_to("remove") and is_a_removal(excerpt.text, old, new)):
        return placing.removed(excerpt, old, run.aim)
    if form == EDIT and _is_another_entry(run, excerpt, old, new):
        form = INSERT
    if form == EDIT:
        new = in_its_column(excerpt.text, old, new)
    if form == INSERT and (edit := _before_its_entry(excerpt, old, new, run.aim)):
        return edit
    if form != INSERT and excerpt.text.is_prose and not run.guess.is_to("remove"):
        new = with_its_remark(old, new, run.aim)
    return placing.inserted(excerpt, old, new) if form == INSERT else placing.replaced(excerpt, old, new)


def _is_another_entry(run: RunState, excerpt: Excerpt, old: list[str], new: list[str]) -> bool:
    """To add to a list, a model may write the new entry over its neighbour, of which the task says nothing."""
    is_an_entry = excerpt.text.is_prose and len(old) == len(new) == 1 and ENTRY.match(old[0]) and ENTRY.match(new[0])
    if not (is_an_entry and run.guess.kind == "add" and run.guess.may_be("add", share=SURE)):
        return False
    words = {word for word in telling_words(old[0]) if not word.isdigit()}
    return bool(words) and words.isdisjoint(words_in(f"{new[0]} {run.aim}"))


def _before_its_entry(excerpt: Excerpt, old: list[str], new: list[str], aim: str) -> Edit | None:
    """The form adds only after a line. Where the new entry says "before" itself, that is its wording."""
    text, places = excerpt.text, placing.places_of(excerpt, old)
    if len(places) != 1 or not new:
        return None
    at = places[0][0]
    if not is_to_precede(old[0], aim):  # the model took another entry of the list
        entries = takewhile(lambda index: ENTRY.match(text.lines[index]), range(at, -1, -1))
        if len(meant := [index for index in entries if is_to_precede(text.lines[index], aim)]) != 1:
            return None
        at = meant[0]
    if is_to_precede(text.lines[at], " ".join(new)):
        return None
    lines = [margin_of(text.lines[at]) + line.strip() for line in new if line.strip() != old[0].strip()]
    above = STEP.match(text.lines[at - 1]) if at else None
    return renumbered(text, at, lines, above) if above and lines else Edit(range(at, at), lines)


def _the_one_spoken_of(places: dict[str, list[int]], aim: str) -> list[int] | None:
    """Whose heading has a word of the task, where no other place has a word of its own in the task."""
    asked = set(telling_words(aim))
    said = {told: asked.intersection(words_in(told)) for told in places}
    shared = set.intersection(*said.values())
    meant = [told for told in places if said[told] - shared]
    is_clear = len(meant) == 1 and not (said[meant[0]] - shared).isdisjoint(words_in(meant[0].partition("\n")[0]))
    return places[meant[0]] if is_clear else None


def _told_apart(excerpt: Excerpt, old: list[str], *, by_what_follows: bool) -> dict[str, list[int]]:
    """Each place with its heading or neighbours. The items of a list may differ only below their first line."""
    text, places = excerpt.text, placing.places_of(excerpt, old)[:_MOST_RIVALS]

    def from_above(place: list[int]) -> range:
        heading = max(text.headings(place[0]), default=0)
        return range(heading if place[0] - heading <= _MOST_LINES_BELOW_HEADING else place[0] - 2, place[-1] + 1)

    def from_below(place: list[int]) -> list[int]:
        return [*text.headings(place[0])[-1:], *place, place[-1] + 1]

    opens_a_nest = by_what_follows and all(len(nest_at(text, place[-1])) > 1 for place in places)
    for lines_of in (from_below, from_above) if opens_a_nest else (from_above,):
        told = ["\n".join(text.lines[i] for i in lines_of(place) if i in excerpt.indexes) for place in places]
        told = [lines.strip("\n") for lines in told]
        if len(set(told)) == len(told):
            return dict(zip(told, places, strict=True))
    return {}
