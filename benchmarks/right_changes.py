"""How often the guidance stands in the way of a right change. A script makes each task's reference change.

python benchmarks/right_changes.py [--held-out] [--misses] [PART_OF_AN_ID ...]

The cases are the tasks under tasks/short/ that change files. No chat model is needed.
"""

import sys
from collections import Counter
from difflib import SequenceMatcher
from functools import partial

from first_step import Listener, action, final
from short_tasks import all_short_tasks, before_and_after

from edge_agent import ReActAgent, Tools
from edge_agent.evals import run_task
from edge_agent.guidance.line_edits import Edit

OUTCOMES = ("done", "not confirmed", "refused at first", "not done")


def calls_for(change, root, moved):
    if change.same_as:
        yield action("move_file", path=change.same_as, to=change.path)
    elif change.delete:
        yield from [action("delete_file", path=change.path)] * (change.path not in moved)
    elif not (sides := before_and_after(change, root)):
        yield action("write_file", path=change.path, content=change.content[0])
    else:
        lines, new = sides
        for kind, start, stop, low, high in reversed(SequenceMatcher(None, lines, new, autojunk=False).get_opcodes()):
            if kind != "equal":
                edit = Edit(range(start, stop), new[low:high])
                yield action("edit_file", path=change.path, **edit.as_arguments(lines))
                lines = edit.applied_to(lines)


def solve(task, root, prompt):
    """Like a model that knows best, it makes a refused call a second time."""
    moved = {change.same_as for change in task.change}
    calls = [call for change in task.change for call in calls_for(change, root, moved)]
    brain, refused = Listener(lambda request: calls.pop(0) if calls else final("Done.")), set()
    for event in ReActAgent(brain, Tools(root, kit="full"), max_steps=2 * len(calls) + 3).stream(prompt):
        yield event
        if event.type == "observation" and event.text.startswith("ERROR") and str(event.input) not in refused:
            refused.add(str(event.input))
            calls.insert(0, action(event.action, **event.input))


def outcome_of(result):
    ending = result.events[-1]
    errors = [event.text for event in result.events if event.type == "observation" and event.text.startswith("ERROR")]
    if not result.solved or not (ending.done or ending.unconfirmed):
        return "not done", [result.fault, *errors, *ending.warnings]
    if errors:
        return "refused at first", errors
    return "not confirmed" if ending.unconfirmed else "done", ending.warnings


def main():
    split = "held-out" if "--held-out" in sys.argv else "dev"
    only = [word for word in sys.argv[1:] if not word.startswith("-")]
    counts = Counter()
    for task in all_short_tasks(split):
        if task.change and (not only or any(word in task.id for word in only)):
            outcome, reasons = outcome_of(run_task(task, partial(solve, task)))
            counts[task.kind, outcome] += 1
            if outcome != "done" and split == "dev" and "--misses" in sys.argv:
                print(f"{outcome} | {task.kind} | {task.id} | {task.prompt}\n    {[r[:150] for r in reasons if r]}")
    for kind in [*sorted({kind for kind, _ in counts}), None]:
        row = {name: sum(n for (k, o), n in counts.items() if kind in (k, None) and o == name) for name in OUTCOMES}
        print(f"{kind or 'all':9} {sum(row.values())}:", ", ".join(f"{name} {n}" for name, n in row.items()))


if __name__ == "__main__":
    main()
