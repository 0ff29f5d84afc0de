"""`edge-agent triage`."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from ..app.settings import Settings
from ..errors import EdgeAgentError, UsageError
from ..triage.documents import WRITERS, explain, planned
from ..triage.findings import Finding, Report
from ..triage.priority import ranked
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
@click.option("--ask-model", is_flag=True, help="Ask a model about the calls. Naming a model or a server does so too.")
@click.option("--no-model", is_flag=True, help="Ask no model, whatever the other flags say.")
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
    ask_model: bool,
    no_model: bool,
    trust_model: bool,
    jobs: int,
    fresh: bool,
    fail_on: str | None,
    settings: Settings,
) -> None:
    """Say which of a project's pinned packages to upgrade first, and why."""
    from ..triage.evidence import gather

    if advisories and pip_audit:
        raise UsageError("Give --advisories or --pip-audit, not both: the report holds its own advisories.")
    if no_model and fail_on == "exploitable":
        raise UsageError("Only a model finds something exploitable. With --no-model, use --fail-on inconclusive.")
    report = gather(folder, pip_audit or advisories or osv_url, pip_audit=pip_audit is not None)
    report.trust_model = trust_model
    source_of = click.get_current_context().get_parameter_source
    named = any(source_of(name) is ParameterSource.COMMANDLINE for name in ("backend", "model", "base_url"))
    try:
        if not no_model and (ask_model or named or trust_model or fail_on == "exploitable"):
            _review(report, folder, settings, jobs, fresh)
    except (KeyboardInterrupt, EdgeAgentError):
        _show(report, form)
        notify("The triage is unfinished. Its verdicts are saved: run it again to go on, or add --no-model.")
        raise
    _show(report, form)
    if fail_on and report.fails(fail_on):
        sys.exit(1)


def _review(report: Report, folder: Path, settings: Settings, jobs: int, fresh: bool) -> None:
    from ..app.assembly import build_backend
    from ..triage.review import Review, agenda_for

    agenda = agenda_for(report, folder)
    if not agenda:
        notify("No model was asked: the code passes no variable to anything that an advisory names.")
        return
    total = len(agenda)
    count = iter(range(1, total + 1))

    def done(finding: Finding) -> None:
        opinion = finding.verdict.opinion.replace("_", " ") if finding.verdict else "no verdict"
        notify(f"[{next(count)}/{total}] {finding.pin.name} {finding.advisory.id}: {opinion}")

    with closing(build_backend(settings, notify=notify)) as backend:
        report.model = backend.model
        notify(f"Asking {backend.model} about {total} of {len(report.findings)} findings.")
        brain = [backend.kind, backend.model, repr(settings)]
        Review(backend, brain, fresh=fresh).run(agenda, jobs, done)


def _show(report: Report, form: str) -> None:
    if form == "table":
        _plan(report)
        _findings(report)
    elif document := WRITERS[form](report):
        click.echo(json.dumps(document, indent=2))
    else:
        notify("Nothing was written: an OpenVEX document needs at least one finding.")
    say = partial(click.echo, err=form != "table")
    for item in report.unchecked:
        say(printable(f"Not checked: {item.what}{f' ({item.place})' if item.place else ''}: {item.reason}"))
    for doubt in report.doubts[:_MAX_DOUBTS_SHOWN] if report.findings else ():
        say(printable(f"Nothing in its project can be cleared because of {doubt.place}: {doubt.what}"))
    statuses = Counter(map(report.status, ranked(report)))
    counts = "".join(f", {number} {status}" for status, number in statuses.items())
    say(f"Pins: {report.pins}. Findings: {len(report.findings)}{counts}. Not checked: {len(report.unchecked)}.")


def _plan(report: Report) -> None:
    rows = []
    for upgrade, first in planned(report):
        notes = [
            "major step" if upgrade.major else "",
            f"brought in by {', '.join(first.brought_by)}" if first.brought_by else "",
            "development only" if first.development else "",
            "not in use" if first.reach.level == "unused" else "",
        ]
        cells = (
            f"{upgrade.package} {upgrade.version}",
            upgrade.to or "none known",
            len(upgrade.fixes),
            len(upgrade.left),
        )
        below = [f"pinned at {', '.join(map(str, first.places))}"]
        below += [
            f"{word} {', '.join(ids)}" for word, ids in (("fixes", upgrade.fixes), ("leaves", upgrade.left)) if ids
        ]
        rows.append(((*map(str, cells), "; ".join(filter(None, notes))), None, below))
    _table(("UPGRADE", "TO", "FIXES", "LEFT", "NOTES"), rows)
    if rows and not report.upgrades_checked:
        click.echo("The pip-audit report does not say whether the new versions have advisories of their own.")
    if rows:
        click.echo()


def _findings(report: Report) -> None:
    colours = {"exploitable": "red", "inconclusive": "yellow", "not_affected": "green"}
    rows = []
    for finding in ranked(report):
        advisory, package, status = (
            finding.advisory,
            f"{finding.pin.name} {finding.pin.version}",
            report.status(finding),
        )
        cells = (status, advisory.severity, package, advisory.id, advisory.fixed or "none known")
        rows.append((cells, colours[status], [advisory.summary, explain(finding)]))
    _table(("STATUS", "SEVERITY", "PACKAGE", "ADVISORY", "FIXED IN"), rows)


def _table(head: tuple[str, ...], rows: Sequence[tuple[tuple[str, ...], str | None, list[str]]]) -> None:
    """Each row has cells, a colour and lines below it. A table that fits itself to the terminal would cut ids."""
    widths = [max(map(len, column)) for column in zip(head, *(cells for cells, _, _ in rows), strict=True)]
    for cells, colour, below in [(head, None, []), *rows] if rows else ():
        click.secho(_one_line("  ".join(map(str.ljust, cells, widths))).rstrip(), fg=colour, bold=cells is head or None)
        for line in filter(None, below):
            click.echo(f"  {_one_line(line)}")


def _one_line(text: str) -> str:
    """So that an advisory's text or a file's name cannot pass for a row."""
    return printable(text).replace("\n", " ")
