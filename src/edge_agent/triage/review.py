"""Put the findings that the evidence left open to the agent."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ..errors import BackendError
from ..events import Error, Event, Final, Start
from .findings import Finding, Report, Verdict
from .question import ANSWER_SCHEMA, context_for, task_for, verify
from .store import Store

MAX_FAILURES_IN_A_ROW = 3

Ask = Callable[..., Generator[Event, None, None]]  # (task, *, context, output): the events of one run


class Review:
    """Each answer is saved as it comes, under `brain`, the question and the project's content."""

    def __init__(self, report: Report, root: Path, ask: Ask, brain: object, *, fresh: bool = False) -> None:
        self._report = report
        self._root = root.resolve()
        self._ask = ask
        self._brain = brain
        self._fresh = fresh
        self._store = Store("triage")
        self._stopped = threading.Event()

    def run(self, jobs: int, done: Callable[[Finding], None]) -> None:
        """Sets each finding's verdict. Raises `BackendError` at the end if the model failed on any."""
        failures: list[str] = []
        in_a_row = 0
        findings = self._report.open_findings()
        try:
            with ThreadPool(jobs) as pool:
                # One job runs in this thread, where Ctrl-C reaches the model at once.
                for finding, failure in (pool.imap_unordered if jobs > 1 else map)(self._judge, findings):
                    done(finding)
                    failures += [failure] if failure else []
                    in_a_row = in_a_row + 1 if failure else 0
                    if in_a_row == MAX_FAILURES_IN_A_ROW:
                        break
        finally:
            self._stopped.set()
        if failures:
            left = sum(finding.verdict is None for finding in findings)
            raise BackendError(f"The model gave no verdict on {left} of {len(findings)} findings. {failures[-1]}")

    def _judge(self, finding: Finding) -> tuple[Finding, str | None]:
        task, context = task_for(finding), context_for(finding, self._root)
        key = [self._brain, self._report.digest, task, context, ANSWER_SCHEMA]
        saved = None if self._fresh else self._store.get(key)
        if saved:
            finding.verdict = verify(saved["answer"], finding, self._root, saved["run_id"])
            return finding, None
        run_id = None
        with closing(self._ask(task, context=context, output=ANSWER_SCHEMA)) as events:
            for event in events:
                if isinstance(event, Start):
                    run_id = event.run_id
                elif isinstance(event, Error):
                    if not event.invalid_answer:
                        return finding, event.message
                    finding.verdict = Verdict("inconclusive", "it gave no verdict in the required form", (), run_id)
                elif isinstance(event, Final):
                    self._store.put(key, {"answer": event.value, "run_id": run_id})
                    finding.verdict = verify(event.value, finding, self._root, run_id)
                if self._stopped.is_set():
                    break
        return finding, None
