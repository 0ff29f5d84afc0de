"""The command that a project's tests are most likely run with. It is only ever offered, never run unasked."""

import re
from contextlib import suppress
from pathlib import Path

# A file, what it must hold, and the command.
_SIGNS = (
    ("Makefile", r"^test:", "make test"),
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
)
_PYTHON_TESTS = ("test_*.py", "test*/test_*.py", "test*/*/test_*.py")


def obvious_check(root: Path) -> str | None:
    for name, pattern, command in _SIGNS:
        with suppress(OSError):
            if (root / name).is_file() and re.search(pattern, (root / name).read_text(errors="replace"), re.MULTILINE):
                return command
    return "python -m pytest -q" if any(any(root.glob(glob)) for glob in _PYTHON_TESTS) else None
