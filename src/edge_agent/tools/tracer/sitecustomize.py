"""Python loads this at its start when the folder is on `PYTHONPATH`. It notes the lines that each test runs.

It runs in the user's interpreter, which may be an old one without our packages.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

_IS_FUNCTION = 0x2  # CO_NEWLOCALS, which a module's or a class's body lacks


def _start(root: str, folder: str) -> None:
    ran: dict[str, set[tuple[str, int]]] = {}
    own_paths: dict[str, str] = {}
    test, test_frame = "", None
    os.environ.pop("PYTEST_CURRENT_TEST", None)

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal test, test_frame
        if event == "line":
            ran.setdefault(test, set()).add((own_paths[frame.f_code.co_filename], frame.f_lineno))
        elif event == "return" and frame is test_frame:
            test, test_frame = "", None
        return on_line

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal test, test_frame
        code = frame.f_code
        if code.co_filename not in own_paths:
            real = os.path.realpath(code.co_filename)
            is_own = real.startswith(root) and "site-packages" not in real and os.path.isfile(real)
            own_paths[code.co_filename] = real if is_own else ""
        if not (own_paths[code.co_filename] and code.co_flags & _IS_FUNCTION):
            return None
        if code.co_name == "__repr__" and not (frame.f_back and own_paths.get(frame.f_back.f_code.co_filename)):
            return None  # a runner calls it to report a failure, so only failing tests would seem to run it
        if test_frame is None and code.co_name.startswith("test"):
            test, test_frame = os.environ.get("PYTEST_CURRENT_TEST", code.co_name).split()[0], frame
        return on_line

    def save() -> None:
        sys.settrace(None)
        with open(os.path.join(folder, f"python-{os.getpid()}.json"), "w") as file:
            json.dump({name: list(lines) for name, lines in ran.items()}, file)

    atexit.register(save)
    threading.settrace(on_call)
    sys.settrace(on_call)


if "TRACED_LINES_FOLDER" in os.environ:
    _start(os.environ["TRACED_LINES_ROOT"] + os.sep, os.environ["TRACED_LINES_FOLDER"])
