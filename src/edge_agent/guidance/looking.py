"""What the first look shows: passages, a map of the files, or a table's columns."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from ..common.token_count import clip, estimate
from ..errors import ToolError
from ..events import Event, Final, Look, Observation
from ..finding import excerpts
from ..finding.line_odds import Odds, by_their_lines, odds_of_lines
from ..finding.line_signs import LITERAL, marks_of
from ..finding.overview import overview, readme_of
from ..finding.passages import Passage, Text
from ..finding.ranking import Query, Ranked, is_flat, quotations_in
from ..finding.roles import is_about_comments, role_of, roles_asked_for
from ..finding.words import is_english, telling_words, words_in
from ..tools import searching, tables
from .asked import is_for_a_new_file
from .deletions import ignored_files_spoken_of, means_a_block
from .findings import LIKELY_LINE, first_line_of
from .guess import FAINT, guess
from .likely_tables import Sources, is_of_a_table, likely_sources, singles_out_rows, without_near_codes
from .new_files import neighbours
from .new_functions import new_function
from .new_numbers import favouring_the_old_number
from .new_sections import is_newest_first
from .own_tools import fitting_tools
from .plain_sql import table_names
from .state import RunState

_FEW_PASSAGES, _MOST_TABLES = 10, 3
_WORTH_SHOWING, _MAY_BE_A_SUM = 0.12, 0.2  # odds
_KINDS_OF_A_LINE = ("set", "add", "fix")  # questions are answered no better by it
_MOST_NEIGHBOURS = 6
_BYSTANDERS = {"fix": {"tests"}, "set": {"history"}, "add": {"generated"}}  # roles of files, by the kind of task
_DATE = re.compile(r"(?<!\d)\d{4}[-_.]\d\d(?:[-_.]\d\d)?(?!\d)")
_PROPER_NAME = re.compile(r"(?<=\w )[^\W\d_a-z]\w{2,}|\b\w+_\w+|\b[a-z]+[A-Z]\w*")


class Looking:
    """Fills `run.findings`. `searched` is material that is too long to show."""

    def __init__(self, run: RunState, budget: int, widest: int, searched: Sequence[Text]) -> None:
        self._run, self._findings, self._budget, self._searched = run, run.findings, budget, searched
        self._widest = widest  # budget, where no passage stands out
        self.odds: Odds = {}  # where the task is about one line
        self.sources = Sources([])  # where it is a question
        self._found: tuple[Ranked, Query, int, list[Look], list[excerpts.Excerpt]]  # and what was shown before that
        self._choice: tuple[Ranked, Query, int]  # what the passages were chosen from, and within which budget
        self._shown_before: list[excerpts.Excerpt] = []  # such as the start of a new file's neighbour

    def look(self) -> None:
        run, findings, guess, query = self._run, self._findings, self._run.guess, self._query()
        findings.paths, findings.named = run.finder.paths, list(query.named)
        if guess.kind == "delete":
            findings.paths = [*ignored_files_spoken_of(run), *findings.paths]
        findings.raised_at = next(iter(query.frames), None) if guess.kind == "fix" and not run.job.history else None
        if guess.kind in ("add", "set") and is_for_a_new_file(run):
            guess = run.guess = guess.as_kind("create")
        findings.withheld = run.files.withheld_in(run.task)
        for path, why in findings.withheld.items():
            self._show("read_file", f"ERROR: {why}", path=path)
        pointed = bool(query.named or query.frames)
        if not pointed and (findings.withheld or fitting_tools(run)):
            return
        is_tour = guess.kind == "tour" and guess.is_sure and not pointed
        is_about_files = any(kind == guess.kind or guess.may_be(kind, share=0.3) for kind in ("move", "delete"))
        if run.job.material.strip() and not (pointed or guess.wants_change):
            self._show_parts_of_material(query)
        elif is_tour and (readme := run.files.text(readme_of(findings.paths) or "")):
            findings.add([excerpts.start_of(readme, self._budget - self._show_map(self._budget * 3 // 5))])
        elif guess.kind == "delete" and means_a_block(query, run.finder.search(query), findings.paths):
            run.guess = guess.as_kind("remove")
            self._show_matches(query, self._budget)
        elif (guess.kind == "tour" and not pointed) or is_about_files:
            self._show_matches(query, self._budget - self._show_map(self._budget * 3 // 5))
        elif guess.kind == "create" and not pointed:
            self._show_matches(query, self._budget - self._show_neighbours())
        else:
            self._show_matches(query, self._budget // (3 if guess.kind == "rename" else 1))
        if not (findings.passages or findings.surveys or findings.needs_search or run.job.material) and findings.paths:
            self._show_map(self._budget // 3)

    def revise_the_guess(self) -> None:
        """What reads like a bug may prove to be about a wording or a setting."""
        run = self._run
        if run.guess.kind == "fix" and not run.failure and (self._quotes_a_comment or self._is_about_a_setting):
            run.guess = run.guess.as_kind("set")

    @property
    def _is_about_a_setting(self) -> bool:
        line, share = next(iter(self.odds.items()), (None, 0))
        if not line or share < LIKELY_LINE or not self._run.guess.may_be("set", share=FAINT):
            return False
        is_outside_code = line.passage.role == "settings" or not line.passage.text.function_at(line.at)
        is_a_message = bool(quotations_in(self._run.aim)) and "sentence" in marks_of(line)
        return is_a_message or (is_outside_code and bool(LITERAL.search(line.content)))

    @property
    def _quotes_a_comment(self) -> bool:
        """To mend a word of it as if it were a bug, a model writes the whole function again."""
        aim, shown = self._run.aim, "\n".join(excerpt.content for excerpt in self._findings.passages).lower()
        return is_about_comments(aim) and any(quotation in shown for quotation in quotations_in(aim))

    def _query(self) -> Query:
        run = self._run
        pasted = run.job.material[-2000:] if run.guess.wants_change else ""
        wording = f"{run.background}\n{run.aim}\n{pasted}".strip()
        query = run.finder.query(wording, wants_change=run.guess.wants_change, files=run.named)
        query.about_rows, query.near = run.guess.may_be("table"), [] if query.named else run.named_before
        query.named = [path for path in query.named if path not in run.done_with]
        if run.failure and run.guess.kind == "fix":
            return run.failure.steer(query, run.finder)
        if query.named or query.frames or not run.job.history:
            return query
        # A follow-up brings few words of its own, and means the places of the turn before.
        before = "\n".join(f"{task}\n{answer[:200]}" for task, answer in run.job.history[-3:])
        places = list(_places_in(run.job.earlier))
        around = (line for path, at in places if (text := run.files.text(path)) for line in text.lines[at : at + 1])
        known = set(words_in("\n".join([before, *around])))
        if len({word for word in telling_words(run.task) if not word.isdigit()} - known) <= 2:
            query.text, query.frames = f"{before}\n{run.task}", places
        return query

    def look_again(self, english: str) -> None:
        """For a task in another language, once the model has put it in English."""
        run = self._run
        run.guess = run.guess.with_kinds_of(guess(english))
        query = run.finder.query(english, wants_change=run.guess.wants_change)
        query.about_rows = run.guess.may_be("table")
        self._show_matches(query, self._budget)

    def _show_matches(self, query: Query, budget: int) -> None:
        run, findings = self._run, self._findings
        ranked = [pair for pair in run.finder.search(query, self._searched) if pair[1].text.path not in run.done_with]
        findings.absent_words, findings.rivals = set(telling_words(query.text)) - query.rarity.keys(), len(ranked)
        is_foreign = not is_english(run.task) and 2 * len(query.rarity) < len(telling_words(query.text))
        is_led = query.named or query.frames or findings.surveys
        can_search = run.tools._is_full and run.constraint and not findings.needs_search
        if is_foreign and can_search and not is_led and len(ranked) > _FEW_PASSAGES:
            findings.needs_search = True
            return
        findings.new_function = new_function(run, ranked)
        run.guess = run.guess.as_kind("add") if findings.new_function else run.guess
        may_ask = not run.guess.wants_change or (not run.guess.is_sure and run.guess.odds["table"] > _MAY_BE_A_SUM)
        if run.tools._is_full and may_ask and not query.frames:
            query.about_rows |= run.guess.wants_change
            self.sources = likely_sources(run, query, ranked)
        self._found = (ranked, query, budget, list(findings.surveys), list(findings.passages))
        self.show_by(self.sources)

    def show_by(self, sources: Sources) -> None:
        """The tables and passages to show, in place of any that other odds led to."""
        run, findings, (ranked, query, budget, surveys, passages) = self._run, self._findings, self._found
        findings.surveys, findings.passages = list(surveys), list(passages)
        self._show_tables(sources, query, ranked)
        is_led = query.named or query.frames or findings.surveys
        if findings.tables and not (run.guess.wants_change or singles_out_rows(ranked, findings.tables)):
            findings.tables_lead = sources.other_odds < 0.5
            if sources.other_odds < _WORTH_SHOWING and not set(query.named).difference(findings.tables):
                return
            ranked, budget = [pair for pair in ranked if not is_of_a_table(pair[1])], budget // 2  # or it counts those
            query = replace(query, named=[path for path in query.named if path not in findings.tables])
        elif run.guess.is_sure and not (run.guess.wants_change or is_led) and is_flat(ranked, query):
            budget = min(2 * budget, self._widest)  # not for a change: shown more, a model edits the wrong place
        ranked = (
            self._without_bystanders(ranked, query)
            if run.guess.wants_change
            else without_near_codes(ranked, query.text)
        )
        self._choice, self._shown_before = (ranked, query, budget), list(findings.passages)
        is_about_a_line = run.guess.kind in _KINDS_OF_A_LINE and not (
            query.frames or query.suspects or query.only_source
        )
        odds = (
            odds_of_lines(query, _where_it_is_quoted(ranked, query), run.guess.leanings, run.encoder)
            if is_about_a_line
            else {}
        )
        self.choose_by(favouring_the_old_number(odds, run.aim))
        if not run.guess.wants_change and is_english(run.task):  # elsewhere, any noun may have a capital
            self._grep_for_a_missing_name(query)

    def _show_tables(self, sources: Sources, query: Query, ranked: Ranked) -> None:
        """For a look-up that one row answers, that row is enough."""
        run, findings = self._run, self._findings
        likely = [table for table, odds in sources.tables[:_MOST_TABLES] if odds >= _WORTH_SHOWING]
        shown = [table for table in likely if query.about_rows or not singles_out_rows(ranked, [table.path])]
        findings.tables = {table.path: tables.flat_columns(run.workspace, table.path) for table in shown}
        for table in shown:
            told = table.told.replace("Table data", f"Table {table_names(run).get(table.path, 'data')}", 1)
            self._show("query", f"{table.path}:\n{told}", path=table.path, sql="DESCRIBE data")
        if sources.tables and run.guess.kind in ("ask", "table"):
            run.guess = run.guess.as_kind("table" if shown and sources.other_odds < _WORTH_SHOWING else "ask")

    def choose_by(self, odds: Odds) -> None:
        """The passages to show, in place of any that other odds led to."""
        run, findings, (ranked, query, budget) = self._run, self._findings, self._choice
        self.odds, findings.passages = odds, list(self._shown_before)
        findings.odds = query.odds = {line.place: share for line, share in odds.items()}
        ranked = by_their_lines(ranked, odds) if odds and run.guess.kind != "fix" else ranked
        findings.add(excerpts.choose(ranked, query, budget, list(filter(None, map(run.files.text, query.named)))))
        if run.guess.kind == "add" and "history" in roles_asked_for(run.aim) and not query.named:
            findings.passages.sort(key=lambda excerpt: role_of(excerpt.path) != "history")
        if run.guess.wants_change and findings.passages and is_newest_first(findings.passages[0].text):
            self._show_the_newest_release(findings.passages[0])
        if not (run.guess.wants_change or query.named):
            _put_the_newer_first(findings.passages, query.text)

    def _without_bystanders(self, ranked: Ranked, query: Query) -> Ranked:
        """Tests describe a bug best, and old releases speak of every setting. Shown them, a model edits them."""
        idle = _BYSTANDERS.get(self._run.guess.kind, set()) - roles_asked_for(query.text)
        pointed = {*query.named, *(path for path, _ in query.frames)}
        is_about_a_log = "log" in words_in(query.text)

        def is_idle(passage: Passage) -> bool:
            return passage.role in idle or (passage.text.path.lower().endswith(".log") and not is_about_a_log)

        return [pair for pair in ranked if not is_idle(pair[1]) or pair[1].text.path in pointed] or ranked

    def _show_the_newest_release(self, changelog: excerpts.Excerpt) -> None:
        """Old releases share words with any request, but a change is nearly always for the top."""
        top = excerpts.start_of(changelog.text, self._budget // 4).indexes
        changelog.indexes = top if self._run.guess.kind == "add" else sorted({*top, *changelog.indexes})

    def _grep_for_a_missing_name(self, query: Query) -> None:
        """`grep` reads more than the finder, and says what it could not read."""
        names = (name for name in _PROPER_NAME.findall(self._run.task[:1000]) if telling_words(name))
        if name := next((name for name in names if not query.rarity.keys() & telling_words(name)), None):
            with suppress(ToolError, OSError):
                result = searching.grep(self._run.workspace, name, ".", False)
                if "\n" in result or not result.startswith("No matches"):
                    self._show("grep", clip(result, self._budget // 3, "\n..."), pattern=name)

    def _show_parts_of_material(self, query: Query) -> None:
        for text in self._searched:
            ranked = [pair for pair in self._run.finder.search(query, [text]) if pair[1].text is text]
            self._findings.add([*excerpts.choose(ranked, query, self._budget), excerpts.start_of(text, self._budget)])
            note = f"The {text.path} has {len(text.lines):,} lines. Parts follow, and find searches the rest."
            self._show("find", note, text=self._run.task[:200])

    def _show_neighbours(self) -> int:
        """Of a new file: those in the folder that the task speaks of, and how one starts. Returns the tokens taken."""
        if not (paths := neighbours(self._run)[:_MOST_NEIGHBOURS]):
            return 0
        self._show("search_files", listing := "\n".join(paths), glob=f"{posixpath.dirname(paths[0])}/*")
        texts = (text for text in map(self._run.files.text, paths) if text and any(map(str.strip, text.lines)))
        self._findings.add([excerpts.start_of(text, self._budget // 5) for text in islice(texts, 1)])
        return estimate(listing) + self._budget // 5

    def _show_map(self, budget: int) -> int:
        """Returns the tokens that it took."""
        run = self._run
        listing = overview(self._findings.paths, run.files.text, budget, outlined=not run.guess.wants_change)
        self._show("search_files", listing, glob="*")
        return estimate(listing)

    def _show(self, action: str, result: str, /, **arguments: Any) -> None:
        self._findings.surveys.append(Look(action=action, input=arguments, text=result))


def _where_it_is_quoted(ranked: Ranked, query: Query) -> Ranked:
    """Only the file that the task names, if that holds a text which the task quotes."""
    named = [pair for pair in ranked if [pair[1].text.path] == list(query.named)]
    quotations = quotations_in(query.text)
    return named if any(text in passage.content.lower() for _, passage in named for text in quotations) else ranked


def _put_the_newer_first(shown: list[excerpts.Excerpt], task: str) -> None:
    """Of dated notes that say as much about the task. A small model answers from the one shown as the best."""
    if not (shown and _DATE.search(shown[0].path)):
        return
    asked, series = set(telling_words(task)), _DATE.sub("", shown[0].path)
    said = [asked.intersection(words_in(f"{excerpt.path}\n{excerpt.content}")) for excerpt in shown]
    rivals = [e for e, words in zip(shown, said, strict=True) if _DATE.sub("", e.path) == series and words >= said[0]]
    shown.insert(0, shown.pop(shown.index(max(rivals, key=lambda excerpt: excerpt.path))))


def _places_in(events: Iterable[Event]) -> Iterator[tuple[str, int]]:
    """The lines that a turn changed, or that its answer rested on."""
    for event in events:
        if isinstance(event, Final):
            yield from ((source.path, source.line - 1) for source in event.sources if source.line)
        for change in event.changes if isinstance(event, Observation) else ():
            yield change.path, first_line_of(change)
