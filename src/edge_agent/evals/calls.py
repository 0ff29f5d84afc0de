"""Tasks that are judged by the calls they make, as in the Berkeley Function Calling Leaderboard."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..tools import Tools
from ..tools.spec import Effect, ToolSpec
from .tasks import Task, WantedCall

Call = tuple[str, dict[str, Any]]

_MAY_BE_LEFT_OUT = ""


def stand_ins(task: Task, root: Path) -> Tools:
    """The task's tools and no others. They do nothing."""

    def stand_in(name: str, description: str, parameters: dict[str, Any]) -> Callable[..., str]:
        def function(**_: Any) -> str:
            return "Done. The user has been shown the result."

        vars(function)["__tool__"] = ToolSpec(name, description, function, parameters, Effect.of(read_only=True))
        return function

    return Tools(root, extra=[stand_in(**vars(tool)) for tool in task.tools], only=[tool.name for tool in task.tools])


def fault_in_calls(wanted: Sequence[WantedCall], made: Sequence[Call]) -> str:
    """The order does not count."""
    if len(made) != len(wanted):
        return f"{len(made)} calls were made, not {len(wanted)}"
    taken: dict[int, WantedCall] = {}

    def place(want: WantedCall, tried: set[int]) -> bool:
        """A call that another wanted call has taken is free if that one fits elsewhere."""
        for index, (name, args) in enumerate(made):
            if index not in tried and name == want.name and _fits(args, want.args):
                tried.add(index)
                if index not in taken or place(taken[index], tried):
                    taken[index] = want
                    return True
        return False

    return next((f"no call is {want.name} with {want.args}" for want in wanted if not place(want, set())), "")


def _fits(given: Any, allowed: Any) -> bool:
    """In an allowed object, each key lists the values that count."""
    if isinstance(allowed, dict):
        choices = {key: values if isinstance(values, list) else [values] for key, values in allowed.items()}
        return (
            isinstance(given, dict)
            and given.keys() <= choices.keys()
            and all(
                any(_fits(given[key], value) for value in values) if key in given else _MAY_BE_LEFT_OUT in values
                for key, values in choices.items()
            )
        )
    if isinstance(allowed, list):
        return isinstance(given, list) and len(given) == len(allowed) and all(map(_fits, given, allowed))
    if isinstance(allowed, str):
        return isinstance(given, str) and _plain(given) == _plain(allowed)
    return isinstance(given, bool) == isinstance(allowed, bool) and bool(given == allowed)


def _plain(text: str) -> str:
    """The leaderboard's own rule: letter case, spaces and a few signs do not count."""
    return re.sub(r"[ ,./_*^-]", "", text).lower().replace("'", '"')
