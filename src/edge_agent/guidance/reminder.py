"""After a long observation, a small model has forgotten what it was asked."""

from ..common.token_count import clip
from .hook import Hook
from .state import Act


class Reminder(Hook):
    def observe(self, act: Act) -> str | None:
        return None if act.result.changes else f"\nTask: {clip(self.run.task, 100, ' […]')}"
