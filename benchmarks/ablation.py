"""Turns each kind of guidance off in turn, on the real suite's development tasks.

    python benchmarks/ablation.py --model HuggingFaceTB/SmolLM3-3B

At temperature 0 the same request gets the same reply, so a request is sent only once and its reply is reused. That is
why the table gives tokens and not seconds.
"""

import argparse
from contextlib import closing
from dataclasses import fields

from edge_agent import Guidance, ReActAgent, Tools, connect
from edge_agent.backends import Backend
from edge_agent.evals import load_suite, run_task, summarise


class Remembering(Backend):
    kind, local = "remembering", True

    def __init__(self, engine):
        self.engine, self.replies = engine, {}

    @property
    def capabilities(self):
        return self.engine.capabilities

    def stream(self, request):
        if repr(request) not in self.replies:
            items = self.replies[repr(request)] = []
            for item in self.engine.stream(request):  # the agent may cut a reply off
                items.append(item)
                yield item
            return
        yield from self.replies[repr(request)]
        yield from self.engine.stream(request)  # reached only if the reply was cut off before, and is not now


def row(brain, tasks, without):
    guidance = Guidance(**dict.fromkeys(without, False))

    def solve(root, task):
        return ReActAgent(brain, Tools(root, kit="full"), guidance=guidance).stream(task)

    total = summarise([run_task(task, solve) for task in tasks])
    counts = (total.wrong_successes, total.stray_edits, total.malformed_steps)
    cells = [" and ".join(without) or "nothing", f"{total.solved}/{total.tasks}", *map(str, counts)]
    return f"| {' | '.join(cells)} | {total.mean_tokens['read']:.0f} | {total.mean_tokens['written']:.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--kind", nargs="+", help="take only tasks of these kinds")
    parser.add_argument("--without", nargs="+", default=[switch.name for switch in fields(Guidance)], metavar="A[,B]")
    options = parser.parse_args()
    tasks = [task for task in load_suite("dev", "real") if not options.kind or task.kind in options.kind]
    tasks = tasks[:: options.every]
    print("| Without | Solved | Wrong, yet a success | Stray edits | Malformed | Read | Written |\n" + "|---" * 7 + "|")
    with closing(connect(model=options.model, base_url=options.base_url)) as engine:
        brain = Remembering(engine)
        for without in [[], *(names.split(",") for names in options.without)]:
            print(row(brain, tasks, without), flush=True)


if __name__ == "__main__":
    main()
