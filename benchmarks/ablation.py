"""Turns each kind of guidance off in turn, on the development tasks.

    python benchmarks/ablation.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct

At temperature 0 the same request gets the same reply, so a request is sent only once and its reply is reused. That is
why the table gives tokens and not seconds. Replies are capped at 160 tokens.
"""

import argparse
from contextlib import closing
from dataclasses import fields, replace

from edge_agent import Guidance, ReActAgent, Tools, connect
from edge_agent.backends import Backend
from edge_agent.evals import load_suite, run_task, summarise

MAX_REPLY_TOKENS = 160


class Remembering(Backend):
    local = True

    def __init__(self, engine):
        self.engine, self.replies = engine, {}

    @property
    def capabilities(self):
        return self.engine.capabilities

    def stream(self, request):
        request = replace(request, max_tokens=MAX_REPLY_TOKENS)
        if repr(request) not in self.replies:
            *_, self.replies[repr(request)] = self.engine.stream(request)
        yield self.replies[repr(request)]


def row(brain, tasks, without):
    guidance = Guidance(**dict.fromkeys(without, False))

    def solve(root, task):
        return ReActAgent(brain, Tools(root), guidance=guidance).stream(task)

    total = summarise([run_task(task, solve) for task in tasks])
    counts = (total.stray_edits, total.false_claims, total.malformed_steps)
    cells = [" and ".join(without) or "nothing", f"{total.solved}/{total.tasks}", *map(str, counts)]
    return f"| {' | '.join(cells)} | {total.mean_tokens['read']:.0f} | {total.mean_tokens['written']:.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--without", nargs="+", default=[switch.name for switch in fields(Guidance)], metavar="A[,B]")
    options = parser.parse_args()
    tasks = load_suite("dev")[:: options.every]
    print("| Without | Solved | Stray edits | False claims | Malformed | Read | Written |\n" + "|---" * 7 + "|")
    with closing(connect(model=options.model)) as engine:
        brain = Remembering(engine)
        for without in [[], *(names.split(",") for names in options.without)]:
            print(row(brain, tasks, without), flush=True)


if __name__ == "__main__":
    main()
