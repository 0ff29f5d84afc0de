"""JSON that every client can read, whatever a model or a file put in it."""

import json
from pathlib import Path
from typing import Any

from starlette.responses import JSONResponse

from .bodies import Refused

STATIC = Path(__file__).with_name("static")


def to_json(data: Any) -> str:
    """One line of ASCII, so that a lone surrogate does no harm. JSON has no NaN or infinity: they become null."""
    try:
        return json.dumps(data, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None))


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


def refusal(refused: Refused) -> Json:
    return Json(refused.problem.model_dump(), refused.status, refused.headers)
