"""Fetches a model's files from the Hugging Face hub. A download goes on from where an earlier process left it."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import httpx2
import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from ...common.keys import redact, stored_key
from ...errors import BackendError, UsageError
from .progress import Notify, reporter, size_text

_USUAL_QUANT = "Q4_K_M"
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_CONVERTIBLE = re.compile(
    r"model[^/]*\.safetensors|(config|tokenizer|tokenizer_config|special_tokens_map)\.json|chat_template\.jinja"
)
_ATTEMPTS = 3
_TIMEOUT = 30


class HubRefusal(BackendError):
    """The hub will not give us this model, as opposed to not being reachable just now."""


@dataclass(frozen=True)
class _File:
    url: str
    target: Path
    size: int
    etag: str


def choose_files(repo: str, quant: str) -> list[str]:
    """The parts of one GGUF model, in order, or else the files that a conversion needs."""
    with _explained(repo):
        siblings = hub.HfApi().model_info(repo, timeout=_TIMEOUT, token=stored_key("HF_TOKEN")).siblings or []
    names = sorted(sibling.rfilename for sibling in siblings)
    if not quant and any(name.endswith(".safetensors") for name in names):
        wanted = [name for name in names if _CONVERTIBLE.fullmatch(name)]
        if not {"config.json", "tokenizer.json"} <= set(wanted):
            raise BackendError(f"Cannot convert {repo}: it lacks config.json or tokenizer.json. Use a GGUF build.")
        return wanted
    builds: dict[str, list[str]] = {}
    for name in names:
        if name.endswith(".gguf") and "mmproj" not in name:
            builds.setdefault(_PART.sub("", name), []).append(name)
    if not builds:
        raise HubRefusal(f"{repo} holds no GGUF file. Name a GGUF repository, or a Llama one without a :quant.")
    ending = re.compile(rf"(^|[-./]){re.escape((quant or _USUAL_QUANT).removesuffix('.gguf'))}\.gguf$", re.IGNORECASE)
    matches = [build for build in builds if ending.search(build) or (not quant and len(builds) == 1)]
    if not matches:
        offered = sorted({re.split(r"[-./]", build.removesuffix(".gguf"))[-1] for build in builds})
        raise HubRefusal(f"{repo} has no {quant or _USUAL_QUANT} file. After the colon, put: {', '.join(offered)}.")
    return builds[min(matches, key=len)]


def download(repo: str, names: list[str], folder: Path, notify: Notify) -> None:
    """Puts the files in `folder`, each under its last name. Those already there are kept."""
    with _explained(repo):
        files = [_describe(repo, name, folder) for name in names if not (folder / PurePosixPath(name).name).exists()]
        if not files:
            return
        total = sum(file.size for file in files)
        left = total - sum(_size(_partial(file)) for file in files)
        if left > (free := shutil.disk_usage(folder).free):
            raise BackendError(
                f"{repo} needs {size_text(left)}, but {folder} has {size_text(free)} free. "
                "Make room, or point XDG_CACHE_HOME at a larger disk."
            )
        notify(f"Downloading {repo}: {size_text(total)}" + (f", {size_text(left)} left" if left < total else ""))
        report = reporter("Downloading", notify)

        def advance() -> None:
            report(sum(_size(file.target) or _size(_partial(file)) for file in files), total)

        for file in files:
            _fetch(file, advance)


def _describe(repo: str, name: str, folder: Path) -> _File:
    url = hub.hf_hub_url(repo, name)
    metadata = hub.get_hf_file_metadata(url, token=stored_key("HF_TOKEN"), timeout=_TIMEOUT)
    if metadata.size is None:
        raise BackendError(f"The hub did not tell the size of {name} in {repo}. Check HF_ENDPOINT and any proxy.")
    return _File(url, folder / PurePosixPath(name).name, metadata.size, metadata.etag or "")


def _partial(file: _File) -> Path:
    """Named after the content, so that bytes of an older revision are never continued."""
    return file.target.with_name(f"{file.target.name}.{hashlib.sha256(file.etag.encode()).hexdigest()[:12]}.partial")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _fetch(file: _File, advance: Callable[[], None]) -> None:
    partial = _partial(file)
    partial.touch()
    failures = 0
    while (before := _size(partial)) < file.size:
        try:
            _append(file, partial, advance)
        except httpx2.TransportError:
            if failures + 1 >= _ATTEMPTS:
                raise
        failures = 0 if _size(partial) > before else failures + 1
        if failures >= _ATTEMPTS:
            raise httpx2.ReadError("the download keeps ending early")
    # The hub tags large files with their SHA-256.
    if _size(partial) != file.size or (re.fullmatch("[0-9a-f]{64}", file.etag) and _sha256(partial) != file.etag):
        partial.unlink()
        raise BackendError(f"{file.target.name} arrived damaged and was discarded. Run the command again.")
    partial.replace(file.target)


def _append(file: _File, partial: Path, advance: Callable[[], None]) -> None:
    headers = build_hf_headers(token=stored_key("HF_TOKEN")) | {"Accept-Encoding": "identity"}
    if start := _size(partial):
        headers["Range"] = f"bytes={start}-"
    timeout = max(_TIMEOUT, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    with hub.get_session().stream("GET", file.url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        hf_raise_for_status(response)
        with partial.open("ab" if response.status_code == 206 else "wb") as stream:
            for chunk in response.iter_bytes():
                stream.write(chunk)
                advance()
            stream.flush()
            os.fsync(stream.fileno())


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError:
        raise UsageError(f"{repo!r} is not a hub repository name such as owner/name.") from None
    except (httpx2.HTTPError, ConnectionError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404, 451):
            raise HubRefusal(
                f"The hub refused {repo} (HTTP {status}). Check the name; a gated model needs HF_TOKEN."
            ) from None
        cause = f"HTTP {status}" if status else redact(str(error)) or type(error).__name__
        raise BackendError(
            f"Cannot fetch {repo} from the hub ({cause}). Run the command again to go on from here, "
            "or give --model the path of a GGUF file."
        ) from None
