"""Measure an agent on file tasks that a program checks."""

from .loading import load_suite, load_tasks
from .report import Summary, summarise
from .running import Result, Solver, run_task
from .tasks import Task

__all__ = ["Result", "Solver", "Summary", "Task", "load_suite", "load_tasks", "run_task", "summarise"]
