"""What /openapi.json says beyond the types: this server's own example, and the meaning of each event's fields."""

import shlex
from copy import deepcopy
from typing import Any

from .config import ServerConfig

# By `Schema.field`, else by the field's name alone.
_FIELDS = {
    "type": "The kind of event.",
    "n": "The step's number, from 1.",
    "action": "The tool's name.",
    "input": "The tool's arguments.",
    "latency_ms": "How long it took, in milliseconds.",
    "tokens": "The cost of the model call.",
    "path": "The file, from the workspace.",
    "Start.root": "The workspace.",
    "Start.model": "The model's name.",
    "Start.tools": "The tools that this run may use.",
    "Start.max_steps": "The step budget.",
    "Start.task": "The task.",
    "Start.window": "The model's context window in tokens, if it is known.",
    "Start.run_id": "The run's ID in the log.",
    "Look.text": "What the runtime found or did.",
    "Progress.read": "The prompt tokens read so far.",
    "Progress.total": "The prompt's size in tokens.",
    "Token.text": "The next piece of the reply.",
    "Token.reasoning": "Whether it is part of the model's thinking.",
    "Step.thought": "The model's reason for the step. It may be empty.",
    "Observation.text": "The result, as the model sees it.",
    "Observation.prompt": "The newest message that the model saw before the step.",
    "Observation.error": "Whether the tool failed or was refused.",
    "Observation.changes": "What the tool really changed.",
    "Nudge.reason": "Why the reply was turned down.",
    "Nudge.reply": "The model's reply.",
    "Nudge.text": "What the model was told.",
    "Compaction.before": "The prompt's estimated tokens before.",
    "Compaction.after": "The prompt's estimated tokens after.",
    "Check.n": "The step after which it ran, or 0 before the first.",
    "Check.command": "The operator's command.",
    "Check.verdict": "`no_worse` means that only tests that failed before the run still fail.",
    "Check.text": "The lines of its output that matter.",
    "Final.n": "The number of steps taken.",
    "Final.answer": "The model's answer.",
    "Final.done": "Whether the run ended as a success.",
    "Final.elapsed_ms": "How long the whole run took, in milliseconds.",
    "Final.exhausted": "The budget was spent or the model went in circles, so this is only a best answer.",
    "Final.changed": "The files that are left changed.",
    "Final.change_missing": "The task asked for a change that was not made.",
    "Final.warnings": "What the runtime has to add to the answer.",
    "Final.value": "A typed answer. Runs over HTTP have none.",
    "Final.total_tokens": "The cost of all the model calls.",
    "Final.sources": "What the answer rests on.",
    "Final.unsupported": "Nothing that was read bears the answer out.",
    "Final.unconfirmed": "A change is only a guess: its place, its number or a deleted file is not in the task.",
    "Final.check": "The check's last verdict, or null if no change was checked.",
    "Error.message": "The cause and the way out.",
    "Error.invalid_answer": "No answer was of the required type.",
    "Error.run_id": "The run's ID in the log, if it failed before its `start`.",
    "Tokens.read": "Prompt tokens newly read.",
    "Tokens.cached": "Prompt tokens that came from the model server's cache.",
    "Tokens.written": "Tokens written.",
    "Tokens.estimated": "The model server gave no counts, so these are estimates.",
    "Change.diff": "A unified diff.",
    "Change.created": "The file is new.",
    "Change.deleted": "The file is gone.",
    "Change.moved_from": "Where the file was before, if it was moved.",
    "line": "The line's number, as `read_file` gives it.",
    "label": "A document's page, sheet or cell.",
    "query": "The SQL query that was run over the file.",
}


def described(schema: dict[str, Any], config: ServerConfig, url: str) -> dict[str, Any]:
    """`url` is the server's address as this client knows it."""
    schema = deepcopy(schema)
    token = ' -H "Authorization: Bearer $EDGE_AGENT_TOKEN"' * bool(config.token)
    example = f"""curl -N {shlex.quote(f"{url}run")}{token} -d '{{"task": "What does this project do?"}}'"""
    schema["info"]["description"] = f"Each request runs one task, and streams its events. To try it: `{example}`"
    shapes = schema["components"]["schemas"]
    shapes["Final"]["properties"]["done"] = {"type": "boolean"}
    shapes["Error"]["properties"]["run_id"] = {"type": "string"}
    for owner, shape in shapes.items():
        for name, field in shape.get("properties", {}).items():
            if meaning := _FIELDS.get(f"{owner}.{name}") or _FIELDS.get(name):
                field.setdefault("description", meaning)
    return schema
