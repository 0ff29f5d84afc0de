"""Which steps make sense now. The model may read first, and what it has read it may then change."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from ..common.schemas import Schema
from ..tools.results import DECLINED
from ..tools.spec import ToolSpec
from ..tools.workspace import Workspace
from .first_look import Findings
from .gbnf import EXCERPT_OF
from .intent import Intent
from .switches import FILE_WRITERS
from .targets import Steps, Targets

Offer = tuple[str, Schema]

_MAX_PATHS = 300
_SHORT_BYTES = 1500
_TRIES = 2  # at a change, before the model may give up
_CLOSED = (".json", ".xml", ".html", ".svg", ".ipynb")  # formats in which nothing can follow the end


class Focus:
    def __init__(
        self,
        workspace: Workspace,
        task: str,
        intent: Intent,
        specs: Sequence[ToolSpec],
        findings: Findings,
        added: Sequence[ToolSpec],
    ) -> None:
        self._added = [spec.name for spec in added]
        self._intent, self._findings, self._root = intent, findings, workspace.root
        self.targets = Targets(workspace, task, intent, findings)
        self._specs = {spec.name: spec for spec in specs}

    def offers(self, steps: Steps) -> tuple[list[Offer], bool]:
        """The calls on offer, and whether an answer is."""
        others = [offer for name in self._specs if name not in FILE_WRITERS for offer in self._reading(name, steps)]
        writers = [self._offer(name) for name in FILE_WRITERS if name in self._specs]
        if self._added and not steps:
            return [offer for offer in others if offer[0] in (*self._added, "read_file")], False
        if self._intent.kind == "question":
            return others, True
        if self._intent.kind == "unclear" or self._added or len(writers) < len(FILE_WRITERS):
            return [*others, *writers], True
        if rest := self.targets.rest_of_rename(steps):
            return [self._offer("edit_file", **{key: {"const": value} for key, value in rest.items()})], False
        changed = any(call.name in FILE_WRITERS and not result.startswith("ERROR") for call, result in steps)
        may_answer = changed or len(steps) >= _TRIES or any(r.startswith(f"ERROR: {DECLINED}") for _, r in steps)
        if any(call.name not in (*FILE_WRITERS, "search_files") for call, _ in steps):
            seen = self.targets.after_reading(steps, changed)
            one_place = self._intent.flavour == "replace" and not self._intent.several
            edit = self._offer("edit_file", path={"enum": seen}, **({"all": None} if one_place else {}))
            write = self._offer("write_file", **({"append": None} if one_place else {}))
            return [*others, write, *([edit] if seen else [])], may_answer
        if changed and self._findings.rename and not self._intent.several and not steps[-1][1].startswith("ERROR"):
            return [], True  # every file that had the name is done
        if changed:
            # Left with the write tools, a small model goes on editing.
            left = self.targets.left_to_change(steps)
            return [*others, *(self._offer(name, path={"enum": left}) for name in FILE_WRITERS if left)], True
        if aimed := self._aimed_writes():
            return [*aimed, *(offer for offer in others if steps or offer[0] != "search_files")], may_answer
        return [*writers, *others], may_answer

    def _aimed_writes(self) -> list[Offer]:
        targets, flavour, rename = self.targets, self._intent.flavour, self._findings.rename
        if rename:
            names = {"old": {"const": rename.old}, "new": {"enum": rename.new}}
            return [self._offer("edit_file", path={"const": targets.existing[0]}, **names, all={"const": True})]
        if flavour == "create" and not targets.new:
            return []
        offers = [self._offer("write_file", path={"enum": targets.new}, append=None)] if targets.new else []
        open_ended = [path for path in targets.existing if flavour == "append" and not path.lower().endswith(_CLOSED)]
        if open_ended:
            offers.append(self._offer("write_file", path={"enum": open_ended}, append={"const": True}))
        for passage in self._findings.passages:
            if passage.path in targets.existing and (self._intent.placed or passage.path not in open_ended):
                old = {"type": "string", EXCERPT_OF: passage.editable} if passage.text.strip() else {"type": "string"}
                if self._intent.at_top and (first := passage.document.lines[0]) in passage.runs[0][: len(first)]:
                    old = {"const": first} if first.strip() else old
                offers.append(self._offer("edit_file", path={"const": passage.path}, old=old, all=None))
        return offers

    def _reading(self, name: str, steps: Steps) -> list[Offer]:
        """At first only real files, and short ones whole: given a range, a small model reads a line at a time."""
        if name != "read_file" or steps or not 0 < len(self._findings.paths) <= _MAX_PATHS:
            return [self._offer(name)]
        paths = list(dict.fromkeys([*self._findings.paths, *self.targets.mentioned]))
        short = [path for path in self._findings.paths if self._is_short(path)]
        long = [path for path in paths if path not in short]
        offers = [self._offer(name, path={"enum": short}, start=None, end=None)] if short else []
        return [*offers, *([self._offer(name, path={"enum": long})] if long else [])]

    def _is_short(self, path: str) -> bool:
        with suppress(OSError):
            return (self._root / path).stat().st_size <= _SHORT_BYTES
        return False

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
