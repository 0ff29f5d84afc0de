"""Which help a model gets, and in which protocol."""

from dataclasses import dataclass, fields

from ..backends.base import Backend
from ..errors import BackendError, UsageError
from ..protocols.base import Protocol
from ..protocols.native import NativeProtocol
from ..protocols.tagged import TaggedProtocol
from ..protocols.text import EnvelopeProtocol, TextProtocol
from ..tools import Tools

LEVELS = ("full", "light", "off")
PROTOCOLS = ("auto", "text", "native")


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """One switch for each kind of help. All are on by default; docs/loop.md describes them."""

    grammar: bool = True
    prefill: bool = True
    example: bool = True
    first_look: bool = True
    focus: bool = True
    redraft: bool = True
    reminder: bool = True
    challenge: bool = True
    edit_guards: bool = True
    repeats: bool = True
    context_budget: bool = True
    check_changes: bool = True
    proofread: bool = True
    parts: bool = True
    plain_sql: bool = True
    poll: bool = True

    @classmethod
    def named(cls, level: str, *, local: bool = True) -> "Guidance":
        """`light` keeps only the safety nets; `off` is plain ReAct; `auto` is full for a local model, else light."""
        if level == "auto":
            level = "full" if local else "light"
        if level not in LEVELS:
            raise UsageError(f"Unknown guidance {level!r}. Choose from: {', '.join(LEVELS)}.")
        nets = ("edit_guards", "repeats", "context_budget", "check_changes") if level == "light" else ()
        return cls(**{switch.name: level == "full" or switch.name in nets for switch in fields(cls)})


def choose_protocol(choice: str | Protocol, brain: Backend, guidance: Guidance, tools: Tools | None = None) -> Protocol:
    if isinstance(choice, Protocol):
        return choice
    if choice not in PROTOCOLS:
        raise UsageError(f"Unknown protocol {choice!r}. Choose from: {', '.join(PROTOCOLS)}.")
    if choice == "native" or (choice == "auto" and brain.kind in ("openai", "anthropic")):
        if brain.capabilities.native_tools is False:
            raise BackendError(
                f"{brain.model} has no tools in its chat template, so native tool calls cannot work. "
                "Use --protocol text."
            )
        return NativeProtocol()
    is_only_own = bool(tools and tools.specs and not any(spec.built_in for spec in tools.specs))
    if choice == "auto" and is_only_own and guidance.grammar and brain.capabilities.call_tags:
        return TaggedProtocol()
    return EnvelopeProtocol() if guidance.grammar and brain.capabilities.constraint == "schema" else TextProtocol()
