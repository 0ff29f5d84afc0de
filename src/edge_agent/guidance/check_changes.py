"""Was the wanted change made? Only the runtime's records can tell."""

from contextlib import suppress

from ..errors import ToolError
from ..events import Change
from ..finding.ranking import names_in
from ..finding.syntax import is_code, undefined_names
from ..tools.reading import decode
from .asked import is_about_code, lacking_file_name, lacking_files, lacking_names, lacking_values, values_in
from .findings import FEW_PASSAGES, first_line_of, removed_and_added
from .hook import Ending, Hook
from .left_behind import lines_left_behind, reminder_of
from .own_tools import fitting_tools
from .state import Act, RunState
from .whole_folders import rest_of_the_folder, rest_of_the_type

_LIKELY = 0.7


class CheckChanges(Hook):
    def observe(self, act: Act) -> str | None:
        return what_is_left(self.run) if act.result.changes else None

    def conclude(self, ending: Ending) -> None:
        run = self.run
        if is_change_missing(run):
            why = "".join(f" {why}" for why in run.files.withheld_in(run.task).values())
            missing = [f"The requested change was not made.{why}"]
        elif _cancel_out(run):
            missing = ["The edits undid each other, so the files are as they were."]
        else:
            missing = [f"The requested change to {path} was not made." for path in _failed_files(run)]
            if run.changed and run.on.challenge and (lacking := _lacking(run)):
                missing.append(f"The task mentions {', '.join(lacking)}, which no change holds. A part may be missing.")
            if run.guess.is_thorough and run.on.challenge and (lines := lines_left_behind(run)):
                missing.append(f"The old value is still in {lines[0]}")
            if run.on.challenge and (rest := rest_of_the_folder(run) or rest_of_the_type(run)):
                missing.append(f"{rest[0]} matches the task as well as what was deleted, but it was kept.")
            if names := _undefined(run):
                missing.append(f"The change uses {', '.join(names)}, which nothing defines.")
        ending.change_missing |= bool(missing)
        ending.warnings += missing
        ending.unconfirmed &= not ending.change_missing
        if not ending.change_missing and run.on.challenge and _is_a_guess(run, ending):
            ending.unconfirmed = True
            ending.warnings.append(
                "This change is a guess: neither the task's words nor a test show that it is right. "
                "Read the change, or give a failing test with --check."
            )


def what_is_left(run: RunState) -> str | None:
    """In words for the model."""
    if names := _undefined(run):
        return f"Now {', '.join(names)} is used but not defined. Mend that."
    if run.on.challenge and (lacking := _lacking(run)):
        return f"The task also mentions {', '.join(lacking)}. Is a change left to make?"
    if run.on.challenge and (lines := lines_left_behind(run)):
        return reminder_of(lines)
    if run.on.challenge and (rest := rest_of_the_type(run)):
        return f"{rest[0]} is of that type too. Delete it, unless the task spares it."
    return None


def _lacking(run: RunState) -> list[str]:
    return lacking_values(run) or lacking_files(run) or lacking_file_name(run) or lacking_names(run)


def is_change_missing(run: RunState) -> bool:
    """False also where one of the user's own tools may have made the change, which we cannot see."""
    unseen = (run.spec(act.call) for act in run.acts if not act.result.failed)
    if run.changes or any(spec and (not spec.read_only or spec in fitting_tools(run)) for spec in unseen):
        return False
    if run.job.mode == "auto" and not any(spec.built_in for spec in run.specs):
        return False
    tried = run.tries or any(run.changes_files(act.call) for act in run.acts)
    if run.guess.wants_change:
        return bool(tried or run.guess.is_sure or (run.on.challenge and run.guess.confidence > _LIKELY))
    return bool(tried) and not run.guess.is_sure


def _is_a_guess(run: RunState, ending: Ending) -> bool:
    """New behaviour, or code changed at a place that only the search chose. Without a test it is seldom right."""
    is_confirmed = run.did_latest_change_mend and ending.check in ("passed", "no_worse")
    if is_confirmed or ending.check == "failed" or run.findings.rivals <= FEW_PASSAGES or run.job.history:
        return False
    if ending.check == "no_worse" and (run.guess.may_be("fix") or not run.guess.wants_change):
        return bool(run.changes)  # the test that still fails may be the very one that shows the bug
    code = [change for change in run.changes if is_code(change.path)]
    if not code:  # the docs now describe the bug
        is_prose = all((text := run.files.text(path)) and text.is_prose for path in run.changed)
        return bool(run.changed) and is_prose and run.guess.kind == "fix" and is_about_code(run)
    if run.guess.is_to("extend") or any(change.created and not change.moved_from for change in code):
        return True
    if any(_is_pointed_at(run, change) for change in code):
        return False
    return run.guess.kind == "fix" or (run.guess.kind in ("set", "add") and all(_is_free(run, c) for c in code))


def _is_free(run: RunState, change: Change) -> bool:
    """Whether it alters what a function does, with no value or name that the task spells out."""
    text, (removed, added) = run.files.text(change.path), removed_and_added(change)
    function = text.function_at(first := first_line_of(change)) if text else None
    if not (text and function) or text.lines[function.signature] in added or first in text.comment_lines:
        return False
    changed = "\n".join([*removed, *added])
    return not any(said in changed for said in (*values_in(run.task), *names_in(run.task)))


def _is_pointed_at(run: RunState, change: Change) -> bool:
    """By the name of its file or function, or by a traceback."""
    text = run.files.text(change.path)
    if not (function := text.function_at(first_line_of(change)) if text else None):
        return change.path in run.findings.named
    path, line = run.findings.raised_at or ("", 0)
    has_raised = path == change.path and line in function.lines
    return has_raised or change.path in run.findings.named or function.name in names_in(run.task)


def _failed_files(run: RunState) -> list[str]:
    """Files that the model tried and failed to change while it changed others: named ones, and folders."""
    failed = set()
    for call, _ in filter(run.is_refused, run.acts) if run.changed else ():
        with suppress(ToolError):
            failed.add(run.workspace.relative(run.workspace.existing(str(call.args.get("path")))))
    left = sorted(failed - set(run.changed))
    named = [path for path in left if path.rpartition("/")[2].lower() in run.task.lower() and run.files.exists(path)]
    return named + [path for path in left if any(file.is_file() for file in (run.workspace.root / path).glob("*"))]


def _undefined(run: RunState) -> list[str]:
    """Names that the run's writes have left without a definition. A test that they mended knows better."""
    return [
        f"{name} in {path}"
        for path, (before, after) in (run.first_and_last.items() if not run.did_latest_change_mend else ())
        for name in sorted(_names(path, after) - _names(path, before))
    ][:3]


def _cancel_out(run: RunState) -> bool:
    """Of a resumed run, we know only the later writes."""
    ends, moved = run.first_and_last.values(), any(change.moved_from for change in run.changes)
    return bool(ends) and all(first == last for first, last in ends) and not (moved or run.job.done)


def _names(path: str, content: bytes | None) -> set[str]:
    return undefined_names(path, decode(content or b""))
