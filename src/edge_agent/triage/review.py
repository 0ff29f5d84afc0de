"""Ask a model about the calls of what the advisories name."""

import threading
from collections.abc import Callable
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ..backends import Backend
from ..common.messages import Reply, Request
from ..errors import BackendError
from .findings import Finding, Opinion, Report, Site, Verdict
from .priority import ranked
from .question import Question, question_about
from .store import Store

MAX_FAILURES_IN_A_ROW = 3
MAX_CALLS_ASKED = 3  # for one finding
_MAX_REPLY_TOKENS = 60  # where a schema holds the reply; a free one may need room to think

Agenda = list[tuple[Finding, list[Question]]]


def agenda_for(report: Report, root: Path) -> Agenda:
    """The findings that there is something to ask about. Each call is read once."""
    questions: dict[Site, Question | None] = {}
    agenda = []
    for finding in ranked(report):
        calls = [site for site in finding.sightings if site.kind in ("call", "option")][:MAX_CALLS_ASKED]
        questions.update({site: question_about(site, root) for site in calls if site not in questions})
        if asked := [question for site in calls if (question := questions[site])]:
            agenda.append((finding, asked))
    return agenda


class Review:
    """Each answer is saved as it comes, under `brain` and the question."""

    def __init__(self, backend: Backend, brain: object, *, fresh: bool = False) -> None:
        self._backend = backend
        self._brain = brain
        self._fresh = fresh
        self._store = Store("triage")
        self._replies: dict[str, str] = {}
        self._stopped = threading.Event()

    def run(self, agenda: Agenda, jobs: int, done: Callable[[Finding], None]) -> None:
        """Sets each finding's verdict. Raises `BackendError` at the end if the model failed on any."""
        failures: list[str] = []
        in_a_row = 0
        self._stopped.clear()
        try:
            with ThreadPool(jobs) as pool:
                # One job runs in this thread, where Ctrl-C reaches the model at once.
                for finding, failure in (pool.imap_unordered if jobs > 1 else map)(self._judge, agenda):
                    done(finding)
                    failures += [failure] if failure else []
                    in_a_row = in_a_row + 1 if failure else 0
                    if in_a_row == MAX_FAILURES_IN_A_ROW:
                        break
        finally:
            self._stopped.set()
        if failures:
            left = sum(finding.verdict is None for finding, _ in agenda)
            raise BackendError(f"The model gave no verdict on {left} of {len(agenda)} findings. {failures[-1]}")

    def _judge(self, item: tuple[Finding, list[Question]]) -> tuple[Finding, str | None]:
        finding, questions = item
        answers: list[Verdict] = []
        for question in questions:
            try:
                answers.append(Verdict(*question.opinion(self._reply(question)), (question.site.place,)))
            except BackendError as error:
                return finding, str(error)
            if answers[-1].opinion == "exploitable":
                break
        finding.verdict = _verdict(finding, answers)
        return finding, None

    def _reply(self, question: Question) -> str:
        key = [self._brain, question.prompt, question.schema]
        if question.prompt in self._replies:
            return self._replies[question.prompt]
        if not self._fresh and (saved := self._store.get(key)):
            return str(saved.get("reply"))
        held = self._backend.capabilities.constraint is not None
        request = Request(
            [{"role": "user", "content": question.prompt}],
            json_schema=question.schema if held else None,
            max_tokens=_MAX_REPLY_TOKENS if held else None,
        )
        with closing(self._backend.stream(request)) as items:
            for item in items:
                if isinstance(item, Reply):
                    self._replies[question.prompt] = item.text
                    self._store.put(key, {"reply": item.text})
                    return item.text
                if self._stopped.is_set():
                    break
        raise BackendError("The reply broke off.")


def _verdict(finding: Finding, answers: list[Verdict]) -> Verdict:
    """One call with outside data decides. To speak against the finding, every use must have been asked about."""
    order: tuple[Opinion, ...] = ("exploitable", "inconclusive", "not_exploitable")
    worst = min(answers, key=lambda answer: order.index(answer.opinion))
    if worst.opinion != "not_exploitable":
        return worst
    asked = tuple(dict.fromkeys(place for answer in answers for place in answer.evidence))
    if any(site.kind != "import" and site.place not in asked for site in finding.sightings):
        return Verdict("inconclusive", f"{worst.reason}, but not every use was asked about", worst.evidence)
    return Verdict(worst.opinion, worst.reason, asked)
