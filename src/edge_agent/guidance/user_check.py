"""The user's own check. It is a fact, so it has no switch: it steers the search, and has the last word on a change."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from ..common.keys import redact
from ..common.token_count import clip
from ..errors import ToolError, UsageError
from ..events import Change, Check, Event, Look, Verdict
from ..finding.mentions import written_paths
from ..finding.roles import role_of
from ..finding.words import telling_words
from ..protocols.base import ToolCall
from ..tools import Tools
from ..tools.command import run_command
from ..tools.tracing import lines_run
from ..tools.writing import Write, restore
from .failures import Failure
from .findings import first_line_of, removed_and_added
from .focus import GIVING_UP
from .guess import SURE
from .hook import Ending, Hook, Menu, Opening
from .model_call import ms_since
from .state import Act, RunState

RESTORE = "restore"  # the action of the look that tells of files put back
_NOT_FOUND = (126, 127)  # the shell's statuses
_TRACEABLE = (".py", ".js", ".mjs", ".cjs")


class UserCheck(Hook):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._command = run.job.check if any(not spec.read_only for spec in run.specs) else None
        self._seconds = run.job.check_seconds
        self._verdict: Verdict | None = None  # on the files as they are
        self._latest: Failure | None = None
        self._checked_acts = 0
        self._is_rejected = self._passed_before = False
        self._failed_tries: list[str] = []
        self._results: dict[str, Failure | None] = {}  # by the changes that were checked
        self._left_changed: list[str] = []
        self._last_try: list[Act] = []

    def before_any_change(self) -> Iterator[Event]:
        if self._command and not any(step.changes for step in self.run.job.done):
            started = time.monotonic()
            self.run.failure = failure = self._outcome(is_first=True)
            self._passed_before = failure is None
            self.run.failure_seconds = spent = time.monotonic() - started
            if failure is None or not failure.limit:  # a wrong change may loop for ever
                self._seconds = min(self._seconds, 30 + 10 * spent)
            yield self._event(0, "failed" if failure else "passed", failure, started)
            if failure and not failure.limit and self.run.is_check_quick and self._is_worth_tracing:
                ran = lines_run(
                    self._command, self.run.workspace.root, min(self._seconds, 5 + 5 * spent), failure.tests
                )
                self.run.failure = replace(failure, ran=ran).as_named_in(self.run.task)

    @property
    def _is_worth_tracing(self) -> bool:
        run = self.run
        is_traceable = any(path.endswith(_TRACEABLE) for path in run.finder.paths)
        return run.on.first_look and run.job.context is None and run.guess.kind == "fix" and is_traceable

    def after_step(self, n: int) -> Iterator[Event]:
        """A try that mends nothing is given up: a later one at once, and a first one at its second edit."""
        run, earlier = self.run, self._latest if self._verdict == "failed" else None
        if is_checked := (yield from self._check_new_changes(n)):
            self.tell_the_model()
        edits = sum(run.changes_files(act.call) for act in run.acts)  # refused ones too
        is_no_better = is_checked and earlier and self._latest and earlier.tests and earlier.tests <= self._latest.tests
        stays_broken = is_no_better and len(run.changed) == 1 and run.guess.kind in ("fix", "set", "add", "create")
        is_going_in_circles = (stays_broken or (run.failure and run.guess.kind == "fix")) and edits > 1
        is_going_in_circles = is_going_in_circles and not run.was_declined
        if self._verdict == "failed" and (run.tries or is_going_in_circles) and not self._mends and run.steps_left:
            self._is_rejected = True
            yield from self.start_over_if_failed()

    def tell_the_model(self) -> None:
        told = f"The check fails:\n{self._latest.summary}" if self._latest else "The check passes."
        if self._verdict:
            self.run.transcript.extend_last(f"\n{'No new test fails.' if self._verdict == 'no_worse' else told}")

    def after_repair(self, n: int) -> Generator[Event, None, bool]:
        """Whether a repair of proofreading does the job. If not, it is taken back, and the model is not told of it."""
        if not (yield from self._check_new_changes(n)):
            return False
        if self._verdict == "passed" or (self._verdict == "no_worse" and self._mends):
            return True
        yield from self._put_back()
        return False

    def narrow(self, menu: Menu) -> None:
        if self._verdict == "failed" and self.run.steps_left > 0:
            menu.answer_start = GIVING_UP  # the answer will be turned down, so it may as well be short

    @property
    def _mends(self) -> bool:
        before, now = self.run.failure, self._latest
        return bool(before and now and now.tests and now.tests < before.tests)

    def start_over_if_failed(self) -> Iterator[Event]:
        run = self.run
        if not self._is_rejected:
            return
        new_lines = [line.strip() for change in run.changes for line in removed_and_added(change)[1]]
        result = self._latest.summary.rpartition("\n")[2] if self._latest else ""
        self._failed_tries.append(f"- {clip(' '.join(new_lines), 50, ' […]')} ({clip(result, 30)})")
        places = [(change.path, first_line_of(change)) for change in run.changes]
        run.has_repeated_a_try |= set(places) <= set(run.tried)
        run.tried += places
        self._last_try = [act for act in run.acts if act.result.changes and run.changes_files(act.call)]
        yield from self._put_back()
        run.tries, run.replies, self._is_rejected = run.tries + 1, 0, False
        tried = "\n".join(list(dict.fromkeys(self._failed_tries))[-3:])
        run.transcript.start_over(f"\n\nThese changes failed the check, and were undone. Make another.\n{tried}")

    def settle(self, n: int) -> Iterator[Event]:
        self.run.gather()
        yield from self._check_new_changes(n)
        if self._verdict == "failed" and not self.run.job.keep:
            yield from self._put_back()
            self._verdict, self.run.tries = "failed", self.run.tries + 1
        elif self.run.job.keep and self._last_try and not self.run.changes:
            for call, _ in self._last_try:  # it was taken back for a next try, which never came
                self.run.acts.append(Act(call, Tools._run(self.run.tools, call.name, call.args)))
            self._verdict = "failed"

    def open(self, opening: Opening) -> list[Look]:
        if self.run.failure and (self.run.guess.kind == "fix" or "test" in telling_words(self.run.task)):
            opening.shown.append(f"The check fails:\n{self.run.failure.summary}")
        return []

    def object_to(self, answer: str) -> str | None:
        self._is_rejected = self._verdict == "failed" and not self.run.was_declined and self.run.steps_left > 0
        return "The check fails, so the change is undone. Try something different." if self._is_rejected else None

    def vet(self, call: ToolCall, write: Write) -> None:
        run = self.run
        if not self._command or write.before is None or write.path in run.named or not self._is_a_test(write.path):
            return
        is_a_fix = run.guess.kind == "fix" or (run.failure and run.guess.may_be("fix"))
        speaks_of_tests = "test" in telling_words(run.task) and (
            run.guess.kind != "create" or write.path in run.changed
        )
        is_asked = not is_a_fix and (speaks_of_tests or write.path in run.task)
        if not (is_asked or run.guess.kind in ("rename", "move")):
            raise ToolError(
                f"{write.path} is part of the check, so changing it is no fix. Change the code that it tests. "
                "Only the user can allow it, with --file."
            )

    def conclude(self, ending: Ending) -> None:
        run = self.run
        wanted_passing = run.failure and run.guess.wants_change and not run.changes
        ending.check = self._verdict or ("failed" if run.tries or wanted_passing else None)
        ending.changed = list(dict.fromkeys([*ending.changed, *self._left_changed]))
        standing = (self._latest or run.failure) if ending.changed else (run.failure or self._latest)
        if failure := ending.check in ("failed", "no_worse") and standing:
            before = "failed before too" if ending.check == "no_worse" else "fails"
            ending.warnings.append(f"The check {before}:\n{failure.summary}")
        if ending.check == "passed" and run.guess.kind == "fix" and self._passed_before:
            claim = "the new behaviour works" if run.guess.is_to("extend") else "the bug is fixed"
            ending.warnings.append(f"The check passed before the change too, so it does not show that {claim}.")
        if ending.check == "no_worse" and run.on.challenge and self._is_run_by_a_failing_test:
            ending.unconfirmed = True
            ending.warnings.append("A test that still fails runs the changed code, so that may be wrong.")
        if ending.check == "failed" and not run.on.challenge:  # which would give the whole account
            ending.answer = f"Not done: the check fails. The model said: {ending.answer}"
        if ending.check == "failed" and ending.changed:
            ending.warnings.append("Files are left changed. `edge-agent undo` puts them back.")

    def _check_new_changes(self, n: int) -> Generator[Event, None, bool]:
        run = self.run
        if run.set_aside is not None:  # one part may fail the check until the others are made
            return False
        new, self._checked_acts = run.acts[self._checked_acts :], len(run.acts)
        unseen = any((spec := run.spec(a.call)) and not spec.read_only and not spec.built_in for a in new)
        if not self._command or not (unseen or any(act.result.changes for act in new)):
            return False
        started, state = time.monotonic(), "".join(change.diff for change in run.changes)
        if unseen or state not in self._results:
            self._results[state] = self._outcome()
        self._latest = self._results[state]
        self._verdict = "passed" if not self._latest else "no_worse" if self._is_no_worse(self._latest) else "failed"
        run.did_latest_change_fail = self._verdict == "failed"
        run.did_latest_change_mend = self._mends or bool(run.failure and not self._latest)
        yield self._event(n, self._verdict, self._latest, started)
        return True

    def _is_no_worse(self, failure: Failure) -> bool:
        """Only tests that failed before still fail, and the task is not about them."""
        before = self.run.failure
        if not (before and failure.tests and failure.tests <= before.tests):
            return False
        asked = set(telling_words(self.run.task))
        shared = {test: len(asked & set(telling_words(test.rpartition("::")[2])) - {"test"}) for test in before.tests}
        if not (most := max(shared.values())):
            return not asked & {"test", "check"} and (self.run.guess.kind != "fix" or self._is_another_fault(failure))
        return all(shared[test] < most for test in failure.tests)

    def _is_another_fault(self, failure: Failure) -> bool:
        """No failing test is named after a word on or around the changed lines, or runs their function in vain."""
        run = self.run
        around = {word for change in run.changes for word in telling_words(change.diff)} - {"test"}
        if any(around & set(telling_words(test.rpartition("::")[2].partition(" (")[0])) for test in failure.tests):
            return False
        is_new_behaviour = run.guess.is_to("extend") and run.guess.finer["extend"] >= SURE
        return self._mends or is_new_behaviour or not any(self._was_run(c, run.failure) for c in run.changes)

    @property
    def _is_run_by_a_failing_test(self) -> bool:
        before, now = self.run.failure, self._latest
        if not (before and now):
            return False
        left = replace(now, ran={test: before.ran[test] for test in now.traced_among(before.ran)})
        return any(self._was_run(change, left) for change in self.run.changes)

    def _was_run(self, change: Change, failure: Failure | None) -> bool:
        """Whether one of its tests ran the changed function."""
        text = self.run.files.text(change.path)
        function = text.function_at(first_line_of(change)) if text else None
        body = range(function.signature + 1, first_line_of(change) + 1) if function else ()  # later lines have moved
        return failure is not None and any((change.path, index) in failure.suspicion for index in body)

    def _is_a_test(self, path: str) -> bool:
        """Also the check's own script, and the data that a failing test names."""
        if role_of(path) == "tests" or any(path == w.removeprefix("./") for w, _ in written_paths(self._command or "")):
            return path not in self.run.task or role_of(path) == "tests"
        frames = self.run.finder.query(self.run.failure.output).frames if self.run.failure else ()
        tests = (self.run.files.text(test) for test, _ in frames if role_of(test) == "tests")
        is_data = role_of(path) != "source" and path not in self.run.task
        return is_data and any(text and path in "\n".join(text.lines) for text in tests)

    def _put_back(self) -> Iterator[Look]:
        run = self.run
        paths, undoable = run.changed, [write for act in run.acts for write in act.result.writes]
        resumed = [change.path for act in run.acts if not act.result.writes for change in act.result.changes]
        self._left_changed += [*resumed, *restore(run.workspace, undoable)]
        run.findings.refresh(run.files, [replace(change, moved_from=None) for change in run.changes])
        run.acts, self._checked_acts, self._verdict = [], 0, None
        if restored := [path for path in paths if path not in self._left_changed]:
            yield Look(action=RESTORE, input={"paths": restored}, text=f"Put back {', '.join(restored)}.")

    def _outcome(self, *, is_first: bool = False) -> Failure | None:
        ran = run_command(self._command or "", self.run.workspace.root, self._seconds)
        if is_first and ran.status in _NOT_FOUND:
            raise UsageError(f"The check cannot be run: {ran.output.strip()[-300:]}. Correct the command.")
        return Failure(ran.output, ran.limit) if ran.status or ran.limit else None

    def _event(self, n: int, verdict: Verdict, failure: Failure | None, started: float) -> Check:
        command, text = redact(self._command or ""), failure.summary if failure else ""
        return Check(n=n, command=command, verdict=verdict, text=text, latency_ms=ms_since(started))
