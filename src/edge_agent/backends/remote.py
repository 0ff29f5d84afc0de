"""What all back ends behind HTTP share: retries, refused parameters and signs of life."""

import random
import re
import time
from abc import abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import ClassVar

from ..common.messages import Reply, Request
from ..common.token_count import estimate_messages
from ..errors import BackendError, ContextOverflow
from .base import Backend, Capabilities, Delta, Waiting
from .chat_format import without_system_role
from .draft import MALFORMED, Draft
from .failures import CHECK_THE_URL, SHORTEN, BrokenReply, NoRoomForReply, Refusal, Unreachable
from .listing import Listing
from .metadata import Options, loading_deadline
from .wire import TICK_SECONDS, Json, Server

RETRIES = 2
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 120
_TICKS_FOR_COUNTS = 8
_QUIET_SECONDS = 0.7  # with a tick on top, just under a second
_LONG_PROMPT_TOKENS = 1024  # half of the smallest window that servers start with
_ABOUT_ROLES = re.compile(r"\broles?\b|\b(system|developer) (message|prompt|instruction)", re.IGNORECASE)


class Remote(Backend):
    # Fields that we can do without, each with the word by which a refusal points at it.
    optional: ClassVar[dict[str, str]] = {}

    def __init__(self, server: Server, options: Options, model: str, capabilities: Capabilities) -> None:
        self.model = model
        self._server = server
        self._options = options
        self._listing = Listing(server)
        self._capabilities = capabilities
        self._refused: frozenset[str] = frozenset()
        self._has_system_role = True

    @property
    def capabilities(self) -> Capabilities:
        return self._capabilities

    @abstractmethod
    def _prepare(self, request: Request) -> tuple[str, Json]:
        """The URL and the body."""

    @abstractmethod
    def _read(self, event: Json, draft: Draft) -> None: ...

    def _relax(self, body: Json, field: str) -> None:
        """Rewrites the body for a server that refuses this field."""
        del body[field]

    def check(self) -> None:
        self._listing.check(self.model)

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        if request.tools and self.capabilities.native_tools is False:
            raise BackendError(
                f"The chat template of {self.model} has no tools, so native tool calls cannot work. "
                "Use --protocol text, or another model."
            )
        try:
            draft = yield from self._negotiate(request)
        except Refusal as refusal:
            raise self._listing.explained(refusal, self.model) from None
        reply = draft.reply()
        yield from draft.take()
        yield reply

    def _negotiate(self, request: Request) -> Generator[Waiting | Delta, None, Draft]:
        """Asks until the server replies, giving up whatever it refuses and we can do without."""
        retries, deadline, system_role = 0, None, self._has_system_role
        limits: set[str] = set()  # left out of this request only
        while True:
            draft, refused = Draft(request.stop, request.prefill), self._refused
            body: Json = {}
            try:
                sent = request if system_role else replace(request, messages=without_system_role(request.messages))
                url, body = self._prepare(sent)
                for field in sorted(refused & body.keys()):
                    self._relax(body, field)
                yield from self._attempt(url, {key: body[key] for key in body if key not in limits}, draft)
                self._check_end(request, draft)
                self._has_system_role &= system_role
                return draft
            except NoRoomForReply:  # given no limit, a server allows what is left of its window
                if limits or not (limits := {key for key in body if key.startswith("max_") and key in self.optional}):
                    raise
            except (Refusal, BrokenReply, Unreachable) as error:
                if draft.shown:
                    raise
                refusal = error if isinstance(error, Refusal) else None
                if refusal and (field_name := self._blamed(refusal, body.keys() - refused)):
                    self._refused |= {field_name}
                elif refusal and system_role and _refuses_system_role(refusal, request):
                    system_role = False
                elif refusal and refusal.loading:
                    deadline = loading_deadline(self._server, self._options, deadline)
                    yield from _pause(2 * TICK_SECONDS)
                elif retries < RETRIES and (pause := self._pause_after(refusal, retries)) is not None:
                    retries += 1
                    yield from _pause(pause)
                else:
                    raise

    def _pause_after(self, refusal: Refusal | None, retries: int) -> float | None:
        """Seconds until the next try. None if there should be none."""
        if refusal and not (refusal.passing and (refusal.retry_after or 0) <= LONGEST_RETRY_SECONDS):
            return None
        if refusal and refusal.retry_after is not None:
            if refusal.retry_after > 0:
                self._options.notify(f"{refusal.report} Waiting {refusal.retry_after:.3g} s, as it asks.")
            return refusal.retry_after
        return FIRST_RETRY_SECONDS * 2.0**retries * random.uniform(0.75, 1)

    def _check_end(self, request: Request, draft: Draft) -> None:
        # LM Studio can answer a prompt that is too long with nothing, not even the token that ends a turn.
        wrote = draft.has_content or draft.cut or (draft.tokens and draft.tokens.written)
        if not wrote and (self.local or self._server.private):
            size = estimate_messages(request.messages)
            if size >= max(_LONG_PROMPT_TOKENS, (self.capabilities.window or 0) // 2):
                raise ContextOverflow(
                    f"{self._server.root} gave an empty reply to a prompt of about {size:,} tokens, "
                    f"which probably does not fit the model's context window. {SHORTEN}"
                )
        if not draft.finished and not draft.cut:
            raise BrokenReply(f"The reply from {self._server.root} broke off before its end. {CHECK_THE_URL}")

    def _blamed(self, error: Refusal, fields: set[str]) -> str | None:
        if error.status in (400, 422):
            for field, word in self.optional.items():
                if field in fields and re.search(rf"\b{word}\b", error.complaint, re.IGNORECASE):
                    return field
        return None

    def _attempt(self, url: str, body: Json, draft: Draft) -> Generator[Waiting | Delta, None, None]:
        told, told_at = draft.progress, time.monotonic()
        ticks_after_finish = 0
        try:
            with closing(self._server.events(url, body)) as events:
                for event in events:
                    try:
                        if event is not None:
                            self._read(event, draft)
                    except MALFORMED:
                        what = f"{self._server.root} sent JSON that is not a model's reply."
                        raise BrokenReply(f"{what} {CHECK_THE_URL}") from None
                    if deltas := draft.take():
                        yield from deltas
                        told_at = time.monotonic()
                    elif draft.progress != told or time.monotonic() - told_at >= _QUIET_SECONDS:
                        yield (told := draft.progress)
                        told_at = time.monotonic()
                    # After the finish, only the token counts are still to come.
                    ticks_after_finish += draft.finished and event is None
                    if draft.cut or (draft.finished and draft.tokens) or ticks_after_finish > _TICKS_FOR_COUNTS:
                        return
        except BrokenReply:
            if not draft.finished:
                raise


def _refuses_system_role(refusal: Refusal, request: Request) -> bool:
    """A chat template's own refusal comes as HTTP 400 or 500."""
    has_one = any(message["role"] == "system" for message in request.messages)
    return has_one and refusal.status in (400, 422, 500) and bool(_ABOUT_ROLES.search(refusal.report))


def _pause(seconds: float) -> Generator[Waiting, None, None]:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        yield Waiting()
        time.sleep(min(left, _QUIET_SECONDS))
