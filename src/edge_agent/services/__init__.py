"""A project's agent sidecar or Node app, run in the foreground or the background."""

from .background import Running, running, start, stop
from .programs import Program, agent_program, node_program

__all__ = ["Program", "Running", "agent_program", "node_program", "running", "start", "stop"]
