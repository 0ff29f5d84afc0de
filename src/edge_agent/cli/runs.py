"""`edge-agent runs`, `show`, `resume` and `undo`."""

import os
import shutil
import sys
import time
from itertools import islice
from pathlib import Path

import click

from .. import runs as log
from ..app.assembly import logged_settings
from ..app.settings import Settings
from ..errors import UsageError
from ..events import to_dict
from .display import print_json, replay_lines, trace_line
from .options import (
    FOLDER,
    agent_options,
    consent_options,
    dir_option,
    given_flags,
    job_options,
    json_option,
    tool_options,
)
from .run import carry_out
from .terminal import is_terminal, notify, printable

_run_id = click.argument("run_id", metavar="[ID]", required=False)


@click.command("runs")
@click.option("--dir", "root", type=FOLDER, help="Only the runs in this workspace.")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="How many. Default: 20.")
@json_option
def list_runs(root: Path | None, limit: int, as_json: bool) -> None:
    """List the logged runs, newest first."""
    found = list(islice(log.list_runs(root), limit + 1))
    width = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else 300
    for run in found[:limit]:
        if as_json:
            print_json({name: getattr(run, name) for name in ("id", "status", "started", "root", "task", "changed")})
            continue
        changes = f"{len(run.changed)} changed" if run.changed else ""
        facts = f"{run.id}  {run.status:<11}  {changes:<9}  {'' if root else Path(run.root).name + ': '}"
        click.echo(printable(facts + " ".join(run.task.split()))[: max(width, len(facts) + 20)])
    if not found:
        notify("No runs yet.")
    elif len(found) > limit:
        notify("There are more. Raise --limit to see them.")


@click.command()
@_run_id
@dir_option
@json_option
def show(run_id: str | None, root: Path, as_json: bool) -> None:
    """Replay a run, with its timings and tokens."""
    run = log.find_run(run_id, root)
    if as_json:
        for event in run.events:
            print_json(to_dict(event))
        return
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
    head = [("[run]", f"{run.id}, {run.status}, {started}, in {run.root}"), ("Task:", run.task)]
    for label, text in (*head, *(line for event in run.events for line in replay_lines(event))):
        click.echo(trace_line(label, text, sys.stdout))


@click.command()
@_run_id
@dir_option
@consent_options
@json_option
@agent_options
@tool_options
@job_options
def resume(run_id: str | None, root: Path, yes: bool, as_json: bool, settings: Settings) -> int:
    """Carry on a run that was stopped, with a fresh step budget."""
    run = log.find_run(run_id, root)
    if run.status in ("answered", "undone", "running"):
        raise UsageError(f"Run {run.id} is {run.status}, so there is nothing to resume. See `edge-agent runs`.")
    if run.options.get("settings"):
        logged, left_out = logged_settings(run)
        settings = logged.overridden(**given_flags())
        for path in sorted(left_out - {*settings.tools, settings.system_file}):
            notify(f"{path} is in the workspace, so it is left out. To load it, give its flag again.")
    notify(f"Resuming {run.id}: {run.task.splitlines()[0][:200]}")
    return carry_out(settings, Path(run.root), lambda agent: log.resume(agent, run), yes=yes, as_json=as_json)


@click.command()
@_run_id
@dir_option
def undo(run_id: str | None, root: Path) -> None:
    """Put a run's files back as they were."""
    run = log.find_run(run_id, root) if run_id is not None else next(filter(can_undo, log.list_runs(root)), None)
    if run is None:
        raise UsageError(f"No run in {root.resolve()} has changes to undo. Name its folder with --dir, or give an ID.")
    click.echo(printable(undo_run(run)))


def can_undo(run: log.Run) -> bool:
    return run.status != "undone" and bool(run.changed)


def undo_run(run: log.Run) -> str:
    """Undoes it, and says what that did."""
    root = Path(run.root)
    present = {path for path in run.changed if os.path.lexists(root / path)}
    lines = [
        f"{'Restored' if os.path.lexists(root / path) else 'Removed' if path in present else 'Already gone:'} {path}"
        for path in log.undo(run)
    ]
    return "\n".join(lines) or f"Run {run.id} changed no file, so there is nothing to undo."
