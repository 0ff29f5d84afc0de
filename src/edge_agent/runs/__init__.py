"""The run log: every run's events, and what is needed to undo or resume it."""

from .recording import record, resume
from .store import Run, RunConflict, find_run, list_runs
from .undoing import undo

__all__ = ["Run", "RunConflict", "find_run", "list_runs", "record", "resume", "undo"]
