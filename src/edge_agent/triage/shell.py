"""Commands in scripts, container files, CI and settings. This is a search, not a shell: it errs towards finding."""

import re

from packaging.utils import canonicalize_name

from .findings import Place
from .usage import Usage

_LEAD = re.compile(
    r"""(?:RUN|CMD|ENTRYPOINT)\s|Exec\w+\s*=|(?:-\s+)?"?(?:\w*[cC]ommand|cmd|run|script|entrypoint|entry)"?\s*[:=]"""
)
_PYTHON = r"(?:python[\d.]*|\$[({]?\w*PY\w*[)}]?)"
_MODULE = re.compile(_PYTHON + r"""["',\s]+(?:-\w+["',\s]+){0,4}-m["',\s]*([\w.$]+)""")
_INLINE_IMPORT = re.compile(r"""(?:^|["';])\s*(?:from ([\w.]+) import|import ([\w.]+(?:, ?[\w.]+)*))""")
_INSTALL = re.compile(r"\b(?:pip[\d.]*|pipx|conda|mamba) install\b([^&;|]*)")
_TAKES_VALUE = re.compile(r"\s(?:-[rceif]|--requirement|--constraint|--target|--prefix|--[\w-]*(?:url|host|dir))\s+\S+")
_WRAPPERS = "sudo exec env time nohup nice xargs if then do else while until uv uvx poetry pipenv pdm run sh bash tini"
_NOT_A_COMMAND = re.compile(rf"(?:{_WRAPPERS.replace(' ', '|')})$|-|\w+=|!$")
# Commands of the system, which no Python package is taken to provide.
_SYSTEM = re.compile(
    r"(?:python[\d.]*|pip[\d.]*|.*\.(?:py|sh)|\W*|apk|apt|apt-get|awk|cat|cd|chmod|chown|cp|curl|date|docker|done|echo|"
    r"esac|case|exit|export|false|fi|find|for|git|grep|groupadd|ln|local|ls|make|mkdir|mv|node|npm|printf|pwd|rm|sed|"
    r"set|sleep|source|sync|tar|test|touch|true|useradd|adduser|wget|which|yum)"
)
MAX_COMMAND_CHARS = 10_000


def scan_script(usage: Usage, file: str, text: str, *, shell: bool) -> None:
    """Any text that is not Python. With `shell`, every line is a command; otherwise those that say so."""
    name = file.rpartition("/")[2].lower()
    lines = text.split("\n")
    pending = ""
    block: int | None = None  # the indent of a key such as `run:` whose commands follow on lines of their own
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("#") and not line.startswith("#!"):
            continue
        if line.endswith("\\") and number < len(lines) and len(pending) < MAX_COMMAND_CHARS:
            pending += line[:-1]
            continue
        line, pending = pending + line, ""
        usage.add_words(line, file, number)
        indent = len(line) - len(line.lstrip(" \t-"))
        if block is not None and line.strip() and indent <= block:
            block = None
        if lead := _LEAD.match(line.lstrip()):
            command = line.lstrip()[lead.end() :]
            block = block if command.strip(" |>+-[") else indent
            scan_command(usage, command, Place(file, number))
        elif name.startswith("procfile"):
            scan_command(usage, line.partition(":")[2], Place(file, number))
        elif shell or block is not None or (line.startswith("\t") and name.endswith(("makefile", ".mk"))):
            scan_command(usage, line.lstrip(" \t@-"), Place(file, number))
        elif "python" in line:
            scan_inline_python(usage, line, Place(file, number))


def scan_command(usage: Usage, command: str, place: Place) -> None:
    command = command[:MAX_COMMAND_CHARS]
    scan_inline_python(usage, command, place)
    for part in re.split(r"[;&|`]|\$\((?=\w+ )", command):
        words = [word for word in re.split(r"""[\s"',\[\]]+""", part) if word and not _NOT_A_COMMAND.match(word)]
        program = words[0].rpartition("/")[2].lower() if words else ""
        if not _SYSTEM.fullmatch(program):
            usage.commands.setdefault(program, place)
    if not place.file.startswith(".github/"):  # the tools that CI installs are not shipped
        scan_pins(usage, command, place)
        for arguments in _INSTALL.findall(command):
            for name in re.findall(r"""\s["']?([A-Za-z][\w.-]*)(?![\w./:-])""", _TAKES_VALUE.sub("", arguments)):
                usage.installs.setdefault(canonicalize_name(name), place)


def scan_pins(usage: Usage, command: str, place: Place) -> None:
    for arguments in _INSTALL.findall(command[:MAX_COMMAND_CHARS]):
        for name, version in re.findall(r"""\s["']?([A-Za-z][\w.-]*)(?:\[[^\]\s]*\])?==(\d[\w.!+]*)""", arguments):
            usage.pins.setdefault((canonicalize_name(name), version), place)


def scan_inline_python(usage: Usage, text: str, place: Place) -> None:
    """`python -m module`, and the imports of `python -c` or a here-document."""
    text = text[:MAX_COMMAND_CHARS]
    for module in _MODULE.findall(text):
        if "$" in module:
            usage.add_doubt("a computed module name", place)
        elif module != "pip":
            usage.add_import(module, place, tried=True)
    for single, several in _INLINE_IMPORT.findall(text):
        for module in (single or several).split(","):
            usage.add_import(module.strip(), place, tried=True)
