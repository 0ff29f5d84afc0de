"""A chat's state, and its turns: plain ones straight from the model, or runs of the agent."""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..agent import ReActAgent
from ..app.assembly import backend_entry, build_agent, build_backend, logged_run, user_prompt
from ..app.settings import Settings
from ..backends.base import Backend, Capabilities, Delta, Waiting
from ..common.keys import redact
from ..common.messages import Reply, Request
from ..common.token_count import clip, estimate
from ..errors import ContextOverflow
from ..events import Error, Event, Final, Progress, Start, Token, Tokens
from ..guidance.context_budget import Transcript
from ..protocols.parsing import strip_reasoning
from ..protocols.policy import combine
from .consent import Consent
from .display import Activity, print_answer, show_run
from .obvious_check import obvious_check
from .terminal import is_terminal, notify

# Of the window, for earlier turns. The agent needs most of it for what it reads.
_AGENT_MEMORY_SHARE, _PLAIN_MEMORY_SHARE = 0.25, 0.6
_ASSUMED_WINDOW = 32_000


@dataclass
class Turn:
    task: str
    answer: str
    run_id: str | None = None
    undone: bool = False
    events: Sequence[Event] = ()


class Watched(Backend):
    """A back end that remembers its last request, and what that cost."""

    def __init__(self, inner: Backend) -> None:
        self._inner = inner
        self.kind, self.model, self.local = inner.kind, inner.model, inner.local
        self.request: Request | None = None
        self.tokens: Tokens | None = None

    @property
    def capabilities(self) -> Capabilities:
        return self._inner.capabilities

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        self.request, self.tokens = request, None
        with closing(self._inner.stream(request)) as items:
            for item in items:
                if isinstance(item, Reply):
                    self.tokens = item.tokens
                yield item

    def close(self) -> None:
        self._inner.close()


class Conversation:
    def __init__(self, settings: Settings, root: Path, *, agent_mode: bool, yes: bool) -> None:
        self.settings, self.root, self.agent_mode = settings, root, agent_mode
        self.consent = None if yes else Consent()
        self.turns: list[Turn] = []
        self.run_ids: list[str] = []  # cancelled runs' too, for /undo
        self._oldest_remembered = 0
        self._backend: Watched | None = None

    @property
    def backend(self) -> Watched:
        self._backend = self._backend or Watched(build_backend(self.settings, notify))
        return self._backend

    def agent(self) -> ReActAgent:
        return build_agent(self.settings, self.backend, self.root, self.consent)

    def system_prompt(self) -> str:
        """Plain chat's. The agent's adds its protocol and the workspace's notes."""
        parts = (combine(self.settings.policy).text, user_prompt(self.settings, self.backend))
        return redact("\n".join(filter(None, parts)))

    def switch(self, settings: Settings) -> None:
        """To another model. If that fails, the chat stays with the one that it has."""
        if backend_entry(settings).kind == "embedded" == backend_entry(self.settings).kind:
            self.close()  # a small board cannot hold two
        backend = Watched(build_backend(settings, notify))
        self.close()
        self.settings, self._backend = settings, backend

    def reset(self) -> None:
        self.turns, self._oldest_remembered = [], 0
        self.backend.request = None

    def close(self) -> None:
        if self._backend:
            self._backend.close()
        self._backend = None

    def say(self, task: str) -> bool:
        """Takes a turn. False if the agent failed, which it has then said."""
        if not self.agent_mode:
            self.turns.append(Turn(task, self._plain_answer(task)))
            return True
        history, earlier = self._memory(_AGENT_MEMORY_SHARE), self.turns[-1].events if self.turns else ()
        events = logged_run(self.settings, self.agent(), task, history=history, earlier=earlier)
        *shown, last = show_run(self._noted(events), markdown=True)
        if isinstance(last, Final):
            self.turns.append(Turn(task, last.answer, self.run_ids[-1], events=[*shown, last]))
            if last.changed and not last.check and is_terminal(sys.stderr) and (command := obvious_check(self.root)):
                notify(f"To have further changes tested: /check {command}")
        return not isinstance(last, Error)

    def _noted(self, events: Generator[Event, None, None]) -> Generator[Event, None, None]:
        with closing(events):
            for event in events:
                if isinstance(event, Start) and event.run_id:
                    self.run_ids.append(event.run_id)
                yield event

    def _memory(self, share: float) -> list[tuple[str, str]]:
        """The latest turns. Many go at once, so that the server's cache of the rest stays valid for a while."""
        budget = round((self.backend.capabilities.window or _ASSUMED_WINDOW) * share)

        def remembered() -> list[tuple[str, str]]:
            turns = (turn for turn in self.turns[self._oldest_remembered :] if not turn.undone)
            return [(clip(redact(t.task), budget // 2, " […]"), clip(t.answer, budget // 2, " […]")) for t in turns]

        def size() -> int:
            return sum(estimate(task) + estimate(answer) + 10 for task, answer in remembered())

        if size() > budget and len(remembered()) > 1:
            while size() > budget // 2 and len(remembered()) > 1:
                self._oldest_remembered += 1
            notify("[context] The oldest turns are forgotten, to fit the window.")
        return remembered()

    def _plain_answer(self, task: str) -> str:
        transcript = Transcript(self.backend.capabilities.window, enabled=True)
        if system := self.system_prompt():
            transcript.pin([{"role": "system", "content": system}])
        for earlier, answer in self._memory(_PLAIN_MEMORY_SHARE):
            transcript.add([{"role": "user", "content": earlier}, {"role": "assistant", "content": answer}])
        transcript.pin([{"role": "user", "content": redact(task)}])
        transcript.fit()
        try:
            return self._streamed(Request(transcript.messages))
        except ContextOverflow as overflow:
            transcript.learn_from(overflow)
            transcript.fit()
            return self._streamed(Request(transcript.messages))

    def _streamed(self, request: Request) -> str:
        text, truncated = "", False
        try:
            with closing(Activity(in_steps=False)) as activity, closing(self.backend.stream(request)) as items:
                for item in items:
                    if isinstance(item, Waiting):
                        activity.update(Progress(n=1, read=item.read, total=item.total))
                    elif isinstance(item, Delta):
                        activity.update(Token(n=1, text=item.text))
                        text += "" if item.reasoning else item.text
                    else:
                        text, truncated = item.text, item.truncated
        finally:  # a reply that was cancelled or broke off stays on the screen
            if text := redact(strip_reasoning(text).strip()):
                print_answer(text, sys.stdout, markdown=True)
        if truncated or not text:
            notify("The reply was cut off at the token limit." if truncated else "The model's reply was empty.")
        return text
