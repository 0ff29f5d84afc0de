"""Fetching and unpacking, with a stand-in for npm. test_real_suite.py meets the real pip and npm."""

import hashlib
import io
import os
import tarfile

import pytest
from pydantic import ValidationError

from edge_agent.errors import UsageError
from edge_agent.evals.releases import is_cached, unpacked
from edge_agent.evals.tasks import Release


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    archive = tmp_path / "a.tgz"

    def publish(*names, script=f"/bin/cp '{archive}' ."):
        with tarfile.open(archive, "w:gz") as tar:
            for name in names:
                member = tarfile.TarInfo(name)
                if name.endswith("link"):
                    member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
                tar.addfile(member, io.BytesIO())
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "npm").chmod(0o755)
        return Release(npm="a@1.0.0", sha256=hashlib.sha256(archive.read_bytes()).hexdigest().upper())

    return publish


def test_it_is_fetched_once_and_loses_its_top_folder_and_links(publish, tmp_path):
    release = publish("package/index.js", "package/link")
    assert os.listdir(unpacked(release)) == ["index.js"]
    (tmp_path / "npm").unlink()
    assert os.listdir(unpacked(release).parent) == [release.sha256]


def test_another_archive_than_the_pinned_one_is_refused(publish):
    release = publish("package/index.js")
    publish("package/other.js")
    with pytest.raises(UsageError, match="sha256"):
        unpacked(release)
    assert not is_cached(release)


def test_a_path_that_leaves_the_folder_is_refused(publish, tmp_path):
    release = publish("package/index.js", "package/../../outside")
    with pytest.raises(UsageError, match="outside its folder"):
        unpacked(release)
    assert not is_cached(release) and not list(tmp_path.rglob("outside"))


def test_a_failed_fetch_is_explained(publish, tmp_path):
    release = publish(script="echo offline >&2; exit 1")
    with pytest.raises(UsageError, match=r"(?s)could not fetch a@1\.0\.0.*offline"):
        unpacked(release)
    (tmp_path / "npm").unlink()
    with pytest.raises(UsageError, match="needs npm"):
        unpacked(release)


@pytest.mark.parametrize("pin", [{"npm": "--help"}, {"npm": "a@latest"}, {"pypi": "a"}, {"pypi": "a==1\n-e ."}, {}])
def test_only_an_exact_version_is_a_pin(pin):
    with pytest.raises(ValidationError):
        Release(**pin, sha256="0" * 64)
