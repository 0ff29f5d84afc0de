"""Measure an agent on file tasks that a program checks."""

from edge_agent.evals.loading import load_suite, load_tasks
from edge_agent.evals.report import Summary, summarise
from edge_agent.evals.running import Result, Solver, run_task
from edge_agent.evals.tasks import Task

__all__ = ["Result", "Solver", "Summary", "Task", "load_suite", "load_tasks", "run_task", "summarise"]
