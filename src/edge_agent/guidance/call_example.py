"""Worked examples for a task that is one for the user's own tools: one call, several, and no tool that fits."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..events import Look
from ..protocols.base import ToolCall
from .example import task_message
from .focus import GIVING_UP
from .hook import Hook, Opening
from .own_tools import is_for_own_tools

_ONLY_OWN_TOOLS = """\
Do each task with the tools that come with it. Make every call that it needs, all in one reply. Take the arguments \
from the task, and leave out optional ones that it does not give. If no tool is made for what is asked, call none, and \
say so."""
_BAKE = 'bake(loaf, heat: int, tin?: "round"|"long"): Bake a loaf. loaf: The kind of bread. heat: In degrees.'
_COST = "flour_cost(kilos: float, discount?: float): The price of flour. kilos: Weight. discount: As a fraction."


class _Worked(NamedTuple):
    tools: tuple[str, ...]
    task: str
    calls: list[tuple[str, dict[str, Any], str]]  # each with its result
    answer: str


_ONE = _Worked(
    (_BAKE, _COST),
    "What do I pay for 3 kilos of flour at 10% off?",
    [("flour_cost", {"kilos": 3, "discount": 0.1}, "5.4")],
    "You pay 5.4.",
)
_SEVERAL = _Worked(
    (_BAKE,),
    "Bake a round rye loaf at 220 degrees, and a wheat one at 200.",
    [
        ("bake", {"loaf": "rye", "heat": 220, "tin": "round"}, "In the oven."),
        ("bake", {"loaf": "wheat", "heat": 200}, "In the oven."),
    ],
    "Both are in the oven.",
)
_NONE = _Worked((_COST,), "How many calories are in 2 kilos of flour?", [], f"{GIVING_UP} find a tool for calories.")


class CallExample(Hook):
    """Each task brings its tools, so that the examples stay the same for all, and are read only once."""

    def open(self, opening: Opening) -> list[Look]:
        run, protocol = self.run, self.run.protocol
        if not (run.constraint and is_for_own_tools(run)) or protocol.is_taught_by_template:
            return []
        opening.system[0] = protocol.system_prompt([spec for spec in run.specs if spec.built_in] or run.specs)
        if all(not spec.built_in for spec in run.specs):
            opening.system[0] = protocol.how_to_reply
        opening.system.append(_ONLY_OWN_TOOLS)
        opening.shown.append(_listed([spec.prompt_line() for spec in run.own_tools]))
        for worked in () if run.answer_type else (_SEVERAL, _NONE, _ONE):
            opening.examples.append(task_message(_listed(worked.tools), worked.task))
            if results := [(ToolCall(name, args), result) for name, args, result in worked.calls]:
                calls = [call for call, _ in results]
                opening.examples += [protocol.call_message(calls), *protocol.observations(results)]
            opening.examples.append(protocol.answer_message(worked.answer))
        return []


def _listed(tools: Iterable[str]) -> str:
    return "\n".join(["Tools:", *tools])
