"""How often the model could do a task in its first step: the right lines are shown, and the right move is offered.

python benchmarks/first_step.py [--held-out] [--misses] [PART_OF_AN_ID ...]

The cases are the tasks under tasks/short/ that ask a question or change one file. No chat model is needed.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from short_tasks import before_and_after, deciding_places, short_tasks, touched_lines

from edge_agent import ReActAgent, Tools
from edge_agent.evals import workspace
from edge_agent.finding.passages import Text
from edge_agent.guidance.forms import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE, block
from edge_agent.guidance.guess import SURE
from edge_agent.guidance.new_sections import is_newest_first

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final


class Listener(Scripted):
    kind = "listener"  # a bare brain gets no encoder


def first_step(task, root):
    """The first request, the text that is shown of each file, and the guess."""
    brain, looks = Listener(final("I could not."), capabilities=GRAMMAR), []
    for event in ReActAgent(brain, Tools(root, kit="full")).stream(task.prompt):
        if brain.requests:
            break
        looks += [event] * (event.type == "look")
    shown = {look.input["path"]: look.text for look in looks if look.action == "read_file"}
    return brain.requests[0], shown, next(look.input for look in looks if look.action == "guess")


def right_steps(change, root):
    """The replies that would start the change at the right place."""
    if not (lines := before_and_after(change, root)):
        return [action("delete_file", path=change.path) if change.delete else block(CREATE, change.path, "x")]
    (old, new), steps = (Text(change.path, side) for side in lines), []
    for kind, index in touched_lines(*lines):
        forms = {"insert": (INSERT, EDIT), "delete": (REMOVE, EDIT), "replace": (EDIT,)}[kind]
        steps += [block(form, change.path, old.lines[index], *["x"] * (form != REMOVE)) for form in forms]
        if function := old.function_at(index):
            steps.append(block(REWRITE, change.path, f"{old.lines[function.signature]}\nx"))
    is_added = new.lines[: len(old.lines)] == old.lines or len(new.outline.definitions) > len(old.outline.definitions)
    return steps + [block(ADD, change.path, "x")] * (is_added or is_newest_first(old))


def judge(task, root):
    """What stands in the way, if anything, and whether a file could be deleted that should not be."""
    request, shown, guessed = first_step(task, root)
    is_held = guessed["confidence"] > SURE and not any(change.delete for change in task.change)
    is_risky = is_held and any(allows(request, action("delete_file", path=path)) for path in shown)
    places, steps = deciding_places(task, root), right_steps(task.change[0], root) if task.change else [final("x")]
    if places and not any(text in shown.get(path, "") for path, text in places):
        return "not shown", is_risky, f"{guessed} {places[0]} {list(shown)}"
    if not any(allows(request, step) for step in steps):
        return "not offered", is_risky, f"{guessed} {steps[:1]}"
    return "", is_risky, str(guessed)


def main():
    split = "held-out" if "--held-out" in sys.argv else "dev"
    only = [word for word in sys.argv[1:] if not word.startswith("-")]
    counts, risks = Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        for task in (task for task in short_tasks(split) if not only or any(word in task.id for word in only)):
            workspace.lay_out(task, root := Path(scratch) / "project")
            obstacle, is_risky, details = judge(task, root)
            shutil.rmtree(root)
            counts["question" if task.is_question else task.kind, obstacle] += 1
            risks += is_risky
            if (obstacle or is_risky) and split == "dev" and "--misses" in sys.argv:
                print(f"{obstacle or 'open'}{', risky' * is_risky} | {task.id} | {task.prompt}\n    {details}")
    for kind in [*sorted({kind for kind, _ in counts}), None]:
        row = [
            sum(n for (k, o), n in counts.items() if kind in (k, None) and o == x)
            for x in ("", "not shown", "not offered")
        ]
        print(f"{kind or 'all':9} open {row[0]} of {sum(row)}, not shown {row[1]}, not offered {row[2]}")
    print(f"Offered the deletion of a file where none is wanted: {risks}")


if __name__ == "__main__":
    main()
