"""Brains that say what a test tells them to."""

import json

from edge_agent.backends.base import Backend, Capabilities, Delta, Reply

GRAMMAR = Capabilities(window=4096, constraint="grammar", prefill=True)


def action(name, **args):
    return f"Action: {name}\nAction Input: {json.dumps(args)}"


def final(answer):
    return f"Final Answer: {answer}"


class Scripted(Backend):
    """Each reply is text, a `Reply`, an exception, or a function from the request to one. The last one repeats."""

    local = True

    def __init__(self, *replies, capabilities=None):
        self.replies, self.requests = replies, []
        self._capabilities = capabilities or Capabilities()

    @property
    def capabilities(self):
        return self._capabilities

    def stream(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            yield from (Delta(reply[start : start + 4]) for start in range(0, len(reply), 4))
            reply = Reply({"role": "assistant", "content": reply})
        yield reply


def plant(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    return root


def of_type(events, kind):
    return [event for event in events if event.type == kind]
