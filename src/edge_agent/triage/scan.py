"""Read every file of a project in the way that its kind needs. Nothing is run."""

import gc
import re
import warnings
from collections.abc import Callable, Collection
from functools import partial
from pathlib import PurePosixPath

from .files import MALFORMED, MAX_INPUT_BYTES, Tree, decode, parse_toml
from .findings import Place
from .notebooks import scan_notebook
from .python_source import scan_python
from .shell import scan_inline_python, scan_script
from .usage import Usage

MAX_SOURCE_BYTES = 5_000_000
_HEAD_BYTES = 4096  # enough to tell a binary file, and to hold a #! line

_PYTHON = {".py", ".pyw", ".wsgi", ".tac"}
_SHELL = {".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd"}
_OPAQUE = {".pyc", ".pyo", ".pyd", ".so", ".pyx", ".pyz", ".pex", ".egg", ".whl"}
_PROSE = {".md", ".rst", ".txt", ".adoc", ".markdown"}
_DATA = {".csv", ".tsv", ".jsonl", ".log", ".svg", ".css", ".map", ".po", ".pot", ".pyi", ".sarif", ".png", ".jpg"}
_DATA |= {".less", ".scss"}
_NEVER_RUN = re.compile(r"licen[cs]e|pkg-info|copying|notice|authors|\.\w+ignore|\.gitattributes")
_LOCK = re.compile(r".*\.lock|.*[.-]lock\.(?:json|ya?ml|toml)")
# Advisories and scanners' reports, ours too, name packages without using them.
_REPORT = re.compile(r'"(?:edge-agent triage|bomFormat|spdxVersion|vulns|ecosystem":\s*"PyPI)"')
_DECLARING_KEYS = {"dependencies", "optional-dependencies", "dev-dependencies", "dependency-groups", "group", "uv"}
_DECLARING_KEYS |= {"description", "keywords", "classifiers", "urls", "extras"}


def scan_files(tree: Tree, manifests: Collection[str], usage_of: Callable[[str], Usage]) -> None:
    collecting = gc.isenabled()
    gc.disable()  # syntax trees hold no cycles, and searching them for some takes a third of the time
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the parser's remarks on somebody else's code
            for file in tree.files:
                _scan_file(usage_of(file), tree, file, file in manifests)
    finally:
        if collecting:
            gc.enable()


def _scan_file(usage: Usage, tree: Tree, file: str, is_manifest: bool) -> None:
    path = PurePosixPath(file.lower())
    suffix = path.suffix
    if suffix in _OPAQUE:
        if suffix != ".whl" or not file.startswith("dist/"):
            usage.add_doubt("compiled or packed code", Place(file))
        return
    is_code = suffix in _PYTHON or suffix == ".ipynb"
    only_declares = (is_manifest and path.name != "pyproject.toml") or (_LOCK.fullmatch(path.name) and not is_code)
    if suffix in _DATA or only_declares or _NEVER_RUN.fullmatch(path.name):
        return
    limit = MAX_INPUT_BYTES if suffix == ".ipynb" else MAX_SOURCE_BYTES
    try:
        size = (tree.root / file).stat().st_size
        with (tree.root / file).open("rb") as stream:
            data = stream.read(_HEAD_BYTES)
            if not is_code and not data.startswith(b"#!") and "\0" in decode(data):
                return
            data += stream.read() if size <= limit else b""
    except OSError as error:
        usage.add_doubt(f"a file that cannot be read ({error.strerror})", Place(file))
        return
    shebang = data[:200].removeprefix(b"\xef\xbb\xbf").partition(b"\n")[0]
    shebang = shebang if shebang.startswith(b"#!") else b""
    is_code = is_code or bool(re.search(rb"python|pypy|uv run", shebang))
    if size > limit:
        if is_code or shebang:
            usage.add_doubt(f"code larger than {limit // 10**6} MB", Place(file))
        return
    if not is_code:
        _scan_text(usage, file, decode(data), shell=bool(shebang) or suffix in _SHELL)
        return
    usage.sources.append(file)
    if suffix == ".ipynb":
        scan_notebook(usage, file, decode(data))
    else:
        scan_python(usage, data, partial(Place, file))


def _scan_text(usage: Usage, file: str, text: str, *, shell: bool) -> None:
    path = PurePosixPath(file.lower())
    if path.suffix == ".json" and _REPORT.search(text):
        return
    usage.add_template(text, file, 1)
    if path.suffix in _PROSE:
        _scan_prose(usage, file, text)
    elif path.name == "pyproject.toml":
        _scan_pyproject(usage, file, text)
    elif not path.suffix and not shell and re.search(r"^(?:from [\w.]+ )?import \w", text, re.MULTILINE):
        scan_python(usage, text, partial(Place, file))
    else:
        scan_script(usage, file, text, shell=shell or "cron" in path.name or path.suffix == ".pth")


def _scan_prose(usage: Usage, file: str, text: str) -> None:
    """Only the commands and code that a document shows count, and of those not the ones that install."""
    fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif (fenced or re.match(r"\s*(?:\$|>>>) |(?:from \S+ )?import ", line)) and not re.search(
            r"\b(install|add) ", line
        ):
            usage.add_words(line, file, number)


def _scan_pyproject(usage: Usage, file: str, text: str) -> None:
    """All but the lists of dependencies: entry points, the build back end and tools' settings call on packages."""
    try:
        waiting: list[tuple[str, object]] = [("", parse_toml(text))]
    except MALFORMED:
        return  # already a doubt, as an unreadable dependency file
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(name, item) for name, item in value.items() if name not in _DECLARING_KEYS]
        elif isinstance(value, list):
            waiting += [(key, item) for item in value]
        words = f"{key} {value}" if isinstance(value, str) else key
        place = Place(file, text.count("\n", 0, max(0, text.find(value if isinstance(value, str) else key))) + 1)
        usage.add_words(words, file, place.line)
        scan_inline_python(usage, words, place)
        if isinstance(value, str) and (entry_point := re.fullmatch(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*", value)):
            usage.add_import(entry_point[1], place, tried=True)
