"""Which steps make sense now. Reading is always on offer, and what the model reads it may then change."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from ..schemas import Schema
from ..tools.spec import ToolSpec
from ..tools.table import FILE_WRITERS
from ..tools.workspace import Workspace
from .first_look import Findings
from .gbnf import EXCERPT_OF
from .intent import Intent
from .targets import Steps, Targets

Offer = tuple[str, Schema]

_MAX_PATHS = 300


class Focus:
    def __init__(
        self, workspace: Workspace, task: str, intent: Intent, specs: Sequence[ToolSpec], findings: Findings
    ) -> None:
        self._intent, self._findings = intent, findings
        self.targets = Targets(workspace, task, intent, findings)
        self._specs = {spec.name: spec for spec in specs}

    def offers(self, steps: Steps) -> tuple[list[Offer], bool]:
        """The calls on offer, and whether an answer is."""
        others = [self._reading(name, steps) for name in self._specs if name not in FILE_WRITERS]
        writers = [self._offer(name) for name in FILE_WRITERS if name in self._specs]
        if self._intent.kind == "question":
            return others, True
        explored = any(call.name not in FILE_WRITERS for call, _ in steps)
        if self._intent.kind == "unclear" or len(writers) < len(FILE_WRITERS):
            return [*others, *writers], True
        if rest := self.targets.rest_of_rename(steps):
            return [self._offer("edit_file", **{key: {"const": value} for key, value in rest.items()})], False
        if explored:
            return [*others, *writers], True
        if any(not result.startswith("ERROR") for _, result in steps):
            # Left with the write tools, a small model goes on editing.
            paths = {"enum": self.targets.existing + self.targets.new}
            more = self._intent.several and paths["enum"] and not self._findings.rename
            return [*others, *(self._offer(name, path=paths) for name in FILE_WRITERS if more)], True
        return [*(self._aimed_writes() or writers), *others], bool(steps)

    def _aimed_writes(self) -> list[Offer]:
        targets, flavour, rename = self.targets, self._intent.flavour, self._findings.rename
        if rename:
            names = {"old": {"const": rename.old}, "new": {"enum": rename.new}}
            return [self._offer("edit_file", path={"const": targets.existing[0]}, **names, all={"const": True})]
        offers = [self._offer("write_file", path={"enum": targets.new}, append=None)] if targets.new else []
        if flavour in ("append", "create") and targets.existing:
            offers.append(self._offer("write_file", path={"enum": targets.existing}, append={"const": True}))
        if flavour == "create" and not targets.new:
            return []
        for passage in self._findings.passages:
            if passage.path in targets.existing and passage.text.strip():
                old = {"type": "string", EXCERPT_OF: passage.runs}
                offers.append(self._offer("edit_file", path={"const": passage.path}, old=old, all=None))
        return offers

    def _reading(self, name: str, steps: Steps) -> Offer:
        paths = self._findings.paths
        if name == "read_file" and 0 < len(paths) <= _MAX_PATHS and not steps:
            return self._offer(name, path={"enum": list(dict.fromkeys([*paths, *self.targets.mentioned]))})
        return self._offer(name)

    def _offer(self, name: str, **narrowed: Any) -> Offer:
        """A tool with some arguments narrowed, and so required, or dropped (None)."""
        schema = deepcopy(self._specs[name].parameters)
        for argument, value in narrowed.items():
            if argument not in schema.get("properties", ()):
                continue  # a subclass has changed the tool
            if value is None:
                del schema["properties"][argument]
            else:
                schema["properties"][argument] = value
                schema["required"] = list(dict.fromkeys([*schema.get("required", ()), argument]))
        return name, schema
