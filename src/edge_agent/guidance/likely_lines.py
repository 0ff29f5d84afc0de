"""The shown lines that a change is most likely for.

Offered all lines, a small model copies from the top of the file, and never gets to the one that it means.
"""

import re
from collections.abc import Container

from ..finding.blocks import block_at, holds_one_line, is_an_item, is_meant_whole, opens_a_collection, words_naming
from ..finding.excerpts import Excerpt
from ..finding.line_signs import ENTRY
from ..finding.passages import Text, margin_of
from ..finding.roles import role_of
from ..finding.syntax import is_code
from ..finding.words import is_english, telling_words, words_in
from .findings import FEW_PASSAGES, removed_and_added
from .left_behind import places_left_behind
from .named_lists import named_list
from .removals import functions_to_go, without_outdone_lines
from .state import RunState

# How likely a line must be, beside the best. The more lines a small model is offered, the oftener it takes a wrong one.
_RIVAL, _RIVAL_AFTER_A_POLL, _RIVAL_IN_DOUBT, _WORTH_SHOWING = 0.3, 0.6, 0.05, 0.1
_MOST_COMPARED = 200
_LINES_AROUND, _SHORT_BLOCK = 2, 12
_BEFORE = re.compile(r"\b(?:before|above) ([^,.;:]{1,40})")


def likely_lines(run: RunState, shown: list[Excerpt]) -> list[Excerpt]:
    """Empty where we cannot tell, or the model has failed with them."""
    has_failed = run.tries or run.replies > len(run.acts) or any(act.result.failed for act in run.acts)
    is_a_correction = run.guess.kind == "fix" and not any(is_code(excerpt.path) for excerpt in shown[:1])
    if has_failed or not (run.guess.kind in ("set", "add", "delete") or is_a_correction):
        return []
    written = {line for change in run.changes for line in removed_and_added(change)[1]}
    if run.guess.is_to("remove"):
        shown = without_outdone_lines(_best(run, shown, without=written, rival=_RIVAL_IN_DOUBT), run.aim)
    return _best(run, shown, without=written)


def _best(run: RunState, shown: list[Excerpt], *, without: Container[str], rival: float = 0) -> list[Excerpt]:
    lines = [(e.path, i) for e in shown for i in e.indexes if (x := e.text.lines[i].rstrip()) and x not in without]
    odds = {place: run.findings.odds[place] for place in lines if place in run.findings.odds}
    if not odds or (run.findings.rivals <= FEW_PASSAGES and not (is_english(run.task) or run.findings.needs_search)):
        return []
    narrow = _RIVAL_AFTER_A_POLL if run.findings.was_polled else _RIVAL
    least = max(odds.values()) * (rival or (narrow if _is_narrow(run) else _RIVAL_IN_DOUBT))
    return _only(shown, {place for place, share in odds.items() if share >= least})


def _is_narrow(run: RunState) -> bool:
    return run.guess.likeliest in ("set", "remove", "delete") and not run.guess.may_be("fix", share=0.3)


def worth_showing(run: RunState) -> list[Excerpt]:
    """For a new value or a removal, the likely lines with their neighbours. For an addition, the files that have one.

    Shown more than it is offered, a model starts to copy another line, and the grammar turns that into nonsense.
    """
    findings, guess, shown = run.findings, run.guess, run.findings.passages
    has_other_sources = findings.named[1:] or run.job.history or run.job.material  # of the new value
    if not has_other_sources and findings.rivals > FEW_PASSAGES and (entries := named_list(run, shown)):
        return [Excerpt(entries.text, [*entries.text.headings(entries.indexes[0]), *entries.indexes], [])]
    if has_other_sources or findings.rivals <= FEW_PASSAGES or not (guess.is_sure and guess.kind in ("set", "add")):
        return shown
    if not (likely := likely_lines(run, shown)):
        return shown
    if not _is_narrow(run):
        return [e for e in shown if e is shown[0] or any(e.path == other.path for other in likely)]
    likely = _best(run, shown, without=(), rival=_WORTH_SHOWING)  # with those for a second try
    wanted = [*likely, *(lines_to_remove(shown, likely, run.aim) if guess.is_to("remove") else ())]
    near = {
        (e.path, at)
        for e in wanted
        for index in e.indexes
        for at in (*e.text.headings(index), *range(index - _LINES_AROUND, index + _LINES_AROUND + 1))
    }
    return _only(shown, near)


def is_a_block_to_go(run: RunState, likely: list[Excerpt]) -> bool:
    """A section or an item, that is. Offered an edit of its first line, a model gives it another name."""
    lines = ((e.text, index) for e in likely if not is_code(e.path) for index in e.indexes)
    is_whole = any(is_meant_whole(text, index, run.aim) for text, index in lines)
    return run.guess.is_to("remove") and (is_whole or bool(functions_to_go(likely, run.aim)))


def lines_to_remove(shown: list[Excerpt], likely: list[Excerpt], aim: str) -> list[Excerpt]:
    """A line that opens a block only if the task means all of that, or it is a likely function."""
    if functions := _only(shown, functions_to_go(likely, aim)):
        return functions
    places = {(e.path, i) for e in likely for i in e.indexes if e.text.function_at(i) or not block_at(e.text, i)[1:]}
    places |= {(e.path, i) for e in likely for i in e.indexes if _is_a_named_section(e.text, i, aim)}
    places |= {(e.path, at) for e in likely for i in e.indexes for at in _short_blocks_around(e.text, i)}
    places |= _spoken_of_in_likely_functions(shown, places, aim)
    places |= {(e.path, i - 1) for e in likely for i in e.indexes if holds_one_line(e.text, i - 1)}
    places |= {(e.path, i) for e in shown for i in e.indexes[:_MOST_COMPARED] if is_meant_whole(e.text, i, aim)}
    return _only(shown, places)


def _is_a_named_section(text: Text, index: int, aim: str) -> bool:
    return not text.is_prose and text.opens_section(index) and bool(words_naming(text, index, aim))


def _spoken_of_in_likely_functions(
    shown: list[Excerpt], places: Container[tuple[str, int]], aim: str
) -> set[tuple[str, int]]:
    """A function's name may only say where the line is."""
    asked = set(telling_words(aim))
    inside = (
        (e, i) for e in shown for i in e.indexes if (f := e.text.function_at(i)) and (e.path, f.signature) in places
    )
    return {(e.path, index) for e, index in inside if asked.intersection(words_in(e.text.lines[index]))}


def _short_blocks_around(text: Text, index: int) -> list[int]:
    """A function or an item of a list is often described by what is inside it."""
    if function := text.function_at(index):
        return [function.signature] * (len(set(function.lines) - text.comment_lines) <= _SHORT_BLOCK)
    items = (at for at in text.headings(index) if is_an_item(text, at))
    return [at for at in items if len(block_at(text, at)) <= _SHORT_BLOCK]


def lines_to_add_after(shown: list[Excerpt], likely: list[Excerpt], aim: str) -> list[Excerpt]:
    """Of a list or a table, its last entry, or a likely one in code.

    Offered the title, a model copies the whole list out below it.
    """
    wanted = {(e.path, index) for e in likely for index in e.indexes if not e.text.opens_section(index)}
    places = set(wanted)
    for excerpt in shown:
        text, indexes = excerpt.text, excerpt.indexes
        entries = {i for i in indexes if text.is_rows or (text.is_prose and ENTRY.match(text.lines[i]))}
        if is_code(text.path) or role_of(text.path) == "history" or not entries:
            places |= {(text.path, index) for index in _near_the_named_section(excerpt, aim)}
        for opener in (index for index in indexes[:_MOST_COMPARED] if opens_a_collection(text, index)):
            inside = [i for i in block_at(text, opener)[1:-1] if i in indexes]
            if inside and len({margin_of(text.lines[i]) for i in inside}) == 1:
                places -= {(text.path, i) for i in (opener, *inside[:-1])} - (wanted - {(text.path, opener)})
        places -= {(text.path, index) for index in entries}
        places |= {(text.path, i) for i in entries if i + 1 not in entries or _is_a_named_step(text.lines[i], aim)}
    return _only(shown, places)


def _near_the_named_section(excerpt: Excerpt, aim: str) -> list[int]:
    """All lines but the headings of other sections, where the task names one."""
    text = excerpt.text
    headings = [index for index in excerpt.indexes[:_MOST_COMPARED] if text.opens_section(index)]
    named = {at for index in headings if words_naming(text, index, aim) for at in block_at(text, index)}
    return [index for index in excerpt.indexes if not named or index in named or index not in headings]


def is_to_precede(line: str, aim: str) -> bool:
    """Whether the task wants what it adds before this entry of a list."""
    place = _BEFORE.search(aim[:1000]) if ENTRY.match(line) else None
    return bool(place and set(telling_words(place[1])).intersection(words_in(line)))


def _is_a_named_step(line: str, aim: str) -> bool:
    """In a numbered list the order matters, so the task may say which step the new one follows."""
    if is_to_precede(line, aim):
        return True
    return line.lstrip()[:1].isdigit() and bool(ENTRY.match(line) and set(telling_words(aim)) & set(words_in(line)))


def lines_pointed_at(run: RunState, shown: list[Excerpt]) -> list[Excerpt]:
    """For a later edit: those that still have the old value, or the likeliest but the ones that proved wrong."""
    if not run.acts or run.guess.kind not in ("set", "rename"):
        return []
    if not run.is_at_a_wrong_line(run.acts[-1]):
        return _only(shown, places_left_behind(run) if run.acts[-1].result.changes and run.on.challenge else ())
    wrong = (str(act.call.args.get("old")) for act in run.acts if run.is_at_a_wrong_line(act))
    return _best(run, shown, without={line.rstrip() for old in wrong for line in old.split("\n")})


def _only(shown: list[Excerpt], places: Container[tuple[str, int]]) -> list[Excerpt]:
    left = (Excerpt(e.text, [i for i in e.indexes if (e.path, i) in places], []) for e in shown)
    return [excerpt for excerpt in left if excerpt.indexes]
