"""The OSV API. Which advisories apply is asked every time; a record is fetched again only when it has changed."""

from collections import defaultdict
from collections.abc import Iterable
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import quote

import httpx2
from packaging.version import Version

from ..errors import EdgeAgentError
from .advisories import Flaw, Matches, Record
from .files import MALFORMED, describe
from .findings import Pin
from .store import Store

BATCH_SIZE = 1000
MAX_PAGES = 100
_TIMEOUT_SECONDS = 60
_PARALLEL_FETCHES = 8

_Release = tuple[str, Version]


def match_online(url: str, pins: Iterable[Pin]) -> Matches:
    try:
        with httpx2.Client(base_url=url, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as client:
            return _match(client, [(pin.name, Version(pin.version)) for pin in pins])
    except httpx2.HTTPStatusError as error:
        cause = f"it answered with HTTP {error.response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error) or type(error).__name__
    except MALFORMED as error:
        cause = f"its answer is malformed: {describe(error)}"
    raise EdgeAgentError(f"Cannot get advisories from {url} ({cause}). Try again, or work offline with --advisories.")


def _match(client: httpx2.Client, releases: list[_Release]) -> Matches:
    """Asks about the pins, then about the versions that fix them, and so on, since those have advisories too."""
    matches: Matches = defaultdict(dict)
    store = Store("osv")
    records: dict[str, Record] = {}
    flaws: dict[tuple[str, str], Flaw] = {}
    while releases:
        found = _query(client, releases)
        wanted = {name: modified for ids in found.values() for name, modified in ids.items() if name not in records}
        with ThreadPool(_PARALLEL_FETCHES) as pool:
            fetched = pool.starmap(lambda name, modified: _record(client, store, name, modified), wanted.items())
        records.update(zip(wanted, fetched, strict=True))
        later: set[_Release] = set()
        for (package, version), ids in found.items():
            matches[package][version] = []
            for name in (name for name in ids if not records[name].get("withdrawn")):
                if (package, name) not in flaws:
                    flaws[package, name] = Flaw(records[name], package)
                matches[package][version].append(flaws[package, name].advisory_at(version))
                later.update((package, fix) for fix in flaws[package, name].fixes if fix > version)
        releases = sorted((package, fix) for package, fix in later if fix not in matches[package])
    return matches


def _query(client: httpx2.Client, releases: list[_Release]) -> dict[_Release, dict[str, str]]:
    """Each release's advisory ids, with the times of their last change."""
    found: dict[_Release, dict[str, str]] = defaultdict(dict)
    waiting: list[tuple[_Release, str | None]] = [(release, None) for release in releases]
    for _ in range(MAX_PAGES):
        pages, waiting = waiting, []
        for start in range(0, len(pages), BATCH_SIZE):
            batch = pages[start : start + BATCH_SIZE]
            answer = client.post("/v1/querybatch", json={"queries": [_question(*page) for page in batch]})
            for (release, _), result in zip(batch, answer.raise_for_status().json()["results"], strict=True):
                found[release].update({entry["id"]: entry["modified"] for entry in result.get("vulns", ())})
                if token := result.get("next_page_token"):
                    waiting.append((release, token))
        if not waiting:
            return found
    raise ValueError(f"it has more than {MAX_PAGES} pages")


def _question(release: _Release, token: str | None) -> dict[str, Any]:
    question = {"package": {"name": release[0], "ecosystem": "PyPI"}, "version": release[1].public}
    return {**question, "page_token": token} if token else question


def _record(client: httpx2.Client, store: Store, name: str, modified: str) -> Record:
    key = [str(client.base_url), name, modified]
    record = store.get(key)
    if record is None:
        record = client.get(f"/v1/vulns/{quote(name, safe='')}").raise_for_status().json()
        if record["id"] != name:
            raise ValueError(f"it sent another record for {name}")
        store.put(key, record)
    return record
