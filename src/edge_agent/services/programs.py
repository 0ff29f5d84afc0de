"""What each kind of service runs, and in which environment."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..common.keys import env_local
from ..errors import UsageError

SIDECAR_FILE = "agent_sidecar.py"
DEFAULT_PORT = 8002
_CORE_VARIABLE = "SJSUJETSONTOOL_EDGE_AGENT_DIR"


@dataclass(frozen=True)
class Program:
    kind: str
    folder: Path
    command: list[str]
    environment: dict[str, str] = field(repr=False)


def agent_program(folder: Path, own_server: Sequence[str], arguments: Sequence[str]) -> Program:
    """The folder's own sidecar if it has one, else the command `own_server`."""
    environment = _environment() | {"PYTHONUNBUFFERED": "1"}
    if core := environment.get(_CORE_VARIABLE):
        paths = (str(_import_folder(core)), environment.get("PYTHONPATH"))
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if workspace := environment.get("AGENT_WORKSPACE"):
        environment["AGENT_WORKSPACE"] = os.path.abspath(os.path.expanduser(workspace))  # the service starts elsewhere
    command = [sys.executable, SIDECAR_FILE] if (folder / SIDECAR_FILE).is_file() else own_server
    return Program("agent", folder, [*command, *arguments], environment)


def node_program(folder: Path, arguments: Sequence[str]) -> Program:
    manifest = folder / "package.json"
    try:
        package = json.loads(manifest.read_bytes())
    except FileNotFoundError:
        raise UsageError(f"{folder} has no package.json. Name the folder of your Node project.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{manifest} is not valid JSON: {error}.") from None
    scripts = package.get("scripts") if isinstance(package, dict) else None
    script = next((name for name in ("dev", "start") if isinstance(scripts, dict) and scripts.get(name)), None)
    if script is None:
        raise UsageError(f'{manifest} has neither a "dev" nor a "start" script. Add one under "scripts".')
    if not (npm := shutil.which("npm")):
        raise UsageError("npm is not on the PATH. Install Node.js first.")
    environment = _environment()
    environment.setdefault("AGENT_SIDECAR_URL", f"http://127.0.0.1:{environment['AGENT_SIDECAR_PORT']}")
    return Program("node", folder, [npm, "run", script, *(["--", *arguments] if arguments else [])], environment)


def _environment() -> dict[str, str]:
    # Unlike a tool's process, a service is the user's own application, which the keys are there for.
    environment = env_local() | dict(os.environ)
    return environment | {"AGENT_SIDECAR_PORT": environment.get("AGENT_SIDECAR_PORT") or str(DEFAULT_PORT)}


def _import_folder(name: str) -> Path:
    """Where `edge_agent` is imported from, given the package, the folder that holds it, or a checkout."""
    folder = Path(os.path.realpath(os.path.expanduser(name)))
    if not folder.is_dir():
        raise UsageError(f"{_CORE_VARIABLE} is {name!r}, which is not a folder. Correct it, or unset it.")
    if folder.name == "edge_agent" and (folder / "__init__.py").is_file():
        return folder.parent
    return folder / "src" if (folder / "src" / "edge_agent").is_dir() else folder
