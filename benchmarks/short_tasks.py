"""The tasks under tasks/short/, and the lines that each is about."""

from difflib import SequenceMatcher
from pathlib import Path

from edge_agent.evals import load_tasks, workspace
from edge_agent.evals.edits import right_texts


def all_short_tasks(split):
    files = sorted((Path(__file__).with_name("tasks") / "short" / split.replace("-", "_")).glob("*.toml"))
    return [task for file in files for task in load_tasks(file)]


def short_tasks(split):
    """Those that ask a question or change one file."""
    return [task for task in all_short_tasks(split) if task.kind != "several" and len(task.change) < 2]


def before_and_after(change, root):
    """The file's lines. None where it is made or deleted."""
    before = workspace.text_if_any(root / change.path)
    return (
        None if before is None or change.delete else (before.splitlines(), right_texts(change, before)[0].splitlines())
    )


def touched_lines(old, new):
    """Each as the kind of change and its index. For an insertion, these are the lines around it."""
    for kind, start, stop, _, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        near = range(max(start - 3, 0), min(start + 2, len(old))) if kind == "insert" else range(start, stop)
        yield from ((kind, index) for index in near if kind != "equal" and sum(map(str.isalnum, old[index])) > 3)


def deciding_places(task, root):
    if task.is_question:
        return [(place.path, place.text.strip()) for place in task.deciding]
    lines = before_and_after(change := task.change[0], root)
    return [(change.path, lines[0][index].strip()[:500]) for _, index in touched_lines(*lines)] if lines else []
