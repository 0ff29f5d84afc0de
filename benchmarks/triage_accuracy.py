"""Confusion tables for triage on triage_cases.toml: the evidence alone and, with --model, a model's verdicts.

python benchmarks/triage_accuracy.py OSV_ZIP [--model M --results FILE [--seconds N]]
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from edge_agent.app.assembly import build_agent, build_backend, logged_run
from edge_agent.app.settings import Settings
from edge_agent.triage.evidence import gather
from edge_agent.triage.files import parse_toml
from edge_agent.triage.review import Review

CASES = parse_toml(Path(__file__).with_name("triage_cases.toml").read_text())["case"]


def evidence_for(case, folder, advisories):
    """Writes the case's project, and returns its report, cut down to the case's advisory."""
    pins = [pin.partition("<") for pin in case["pins"].split()]
    lines = [pin if case.get("plain") else f"{pin}\n    # via {via or '-r requirements.in'}" for pin, _, via in pins]
    for name, text in {**case["files"], "requirements.txt": "\n".join(lines)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    report = gather(folder, advisories)
    (finding,) = (one for one in report.findings if case["advisory"] in (one.advisory.id, *one.advisory.aliases))
    report.findings = [finding]
    return report


def ask_model(reports, model, results, seconds):
    """Adds to the results file, so that a measurement can be made in several sittings."""
    rows = json.loads(results.read_text()) if results.exists() else {}
    settings = Settings(model=model, read_only=True)
    deadline = time.monotonic() + seconds
    with closing(build_backend(settings)) as backend:
        for name, (folder, report) in reports.items():
            if name in rows or not report.open_findings() or time.monotonic() > deadline:
                continue
            started = time.monotonic()
            ask = partial(logged_run, settings, build_agent(settings, backend, folder))
            Review(report, folder, ask, model, fresh=True).run(1, lambda finding: None)
            verdict = report.findings[0].verdict
            elapsed = round(time.monotonic() - started, 1)
            rows[name] = {"opinion": verdict.opinion, "reason": verdict.reason, "seconds": elapsed}
            results.write_text(json.dumps(rows, indent=1) + "\n")
    return rows


def print_table(title, results):
    counts = Counter((case["label"], results[case["name"]]) for case in CASES)
    columns = sorted(set(results.values()))
    print(f"\n{title:<12}", *(f"{column:>16}" for column in columns))
    for label in ("exploitable", "safe", "unused"):
        print(f"{label:<12}", *(f"{counts[label, column]:>16}" for column in columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("advisories", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--results", type=Path, default=Path("triage_verdicts.json"))
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no finding after this long")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {case["name"]: Path(scratch, str(number)) for number, case in enumerate(CASES)}
        reports = {
            case["name"]: (folders[case["name"]], evidence_for(case, folders[case["name"]], options.advisories))
            for case in CASES
        }
        statuses = {name: report.status(report.findings[0]) for name, (_, report) in reports.items()}
        print_table("Evidence", statuses)
        if options.model:
            rows = ask_model(reports, options.model, options.results, options.seconds)
            waiting = {name: "not asked yet" for name, status in statuses.items() if status != "not_affected"}
            print_table("With model", statuses | waiting | {name: row["opinion"] for name, row in rows.items()})
            times = [row["seconds"] for row in rows.values()]
            print(f"\nSeconds a finding: median {statistics.median(times):.1f}, mean {statistics.mean(times):.1f}")
    wrong = [case["name"] for case in CASES if case["label"] != "unused" and statuses[case["name"]] == "not_affected"]
    raise SystemExit(f"Wrongly cleared: {wrong}" if wrong else 0)


if __name__ == "__main__":
    main()
