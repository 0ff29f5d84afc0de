"""How well triage ranks the model-labelled findings of real applications, by rules and, with --model, a model.

python benchmarks/triage_ranking.py OSV_ZIP [--split dev|held-out|other-apps] [--model M]

The first run fetches the applications with pip. Only the dev split lists its findings.
"""

import argparse
import email
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from train_breadth import Fit

from edge_agent.app.assembly import build_backend
from edge_agent.app.settings import Settings
from edge_agent.common.folders import cache_folder
from edge_agent.triage.breadth import breadth_of
from edge_agent.triage.evidence import gather
from edge_agent.triage.findings import SEVERITY_FLOOR
from edge_agent.triage.priority import points, ranked
from edge_agent.triage.review import Review, agenda_for

RELEASES = {
    "archivebox": ("0.4.21", "55f0ad2cfc10bcb23c3cc398493a1a4ac7b3fb190aa0514f03a34b6c157c8337"),
    "flexget": ("3.0.31", "73eadffadf36483866438ff42088a06676457264c7efdd8121f22aebebea5b49"),
    "label-studio": ("0.7.4", "c570031c7e72c57763a52ebdf51f078e9b2358676cf6ad0eac1c6e0835fd0dc3"),
    "mayan-edms": ("3.2.1", "33abf0521b1b64e476f3857ad470233239e2e7d48cc52c004a0b3c0ec879e920"),
    "searx": ("0.15.0", "ae4bf68b19354d95beddea28c801b1f22eaf47b67c9cefe99ecdf383c7e1bcbe"),
    "arches": ("5.0", "b4414617c354c32c4243b73d3f7985ba8cc3c8a16d071b7deae1b0de9024026a"),
    "checkov": ("1.0.100", "93b1c947a1965fc222553b1848bc0deba37c2e6302df1e3839d74b5719be0a95"),
    "flaskbb": ("2.0.2", "58a6490057efa31de28e2f44dc6a179743206fa4f601dde1558ef712697b9395"),
    "geonode": ("3.0.0", "026e32b5c253cf17f61ce394ae3fac00ee0d3f9d0caf82988d502ff0aca59558"),
    "gerapy": ("0.9.3", "9333d324a40037d88a3646f20e4d9353ab5bfaaa8c3209790fd23cba3e03307f"),
    "gordo": ("0.50.0", "fabe5187ac98e4b05083e918ae83f376099571b2d7aa2918456b027bebc25553"),
    "homeassistant": ("0.90.0", "2abc8e5c9193b250f4119dac91f7278edeb8fb6aac6256ecac22d96ed7c4b0b9"),
    "indico": ("3.0", "54b0499ad881ca5bc3663eb46348f618d1b76b24b91c8a3f44f13c605180bb0b"),
    "kiwitcms": ("7.3", "ca5efeb3b0685e0083204b23c03ce106412337333066c446c15db15206be78d2"),
    "lemur": ("0.8.0", "b952f3881578f6702b2a560fb9734d6a5c5f397abe9ffa1519709429e89e13ea"),
    "misago": ("0.24", "535bf9211cdbca732f1631c6cd86d5b61bdfbf178d4597dc7547a9e2f37c4b0c"),
    "udata": ("2.0.0", "a6a974f5af0e3f7b1247bd8c4cfd8e8654aa1e8a0ea10a4817fa07c57a4791ec"),
    "vantage6-server": ("1.0.0", "14288cd5ea9a9a8cd79a8323d747d6db47afff9f8dcfedec3b7222de414a3c6b"),
    "zou": ("0.9.0", "ef17dd3d11deb7b398247b6c4e9ad38324de79dfad5d5b8e666c1b946efd7747"),
}


def fetched(name):
    """The application's files. A wheel's declared dependencies become its requirements files."""
    version, sha256 = RELEASES[name]
    folder = cache_folder("triage-benchmark") / f"{name}-{version}"
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        pin, files = Path(scratch, "pin.txt"), Path(scratch, "files")
        pin.write_text(f"{name}=={version} --hash=sha256:{sha256}\n")
        flags = ["--quiet", "--no-deps", "--ignore-requires-python", "--dest", f"{scratch}/archive", "-r", pin]
        subprocess.run([sys.executable, "-m", "pip", "download", *flags], check=True)
        (archive,) = Path(scratch, "archive").iterdir()
        shutil.unpack_archive(archive, files, "zip" if archive.suffix == ".whl" else None)
        if archive.suffix != ".whl":
            return (files / folder.name).rename(folder)
        (metadata,) = files.glob("*.dist-info")
        for one in map(
            Requirement, email.message_from_bytes((metadata / "METADATA").read_bytes()).get_all("Requires-Dist")
        ):
            with (files / ("requirements-dev.txt" if "extra" in str(one.marker) else "requirements.txt")).open(
                "a"
            ) as file:
                file.write(f"{one.name}{one.specifier}\n")
        shutil.rmtree(metadata)
        return files.rename(folder)


def by_severity(report):
    return sorted(report.findings, key=lambda one: -(one.advisory.score or SEVERITY_FLOOR[one.advisory.severity]))


def as_if_unrated(report, fit, whole_package):
    """With each finding's breadth from weights that never saw its advisory, or any of its package."""

    @cache
    def weights_without(indexes):
        return fit.weights(indexes)

    def unrated(finding):
        ids, name = {finding.advisory.id, *finding.advisory.aliases}, finding.pin.name
        out = (n for n, own in enumerate(fit.ids) if own & ids or (whole_package and fit.packages[n] == name))
        return replace(finding, breadth=breadth_of(finding.advisory.details, name, weights_without(tuple(out))))

    return replace(report, findings=list(map(unrated, report.findings)))


def score(title, reports, labels, order):
    """The top third is that of each application's whole list, labelled or not."""
    top = most = right = pairs = 0
    for name, report in reports.items():
        listed = [labels[name].get((one.pin.name, one.advisory.id)) for one in order(report)]
        third = math.ceil(len(listed) / 3)
        top += listed[:third].count(True)
        most += min(third, listed.count(True))
        right += sum(listed[place:].count(False) for place, reached in enumerate(listed) if reached)
        pairs += listed.count(True) * listed.count(False)
    reached = sum(sum(table.values()) for table in labels.values())
    print(
        f"{title:<12} {top} of {reached} reached flaws in the top third (room for {most}); "
        f"a reached flaw above an unreached one in {right} of {pairs} pairs"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("advisories", type=Path)
    parser.add_argument("--split", choices=["dev", "held-out", "other-apps"], default="dev")
    parser.add_argument("--model")
    options = parser.parse_args()
    labels = defaultdict(dict)
    for line in (Path(__file__).with_name("triage_labels") / f"{options.split}.jsonl").read_text().splitlines():
        row = json.loads(line)
        labels[row["project"]][row["package"], row["id"]] = row["reached"]
    reports = {name: gather(fetched(name), options.advisories) for name in labels}
    rows = [
        (name, report, finding, labels[name][key])
        for name, report in reports.items()
        for finding in ranked(report)
        if (key := (finding.pin.name, finding.advisory.id)) in labels[name]
    ]
    if len({(name, one.pin.name, one.advisory.id) for name, _, one, _ in rows}) != sum(map(len, labels.values())):
        raise SystemExit("Some labelled findings were not found. Are these the advisories that docs/triage.md names?")
    print(f"{len(rows)} labelled findings, of {sum(len(report.findings) for report in reports.values())}")
    score("Severity", reports, labels, by_severity)
    score("Rules", reports, labels, ranked)
    fit = Fit(options.advisories)
    for title, whole_package in (("New flaw", False), ("New package", True)):
        unrated = {name: as_if_unrated(report, fit, whole_package) for name, report in reports.items()}
        score(title, unrated, labels, ranked)
    print("Symbol use, and reached:", dict(Counter((finding.symbol_use, reached) for *_, finding, reached in rows)))
    if options.model:
        started = time.monotonic()
        with closing(build_backend(Settings(model=options.model))) as backend:
            review = Review(backend, options.model)
            for name, report in reports.items():
                review.run(agenda_for(report, fetched(name)), 1, lambda finding: None)
        score("Model", reports, labels, ranked)
        opinions = Counter((finding.verdict.opinion, reached) for *_, finding, reached in rows if finding.verdict)
        print(f"Opinion, and reached: {dict(opinions)}, in {time.monotonic() - started:.0f} s")
    for name, report, finding, reached in rows if options.split == "dev" else ():
        place = f"{ranked(report).index(finding) + 1}/{len(report.findings)}"
        print(name, place, f"{points(finding):.1f}", finding.pin.name, finding.advisory.id, finding.symbol_use, reached)
    cleared = Counter(reached for _, report, finding, reached in rows if report.status(finding) == "not_affected")
    print(f"Cleared: {cleared[False]} rightly, {cleared[True]} wrongly")
    raise SystemExit(bool(cleared[True]))


if __name__ == "__main__":
    main()
