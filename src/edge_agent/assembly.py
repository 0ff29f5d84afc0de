"""From settings to an agent. Every interface builds its agent here, so all get the same prompt and tools."""

import os
from collections.abc import Callable

from .agent import ReActAgent
from .backends import Backend, connect
from .settings import Settings
from .tools import Approval, Tools


def build_backend(settings: Settings, notify: Callable[[str], None] | None = None) -> Backend:
    return connect(
        settings.backend,
        model=settings.model,
        base_url=settings.base_url,
        api_key=settings.api_key,
        temperature=settings.temperature,
        window=settings.window,
        notify=notify,
    )


def build_agent(
    settings: Settings,
    backend: Backend,
    root: str | os.PathLike[str],
    approve: Callable[[Approval], bool | str] | None = None,
) -> ReActAgent:
    """Without `approve`, every change is allowed."""
    tools = Tools(root, read_only=settings.read_only, allow_secrets=settings.allow_secrets, approve=approve)
    return ReActAgent(
        backend,
        tools,
        max_steps=settings.max_steps,
        protocol=settings.protocol,
        guidance=settings.guidance,
        policy=settings.policy,
    )
