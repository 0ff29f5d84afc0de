"""Asking the client before a change. The answer goes through the run's folder, so that any worker can take it."""

import os
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ..tools import Approval
from .bodies import Decision, Question, Refused

PATIENCE_SECONDS = 3600  # a client can vanish without closing its connection
_POLL_SECONDS = 0.1


def ask(
    approval: Approval, folder: Path, send: Callable[[Question], None], stopped: threading.Event
) -> Decision | None:
    """Waits for the client's decision. None if the client left, or never answered."""
    question = Question(id=secrets.token_hex(12), action=approval.tool, input=approval.args, diff=approval.diff)
    box = folder / f"question-{question.id}"
    box.mkdir()
    try:
        send(question)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not stopped.wait(_POLL_SECONDS) and time.monotonic() < deadline:
            if (box / "decision").exists():
                return Decision.model_validate_json((box / "decision").read_bytes())
        return None
    finally:
        shutil.rmtree(box, ignore_errors=True)


def decide(folder: Path, question_id: str, decision: Decision) -> None:
    """Only the first decision counts."""
    box = folder / f"question-{question_id}"
    try:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder) as draft:
            draft.write(decision.model_dump_json())
            draft.flush()
            os.link(draft.name, box / "decision")
    except (FileNotFoundError, FileExistsError):
        raise Refused(409, "The run is not waiting for that answer: it has one already, or has ended.") from None
