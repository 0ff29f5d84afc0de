"""The task file's format: one project and the tasks that are set in it."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

FORMAT_VERSION = 1
MAX_FILLER_LINES = 200_000


def _inside(path: str) -> str:
    parsed = PurePosixPath(path)
    if not parsed.parts or parsed.is_absolute() or ".." in parsed.parts or "\0" in path:
        raise ValueError("a path must be relative and stay inside the project")
    return str(parsed)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


ProjectPath = Annotated[str, AfterValidator(_inside)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Values = Annotated[list[Text], BeforeValidator(_listed)]
Variants = Annotated[list[str], BeforeValidator(_listed)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Filler(_Table):
    """A large file: `lines` lines drawn from `templates`, with the lines of `at` put in their places."""

    lines: int = Field(gt=0, le=MAX_FILLER_LINES)
    templates: list[Annotated[str, StringConstraints(max_length=1000)]] = Field(min_length=1)
    at: dict[int, str] = {}

    @model_validator(mode="after")
    def _places_exist(self) -> "Filler":
        if not all(1 <= number <= self.lines for number in self.at):
            raise ValueError(f"`at` takes line numbers from 1 to {self.lines}")
        return self


class Project(_Table):
    folder: Path | None = None
    package: str | None = Field(default=None, pattern=r"^\w+$")
    files: dict[ProjectPath, str] = {}
    filler: dict[ProjectPath, Filler] = {}
    crlf: list[ProjectPath] = []


class WantedChange(_Table):
    """Where a list is given, any of its items is right, and the first is the reference."""

    path: ProjectPath
    old: str = ""
    new: Variants = []
    everywhere: bool = False
    append: Variants = []
    content: Variants = []

    @model_validator(mode="after")
    def _one_way(self) -> "WantedChange":
        if sum(map(bool, (self.new, self.append, self.content))) != 1 or bool(self.old) != bool(self.new):
            raise ValueError("give one of: `old` with `new`, `append`, `content`")
        return self


class Lookup(_Table):
    path: ProjectPath
    pattern: str


class TaskEntry(_Table):
    id: str = Field(pattern=r"^\w[\w.-]{0,99}$")  # it names the trace file
    kind: Text = "other"
    prompt: Text
    answer: Values = []
    answer_in: Lookup | None = None
    decoys: Values = []
    absent: bool = False
    change: Annotated[list[WantedChange], BeforeValidator(_listed)] = []

    @model_validator(mode="after")
    def _one_check(self) -> "TaskEntry":
        if sum(map(bool, (self.answer, self.answer_in, self.absent, self.change))) != 1:
            raise ValueError("give one of: `answer`, `answer_in`, `absent = true`, `change`")
        if len({change.path for change in self.change}) < len(self.change):
            raise ValueError("give one change for each file")
        return self


class TaskFile(Project):
    version: int
    task: list[TaskEntry] = Field(min_length=1)


class Task(TaskEntry):
    """A task that is ready to run: `answer_in` has become `answer`, and the project's folder is absolute."""

    project: Project = Field(repr=False)
    held_out: bool = False
