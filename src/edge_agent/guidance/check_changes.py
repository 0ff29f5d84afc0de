"""Was the wanted change made? Only the runtime's records can tell."""

import re
from contextlib import suppress

from ..errors import ToolError
from ..finding.syntax import undefined_names
from ..tools.reading import decode
from .hook import Ending, Hook
from .left_behind import lines_left_behind, part_left_behind
from .own_tools import fitting_tools
from .state import Act, RunState

_LIKELY = 0.7
_VALUE = re.compile(r"""(?<![\w.])(?<!line )\d+(?:[.-]\d+)*(?![\w.]*\w)|(?<!\w)["“]([^"“”\n]{2,80})["”]""")


class CheckChanges(Hook):
    def observe(self, act: Act) -> str | None:
        if act.result.changes and (names := _undefined(self.run)):
            return f"Now {', '.join(names)} is used but not defined. Mend that."
        if not (act.result.changes and self.run.on.challenge):
            return None
        if lacking := _lacking_values(self.run):
            return f"The task also mentions {', '.join(lacking)}. Is a change left to make?"
        if lines := lines_left_behind(self.run):
            return "These lines still have the old value:\n" + "\n".join(lines) + "\nChange those that the task means."
        if part := part_left_behind(self.run):
            return f"The task also says: {part}\nDo that too, if it is not yet done."
        return None

    def conclude(self, ending: Ending) -> None:
        run = self.run
        if is_change_missing(run):
            why = "".join(f" {why}" for why in run.files.withheld_in(run.task).values())
            missing = [f"The requested change was not made.{why}"]
        elif _cancel_out(run):
            missing = ["The edits undid each other, so the files are as they were."]
        else:
            missing = [f"The requested change to {path} was not made." for path in _failed_files(run)]
            if run.changed and run.on.challenge and (lacking := _lacking_values(run)):
                missing.append(f"The task mentions {', '.join(lacking)}, which no change holds. A part may be missing.")
            if names := _undefined(run):
                missing.append(f"The change uses {', '.join(names)}, which nothing defines.")
        ending.change_missing = bool(missing)
        ending.warnings += missing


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


def _failed_files(run: RunState) -> list[str]:
    """Files that the model tried and failed to change while it changed others: named ones, and folders."""
    failed = set()
    for call, result in run.acts if run.changed else ():
        if result.failed and not result.declined and run.changes_files(call):
            with suppress(ToolError):
                failed.add(run.workspace.relative(run.workspace.existing(str(call.args.get("path")))))
    left = sorted(failed - set(run.changed))
    named = [path for path in left if path.rpartition("/")[2].lower() in run.task.lower() and run.files.exists(path)]
    return named + [path for path in left if any(file.is_file() for file in (run.workspace.root / path).glob("*"))]


def _undefined(run: RunState) -> list[str]:
    """Names that the run's writes have left without a definition. A check that passes knows better."""
    return [
        f"{name} in {path}"
        for path, (before, after) in (_ends(run).items() if not run.job.check else ())
        for name in sorted(_names(path, after) - _names(path, before))
    ][:3]


def _cancel_out(run: RunState) -> bool:
    """Of a resumed run, we know only the later writes."""
    ends, moved = _ends(run).values(), any(change.moved_from for change in run.changes)
    return bool(ends) and all(first == last for first, last in ends) and not (moved or run.job.done)


def _ends(run: RunState) -> dict[str, tuple[bytes | None, bytes | None]]:
    """Each written file as it was at first, and as it is now."""
    writes = [write for act in run.acts for write in act.result.writes]
    first = {write.path: write.before for write in reversed(writes)}
    return {write.path: (first[write.path], write.after) for write in writes}


def _names(path: str, content: bytes | None) -> set[str]:
    return undefined_names(path, decode(content or b""))


def _lacking_values(run: RunState) -> list[str]:
    """Numbers and quotations of a task that sets values. In a bug report they are examples, and a user may overrule."""
    if run.guess.kind != "set" or run.guess.may_be("fix") or run.was_declined or run.job.history:
        return []
    made = "\n".join(f"{c.path}\n{re.sub('(?m)^@@.*', '', c.diff)}" for c in run.changes).lower()
    values = (match[1] or match[0] for match in _VALUE.finditer(run.task[:2000]))
    return [value for value in dict.fromkeys(values) if value.lower() not in made][:3]
