"""One conversation in one folder: its turns, and each turn's events as the editor's updates."""

import asyncio
import threading
from concurrent.futures import CancelledError, Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from acp import schema

from .. import events as ev
from .. import runs
from ..app.assembly import build_agent, logged_run
from ..app.settings import Settings
from ..errors import EdgeAgentError, UsageError
from ..guidance import choose_protocol
from ..protocols.native import NativeProtocol
from ..protocols.policy import combine
from ..tools import Approval
from .answers import Draft, message, remarks, thought
from .calls import Calls, code
from .consent import Consent
from .editor import Editor
from .model import SharedModel
from .prompts import Prompt, read_prompt
from .servers import attach

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]

COMMANDS = schema.AvailableCommandsUpdate(
    session_update="available_commands_update",
    available_commands=[schema.AvailableCommand(name="undo", description="Take back the latest run's changes.")],
)
_REMEMBERED_TURNS = 4
_CLOSE_SECONDS = 10


@dataclass
class _Turn:
    run_id: str
    task: str
    answer: str | None = None
    events: list[ev.Event] = field(default_factory=list)


class Session:
    def __init__(
        self, editor: Editor, model: SharedModel, settings: Settings, root: Path, servers: list[Any], *, yes: bool
    ) -> None:
        self._editor, self._model, self._settings, self._root, self._servers = editor, model, settings, root, servers
        self.consent = Consent(editor, yes=yes, read_only=settings.read_only or combine(settings.policy).read_only)
        self._turns: list[_Turn] = []
        self._stopped = threading.Event()
        self._busy = threading.Lock()

    async def take_turn(self, blocks: list[Any]) -> StopReason:
        if not self._busy.acquire(blocking=False):
            raise UsageError("The last prompt is still under way. Cancel it, or wait for it to end.")
        self._stopped.clear()
        ended: Future[StopReason] = Future()
        ended.set_running_or_notify_cancel()
        threading.Thread(target=self._work, args=(blocks, ended), daemon=True).start()
        try:
            return await asyncio.wrap_future(ended)
        except asyncio.CancelledError:
            self.cancel()
            raise

    def cancel(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        """Waits for a write under way to reach its file and the log."""
        self.cancel()
        self._busy.acquire(timeout=_CLOSE_SECONDS)

    def _work(self, blocks: list[Any], ended: "Future[StopReason]") -> None:
        try:
            try:
                prompt = read_prompt(blocks, self._root)
                reason = self._undo() if prompt.task == "/undo" else self._run(prompt)
            finally:
                self._busy.release()
            ended.set_result("cancelled" if self._stopped.is_set() else reason)
        except Exception as error:
            if self._stopped.is_set() or isinstance(error, CancelledError):
                ended.set_result("cancelled")
            else:
                ended.set_exception(error)

    def _run(self, prompt: Prompt) -> StopReason:
        def approve(approval: Approval) -> bool | str:
            return self.consent.decide(approval, calls.proposal(approval), self._stopped)

        def tell(notice: str) -> None:
            self._editor.post(message(f"{notice}\n\n"))

        for notice in prompt.notices:
            tell(notice)
        settings = replace(self._settings, read_only=self.consent.is_read_only, files=tuple(prompt.files))
        backend = self._model.get(lambda line: self._editor.post(thought(f"{line}\n")), self._stopped)
        agent = build_agent(settings, backend, self._root, approve)
        self._servers = attach(self._servers, agent.tools, tell)
        calls = Calls(self._root, agent.tools.specs)
        protocol = choose_protocol(settings.protocol, backend, agent.guidance)
        draft = Draft(is_labelled=not isinstance(protocol, NativeProtocol))
        options = {"material": "\n\n".join(prompt.quoted), **self._memory()}
        turn = None
        try:
            with closing(logged_run(settings, agent, prompt.task, **options)) as events:
                for event in events:
                    self._editor.post(*_updates(event, calls, draft))
                    if isinstance(event, ev.Start) and event.run_id:
                        self._turns.append(turn := _Turn(event.run_id, prompt.task))
                    elif isinstance(event, ev.Error):
                        raise EdgeAgentError(event.message)
                    elif isinstance(event, ev.Final) and turn:
                        turn.answer, turn.events = event.answer, runs.find_run(turn.run_id).events
                        self._say(*remarks(event, self._root, read_only=settings.read_only))
                        return "max_turn_requests" if event.exhausted else "end_turn"
                    if self._stopped.is_set():
                        break
        finally:
            self._editor.post(*calls.abandoned())
            if turn and (changed := runs.find_run(turn.run_id).changed):
                self._say(f"Changed {', '.join(map(code, changed))}. `/undo` takes that back.")
        return "cancelled"

    def _memory(self) -> dict[str, Any]:
        turns = [turn for turn in self._turns if turn.answer is not None][-_REMEMBERED_TURNS:]
        return {"history": [(turn.task, turn.answer) for turn in turns], "earlier": turns[-1].events if turns else ()}

    def _undo(self) -> StopReason:
        for turn in reversed(self._turns):
            run = runs.find_run(turn.run_id)
            if run.changed and run.status != "undone":
                restored = runs.undo(run)
                self._turns.remove(turn)
                self._editor.post(message(f"Put back {', '.join(map(code, restored))}."))
                return "end_turn"
        self._editor.post(message("This session has no change to undo."))
        return "end_turn"

    def _say(self, *paragraphs: str) -> None:
        self._editor.post(*(message(f"\n\n{text}") for text in paragraphs))


def _updates(event: ev.Event, calls: Calls, draft: Draft) -> list[Any]:
    match event:
        case ev.Token():
            return draft.add(event)
        case ev.Step():
            reason = [thought(f"{event.thought}\n")] if event.thought else []
            return [*draft.drop(turned_down=False), *reason, calls.start(event)]
        case ev.Observation():
            return [calls.end(event)]
        case ev.Look() | ev.Check():
            return [calls.whole(event)]
        case ev.Nudge():
            return [*draft.drop(turned_down=True), thought(f"The model was told: {event.text}\n")]
        case ev.Final():
            return draft.finish(event.answer)
    return []
