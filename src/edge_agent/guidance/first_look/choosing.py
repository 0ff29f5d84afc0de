"""What the first look shows: named files, the best matches, and what those refer to."""

import re
from dataclasses import dataclass, field

from ...common.token_count import clip, estimate
from ...events import Look
from ...tools.workspace import Workspace
from ..intent import Intent
from .passages import TABLES, Document, Passage, defined_name, is_declaration, is_import
from .ranking import Place, Ranking, Tree
from .renames import Rename, find_rename
from .sources import sources_among
from .surveys import listing, survey
from .terms import Term, terms_of

LOOK_BUDGET = 600  # tokens, at most; most looks take a fifth of it
_WHOLE_IF_NAMED = 220
_WHOLE_IF_FOUND = 60
_BLOCK = 170
_LISTING = 120
_RIVAL = 0.8  # of the best score
_MAX_FOUND = 3
_MAX_FOLLOWED = 3
_TASK_CHARS = 4000  # what follows is pasted material
_REFERS_BACK = re.compile(r"^(?:and|what about|how about)\b|\b(?:its?|that|them|those|same file)\b", re.IGNORECASE)
_REFERENCE = re.compile(
    r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b|\b[A-Z]{4,}\b|\b[a-z][a-z0-9]*[_A-Z]\w*(?=\()|(?<=\w\.)[a-z]+[A-Z]\w*"
)


@dataclass
class Findings:
    paths: list[str] = field(default_factory=list)  # of the whole tree
    named: list[str] = field(default_factory=list)  # files that the task names
    sources: list[str] = field(default_factory=list)  # those of them that a change only takes a value from
    passages: list[Passage] = field(default_factory=list)
    missing: list[Term] = field(default_factory=list)  # things that the task names and no file mentions
    surveys: list[Look] = field(default_factory=list)
    is_survey: bool = False  # the task asks for such a list
    rename: Rename | None = None

    def looks(self) -> list[Look]:
        steps = list(self.surveys)
        for passage in self.passages:
            lines = {} if passage.is_whole else {"start": passage.indexes[0] + 1, "end": passage.indexes[-1] + 1}
            steps.append(Look(action="read_file", input={"path": passage.path, **lines}, text=passage.text))
        return steps + [Look(action="grep", input={"pattern": term.text}, text="No matches.") for term in self.missing]


def look(workspace: Workspace, task: str, intent: Intent, budget: int, earlier_task: str = "") -> Findings:
    tree = Tree(workspace)
    task = task[:_TASK_CHARS]
    if earlier_task and _REFERS_BACK.search(task) and not tree.named_in(task):
        task = f"{task}\n{earlier_task[:_TASK_CHARS]}"
    mentions = tree.named_in(task)
    terms = terms_of(task, skip=set(mentions))
    ranking = Ranking(tree, terms, [path for paths in mentions.values() for path in paths])
    ranked = [place.document.path for place in ranking.places]
    meant = {word: next((path for path in ranked if path in paths), paths[0]) for word, paths in mentions.items()}
    picker = _Picker(tree, ranking, budget, rows_only=intent.flavour == "replace")
    found = Findings(tree.paths, list(dict.fromkeys(meant.values())), passages=picker.passages)

    if intent.flavour == "rename" and (rename := find_rename(tree, task, skip=set(mentions))):
        picker.show_uses(rename)
        found.rename = rename
        return found
    if intent.kind != "change" and (surveys := survey(tree, task, terms, found.named, budget // 2)):
        found.surveys, found.is_survey = surveys, not found.named
        return found
    if intent.kind == "change":
        found.sources = [meant[word] for word in sources_among(task, list(meant))]
    for path in found.sources:
        picker.show_source(path)
    for path in found.named:
        if path not in found.sources:
            picker.show_file(path)
    if intent.flavour == "create":
        return found
    if found.named and found.named == found.sources:
        picker.show_best_matches(apart_from=found.sources)
    elif not found.named:
        picker.show_best_matches(apart_from=[])
        if intent.asks_where and len(found.passages) > 1 and _declares(found.passages[0]):
            del found.passages[1:]
    if intent.flavour != "append":
        picker.show_what_is_lacking(least_terms=2 if found.named else 1)
    if intent.kind != "change":
        if not intent.asks_where:
            picker.follow_references(found.named)
        found.missing = [term for term in ranking.missing if term.subject and tree.complete][:3]
    if not (found.passages or found.missing):
        found.surveys = [listing(tree, min(_LISTING, budget))]
        if intent.kind != "change" and (readme := tree.named_in("readme")):
            picker.show_file(readme["readme"][0])
    return found


class _Picker:
    def __init__(self, tree: Tree, ranking: Ranking, budget: int, *, rows_only: bool) -> None:
        self._rows_only = rows_only  # shown its neighbours, a model mixes them into the row that it changes
        self._tree, self._ranking, self._budget = tree, ranking, budget
        self.passages: list[Passage] = []

    def show_file(self, path: str) -> None:
        document = self._tree.document(path)
        best = _best(self._places_in(document))
        for place in best:
            # A function that the task names says more by itself than among its neighbours.
            line = document.lines[place.index]
            is_named = any(term.text == defined_name(line) for term in place.terms) and is_declaration(line)
            alone = is_named and document.end_of(place.index) > place.index
            self._show(document, place.index, 0 if alone else _WHOLE_IF_NAMED)
        if not best and document.text:
            start = clip(document.text[: 8 * self._budget], min(2 * _WHOLE_IF_NAMED, self._room() - 10))
            self._add(document, list(range(min(start.count("\n") + 1, len(document.lines)))), [])

    def show_source(self, path: str) -> None:
        """Only the lines that match: given its neighbours too, a small model copies the wrong value."""
        document = self._tree.document(path)
        best = _best(self._places_in(document))
        for place in best:
            lines = (
                [place.index] if document.end_of(place.index) == place.index else document.block(place.index, _BLOCK)
            )
            self._add(document, [*document.headings(place.index)[-1:], *lines], [place.index])
        if not best:
            self.show_file(path)

    def show_best_matches(self, apart_from: list[str]) -> None:
        for place in _best([place for place in self._ranking.places if place.document.path not in apart_from]):
            self._show(place.document, place.index, _WHOLE_IF_FOUND)

    def show_what_is_lacking(self, least_terms: int) -> None:
        """Places with telling terms that nothing shown so far has."""
        places, added = self._ranking.places[:200], 0
        for place in places:
            shown = "\n".join(f"{passage.path}\n{passage.text}" for passage in self.passages)
            line = place.document.lines[place.index][:2000]
            new = [term for term in place.terms if term.is_in(line) and not term.is_in(shown)]
            if any(term.exact for term in new) or (len(new) >= least_terms and place.score >= 0.6 * places[0].score):
                added += self._show(place.document, place.index, _WHOLE_IF_FOUND)
            if added == _MAX_FOUND - 1:
                return

    def show_uses(self, rename: Rename) -> None:
        name = Term(rename.old, rename.old.lower(), exact=True)
        for document in map(self._tree.document, rename.holders[:_MAX_FOUND]):
            first = next((index for index, line in enumerate(document.lines) if name.is_in(line)), 0)
            self._add(document, [first], [first])

    def follow_references(self, named: list[str]) -> None:
        """Shows the constants, functions, files and table rows that the best matches point at."""
        leads = [(passage.document, focus) for passage in self.passages[:2] for focus in passage.focus[:1]]
        lines = [document.lines[index][:300] for document, focus in leads for index in document.block(focus, _BLOCK)]
        text = "\n".join(line for line in lines if not is_import(line))
        names = sorted(dict.fromkeys(_REFERENCE.findall(text)), key=lambda name: not name.isupper())
        followed = 0
        for document, index in filter(None, map(self._tree.declaration_of, names[:8])):
            followed += followed < _MAX_FOLLOWED and self._show(document, index, 0)
        if not leads or leads[0][0].path not in named:
            return
        for paths in list(self._tree.named_in(text).values())[:1]:
            if self._tree.document(paths[0]).fits(_WHOLE_IF_NAMED):
                self.show_file(paths[0])
        # A setting whose value is a key elsewhere: `queue = bulk`, and `[bulk]` in another file.
        document, focus = leads[0]
        if value := re.search(r"""[=:] *["']?([A-Za-z][\w-]+)["']?,?\s*$""", document.lines[focus][:300]):
            for other, index in self._tree.entries_for(value[1], apart_from=document.path)[:1]:
                self._show(other, index, 0)

    def _show(self, document: Document, index: int, whole_up_to: int) -> bool:
        whole = document.fits(whole_up_to) and not (self._rows_only and index and document.is_kind(TABLES))
        if whole and self._add(document, list(range(len(document.lines))), [index]):
            return True
        block = document.block(index, min(_BLOCK, self._room() - 30))
        return self._add(document, [*document.headings(index)[-2:], *block], [index])

    def _add(self, document: Document, indexes: list[int], focus: list[int]) -> bool:
        """False if there is no room for the lines, or nothing new in them."""
        old = next((passage for passage in self.passages if passage.document is document), None)
        old = old or Passage(document, [], [], {place.index: place.score for place in self._places_in(document)})
        new = Passage(document, sorted({*old.indexes, *indexes}), list(dict.fromkeys([*old.focus, *focus])), {})
        if estimate(new.text) - estimate(old.text) > self._room():
            return False
        grew = new.indexes != old.indexes
        if not old.indexes:
            self.passages.append(old)
        old.indexes, old.focus = new.indexes, new.focus
        return grew

    def _places_in(self, document: Document) -> list[Place]:
        return [place for place in self._ranking.places if place.document is document]

    def _room(self) -> int:
        return self._budget - sum(estimate(passage.text) + estimate(passage.path) + 3 for passage in self.passages)


def _declares(passage: Passage) -> bool:
    return is_declaration(passage.document.lines[passage.focus[0]])


def _best(places: list[Place]) -> list[Place]:
    return [place for place in places[:_MAX_FOUND] if place.score >= _RIVAL * places[0].score]
