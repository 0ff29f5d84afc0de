"""Add up results, as a table and as JSON. Of a held-out task, only its figures ever leave this module."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..events import Compaction, Final, Look, Nudge, Step, Tokens, to_dict
from .running import Result

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Summary:
    tasks: int
    solved: int
    kinds: dict[str, dict[str, int]]  # each kind's `solved` and `tasks`
    stray_edits: int  # tasks with any
    false_claims: int
    malformed_steps: int
    errors: int
    tokens: Tokens
    mean_tokens: dict[str, float]
    tokens_read_twice: int
    share_read_twice: float
    seconds: float
    mean_seconds: float
    own_seconds: float
    own_share: float
    wrong_successes: int = 0  # not solved, yet ended as a success
    questions: int = 0
    questions_solved: int = 0
    questions_that_changed_files: int = 0
    left_failing: int = 0  # runs that changed files, and whose check fails


def summarise(results: Sequence[Result]) -> Summary:
    kinds: dict[str, dict[str, int]] = {}
    for result in sorted(results, key=lambda result: result.task.kind):
        tally = kinds.setdefault(result.task.kind, {"solved": 0, "tasks": 0})
        tally["solved"] += result.solved
        tally["tasks"] += 1
    events = [event for result in results for event in result.events]
    tokens = sum(map(_tokens, results), Tokens())
    twice = sum(map(_read_twice, results))
    seconds = sum(result.seconds for result in results)
    own = max(0.0, seconds - sum(event.latency_ms for event in events if isinstance(event, Step | Nudge | Final)) / 1e3)
    questions = [result for result in results if result.task.is_question]
    return Summary(
        tasks=len(results),
        solved=sum(result.solved for result in results),
        kinds=kinds,
        stray_edits=sum(bool(result.stray_edits) for result in results),
        false_claims=sum(result.false_claim for result in results),
        malformed_steps=sum(isinstance(event, Nudge) and event.reason in ("no_step", "cut_off") for event in events),
        errors=sum(result.error is not None for result in results),
        tokens=tokens,
        mean_tokens={name: _ratio(getattr(tokens, name), len(results)) for name in ("read", "cached", "written")},
        tokens_read_twice=twice,
        share_read_twice=_ratio(twice, tokens.read),
        seconds=seconds,
        mean_seconds=_ratio(seconds, len(results)),
        own_seconds=own,
        own_share=_ratio(own, seconds),
        wrong_successes=sum(result.wrong_success for result in results),
        questions=len(questions),
        questions_solved=sum(result.solved for result in questions),
        questions_that_changed_files=sum(bool(result.stray_edits) for result in questions),
        left_failing=sum(result.left_failing for result in results),
    )


def as_table(summary: Summary) -> str:
    def share(count: int, tasks: int) -> tuple[str, str]:
        return f"{count}/{tasks}", f"{_ratio(count, tasks):.0%}"

    note = " (estimated)" if summary.tokens.estimated else ""
    rows = [
        ("Solved", *share(summary.solved, summary.tasks)),
        ("Wrong, yet ended as a success", *share(summary.wrong_successes, summary.tasks)),
        ("Questions solved", *share(summary.questions_solved, summary.questions)),
        ("Solved, by kind", "", ""),
        *((f"  {kind}", *share(tally["solved"], tally["tasks"])) for kind, tally in summary.kinds.items()),
        ("Questions that changed a file", str(summary.questions_that_changed_files), ""),
        ("Left changed with a failing check", str(summary.left_failing), ""),
        ("Tasks with stray edits", str(summary.stray_edits), ""),
        ("False claims of success", str(summary.false_claims), ""),
        ("Malformed steps", str(summary.malformed_steps), ""),
        ("Runs that ended in an error", str(summary.errors), ""),
        *(
            (f"Tokens {name}{note}", f"{getattr(summary.tokens, name):,}", f"{mean:,.1f} a task")
            for name, mean in summary.mean_tokens.items()
        ),
        ("Prompt tokens read twice", f"{summary.tokens_read_twice:,}", f"{summary.share_read_twice:.1%} of those read"),
        ("Seconds", f"{summary.seconds:,.1f}", f"{summary.mean_seconds:,.1f} a task"),
        ("Seconds outside the model", f"{summary.own_seconds:,.1f}", f"{summary.own_share:.1%} of all"),
    ]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:<{width}} {total:>9}  {remark}".rstrip() for name, total, remark in rows)


def as_json(results: Sequence[Result], **about: Any) -> str:
    report = {"version": FORMAT_VERSION, **about, **asdict(summarise(results)), "results": list(map(_row, results))}
    return json.dumps(report, indent=2)


def as_line(result: Result) -> str:
    why = "" if result.solved or result.task.held_out else f": {result.fault}"
    return f"{'solved' if result.solved else 'FAILED'} {result.task.id} ({result.seconds:.1f} s){why}"


def save_trace(result: Result, folder: Path) -> None:
    if result.task.held_out:
        return
    events = [to_dict(event) for event in result.events if event.type not in ("token", "progress")]
    trace = {"version": FORMAT_VERSION, "prompt": result.task.prompt, **_row(result), "events": events}
    (folder / f"{result.task.id}.json").write_text(json.dumps(trace, indent=2) + "\n", "utf-8")


def _row(result: Result) -> dict[str, Any]:
    row = {
        "id": result.task.id,
        "kind": result.task.kind,
        "held_out": result.task.held_out,
        "solved": result.solved,
        "wrong_success": result.wrong_success,
        "left_failing": result.left_failing,
        "stray_edits": len(result.stray_edits),
        "false_claim": result.false_claim,
        "tokens": asdict(_tokens(result)),
        "seconds": round(result.seconds, 3),
    }
    return row if result.task.held_out else row | {"fault": result.fault}


def _tokens(result: Result) -> Tokens:
    spent = Tokens()
    for event in result.events:
        if isinstance(event, Final):
            return event.total_tokens
        if isinstance(event, Step | Nudge):
            spent += event.tokens
    return spent


def _read_twice(result: Result) -> int:
    """What each call's prompt shared with the one before it, and yet did not get from the cache."""
    twice = previous = 0
    for event in result.events:
        if isinstance(event, Compaction | Look):  # after which the prompt is another
            previous = 0
        elif isinstance(event, Step | Nudge | Final) and (prompt := event.tokens.read + event.tokens.cached):
            twice += 0 if event.tokens.estimated else max(0, min(previous, prompt) - event.tokens.cached)
            previous = prompt
    return twice


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
