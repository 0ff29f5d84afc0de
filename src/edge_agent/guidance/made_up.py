"""Arguments of the user's own tools that come from nowhere. A small model fills in every blank that it sees."""

import re
from collections.abc import Collection, Set
from typing import Any

from ..common.schemas import Schema
from ..finding.words import NAME, as_prose, is_english, telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.spec import ToolSpec
from .focus import GIVING_UP
from .hook import Hook, Menu
from .own_tools import purpose_of

# Cosines of the sentence encoder.
_SAME_MEANING = 0.65  # of a value and a word, such as 3 and "three"
_NEAR, _FAR = 0.45, 0.15  # of a task and a tool
_MOST_WORDS = 150  # in a longer text, anything can be found
_TRACED = (str, int, float)
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


class MadeUp(Hook):
    """It is a guess, so it sends calls back once, and narrows the next step only for tools that change nothing."""

    _doubted_reply = -1
    _to_call_again: Set[str] = frozenset()
    _left_out: Set[tuple[str, str]] = frozenset()  # arguments, each after its tool

    def doubt(self, calls: list[ToolCall]) -> str | None:
        run, specs = self.run, {spec.name: spec for spec in self.run.own_tools}
        if self._doubted_reply >= 0 or any(call.name not in specs or call.fault for call in calls):
            return None
        if not run.has_only_the_task or len(NAME.findall(self._given)) > _MOST_WORDS:
            return None
        for key in (name for c in calls for name in c.args if self._is_a_guessed_id(specs[c.name], name, c.args[name])):
            if finders := {it.name for it in specs.values() if it.read_only and key not in _required(it)}:
                self._doubted_reply, self._to_call_again = run.replies, finders
                return f"Nothing was run. The task does not give {key}. Find it with another tool first."
        if not (is_english(run.task) and (encoder := run.encoder)):
            return None
        given = {(c.name, name) for c in calls for name in c.args if self._is_given(specs[c.name], name, c.args[name])}
        made_up = {(call.name, name) for call in calls for name in call.args} - given
        implied = {(call.name, name) for call in calls for name in _implied_numbers(specs[call.name], call, given)}
        needed = {tool for tool, name in made_up - implied if name in _required(specs[tool])}
        tools = list(dict.fromkeys(call.name for call in calls))
        fits = encoder.likeness(run.task, [purpose_of(specs[tool]) for tool in tools])
        # A general tool, such as a shell, is described in other words than its tasks. Its arguments show that it fits.
        is_fed = any(type(value) in _TRACED and (c.name, key) in given for c in calls for key, value in c.args.items())
        bars = [_NEAR if tool in needed else -1 if is_fed and not tools[1:] else _FAR for tool in tools]
        unfit = [tool for tool, fit, bar in zip(tools, fits, bars, strict=True) if fit < bar]
        optional = {(tool, name) for tool, name in made_up if name not in _required(specs[tool])}
        if not (unfit or optional):
            return None
        self._doubted_reply = run.replies
        if unfit == tools:
            return f"Nothing was run. {unfit[0]} seems to be made for something else. If so, say that no tool fits."
        if all(specs[tool].read_only for tool in tools):
            self._to_call_again, self._left_out = set(tools) - set(unfit), optional
        names = " or ".join(unfit or sorted({name for _, name in optional}))
        count = sum(call.name not in unfit for call in calls)
        again = "the call" if count == 1 else f"all {count} calls"
        return f"Nothing was run. The task does not ask for {names}. Make {again} again without that."

    def narrow(self, menu: Menu) -> None:
        """Left free after an objection, a small model gives up on the calls that were right too."""
        if self.run.replies != self._doubted_reply:
            return
        menu.answer_start = GIVING_UP
        if again := {tool: self._narrowed(tool, it) for tool, it in menu.calls.items() if tool in self._to_call_again}:
            menu.calls, menu.blocks, menu.may_answer = again, {}, False

    def _narrowed(self, tool: str, schema: Schema) -> Schema:
        kept = {name: it for name, it in schema.get("properties", {}).items() if (tool, name) not in self._left_out}
        return {**schema, "properties": kept} if "properties" in schema else schema

    @property
    def _given(self) -> str:
        return f"{self.run.task}\n{self.run.policy.text}"

    def _is_a_guessed_id(self, spec: ToolSpec, name: str, value: Any) -> bool:
        if name not in _required(spec) or "id" not in words_in(name):
            return False
        if not isinstance(value, str):
            return not self._is_given(spec, name, value)
        return any(digits.lstrip("0") not in self._given for digits in re.findall(r"\d+", value))

    def _is_given(self, spec: ToolSpec, name: str, value: Any) -> bool:
        """Or harmless, or of a kind that we cannot trace."""
        field = spec.parameters.get("properties", {}).get(name)
        if not isinstance(field, dict) or type(value) not in _TRACED or value == field.get("default"):
            return True
        words, told = set(words_in(self._given)), str(field.get("description", "")).lower()
        default = told.partition("default")[2].partition(". ")[0]
        if not (said := set(words_in(str(value)))) or said <= set(words_in(default)):
            return True
        if words & set(telling_words(name)) - set(words_in(spec.name)):
            return True
        if _is_a_free_choice(value, field.get("enum") or _NUMBER.findall(told), words):
            return True
        if isinstance(value, str):
            is_there = any(word.startswith(part) for part in telling_words(value) or said for word in words)
        else:
            is_there = _digits(f"{value:f}") in map(_digits, _NUMBER.findall(self._given))
        plain = list({word for word in NAME.findall(self._given.lower()) if not word.isdigit()})
        likeness = self.run.encoder.likeness(as_prose(str(value)), plain) if self.run.encoder and not is_there else []
        return is_there or max(likeness, default=0) >= _SAME_MEANING


def _implied_numbers(spec: ToolSpec, call: ToolCall, given: Set[tuple[str, str]]) -> list[str]:
    """Beside a required number that the task gives, another may go without saying, as the 52 cards of a deck do."""
    numbers = [name for name in _required(spec) if type(call.args.get(name)) in (int, float)]
    return numbers if any((call.name, name) in given for name in numbers) else []


def _is_a_free_choice(value: Any, options: list[Any], words: set[str]) -> bool:
    """One of several on offer, where the task names none. It is often a code, such as "es" for Spanish."""
    is_any_named = any(words >= set(words_in(str(option)) or [""]) for option in options if not str(option).isdigit())
    return len(options) > 1 and str(value) in map(str, options) and not is_any_named


def _required(spec: ToolSpec) -> Collection[str]:
    return tuple(spec.parameters.get("required", ()))


def _digits(number: str) -> str:
    """Without its scale, so that 5% gives 0.05."""
    return re.sub(r"\D", "", number).strip("0")
