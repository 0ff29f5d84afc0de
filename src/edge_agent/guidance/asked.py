"""What a task spells out for its change: values, new names and new files."""

import posixpath
import re

from ..finding.mentions import written_paths
from ..finding.ranking import spelled_out_in
from ..finding.roles import roles_asked_for
from ..finding.syntax import is_code
from ..finding.words import NAME, words_in
from .findings import FEW_PASSAGES, removed_and_added
from .new_numbers import without_converted_numbers
from .state import RunState

_VALUE = re.compile(r"""(?<![\w.])(?<!line )\d+(?:[.-]\d+)*(?![\w.]*\w)|(?<!\w)["“]([^"“”\n]{2,80})["”]""")
_NEW_NAME = re.compile(r"`([A-Za-z_]\w+)`|\b([A-Za-z_]\w+)\((?!s\))")
_BLANK = re.compile(r"<[^<>]*>|\{[^{}]*\}")  # in a quotation, for what a program fills in
_PATH_WITH_A_FOLDER = re.compile(r"(?:[\w-]+/)+[\w.-]+")
_TASK_CHARS = 2000


def lacking_values(run: RunState) -> list[str]:
    """Numbers and quotations of a task that sets values. In a bug report they are examples, and a user may overrule."""
    if run.guess.kind != "set" or run.guess.may_be("fix", share=0.3) or run.was_declined or run.job.history:
        return []
    made, unconverted = _made(run), values_in(without_converted_numbers(run.aim[:_TASK_CHARS], run.changes))
    removed = {word for change in run.changes for word in words_in("\n".join(removed_and_added(change)[0]))}

    def is_the_old_text(value: str) -> bool:
        """As a program shows it, with its blanks filled in."""
        words = {word for word in words_in(value) if not word.isdigit()}
        return bool(words) and words <= removed

    def names_the_place(value: str) -> bool:
        """Several words in quotes that a changed file holds elsewhere."""
        texts = filter(None, map(run.files.text, run.changed))
        return " " in value and not run.guess.is_thorough and any(value in x for text in texts for x in text.lines)

    asked = (value for value in values_in(run.aim) if not value[0].isdigit() or value in unconverted)
    return [v for v in asked if not (_holds(made, v) or is_the_old_text(v) or names_the_place(v))][:3]


def is_about_code(run: RunState) -> bool:
    """The likeliest passage is code, and the task speaks of no prose."""
    passages, named = run.findings.passages, run.findings.named
    asks_for_prose = roles_asked_for(run.task) - {"tests"} or not all(map(is_code, named))
    return bool(passages) and is_code(passages[0].path) and run.findings.rivals > FEW_PASSAGES and not asks_for_prose


def values_in(task: str) -> list[str]:
    return list(dict.fromkeys(match[1] or match[0] for match in _VALUE.finditer(task[:_TASK_CHARS])))


def lacking_names(run: RunState) -> list[str]:
    """In a task that adds something, the first name that is written as code, and that is new to the files."""
    if run.guess.kind != "add" or run.was_declined:
        return []
    of_code = run.aim[:_TASK_CHARS] if any(map(is_code, run.changed)) else ""
    written = (match[1] or match[2] for match in _NEW_NAME.finditer(of_code))
    new = [name for name in written if run.findings.absent_words.intersection(words_in(name)[-1:])]
    new += [name for name in spelled_out_in(run.aim) if not any(name in e.content for e in run.findings.passages)]
    return [name for name in new[:1] if name.lower() not in _made(run)]


def lacking_files(run: RunState) -> list[str]:
    """Paths in a task that adds something which lead to no file, in a folder that has files of that type."""
    written = dict.fromkeys(path.removeprefix("./") for path, _ in written_paths(run.task[:_TASK_CHARS]))
    if run.guess.kind not in ("add", "create") or run.was_declined or not written:
        return []
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in run.findings.paths}
    fitting = (
        p for p in written if "/" in p and "." in p and (posixpath.dirname(p), posixpath.splitext(p)[1]) in kinds
    )
    return [path for path in fitting if not run.files.exists(path) and path.lower() not in _made(run)]


def is_for_a_new_file(run: RunState) -> bool:
    """It names one that fits its folder, or a file may well be made and it names none that exists."""
    guess, endings = run.guess, {posixpath.splitext(path)[1] for path in run.findings.paths} - {""}
    written = [path for path, _ in written_paths(run.aim[:_TASK_CHARS]) if re.search(r"\.[A-Za-z]\w+$", path)]
    is_likely = guess.kind == "create" or (guess.kind == "add" and guess.may_be("create", share=0.25))
    has_a_path = any(_PATH_WITH_A_FOLDER.fullmatch(p) and posixpath.splitext(p)[1] in endings for p in written)
    is_meant = (is_likely and written) or (has_a_path and guess.may_be("create")) or guess.may_be("create", share=0.65)
    return bool(lacking_files(run) or (is_meant and not run.findings.named))


def lacking_file_name(run: RunState) -> list[str]:
    """Where a file is to be made or moved: the new file name that the task gives, if no change has any such."""
    written = [posixpath.basename(path) for path, _ in written_paths(run.aim[:_TASK_CHARS])]
    is_about_a_file = run.guess.kind in ("create", "move") or any(change.moved_from for change in run.changes)
    if not is_about_a_file or run.was_declined or not written:
        return []
    known = {posixpath.basename(path).lower() for path in run.findings.paths}
    endings = {posixpath.splitext(name)[1] for name in known} - {""}
    new = [name for name in written if name.lower() not in known and posixpath.splitext(name)[1] in endings]
    return [] if any(name.lower() in _made(run) for name in new) else new[:1]


def _made(run: RunState) -> str:
    return "\n".join(f"{c.path}\n{re.sub('(?m)^@@.*', '', c.diff)}" for c in run.changes).lower()


def _holds(text: str, value: str) -> bool:
    """Whatever the signs between its words, since code escapes them, and may write 1.2.3 as `(1, 2, 3)`."""
    pieces = (r"\W+".join(NAME.findall(piece)) for piece in _BLANK.split(value))
    return all(re.search(piece, text, re.IGNORECASE) for piece in pieces)
