"""What a run tells its consumers. A run opens with `Start` and closes with `Final` or `Error`."""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Literal, get_args


@dataclass(frozen=True)
class Tokens:
    """Prompt tokens newly read, prompt tokens that came from the server's cache, and tokens written."""

    read: int = 0
    cached: int = 0
    written: int = 0
    estimated: bool = False  # the brain gave no counts

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.read + other.read,
            self.cached + other.cached,
            self.written + other.written,
            self.estimated or other.estimated,
        )


@dataclass(frozen=True)
class Change:
    """A file that a tool really changed."""

    path: str
    diff: str
    created: bool = False
    deleted: bool = False
    moved_from: str | None = None


@dataclass(frozen=True)
class Source:
    """What an answer rests on: a line of a file, or a query over it."""

    path: str
    line: int | None = None  # as `read_file` numbers it
    label: str = ""  # a document's page, sheet or cell
    query: str = ""

    def __str__(self) -> str:
        detail = self.label or self.query
        return self.path + (f":{self.line}" if self.line else "") + (f" ({detail})" if detail else "")


@dataclass(frozen=True, kw_only=True)
class Start:
    type: Literal["start"] = "start"
    root: str
    model: str
    tools: list[str]
    max_steps: int
    task: str
    window: int | None = None
    run_id: str | None = None  # set where the run is logged


@dataclass(frozen=True, kw_only=True)
class Look:
    """A step that the runtime took by itself. Unless it announces proofreading, it is no step of the budget."""

    type: Literal["look"] = "look"
    action: str
    input: dict[str, Any]
    text: str


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The model has not written yet. The counts are prompt tokens, where the server tells them."""

    type: Literal["progress"] = "progress"
    n: int
    read: int | None = None
    total: int | None = None


@dataclass(frozen=True, kw_only=True)
class Token:
    """A piece of the reply, as it is written."""

    type: Literal["token"] = "token"
    n: int
    text: str
    reasoning: bool = False


@dataclass(frozen=True, kw_only=True)
class Step:
    """The model chose a tool, which has not run yet. Of several calls in one reply, the first carries its cost."""

    type: Literal["step"] = "step"
    n: int
    thought: str
    action: str
    input: dict[str, Any]
    latency_ms: int = 0
    tokens: Tokens = Tokens()


@dataclass(frozen=True, kw_only=True)
class Observation:
    """The whole record of a step: the newest message that the model saw, its call, the result and the cost."""

    type: Literal["observation"] = "observation"
    n: int
    text: str
    action: str
    input: dict[str, Any]
    prompt: str = ""
    error: bool = False
    changes: list[Change] = field(default_factory=list)
    latency_ms: int = 0  # model and tool together
    tokens: Tokens = Tokens()  # the same as its `Step`'s


@dataclass(frozen=True, kw_only=True)
class Nudge:
    """The reply was turned down, and `text` went back to the model."""

    type: Literal["nudge"] = "nudge"
    n: int
    reason: Literal["no_step", "cut_off", "challenged"]
    reply: str
    text: str
    latency_ms: int = 0
    tokens: Tokens = Tokens()


@dataclass(frozen=True, kw_only=True)
class Compaction:
    """Old observations were collapsed into notes. The sizes are estimated prompt tokens."""

    type: Literal["compaction"] = "compaction"
    n: int
    before: int
    after: int


Verdict = Literal["passed", "no_worse", "failed"]  # no_worse: only tests that failed before the run still fail


@dataclass(frozen=True, kw_only=True)
class Check:
    """The user's check was run. `n` is 0 before the first model call, and `text` the lines that matter."""

    type: Literal["check"] = "check"
    n: int
    command: str
    verdict: Verdict
    text: str = ""
    latency_ms: int = 0


@dataclass(frozen=True, kw_only=True)
class Final:
    type: Literal["final"] = "final"
    n: int
    answer: str
    elapsed_ms: int
    exhausted: bool  # a best answer: the budget was spent, or the model was going in circles
    changed: list[str] = field(default_factory=list)  # the files that really changed
    change_missing: bool = False  # the task asked for a change that was not made
    warnings: list[str] = field(default_factory=list)
    value: Any = None  # a typed answer, as JSON data
    latency_ms: int = 0  # of the last model call
    tokens: Tokens = Tokens()  # of the last model call
    total_tokens: Tokens = Tokens()
    sources: list[Source] = field(default_factory=list)
    unsupported: bool = False  # nothing that was read bears the answer out
    check: Verdict | None = None  # None: no change was checked
    unconfirmed: bool = False  # a change that neither the task nor a test bears out

    @property
    def done(self) -> bool:
        is_doubtful = self.unsupported or self.unconfirmed
        return not (self.exhausted or self.change_missing or is_doubtful or self.check == "failed")


@dataclass(frozen=True, kw_only=True)
class Error:
    type: Literal["error"] = "error"
    message: str
    invalid_answer: bool = False  # the back end worked, but no answer was of the required type


Event = Start | Look | Progress | Token | Step | Observation | Nudge | Compaction | Check | Final | Error

_BY_TYPE: dict[str, type[Event]] = {kind.type: kind for kind in get_args(Event)}


def to_dict(event: Event) -> dict[str, Any]:
    return asdict(event) | ({"done": event.done} if isinstance(event, Final) else {})


def from_dict(data: dict[str, Any]) -> Event:
    """The inverse of `to_dict`. Unknown fields are ignored; a malformed event raises `ValueError`."""
    kind = _BY_TYPE.get(str(data.get("type")))
    if kind is None:
        raise ValueError(f"unknown event type {data.get('type')!r}")
    event: Event = _adapter(kind.type).validate_python(data)
    return event


@cache
def _adapter(name: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(_BY_TYPE[name])
