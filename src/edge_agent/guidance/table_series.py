"""A table that is kept as a file for each month or year. Shown the files one by one, a model queries only one."""

import posixpath
import re
from contextlib import suppress

from ..common.sequences import shared_start
from ..errors import ToolError
from ..tools import tables
from ..tools.tables.dates import MONTH, month_number
from .state import RunState

_TIME = re.compile(rf"\d+|(?<![a-z])(?:{MONTH})(?![a-z])", re.IGNORECASE)
_MOST_PATHS = 5000


def table_for(run: RunState, path: str, task: str) -> str:
    """The one file of its series that the task names by its time, or else a path with `*` for them all."""
    pattern = _TIME.sub("", path.rpartition("/")[2])
    folder = posixpath.dirname(path)
    beside = (other for other in run.findings.paths[:_MOST_PATHS] if posixpath.dirname(other) == folder)
    series = sorted(other for other in beside if _TIME.sub("", other.rpartition("/")[2]) == pattern)
    if not series[1:] or path in run.findings.named:
        return path
    times = {member: _times_in(member.rpartition("/")[2]) for member in series}
    asked = _times_in(task) - set.intersection(*times.values())
    named = [member for member in series if times[member] & asked]
    if len(named) == 1 and times[named[0]] >= asked & set.union(*times.values()):
        return named[0]
    start = min(shared_start(path, member) for member in series)
    end = min(shared_start(path[::-1], member[::-1]) for member in series)
    whole = f"{path[:start].rstrip('0123456789')}*{path[len(path) - end :]}"
    with suppress(ToolError, OSError):
        if tables.members(run.workspace, whole) == series and tables.is_a_series(run.workspace, whole):
            return whole
    return path


def _times_in(text: str) -> set[str]:
    """Years and months. A short number in a task may be anything."""
    found = _TIME.findall(text)
    return {it if it.isdigit() else f"month {month_number(it)}" for it in found if not it.isdigit() or it[3:]}
