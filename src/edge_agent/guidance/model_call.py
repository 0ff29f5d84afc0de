"""One call to the model, as events, retried with a shorter history when it overflows the window."""

import json
import time
from collections.abc import Callable, Generator
from contextlib import closing as closed_after
from typing import TYPE_CHECKING, TypedDict

from ..backends.base import Backend, Delta, Waiting
from ..common.messages import Reply, Request
from ..common.token_count import estimate, estimate_messages
from ..errors import BackendError, ContextOverflow
from ..events import Compaction, Event, Progress, Token, Tokens
from ..protocols.parsing import MAX_REPLY_CHARS
from .state import RunState

if TYPE_CHECKING:
    from .hooks import Hooks

LAST_WORD = "\n\nNo more tools can be used. Give your best final answer now."
_OVERFLOW_RETRIES = 4


class Cost(TypedDict):
    latency_ms: int
    tokens: Tokens


def call_model(
    run: RunState, hooks: "Hooks", n: int, *, closing: bool
) -> Generator[Event, None, tuple[Reply, str, Cost]]:
    """Returns the reply, the newest message that the model saw, and the cost."""
    if closing:
        run.transcript.extend_last(LAST_WORD)
    retries = 0
    while True:
        if sizes := run.transcript.fit():
            yield Compaction(n=n, before=sizes[0], after=sizes[1])
        request, started = hooks.request(closing=closing), time.monotonic()
        if isinstance(request, Reply):
            return request, "", {"latency_ms": 0, "tokens": Tokens()}
        try:
            reply = yield from _stream(run.brain, request, n, hooks.is_runaway)
            break
        except ContextOverflow as overflow:
            retries += 1
            if retries > _OVERFLOW_RETRIES or not run.transcript.learn_from(overflow):
                raise
    latency_ms = ms_since(started) + run.ms_aside
    if reply.tokens and not reply.tokens.estimated:
        run.transcript.calibrate(reply.tokens.read + reply.tokens.cached)
    tokens = (reply.tokens or _estimated(request, reply)) + run.tokens_aside
    run.tokens_aside, run.ms_aside = Tokens(), 0
    return reply, str(request.messages[-1].get("content") or ""), {"latency_ms": latency_ms, "tokens": tokens}


def ask_aside(brain: Backend, request: Request, n: int) -> Generator[Event, None, tuple[Reply, Tokens]]:
    """A call outside the history. What the model writes is not shown, but the run can be stopped between calls."""
    yield Progress(n=n)
    reply = yield from _stream(brain, request, n, lambda text: False, is_shown=False)
    return reply, reply.tokens or _estimated(request, reply)


def ms_since(moment: float) -> int:
    return round((time.monotonic() - moment) * 1000)


def _stream(
    brain: Backend, request: Request, n: int, is_runaway: Callable[[str], bool], *, is_shown: bool = True
) -> Generator[Event, None, Reply]:
    pieces: list[str] = []
    with closed_after(brain.stream(request)) as items:
        for item in items:
            if isinstance(item, Waiting):
                yield Progress(n=n, read=item.read, total=item.total)
            elif isinstance(item, Delta):
                yield from [Token(n=n, text=item.text, reasoning=item.reasoning)] * is_shown
                pieces.append("" if item.reasoning else item.text)
                if len(pieces) % 32 == 0 and is_runaway(text := "".join(pieces)):
                    return Reply({"role": "assistant", "content": text}, truncated=True)
            elif len(item.text) > MAX_REPLY_CHARS:
                raise BackendError(f"The model's reply is over the limit of {MAX_REPLY_CHARS:,} characters.")
            else:
                return item
    raise BackendError("The back end ended its stream without a reply.")


def _estimated(request: Request, reply: Reply) -> Tokens:
    tools = estimate(json.dumps(request.tools)) if request.tools else 0
    return Tokens(estimate_messages(request.messages) + tools, 0, estimate_messages([reply.message]), estimated=True)
