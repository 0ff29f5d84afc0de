"""Small JSON entries in the user's cache folder. Losing one costs only time, so no failure here stops a triage."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..common.folders import cache_folder

FORMAT_VERSION = 1


class Store:
    def __init__(self, name: str) -> None:
        self._name = name

    def get(self, key: object) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            entry = json.loads(self._path(key).read_bytes())
            if entry["version"] == FORMAT_VERSION:
                return dict(entry["value"])
        return None

    def put(self, key: object, value: dict[str, Any]) -> None:
        with suppress(OSError):
            path = self._path(key)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".part", delete=False) as file:
                json.dump({"version": FORMAT_VERSION, "value": value}, file)
            os.replace(file.name, path)

    def _path(self, key: object) -> Path:
        return cache_folder(self._name) / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.json"
