"""Find the dependency files, by name or by content, and read each with the reader for its kind."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from . import formats
from .files import MALFORMED, Tree, decode, describe, parse_toml, read_text
from .findings import Place, Unchecked
from .inventory import Inventory, role_of
from .requirements import looks_like_requirements, read_requirements

_REQUIREMENTS = re.compile(r"(?:^|/)(?:[^/]*requirements[^/]*|requirements/.+|constraints[^/]*)\.(?:txt|in|pip)$")
_MAY_LIST_PINS = re.compile(r"[^.]*|.*\.(?:txt|in|pip|lock|list|freeze|frozen)|.*(?:req|constraint|deps).*")
_NOT_READ = re.compile(r"(?:.*[.-])?conda-lock\.ya?ml|(?:pixi|conda.*)\.(?:lock|toml)|.*\.py\.lock")
_CONDA_LIST = re.compile(r"^dependencies:.*\n(?:[ \t]*(?:#.*)?\n)*[ \t]*- (?![\w-]+: )", re.MULTILINE)
_PINS_IN_SETTINGS = {"setup.py", "setup.cfg", "tox.ini"}
_PIN_FOLDER = re.compile(r"(?:^|(?<=/))(?:requirements|reqs|constraints)/.*", re.IGNORECASE)
_SCRIPT_HEADER = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$", re.MULTILINE)
_HEAD_BYTES = 65_536

_READERS: dict[str, formats.Reader] = {
    "pyproject.toml": formats.pyproject,
    "pipfile": formats.pipfile,
    "pipfile.lock": formats.pipfile_lock,
    "uv.lock": formats.uv_lock,
    "poetry.lock": formats.poetry_lock,
    "pdm.lock": formats.pdm_lock,
    "pylock.toml": formats.pylock,
}


@dataclass(frozen=True)
class Manifest:
    home: str  # what it declares packages for: a folder with its last slash, "" for the root, or one script
    read: Callable[[Inventory], None]


def find_manifests(tree: Tree) -> Iterator[Manifest]:
    for file in tree.files:
        path = PurePosixPath(file.lower())
        folder = _PIN_FOLDER.sub("", file[: file.rfind("/") + 1])
        if reader := _READERS.get(re.sub(r"^(pylock|pdm)\.[^.]+\.", r"\1.", path.name)):
            yield Manifest(folder, partial(_read, reader, file))
        elif _REQUIREMENTS.search(str(path)):
            yield Manifest(folder, partial(read_requirements, file=file))
        elif _is_unread_format(tree, file, path):
            yield Manifest(folder, partial(_list_as_unread, file))
        elif path.suffix in (".py", ".pyw") or _MAY_LIST_PINS.fullmatch(path.name):
            head = _head(tree, file)
            if path.suffix in (".py", ".pyw", "") and "# /// script" in head and _SCRIPT_HEADER.search(head):
                yield Manifest(file, partial(_read_script, file, head))
            elif path.suffix not in (".py", ".pyw") and looks_like_requirements(head):
                yield Manifest(folder, partial(read_requirements, file=file))


def _head(tree: Tree, file: str) -> str:
    with suppress(OSError), (tree.root / file).open("rb") as stream:
        return decode(stream.read(_HEAD_BYTES))
    return ""  # the scan reports a file that cannot be read


def _is_unread_format(tree: Tree, file: str, path: PurePosixPath) -> bool:
    if _NOT_READ.fullmatch(path.name):
        return True
    if path.name not in _PINS_IN_SETTINGS:
        return path.suffix in (".yml", ".yaml") and bool(_CONDA_LIST.search(_head(tree, file)))
    try:
        return bool(re.search(r"install_requires|[\w\]]==\d+\.\d", read_text(tree.root / file)))
    except ValueError:
        return True


def _list_as_unread(file: str, inventory: Inventory) -> None:
    name = file.rpartition("/")[2].lower()
    inventory.unchecked.append(Unchecked(name, "this format is not read; export it as requirements.txt", Place(file)))


def _read(reader: formats.Reader, file: str, inventory: Inventory) -> None:
    inventory.files.add(file)
    try:
        text = read_text(inventory.root / file)
        data = json.loads(text) if reader is formats.pipfile_lock else parse_toml(text)
        reader(inventory, data, _locator(file, text))
    except MALFORMED as error:
        inventory.add_unreadable(file.rpartition("/")[2].lower(), describe(error), Place(file))


def _read_script(file: str, head: str, inventory: Inventory) -> None:
    """PEP 723."""
    for header in _SCRIPT_HEADER.finditer(head):
        text = "\n" * head.count("\n", 0, header.start(1)) + re.sub(r"(?m)^# ?", "", header[1])
        try:
            formats.add_list(inventory, parse_toml(text).get("dependencies", []), _locator(file, text), role_of(file))
        except MALFORMED as error:
            inventory.add_unreadable("script header", describe(error), Place(file))


def _locator(file: str, text: str) -> formats.Locate:
    """Finds a package's line, which the parsers do not keep: the first with its version, or else the first."""
    entries: dict[str, int] = {}
    mentions: dict[str, int] = {}
    exact: dict[tuple[str, str], int] = {}
    name = ""
    for number, line in enumerate(text.split("\n"), 1):
        if entry := re.match(r"""(?:name\s*=\s*["']|\s+"(?=[\w.-]+": \{))([\w.-]+)""", line):
            name, start = canonicalize_name(entry[1]), number
            entries.setdefault(name, number)
        elif name and (version := re.match(r"""\s*"?version"?\s*[=:]\s*["']=*([^"']+)""", line)):
            exact.setdefault((name, version[1]), start)
        for word, pinned in re.findall(r"""(?:^|["'])([\w.-]+)(?:\s*==\s*([\w.!+]+))?""", line):
            mentions.setdefault(canonicalize_name(word), number)
            if pinned:
                exact.setdefault((canonicalize_name(word), pinned), number)
    lines = mentions | entries

    def locate(package: str, version: str = "") -> Place:
        package = canonicalize_name(package)
        return Place(file, exact.get((package, version)) or lines.get(package, 1))

    return locate
