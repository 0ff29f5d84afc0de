"""`edge-agent run`: one task."""

import json
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..agent import ReActAgent
from ..app.assembly import build_agent, build_backend, check_usage, logged_run
from ..app.config import read_text
from ..app.settings import Settings
from ..common.keys import redact
from ..errors import EdgeAgentError, UsageError
from ..events import Error, Event, Final, Start
from ..guidance.guess import guess
from .consent import Consent, agrees, can_ask
from .display import exit_status, show_run
from .obvious_check import obvious_check
from .options import agent_options, consent_options, dir_option, job_options, json_option, tool_options
from .piped import read_piped
from .terminal import notify

Events = Generator[Event, None, None]


@click.command()
@click.argument("task")
@dir_option
@consent_options
@json_option
@click.option("--output-schema", metavar="FILE", help="A JSON Schema that the answer must meet.")
@agent_options
@tool_options
@job_options
def run(task: str, root: Path, yes: bool, as_json: bool, output_schema: str | None, settings: Settings) -> int:
    """Do TASK in the workspace, and print the answer. Standard input is material for it."""
    output = _read_schema(output_schema) if output_schema else None

    material = read_piped()
    settings = _with_offered_check(settings, root, task, yes=yes)

    def start(agent: ReActAgent) -> Events:
        return logged_run(settings, agent, task, output=output, material=material)

    return carry_out(settings, root, start, yes=yes, as_json=as_json, task=task, output=output)


def _with_offered_check(settings: Settings, root: Path, task: str, *, yes: bool) -> Settings:
    if settings.check or settings.read_only or not can_ask() or not (command := obvious_check(root)):
        return settings
    if not task.strip() or not guess(task, mode=settings.mode).wants_change:
        return settings
    if yes:  # which allows changes, not commands
        notify(f'To have the change tested, add --check "{command}".')
        return settings
    return replace(settings, check=command) if agrees(f"Check the change with `{command}`?") else settings


def carry_out(
    settings: Settings, root: Path, start: Callable[[ReActAgent], Events], *, yes: bool, as_json: bool, **task: Any
) -> int:
    """Shows the run that `start` makes, and returns the exit status. `task` is checked before a model is loaded."""

    def events() -> Events:
        try:
            if warning := check_usage(settings, root, **task):
                notify(warning)
            with closing(build_backend(settings, notify)) as backend:
                yield from start(build_agent(settings, backend, root, None if yes else Consent()))
        except UsageError:
            raise
        except (EdgeAgentError, OSError) as error:
            yield Error(message=redact(str(error)))

    shown = show_run(events(), as_json=as_json)
    first, last = shown[0], shown[-1]
    if isinstance(first, Start) and isinstance(last, Final) and last.exhausted and not as_json:
        notify(f"To carry on: edge-agent resume {first.run_id}")
    return exit_status(last)


def _read_schema(path: str) -> dict[str, Any]:
    text = read_text(path, "the output schema")
    try:
        schema = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The output schema {path} is not JSON: {error}.") from None
    if not isinstance(schema, dict):
        raise UsageError(f'The output schema {path} must be a JSON object, such as {{"type": "string"}}.')
    return schema
