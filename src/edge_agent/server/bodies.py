"""The bodies of requests and responses, as /openapi.json shows them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel, StrictBool, field_validator, model_validator

from ..events import Event
from ..guidance.guide import MAX_TASK_CHARS
from ..protocols.policy import POLICIES

_Name = Annotated[str, Field(max_length=500)]
_Policy = Annotated[_Name, Field(json_schema_extra={"enum": [*POLICIES]})]
_Long = Annotated[str, Field(max_length=4096)]


class RunRequest(BaseModel):
    """A field that is left out, null or empty takes the server's setting. Unknown fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    task: str = Field(min_length=1, max_length=MAX_TASK_CHARS, examples=["What does app.py do?"])
    root: _Long | None = Field(None, description="The workspace: under an allowed folder, or relative to the default.")
    backend: _Name | None = Field(None, description="A kind, such as `ollama`, or a name from the config file.")
    model: _Name | None = Field(None, description="The embedded engine serves only the server's own model.")
    base_url: _Long | None = Field(None, description="An OpenAI-style URL. It gets `api_key`, never a stored key.")
    api_key: _Long | None = Field(None, repr=False, description="Used for this run, and never logged or echoed.")
    temperature: Annotated[float, Field(ge=0, le=2)] | None = Field(None, description="From 0 to 2.")
    max_steps: Annotated[int, Field(ge=1)] | None = Field(None, description="Clamped to `max_steps_hard`.")
    read_only: StrictBool | None = Field(None, description="Without `--yes`, every run is read-only.")
    policy: Annotated[list[_Policy], Field(max_length=16)] | None = Field(None, description="Added to the server's.")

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

    @field_validator("root", "backend", "model", "base_url", "api_key")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("temperature", "max_steps", mode="before")
    @classmethod
    def _is_no_switch(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("Input should be a number")
        return None if value == "" else value


class RunEvent(RootModel[Annotated[Event, Field(discriminator="type")]]):
    """The JSON of one `data:` line. Ignore types and fields that you do not know."""


class Problem(BaseModel):
    detail: str = Field(description="The cause and the way out.")
    field: str | None = Field(None, description="The request's field at fault, if it was one.")


class Health(BaseModel):
    """A client without the server's token is told only `ok`."""

    ok: Literal[True]
    tools: list[str] | None = Field(None, description="The default tool kit. A run's `start` lists its own.")
    web_search: bool | None = None
    default_root: str | None = None
    max_steps_hard: int | None = None
    writes: bool | None = Field(None, description="Whether the server was started with `--yes`.")


class RunSummary(BaseModel):
    id: str
    task: str = Field(description="In a list, only its start.")
    root: str
    started: float = Field(description="Seconds since the epoch.")
    status: str = Field(description="answered, unfinished, failed, running, interrupted or undone")
    changed: list[str]


class RunDetail(RunSummary):
    events: list[RunEvent]


class Undone(BaseModel):
    restored: list[str] = Field(description="The files that were put back, or removed if the run created them.")


class MarkdownText(BaseModel):
    text: str = Field(max_length=50_000)


class Refused(Exception):
    """A request that gets a 4xx."""

    def __init__(self, status: int, detail: str, field: str | None = None, headers: dict[str, str] | None = None):
        super().__init__(detail)
        self.status, self.headers = status, headers
        self.problem = Problem(detail=f"{field}: {detail}" if field else detail, field=field)
