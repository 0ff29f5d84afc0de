"""Races edge-agent against plain ReAct, pydantic-ai and smolagents: the same tasks, file tools and engine.

    pip install smolagents "pydantic-ai-slim[openai]"
    python benchmarks/race.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct

A reply is capped at 256 tokens for everybody, so that one runaway does not decide a peer's time.
"""

import argparse
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from edge_agent import ReActAgent, Tools, connect
from edge_agent.evals import load_suite, run_task, summarise
from edge_agent.evals.report import as_table
from edge_agent.events import Final, Tokens

MAX_REPLY_TOKENS = 256
MAX_STEPS = 8


def ours(guidance, engine, root, task):
    return ReActAgent(engine, Tools(root), max_steps=MAX_STEPS, guidance=guidance).stream(task)


def pydantic_ai(engine, root, task):
    from pydantic_ai import Agent, AgentRunError, Tool, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    tools = Tools(root)
    wrapped = [
        Tool.from_schema(partial(call, tools, spec.name), spec.name, spec.description, spec.parameters)
        for spec in tools.specs
    ]
    provider = OpenAIProvider(base_url=engine.endpoint.base_url, api_key=engine.endpoint.api_key)
    settings = {"temperature": 0, "max_tokens": MAX_REPLY_TOKENS}
    agent = Agent(OpenAIChatModel(engine.model, provider=provider), tools=wrapped, model_settings=settings)
    with suppress(AgentRunError):
        result = agent.run_sync(task, usage_limits=UsageLimits(request_limit=MAX_STEPS))
        yield peer_answer(result.output, result.usage)


def smolagents(engine, root, task):
    from smolagents import AgentError, CodeAgent, OpenAIModel, Tool

    tools = Tools(root)

    def wrap(spec):
        names, required = list(spec.parameters["properties"]), spec.parameters.get("required", ())
        inputs = {
            name: {"type": schema.get("type", "integer"), "description": name, "nullable": name not in required}
            for name, schema in spec.parameters["properties"].items()
        }
        members = {
            "name": spec.name,
            "description": spec.description,
            "inputs": inputs,
            "output_type": "string",
            "skip_forward_signature_validation": True,
            "forward": lambda _, *given, **named: call(
                tools, spec.name, **dict(zip(names, given, strict=False)), **named
            ),
        }
        return type(spec.name, (Tool,), members)()

    endpoint = {"api_base": engine.endpoint.base_url, "api_key": engine.endpoint.api_key}
    model = OpenAIModel(engine.model, temperature=0, max_tokens=MAX_REPLY_TOKENS, **endpoint)
    agent = CodeAgent([wrap(spec) for spec in tools.specs], model, max_steps=MAX_STEPS, verbosity_level=-1)
    answer = ""
    with suppress(AgentError):  # such as a history that outgrows the window
        answer = agent.run(task)
    yield peer_answer(answer, agent.monitor.get_total_token_counts())


def call(tools, name, /, **arguments):
    return tools.dispatch(name, arguments)


def peer_answer(answer, usage):
    tokens = Tokens(read=usage.input_tokens, written=usage.output_tokens)
    return Final(n=1, answer=str(answer), elapsed_ms=0, exhausted=not answer, total_tokens=tokens)


CONTESTANTS = {
    "edge-agent": partial(ours, "full"),
    "plain": partial(ours, "off"),
    "pydantic-ai": pydantic_ai,
    "smolagents": smolagents,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--split", default="held-out")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--slow-tasks", type=int, default=2, help="how many tasks smolagents gets")
    options = parser.parse_args()
    tasks = load_suite(options.split)
    with closing(connect(model=options.model)) as engine:
        uncapped = engine.stream
        engine.stream = lambda request: uncapped(replace(request, max_tokens=MAX_REPLY_TOKENS))
        for name in options.only:
            chosen = tasks[: options.slow_tasks] if name == "smolagents" else tasks
            results = [run_task(task, partial(CONTESTANTS[name], engine)) for task in chosen]
            print(f"\n{name}\n{as_table(summarise(results))}", flush=True)


if __name__ == "__main__":
    main()
