"""Jupyter notebooks. Places are lines of the file itself, so that an editor or a code host can open them."""

import ast
import json
import re

from .files import MALFORMED
from .findings import Place
from .python_source import scan_python
from .shell import scan_command, scan_pins
from .usage import Usage

_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?(!+|%+\w+)(.*)")
# IPython takes a magic without its % too.
_BARE_MAGIC = re.compile(r"(?:pip3?|conda|mamba|uv|cd|ls|cat|mkdir|env|run|load_ext|matplotlib) +[\w./~-]")
_ONLY_INSTALLS = re.compile(r"\s*[!%]*(?:\S+ -m |uv )?(?:pip3?|conda|mamba)(?: -\S+)* install [^;&|`]*")
_RUNS_PYTHON = {"time", "timeit", "prun", "capture"}


def scan_notebook(usage: Usage, file: str, text: str) -> None:
    try:
        cells = [cell["source"] for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        cells = ["".join(cell).replace("\r\n", "\n").split("\n") for cell in cells]
    except MALFORMED:
        usage.add_doubt("a notebook that cannot be read", Place(file))
        return
    code: list[str] = []
    places: list[Place] = []
    position, number = 0, 1
    for cell in cells:
        for line in cell:
            found = text.find(json.dumps(line, ensure_ascii=False)[1:-1], position, position + 2_000_000)
            if found >= 0:
                position, number = found, number + text.count("\n", position, found)
            places.append(Place(file, number))
        code += cell if _is_python(cell) else _without_magics(usage, cell, places[len(code) :])
    scan_python(usage, "\n".join(code), lambda line: places[min(line, len(places)) - 1])


def _is_python(cell: list[str]) -> bool:
    try:
        ast.parse("\n".join(cell))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _without_magics(usage: Usage, cell: list[str], places: list[Place]) -> list[str]:
    code = []
    foreign = False  # the cell is in another language, such as %%bash
    for line, place in zip(cell, places, strict=True):
        magic = _MAGIC.fullmatch(f"%{line}" if not foreign and _BARE_MAGIC.match(line) else line)
        indent, name, rest = magic.groups() if magic else ("", "", line)
        if magic and _ONLY_INSTALLS.fullmatch(line):  # to install a package is not to use it
            scan_pins(usage, line, place)
            code.append("" if foreign else f"{indent}pass")
        elif foreign or name.startswith("!") or name in ("%pip", "%conda", "%uv", "%sx", "%system"):
            usage.add_words(rest, place.file, place.line)
            scan_command(usage, f"{name.lstrip('%!')}{rest}", place)
            code.append("" if foreign else f"{indent}pass")
        elif not magic:
            code.append("" if re.fullmatch(r"\?*[\w.]+\?+|\?+[\w.]+", line) else line)
        elif name[1:] in _RUNS_PYTHON:
            code.append(indent + (re.sub(r"^(\s*-\w\s*\d*)*\s*", "", rest) or "pass"))
        else:
            foreign = name.startswith("%%") and name[2:] not in _RUNS_PYTHON
            usage.add_words(f"{name} {rest}", place.file, place.line)
            if module := re.match(r"%(?:(?:re)?load_ext|aimport|run -m)\s+([\w.]+)", name + rest):
                usage.add_import(module[1], place)
            code.append(f"{indent}pass")
    return code
