"""An admitted request's run, on its own thread: the back end, the agent, consent and the log."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from .. import runs
from ..agent import ReActAgent
from ..app.assembly import backend_entry, build_agent, build_backend, logged_run
from ..backends import Backend, connect
from ..common.keys import redact, redact_data
from ..errors import EdgeAgentError
from ..events import Error, Event, Start, to_dict
from ..tools import Approval, Tools
from .admission import Admitted
from .asking import ask
from .bodies import Question
from .masking import mask, mask_data, mask_events
from .shared_engine import wait_for_engine


@dataclass
class Running:
    job: Admitted
    keeper: str
    stopped: threading.Event
    send: Callable[[dict[str, Any]], None]  # for what is not an event of the run's own
    notify: Callable[[str], None]
    run_id: str | None = None
    unanswered: bool = False

    def events(self) -> Generator[Event, None, None]:
        job = self.job
        try:
            with closing(self._connect()) as backend:
                agent = build_agent(job.settings, backend, job.root, self._approve if job.asks else None)
                mask_events(agent, job.settings.api_key)
                with closing(logged_run(job.settings, agent, job.task, **job.options)) as events:
                    for event in events:
                        self.run_id = event.run_id if isinstance(event, Start) else self.run_id
                        yield event
                        if self.unanswered:
                            raise EdgeAgentError("Nobody answered the question in time, so the run was stopped.")
        except (EdgeAgentError, OSError) as error:
            failure = Error(message=redact(str(error), job.settings.api_key))
            if self.run_id or self.stopped.is_set():
                yield failure
            else:
                self.send(to_dict(failure) | self._log_unstarted(failure))

    def _approve(self, approval: Approval) -> bool | str:
        def send(question: Question) -> None:
            self.send(mask_data(redact_data(question.model_dump()), self.job.settings.api_key))

        decision = ask(approval, runs.find_run(self.run_id).folder, send, self.stopped)
        if decision is None:
            self.unanswered = True
            return "nobody was there to allow it."
        return decision.allow or decision.reason.strip() or False

    def _connect(self) -> Backend:
        settings = self.job.settings
        if backend_entry(settings).kind != "embedded":
            return build_backend(settings, self.notify)
        engine = wait_for_engine(self.keeper, self.notify, self.stopped)
        address: dict[str, Any] = {"base_url": engine.base_url, "model": engine.model, "api_key": engine.api_key}
        backend = connect("llama", temperature=settings.temperature, **address)
        backend.kind = "embedded"
        return backend

    def _log_unstarted(self, failure: Error) -> dict[str, Any]:
        """Lists the run among the others, so that its task and settings are not lost. Gives its ID."""
        job = self.job
        task = redact(mask(job.task, job.settings.api_key))
        start = Start(
            root=str(job.root), model=job.settings.model or "", tools=[], max_steps=job.settings.max_steps, task=task
        )

        class Unstarted(ReActAgent):
            def stream(self, task: str, **options: Any) -> Generator[Event, None, None]:
                yield from (start, failure)

        with suppress(EdgeAgentError, OSError):  # the failure may be one that keeps the log from working too
            first, *_ = logged_run(job.settings, Unstarted(lambda _: "", Tools(job.root)), task, **job.options)
            return {"run_id": first.run_id} if isinstance(first, Start) else {}
        return {}
