"""`complete` over llama-cpp-python, which you install yourself.

Usage: python examples/llama_cpp_in_process.py MODEL.gguf
"""

import sys
from pathlib import Path

from llama_cpp import Llama

from edge_agent import ReActAgent, Tools

WINDOW = 4096
model = Llama(sys.argv[1], n_ctx=WINDOW, verbose=False)


def complete(messages):
    reply = model.create_chat_completion(messages, temperature=0, max_tokens=256, stop=["\nObservation:"])
    return reply["choices"][0]["message"]["content"]


# A bare function cannot take a grammar, but a small model still gains from the first look and the examples.
tools = Tools(root=Path(__file__).parent / "sample_project", read_only=True)
ReActAgent(complete, tools, guidance="full", window=WINDOW, log=print).run("What timeout does fetch_page use?")
