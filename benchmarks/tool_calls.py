"""Tool calling through the agent, against one plain request with `tools`, on the same items and server.

    python benchmarks/tool_calls.py ../shared/data/tool-calls.jsonl --model HuggingFaceTB/SmolLM3-3B

Every other item of each kind is held out. A call that the server leaves in the text counts for the plain request.
Both may send the same prompt. So that neither finds it in the server's cache, restart the server for each --only.
With --shortlist, no chat model is needed: it tells how often the right tool is among those shown of 50.
"""

import argparse
import random
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_agent import ReActAgent, connect
from edge_agent.backends.base import Backend, Reply, Request
from edge_agent.evals import run_task, summarise
from edge_agent.evals.calls import stand_ins
from edge_agent.evals.report import as_line, save_trace
from edge_agent.evals.suites import load_lines
from edge_agent.events import Final, Step
from edge_agent.protocols.native import NativeProtocol

MAX_REPLY_TOKENS = 300


def ours(protocol, engine, task, root, prompt):
    return ReActAgent(engine, stand_ins(task, root), protocol=protocol).stream(prompt)


def plain(engine, task, root, prompt):
    specs = stand_ins(task, root).specs
    request = Request([{"role": "user", "content": prompt}], tools=[spec.openai_schema() for spec in specs])
    *_, reply = engine.stream(replace(request, max_tokens=MAX_REPLY_TOKENS))
    step = NativeProtocol().parse(reply, specs)
    for call in step if isinstance(step, list) else ():
        yield Step(n=1, thought="", action=call.name, input=call.args)
    yield Final(n=1, answer=reply.text, elapsed_ms=0, exhausted=False, total_tokens=reply.tokens)


class Listening(Backend):
    kind, local = "listening", True

    def stream(self, request):
        self.prompt = "\n".join(message["content"] for message in request.messages)
        yield Reply({"role": "assistant", "content": "Final Answer: none"})


def shortlist(tasks):
    pool = {tool.name: tool for task in tasks for tool in task.tools}
    draw, brain, shown = random.Random(1), Listening(), []
    with tempfile.TemporaryDirectory() as root:
        for task in filter(lambda task: task.calls, tasks):
            own = {tool.name: tool for tool in task.tools}
            tools = [
                *own.values(),
                *draw.sample([tool for name, tool in pool.items() if name not in own], 50 - len(own)),
            ]
            draw.shuffle(tools)
            ReActAgent(brain, stand_ins(task.model_copy(update={"tools": tools}), Path(root))).run(task.prompt)
            shown.append(all(f"\n{call.name}(" in brain.prompt for call in task.calls))
    print(f"The right tool is shown for {sum(shown)} of {len(shown)} tasks.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--split", choices=["dev", "held-out"], default="held-out")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth item of the half")
    parser.add_argument("--only", nargs="+", choices=["ours", "plain"], default=["ours", "plain"])
    parser.add_argument("--protocol", choices=["auto", "text", "native"], default="auto")
    parser.add_argument("--traces", type=Path)
    parser.add_argument("--shortlist", action="store_true")
    options = parser.parse_args()
    held_out = options.split == "held-out"
    half = sorted(load_lines(options.file), key=lambda task: task.kind)[held_out::2]
    tasks = [task.model_copy(update={"held_out": held_out}) for task in half[:: options.every]]
    if options.shortlist:
        shortlist(tasks)
        return
    if options.traces:
        options.traces.mkdir(parents=True, exist_ok=True)
    with closing(connect(model=options.model, base_url=options.base_url)) as engine:
        for name in options.only:
            results, solve = [], plain if name == "plain" else partial(ours, options.protocol)
            for task in tasks:
                results.append(run_task(task, partial(solve, engine, task)))
                print(name, as_line(results[-1]), flush=True)
                if options.traces and name == "ours":
                    save_trace(results[-1], options.traces)
            total = summarise(results)
            kinds = ", ".join(f"{kind} {tally['solved']}/{tally['tasks']}" for kind, tally in total.kinds.items())
            prompts, written = total.mean_tokens["read"] + total.mean_tokens["cached"], total.mean_tokens["written"]
            cost = f"{total.mean_seconds:.1f} s, {prompts:.0f} tokens of prompt and {written:.0f} written"
            print(f"{name}: {total.solved}/{total.tasks} ({kinds}); for each item {cost}", flush=True)


if __name__ == "__main__":
    main()
