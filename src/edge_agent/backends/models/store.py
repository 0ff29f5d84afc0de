"""The model cache: a folder for each model, which counts as complete once its `model.json` is there."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from ...common.folders import cache_folder
from ...errors import BackendError, UsageError
from .progress import Notify, reporter

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
FALLBACK_MODEL = "HuggingFaceTB/SmolLM3-3B"

_DEFAULT_NEEDS_BYTES = 4_000_000_000  # 2.7 GB of weights, plus the window and working buffers
_FORMAT = 1
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}(:[\w.-]{1,96})?", re.ASCII)


@dataclass(frozen=True)
class Model:
    name: str
    path: Path


@dataclass(frozen=True)
class CachedModel:
    name: str
    size: int
    complete: bool


def resolve(name: str, notify: Notify) -> Model:
    """The GGUF file for a path, a hub `repo:quant` or a safetensors repository, fetched if need be."""
    try:
        path = Path(name).expanduser()
        if path.is_file():
            return _local_file(path)
        if (path / "config.json").is_file():
            return _local_folder(path.resolve(), notify)
        if not _HUB_NAME.fullmatch(name) or (name.lower().endswith(".gguf") and ":" not in name):
            raise UsageError(
                f"No model at {name!r}. Give a GGUF file, a folder of safetensors with its config.json, "
                f"or a hub name such as {DEFAULT_MODEL}."
            )
        return _cached(name) or _pull(name, notify)
    except (OSError, RuntimeError) as error:
        raise BackendError(f"Cannot prepare the model {name}: {error}.") from None


def default_model(notify: Notify) -> Model:
    import psutil

    refusal = _root() / "default-refused"
    if psutil.virtual_memory().available < _DEFAULT_NEEDS_BYTES:
        reason = "needs 4 GB of free memory"
    elif model := _cached(DEFAULT_MODEL):
        return model
    elif refusal.exists() and refusal.read_text() == DEFAULT_MODEL:
        reason = "was refused by the hub (`edge-agent models pull` asks again)"
    else:
        from .hub import HubRefusal

        try:
            return resolve(DEFAULT_MODEL, notify)
        except HubRefusal:
            refusal.write_text(DEFAULT_MODEL)
            reason = "was refused by the hub"
        except BackendError:
            if not _cached(FALLBACK_MODEL):
                raise
            reason = "could not be fetched just now"
    notify(f"Using {FALLBACK_MODEL}: {DEFAULT_MODEL} {reason}.")
    return resolve(FALLBACK_MODEL, notify)


def forget_refusal() -> None:
    (_root() / "default-refused").unlink(missing_ok=True)


def cached_models() -> list[CachedModel]:
    found = []
    for folder in sorted(entry for entry in _root().iterdir() if entry.is_dir()):
        model = _cached(unquote(folder.name))
        size = sum(file.stat().st_size for file in folder.iterdir())
        found.append(CachedModel(model.name if model else unquote(folder.name), size, model is not None))
    return found


def remove(name: str) -> CachedModel:
    models = cached_models()
    for model in models:
        if model.name.lower() == name.lower():
            with _locked(model.name, lambda _: None) as folder:
                shutil.rmtree(folder)
            return model
    raise UsageError(f"{name} is not in the cache, which holds: {', '.join(m.name for m in models) or 'nothing'}.")


def _root() -> Path:
    try:
        return cache_folder("models")
    except OSError as error:
        raise BackendError(f"Cannot use the model cache: {error}. Point XDG_CACHE_HOME at a folder.") from None


def _folder(name: str) -> Path:
    return _root() / quote(name.lower(), safe="")


def _cached(name: str) -> Model | None:
    """A record that is missing, damaged or of another format means that the model is fetched again."""
    try:
        record = json.loads((_folder(name) / "model.json").read_bytes())
        path = _folder(name) / record["file"]
        whole = record["format"] == _FORMAT and path.stat().st_size == record["size"]
        return Model(record["name"], path) if whole else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _record(name: str, path: Path) -> Model:
    record = {"format": _FORMAT, "name": name, "file": path.name, "size": path.stat().st_size}
    (path.parent / "model.json").write_text(json.dumps(record))
    for file in path.parent.iterdir():
        if file.suffix != ".gguf" and file.name != "model.json":
            file.unlink()
    return Model(name, path)


@contextmanager
def _locked(name: str, notify: Notify) -> Iterator[Path]:
    from filelock import FileLock, Timeout

    folder = _folder(name)
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notify(f"Waiting for another process that is fetching {name}")
        lock.acquire()
    try:
        folder.mkdir(exist_ok=True)
        yield folder
    finally:
        if folder.exists() and not any(folder.iterdir()):
            folder.rmdir()
        lock.release()


def _local_file(path: Path) -> Model:
    with path.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise UsageError(f"{path} is not a GGUF file. For safetensors, give the folder that holds config.json.")
    return Model(path.name, path.resolve())


def _local_folder(source: Path, notify: Notify) -> Model:
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(source.glob("*.*"))]
    name = f"{source.name}@{hashlib.sha256(repr((source, stamps)).encode()).hexdigest()[:8]}"
    with _locked(name, notify) as folder:
        return _cached(name) or _convert(name, source, folder, notify)


def _pull(name: str, notify: Notify) -> Model:
    from . import convert, hub

    repo, _, quant = name.partition(":")
    with _locked(name, notify) as folder:
        if model := _cached(name):
            return model
        if (folder / "model.json").exists():  # what it describes is no longer whole
            for file in folder.iterdir():
                file.unlink()
        files = hub.choose_files(repo, quant)
        if files[0].endswith(".gguf"):
            hub.download(repo, files, folder, notify)
            return _record(name, folder / PurePosixPath(files[0]).name)
        hub.download(repo, ["config.json"], folder, lambda _: None)
        try:
            convert.read_config(folder)
        except BackendError:
            (folder / "config.json").unlink()
            raise
        hub.download(repo, files, folder, notify)
        return _convert(name, folder, folder, notify)


def _convert(name: str, source: Path, folder: Path, notify: Notify) -> Model:
    from .convert import convert

    notify(f"Converting {name} to GGUF, once")
    convert(source, folder / "model.gguf", reporter("Converting", notify))
    return _record(name, folder / "model.gguf")
