"""Fetch a pinned release with the user's own pip or npm, and keep it unpacked in our cache."""

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path, PurePosixPath

from ..common.folders import cache_folder
from ..common.keys import child_environment, redact
from ..errors import UsageError
from .tasks import MAX_BYTES, MAX_FILES, Release

_FETCH_SECONDS = 600


def is_cached(release: Release) -> bool:
    return _folder(release).is_dir()


def unpacked(release: Release) -> Path:
    """The release's files, without the archive's top folder. Only the first call needs the network."""
    folder = _folder(release)
    if not is_cached(release):
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            keep(release, _download(release, Path(scratch)))
    return folder


def keep(release: Release, archive: Path) -> None:
    if hashlib.sha256(archive.read_bytes()).hexdigest() != release.sha256:
        raise UsageError(f"The archive of {release.name} has another sha256 than its pin. Check the pin.")
    folder = _folder(release)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        files = Path(scratch, "files")
        try:
            _unpack(archive, files)
            files.rename(folder)
        except (tarfile.TarError, OSError, EOFError, ValueError) as error:
            if not folder.is_dir():  # else another run was quicker
                raise UsageError(f"Could not unpack {release.name}: {error}") from None


def _folder(release: Release) -> Path:
    return cache_folder("releases") / release.sha256


def _download(release: Release, scratch: Path) -> Path:
    into = scratch / "archive"
    into.mkdir()
    if release.pypi:
        # pip runs a source archive's build script, so it must have checked the hash by then.
        (scratch / "pin.txt").write_text(f"{release.pypi} --hash=sha256:{release.sha256}\n")
        program = "pip"
        start = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else ["pip"]
        command = [*start, "download", "--no-deps", "--no-binary", release.pypi.partition("==")[0], "-r", "../pin.txt"]
    else:
        program = "npm"
        command = ["npm", "pack", "--ignore-scripts", release.name]
    if not shutil.which(command[0]):
        raise UsageError(f"Fetching {release.name} needs {program}. Install it, and try again.")
    try:
        done = subprocess.run(
            command,
            cwd=into,
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_FETCH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"{program} did not fetch {release.name} in {_FETCH_SECONDS} s. Check the network.") from None
    archives = list(into.iterdir())
    if done.returncode or len(archives) != 1:
        said = "\n".join(redact(done.stderr).strip().splitlines()[-6:])
        raise UsageError(f"{program} could not fetch {release.name}. Check the pin and the network. It said:\n{said}")
    return archives[0]


def _unpack(archive: Path, folder: Path) -> None:
    """Regular files only, so that no link can lead out of the folder."""
    size = 0
    with tarfile.open(archive) as members:
        for count, member in enumerate(members, 1):
            path = PurePosixPath(member.name)
            size += member.size
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{member.name} lies outside its folder")
            if count > MAX_FILES or size > MAX_BYTES:
                raise ValueError(f"it is over {MAX_FILES:,} files or 1 GiB")
            if member.isfile() and len(path.parts) > 1 and (source := members.extractfile(member)):
                target = folder.joinpath(*path.parts[1:])
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read())
