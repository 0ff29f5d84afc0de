"""`complete` over an OpenAI client. It reads OPENAI_API_KEY, and OPENAI_BASE_URL for another server.

Usage: python examples/openai_client.py MODEL
"""

import sys
from pathlib import Path

from openai import OpenAI

from edge_agent import ReActAgent, Tools

client = OpenAI()


def complete(messages):
    return client.chat.completions.create(model=sys.argv[1], messages=messages).choices[0].message.content


agent = ReActAgent(complete, Tools(root=Path(__file__).parent / "sample_project", read_only=True), log=print)
agent.run("What timeout does fetch_page use?")
