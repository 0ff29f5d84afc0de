"""After a long observation, a small model has forgotten what it was asked."""

from ..common.token_count import clip
from .hook import Hook
from .state import Act

_LONG_CHARS = 600


class Reminder(Hook):
    def observe(self, act: Act) -> str | None:
        """Told the task again right after the user's tool has done it, a model makes the same call twice."""
        if act.result.changes or (self.run.is_own_success(act) and len(act.result.text) < _LONG_CHARS):
            return None
        return f"\nTask: {clip(self.run.task, 100, ' […]')}"
