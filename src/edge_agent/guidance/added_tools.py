"""Noticing that a task is one for an added tool, and not for the files."""

import re
from collections.abc import Sequence

from ..tools.spec import ToolSpec
from .first_look.terms import terms_of
from .switches import FILE_WRITERS

_FILE_TOOLS = ("read_file", "grep", "search_files", *FILE_WRITERS)
_IN_ANY_NAME = re.compile(r"search|list|read|run|python")


def tools_for(task: str, specs: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The added tools that share a word of their name, or two of their description, with the task."""
    terms = terms_of(task[:4000], skip=set())
    return [
        spec
        for spec in specs
        if spec.name not in _FILE_TOOLS
        and (
            spec.name in task
            or any(term.is_in(_IN_ANY_NAME.sub("", spec.name)) for term in terms)
            or sum(term.is_in(spec.description) for term in terms) >= 2
        )
    ]
