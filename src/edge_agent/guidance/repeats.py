"""Noticing a model that goes in circles."""

import json
from collections import Counter

from ..protocols.base import ToolCall

_REPEATS_TO_STOP = 3
_CUT_OFFS_TO_STOP = 2  # in a row: each takes as long as a reply can
_LOOP_IN_PROSE, _LOOP_IN_CALL = 600, 1500  # characters


class Repeats:
    """A repeat is a call that was made before and gave the same result, with no file changed since."""

    def __init__(self) -> None:
        self._results: Counter[tuple[str, str]] = Counter()
        self._writes: set[str] = set()
        self.count = 0  # since the last change
        self.cut_offs = 0
        self.just_repeated: str | None = None  # the tool's name

    @property
    def is_stuck(self) -> bool:
        return self.count >= _REPEATS_TO_STOP or self.cut_offs >= _CUT_OFFS_TO_STOP

    def already_written(self, call: ToolCall) -> bool:
        """An append, or an edit whose `new` holds its `old`, would be made a second time."""
        return _key(call) in self._writes

    def note(self, call: ToolCall, result: str, *, changed: bool) -> None:
        self.cut_offs = 0
        if changed:
            self._results.clear()
            # Once the file has changed in another way, the same call may be meant.
            self._writes = {key for key in self._writes if json.loads(key)[1].get("path") != call.args.get("path")}
            self._writes.add(_key(call))
            self.count, self.just_repeated = 0, None
            return
        repeated = self._results[_key(call), result] > 0 or self.already_written(call)
        self._results[_key(call), result] += 1
        self.count += repeated
        self.just_repeated = call.name if repeated else None


def is_looping(text: str) -> bool:
    """Whether a reply has ended up writing the same thing over and over. A file may well do so for a while."""
    length = _LOOP_IN_CALL if "{" in text else _LOOP_IN_PROSE
    tail = text[-length:]
    return len(tail) == length and any(tail[period:] == tail[:-period] for period in range(1, length // 4))


def _key(call: ToolCall) -> str:
    return json.dumps([call.name, call.args], sort_keys=True, default=str)
