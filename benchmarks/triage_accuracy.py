"""What the evidence clears among the small projects of triage_cases.toml and, with --model, what a model says.

python benchmarks/triage_accuracy.py OSV_ZIP [--model M]
"""

import argparse
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from edge_agent.app.assembly import build_backend
from edge_agent.app.settings import Settings
from edge_agent.triage.evidence import gather
from edge_agent.triage.files import parse_toml
from edge_agent.triage.review import Review, agenda_for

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


def opinions(reports, model):
    with closing(build_backend(Settings(model=model))) as backend:
        for folder, report in reports.values():
            Review(backend, model).run(agenda_for(report, folder), 1, lambda finding: None)
    verdicts = {name: report.findings[0].verdict for name, (_, report) in reports.items()}
    return {name: verdict.opinion if verdict else "not asked" for name, verdict in verdicts.items()}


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
            print_table("Model", opinions(reports, options.model))
    wrong = [case["name"] for case in CASES if case["label"] != "unused" and statuses[case["name"]] == "not_affected"]
    raise SystemExit(f"Wrongly cleared: {wrong}" if wrong else 0)


if __name__ == "__main__":
    main()
