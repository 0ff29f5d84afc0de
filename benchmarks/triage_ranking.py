"""How well triage ranks the model-labelled findings of five real applications, by rules and, with --model, a model.

python benchmarks/triage_ranking.py OSV_ZIP [--split dev|held-out] [--model M]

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
from pathlib import Path

from packaging.requirements import Requirement

from edge_agent.app.assembly import build_backend
from edge_agent.app.settings import Settings
from edge_agent.common.folders import cache_folder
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
        f"{title:<10} {top} of {reached} reached flaws in the top third (room for {most}); "
        f"a reached flaw above an unreached one in {right} of {pairs} pairs"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("advisories", type=Path)
    parser.add_argument("--split", choices=["dev", "held-out"], default="dev")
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
    if len(rows) != sum(map(len, labels.values())):
        raise SystemExit("Some labelled findings were not found. Are these the advisories that docs/triage.md names?")
    print(f"{len(rows)} labelled findings, of {sum(len(report.findings) for report in reports.values())}")
    score("Severity", reports, labels, by_severity)
    score("Rules", reports, labels, ranked)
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
