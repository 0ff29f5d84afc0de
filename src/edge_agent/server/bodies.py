"""The bodies of requests and responses, as /openapi.json shows them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel, StrictBool, field_validator, model_validator

from ..events import Change, Event, Source
from ..guidance.job import MAX_TASK_CHARS, MODES
from ..protocols.policy import POLICIES

_Name = Annotated[str, Field(max_length=500)]
_Policy = Annotated[_Name, Field(json_schema_extra={"enum": [*POLICIES]})]
_Mode = Annotated[_Name, Field(json_schema_extra={"enum": [*MODES]})]
_Long = Annotated[str, Field(max_length=4096)]


class RunRequest(BaseModel):
    """A field that is left out, null or empty takes the server's setting. Unknown fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    task: str = Field(min_length=1, max_length=MAX_TASK_CHARS, description="A question, or a change to make.")
    root: _Long | None = Field(None, description="The workspace: under an allowed folder, or relative to the default.")
    backend: _Name | None = Field(None, description="A kind, such as `ollama`, or a name from the config file.")
    model: _Name | None = Field(None, description="The embedded engine serves only the server's own model.")
    base_url: _Long | None = Field(None, description="An OpenAI-style URL. It gets `api_key`, never a stored key.")
    api_key: _Long | None = Field(None, repr=False, description="Used for this run, and never logged or echoed.")
    temperature: Annotated[float, Field(ge=0, le=2)] | None = Field(None, description="From 0 to 2.")
    max_steps: Annotated[int, Field(ge=1)] | None = Field(None, description="Clamped to `max_steps_hard`.")
    read_only: StrictBool | None = Field(None, description="Offer no tool that changes anything.")
    policy: Annotated[list[_Policy], Field(max_length=16)] | None = Field(None, description="Added to the server's.")
    mode: _Mode | None = Field(None, description="A question (`ask`), a change, or left to the runtime's guess.")
    files: Annotated[list[_Long], Field(max_length=32)] | None = Field(None, description="Files to look at.")
    follows: _Name | None = Field(None, description="The ID of the run that this task follows up on.")
    ask: StrictBool | None = Field(
        None, description="Send a `question` before each change. With `--ask`, a run without this is read-only."
    )
    looks_as_steps: StrictBool | None = Field(
        None, description="Send each `look` and `check` as a `step` and an `observation`."
    )

    @model_validator(mode="before")
    @classmethod
    def _read_only_is_spelled_right(cls, data: Any) -> Any:
        # Ignored like any other unknown field, a misspelling would let the run write.
        for name in data if isinstance(data, dict) else ():
            if name != "read_only" and name.lower().replace("-", "").replace("_", "") == "readonly":
                raise ValueError(f"{name} is not a field. Write it as read_only")
        return data

    @field_validator("task")
    @classmethod
    def _has_words(cls, task: str) -> str:
        if not task.strip():
            raise ValueError("It is empty. Say what you want to know or have changed")
        return task

    @field_validator("root", "backend", "model", "base_url", "api_key", "mode", "follows")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("temperature", "max_steps", mode="before")
    @classmethod
    def _is_no_switch(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("Input should be a number")
        return None if value == "" else value


class Question(BaseModel):
    """The run waits until the client posts a `Decision`. Closing the connection refuses the change."""

    type: Literal["question"] = "question"
    id: str = Field(description="Goes into the path of the decision.")
    action: str
    input: dict[str, Any]
    diff: str | None = Field(description="The change to files, or null for a tool whose effect cannot be shown.")


class Decision(BaseModel):
    allow: StrictBool = Field(description="Whether the change may be made.")
    reason: _Long = Field("", description="Why not. The model reads it.")


class RunEvent(RootModel[Annotated[Event | Question, Field(discriminator="type")]]):
    """The JSON of one `data:` line. Ignore types and fields that you do not know."""


class Problem(BaseModel):
    detail: str = Field(description="The cause and the way out.")
    field: str | None = Field(None, description="The request's field at fault, if it was one.")


class Health(BaseModel):
    """A client without the server's token is told only `ok`."""

    ok: Literal[True] = Field(description="The server is up.")
    tools: list[str] | None = Field(None, description="The default tool kit. A run's `start` lists its own.")
    web_search: bool | None = Field(None, description="Whether the server has a key for `web_search`.")
    default_root: str | None = Field(None, description="The workspace of a request that names none.")
    max_steps_hard: int | None = Field(None, description="The ceiling on `max_steps`.")
    writes: bool | None = Field(None, description="Whether the server was started with `--yes`.")
    asks: bool | None = Field(None, description="Whether the server was started with `--ask`.")


class RunSummary(BaseModel):
    id: str = Field(description="A later run's ID sorts after an earlier one's.")
    task: str = Field(description="In a list, only its start.")
    root: str = Field(description="The workspace.")
    started: float = Field(description="Seconds since the epoch.")
    status: str = Field(description="One of answered, unfinished, failed, running, interrupted and undone.")
    changed: list[str] = Field(description="The files that the run left changed, even if it was stopped.")


class RunDetail(RunSummary):
    events: list[RunEvent] = Field(description="All but `token`, `progress` and `question`.")
    unreported: list[Change] = Field(description="Changes that were made after the last event.")
    history: list[list[str]] = Field(description="The task and the answer of each turn that the run followed up on.")
    read_only: bool = Field(description="Whether a setting, a policy or its mode kept it from changing files.")
    server: str = Field(description="The back end's URL or name.")
    settings: dict[str, Any] = Field(description="The fields of a `RunRequest` that would choose the same again.")


@dataclass(frozen=True)
class Excerpt(Source):
    """A source with the lines around it, as the file is now."""

    text: Annotated[str, Field(description="Numbered lines.")] = ""


class Undone(BaseModel):
    restored: list[str] = Field(description="The files that were put back, or removed if the run created them.")


class Refused(Exception):
    """A request that gets a 4xx."""

    def __init__(self, status: int, detail: str, field: str | None = None, headers: dict[str, str] | None = None):
        super().__init__(detail)
        self.status, self.headers = status, headers
        self.problem = Problem(detail=f"{field}: {detail}" if field else detail, field=field)
