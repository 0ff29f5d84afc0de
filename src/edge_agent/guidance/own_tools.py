"""Noticing that a task is one for the user's own tools, and not for the files."""

from ..finding.words import telling_words
from ..tools.spec import ToolSpec
from .state import RunState


def fitting_tools(run: RunState) -> list[ToolSpec]:
    """Those that share a word of their name, or two of their description, with the task."""
    words = set(telling_words(run.task[:4000]))
    return [
        spec
        for spec in run.specs
        if not spec.built_in
        and (words & set(telling_words(spec.name)) or len(words & set(telling_words(spec.description))) > 1)
    ]
