"""The task file's format: one project and the tasks that are set in it."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

FORMAT_VERSION = 2
FAILING_TEST = "failing-test"  # the kind of task that always hands its check to the agent
MAX_FILES = 50_000
MAX_BYTES = 2**30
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


class Release(_Table):
    pypi: str = Field(default="", pattern=r"^[A-Za-z0-9][\w.-]*==\d[\w.!+]*$")
    npm: str = Field(default="", pattern=r"^(@\w[\w.-]*/)?\w[\w.-]*@\d[\w.+-]*$")
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]

    @model_validator(mode="after")
    def _one_registry(self) -> "Release":
        if bool(self.pypi) == bool(self.npm):
            raise ValueError("give one of: `pypi`, `npm`")
        return self

    @property
    def name(self) -> str:
        return self.pypi or self.npm


class Project(_Table):
    release: Release | None = None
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
    delete: bool = False
    same_as: ProjectPath | None = None

    @model_validator(mode="after")
    def _one_way(self) -> "WantedChange":
        ways = (self.new, self.append, self.content, self.delete, self.same_as)
        if sum(map(bool, ways)) != 1 or bool(self.old) != bool(self.new):
            raise ValueError("give one of: `old` with `new`, `append`, `content`, `delete = true`, `same_as`")
        return self


class Lookup(_Table):
    path: ProjectPath
    pattern: str


class Place(_Table):
    path: ProjectPath
    text: str = Field(min_length=1)


Changes = Annotated[list[WantedChange], BeforeValidator(_listed)]


class TaskEntry(_Table):
    id: str = Field(pattern=r"^\w[\w.-]{0,99}$")  # it names the trace file
    kind: Text = "other"
    language: Text = "en"
    prompt: Text
    setup: Changes = []
    deciding: list[Place] = []  # what must be seen to do the job; any one will do
    answer: Values = []
    answer_in: Lookup | None = None
    mentions: list[Annotated[Values, Field(min_length=1)]] = []
    decoys: Values = []
    absent: bool = False
    change: Changes = []
    may_change: Values = []
    verify: str = ""
    check: str = ""

    @property
    def is_question(self) -> bool:
        return bool(self.answer or self.answer_in or self.mentions or self.absent)

    @property
    def _is_judged_by_calls(self) -> bool:
        return False

    @model_validator(mode="after")
    def _one_check(self) -> "TaskEntry":
        wants_change = self.change or self.may_change
        ways = (self.answer, self.answer_in, self.mentions, self.absent, wants_change, self._is_judged_by_calls)
        if sum(map(bool, ways)) != 1:
            raise ValueError("give one of: `answer`, `answer_in`, `mentions`, `absent = true`, `change`")
        if self.is_question and (self.verify or self.check):
            raise ValueError("`verify` and `check` belong to a change, not to a question")
        if wants_change and not (self.change or self.verify or self.check):
            raise ValueError("`may_change` needs `change`, `verify` or `check`")
        if len({change.path for change in self.change}) < len(self.change):
            raise ValueError("give one change for each file")
        return self


class TaskFile(Project):
    version: int
    task: list[TaskEntry] = Field(min_length=1)


class OfferedTool(_Table):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: str = ""
    parameters: dict[str, Any]


class WantedCall(_Table):
    name: str
    args: dict[str, list[Any]]  # the values that count; "" among them means that it may be left out


class Task(TaskEntry):
    """A task that is ready to run: `answer_in` has become `answer`, and the project's folder is absolute."""

    project: Project = Field(repr=False)
    held_out: bool = False
    tools: list[OfferedTool] = []  # with these, the task is judged by its calls alone
    calls: list[WantedCall] = []

    @property
    def _is_judged_by_calls(self) -> bool:
        return bool(self.tools)
