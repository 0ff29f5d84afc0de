"""Before the first model call, the runtime finds what the task is about and shows it, within a token budget."""

from .choosing import LOOK_BUDGET, Findings, look
from .passages import Passage

__all__ = ["LOOK_BUDGET", "Findings", "Passage", "look"]
