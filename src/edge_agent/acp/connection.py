"""The editor's requests. Each prompt is one logged run, on a thread of its own."""

import asyncio
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from ..app.assembly import backend_entry
from ..app.settings import Settings
from ..common.keys import redact
from ..errors import EdgeAgentError
from .editor import Editor
from .model import SharedModel
from .session import COMMANDS, Session

_WRONG_REQUEST, _FAILED = -32602, -32603
_LONGEST_MESSAGE = 50_000_000  # bytes
_ANNOUNCE_AFTER_SECONDS = 0.1  # an editor drops news of a session whose ID it has not been told yet


class Agent:
    def __init__(self, settings: Settings, yes: bool, model: SharedModel) -> None:
        self._settings, self._yes, self._model = settings, yes, model
        self.sessions: dict[str, Session] = {}

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="edge-agent", version=version("edge-react")),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True),
            ),
        )

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
            raise acp.RequestError(_WRONG_REQUEST, f"{cwd!r} is not the full path of a folder. Open a project first.")
        loop = asyncio.get_running_loop()
        editor = Editor(self._client, loop)
        session = Session(editor, self._model, self._settings, Path(cwd), mcp_servers or [], yes=self._yes)
        self.sessions[editor.session_id] = session
        loop.call_later(_ANNOUNCE_AFTER_SECONDS, editor.post, COMMANDS)
        return schema.NewSessionResponse(session_id=editor.session_id, modes=session.consent.modes)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        consent = self._session(session_id).consent
        offered = [mode.id for mode in consent.modes.available_modes]
        if mode_id not in offered:
            raise acp.RequestError(_WRONG_REQUEST, f"There is no mode {mode_id!r}. Choose from: {', '.join(offered)}.")
        consent.choose(mode_id)

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        try:
            return schema.PromptResponse(stop_reason=await self._session(session_id).take_turn(prompt))
        except (EdgeAgentError, OSError) as error:
            raise acp.RequestError(_FAILED, redact(str(error))) from None

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self.sessions.get(session_id):
            session.cancel()

    def _session(self, session_id: str) -> Session:
        if session_id not in self.sessions:
            raise acp.RequestError(_WRONG_REQUEST, f"There is no session {session_id!r}. Start a new one.")
        return self.sessions[session_id]


def speak(settings: Settings, yes: bool, notify: Callable[[str], None]) -> None:
    """Returns when the editor closes our standard input."""
    backend_entry(settings)  # a wrong name is told now, and not in every prompt
    model = SharedModel(settings, notify)
    agent = Agent(settings, yes, model)

    async def listen() -> None:
        reader, writer = await _private_streams()
        await acp.run_agent(cast(acp.Agent, agent), writer, reader)

    try:
        asyncio.run(listen())
    finally:
        for session in agent.sessions.values():
            session.close()
        model.close()


async def _private_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Standard input and output, moved to where a tool's `print` or a child process cannot reach them."""
    usual = sys.stdin, sys.stdout
    sys.stdin, sys.stdout = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    try:
        return await acp.stdio_streams(_LONGEST_MESSAGE)
    finally:
        sys.stdin, sys.stdout = usual
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
