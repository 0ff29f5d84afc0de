"""Runs one task of `race.py` with a peer that is a library, in the current folder, and prints its answer.

python peers.py pydantic-ai|mini-swe-agent MODEL TASK
"""

import os
import sys
from functools import partial

MAX_STEPS = 8


def pydantic_ai(model, task):
    """With our file tools, through the server's native calls."""
    from pydantic_ai import Agent, Tool, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from edge_agent import Tools

    def call(name, /, **arguments):
        return tools.dispatch(name, arguments)

    tools = Tools(".", kit="full")
    agent = Agent(
        OpenAIChatModel(model, provider=OpenAIProvider(base_url=os.environ["OPENAI_API_BASE"])),
        instructions="You work on the files of a project. Look things up and make changes with the tools, then answer.",
        tools=[Tool.from_schema(partial(call, s.name), s.name, s.description, s.parameters) for s in tools.specs],
        model_settings={"temperature": 0},
    )
    return agent.run_sync(task, usage_limits=UsageLimits(request_limit=MAX_STEPS)).output


def mini_swe_agent(model, task):
    """With its own prompts for commands in plain text, which need no parser in the server."""
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.environments.extra.bubblewrap import BubblewrapEnvironment
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    config = get_config_from_spec("mini_textbased.yaml")
    settings = {"model_name": f"openai/{model}", "cost_tracking": "ignore_errors", "model_kwargs": {"temperature": 0}}
    shell = BubblewrapEnvironment(cwd=os.getcwd(), **config["environment"])
    shell.config.wrapper_args += ["--unshare-net", "--unshare-pid", "--die-with-parent"]
    agent = DefaultAgent(
        LitellmTextbasedModel(**config["model"] | settings), shell, **config["agent"] | {"step_limit": MAX_STEPS}
    )
    submission = agent.run(task).get("submission", "")
    said = [message["content"] for message in agent.messages if message.get("role") == "assistant"]
    return "\n".join([*said[-1:], submission])


if __name__ == "__main__":
    print({"pydantic-ai": pydantic_ai, "mini-swe-agent": mini_swe_agent}[sys.argv[1]](*sys.argv[2:]))
