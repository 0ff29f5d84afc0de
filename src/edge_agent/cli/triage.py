"""`edge-agent triage`."""

import json
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ..app.settings import Settings
from ..errors import EdgeAgentError, UsageError
from ..triage.documents import WRITERS, explain
from ..triage.findings import Finding, Report
from .options import FOLDER, agent_options
from .terminal import notify, printable

_EXISTING = click.Path(exists=True, path_type=Path)
_MAX_DOUBTS_SHOWN = 10


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--advisories", type=_EXISTING, metavar="ZIP|DIR", help="OSV records to use offline.")
@click.option("--pip-audit", type=_EXISTING, metavar="FILE", help="Take the findings from `pip-audit -f json`.")
@click.option("--osv-url", envvar="EDGE_AGENT_OSV_URL", default="https://api.osv.dev", metavar="URL", show_default=True)
@click.option("--format", "form", type=click.Choice(["table", *WRITERS], case_sensitive=False), default="table")
@click.option("--no-model", is_flag=True, help="Stop after the evidence.")
@click.option("--trust-model", is_flag=True, help='Let the model\'s "not exploitable" clear a finding.')
@click.option("--jobs", type=click.IntRange(1, 64), default=1, metavar="N", help="Findings to put to a server at once.")
@click.option("--fresh", is_flag=True, help="Ask the model again, though its verdicts are saved.")
@click.option(
    "--fail-on",
    type=click.Choice(["exploitable", "inconclusive", "any"], case_sensitive=False),
    help="Exit 1 on a result that is this or worse. What was not checked counts as inconclusive.",
)
@agent_options
def triage(
    folder: Path,
    advisories: Path | None,
    pip_audit: Path | None,
    osv_url: str,
    form: str,
    no_model: bool,
    trust_model: bool,
    jobs: int,
    fresh: bool,
    fail_on: str | None,
    settings: Settings,
) -> None:
    """Say which advisories for a project's pinned packages its code can reach."""
    from ..triage.evidence import gather

    if advisories and pip_audit:
        raise UsageError("Give --advisories or --pip-audit, not both: the report holds its own advisories.")
    if no_model and fail_on == "exploitable":
        raise UsageError("Only a model finds something exploitable. With --no-model, use --fail-on inconclusive.")
    report = gather(folder, pip_audit or advisories or osv_url, pip_audit=pip_audit is not None)
    report.trust_model = trust_model
    try:
        if not no_model and report.open_findings():
            _review(report, folder, replace(settings, read_only=True, foreign_workspace=True), jobs, fresh)
    except (KeyboardInterrupt, EdgeAgentError):
        _show(report, form)
        notify("The triage is unfinished. Its verdicts are saved: run it again to go on, or add --no-model.")
        raise
    _show(report, form)
    if fail_on and report.fails(fail_on):
        sys.exit(1)


def _review(report: Report, folder: Path, settings: Settings, jobs: int, fresh: bool) -> None:
    from ..app.assembly import build_agent, build_backend, logged_run
    from ..triage.review import Review

    total = len(report.open_findings())
    count = iter(range(1, total + 1))

    def done(finding: Finding) -> None:
        opinion = finding.verdict.opinion.replace("_", " ") if finding.verdict else "no verdict"
        notify(f"[{next(count)}/{total}] {finding.pin.name} {finding.advisory.id}: {opinion}")

    with closing(build_backend(settings, notify=notify)) as backend:
        report.model = backend.model
        notify(f"Asking {backend.model} about {total} of {len(report.findings)} findings.")
        brain = [backend.kind, backend.model, repr(settings)]
        ask = partial(logged_run, settings, build_agent(settings, backend, folder))
        Review(report, folder, ask, brain, fresh=fresh).run(jobs, done)


def _show(report: Report, form: str) -> None:
    if form == "table":
        _table(report)
    elif document := WRITERS[form](report):
        click.echo(json.dumps(document, indent=2))
    else:
        notify("Nothing was written: an OpenVEX document needs at least one finding.")
    say = partial(click.echo, err=form != "table")
    for item in report.unchecked:
        say(printable(f"Not checked: {item.what}{f' ({item.place})' if item.place else ''}: {item.reason}"))
    for doubt in report.doubts[:_MAX_DOUBTS_SHOWN] if report.findings else ():
        say(printable(f"Nothing can be cleared because of {doubt.place}: {doubt.what}"))
    statuses = Counter(map(report.status, report.worst_first()))
    counts = "".join(f", {number} {status}" for status, number in statuses.items())
    say(f"Pins: {report.pins}. Findings: {len(report.findings)}{counts}. Not checked: {len(report.unchecked)}.")


def _table(report: Report) -> None:
    """Laid out here, a row and its reasons at a time: a table that fits itself to the terminal would cut ids."""
    findings = report.worst_first()
    rows = [("STATUS", "SEVERITY", "PACKAGE", "ADVISORY", "FIXED IN")]
    for finding in findings:
        advisory, package = finding.advisory, f"{finding.pin.name} {finding.pin.version}"
        rows.append((report.status(finding), advisory.severity, package, advisory.id, advisory.fixed or "none known"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [_one_line("  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
    if findings:
        click.secho(lines[0], bold=True)
    colours = {"exploitable": "red", "inconclusive": "yellow", "not_affected": "green"}
    for finding, line in zip(findings, lines[1:], strict=True):
        click.secho(line, fg=colours[report.status(finding)])
        click.echo(f"  {_one_line(explain(finding))}")


def _one_line(text: str) -> str:
    """So that a model's reason or a file's name cannot pass for a row."""
    return printable(text).replace("\n", " ")
