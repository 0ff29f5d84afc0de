"""What a task spells out for its change: values and new files."""

import posixpath
import re

from ..finding.mentions import written_paths
from .state import RunState

_VALUE = re.compile(r"""(?<![\w.])(?<!line )\d+(?:[.-]\d+)*(?![\w.]*\w)|(?<!\w)["“]([^"“”\n]{2,80})["”]""")
_TASK_CHARS = 2000


def lacking_values(run: RunState) -> list[str]:
    """Numbers and quotations of a task that sets values. In a bug report they are examples, and a user may overrule."""
    if run.guess.kind != "set" or run.guess.may_be("fix") or run.was_declined or run.job.history:
        return []
    made = _made(run)
    values = (match[1] or match[0] for match in _VALUE.finditer(run.task[:_TASK_CHARS]))
    return [value for value in dict.fromkeys(values) if value.lower() not in made][:3]


def lacking_files(run: RunState) -> list[str]:
    """Paths in a task that adds something which lead to no file, in a folder that has files of that type."""
    if run.guess.kind not in ("add", "create") or run.was_declined:
        return []
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in run.findings.paths}
    written = dict.fromkeys(path.removeprefix("./") for path, _ in written_paths(run.task[:_TASK_CHARS]))
    fitting = (
        p for p in written if "/" in p and "." in p and (posixpath.dirname(p), posixpath.splitext(p)[1]) in kinds
    )
    return [path for path in fitting if not run.files.exists(path) and path.lower() not in _made(run)]


def _made(run: RunState) -> str:
    return "\n".join(f"{c.path}\n{re.sub('(?m)^@@.*', '', c.diff)}" for c in run.changes).lower()
