import json
import random

import pytest
from support.scripted import Scripted, action, final, of_type, plant
from support.standin import calls

from edge_agent import ReActAgent, Tools
from edge_agent.backends.base import Capabilities, Reply
from edge_agent.common.token_count import estimate_messages
from edge_agent.errors import ContextOverflow
from edge_agent.events import Tokens

TASK = "Go through every page and say when you have seen them all"


def pages(root, draw):
    words = ["lorem", "12345", "x=1;", "茶", "ipsum dolor", "\n"]
    texts = (" ".join(draw.choices(words, k=draw.choice([5, 200, 3000]))) for _ in range(40))
    return Tools(plant(root, {f"p{n}.txt": text for n, text in enumerate(texts)}))


@pytest.mark.parametrize("protocol", ["text", "native"])
@pytest.mark.parametrize("seed", range(4))
def test_forty_steps_fit_the_window_and_keep_the_task(tmp_path, seed, protocol):
    draw = random.Random(seed)
    window = draw.choice([2048, 4096])
    if protocol == "text":
        steps = [action("read_file", path=f"p{n}.txt") for n in range(40)]
    else:
        steps = [
            Reply(calls(("read_file", {"path": f"p{n}.txt"}), ("grep", {"pattern": "q" * 300 + str(n)})))
            for n in range(40)
        ]
    brain = Scripted(*steps, final("All seen."), capabilities=Capabilities(window=window))
    events = list(ReActAgent(brain, pages(tmp_path, draw), max_steps=41, protocol=protocol).stream(TASK, mode="ask"))
    assert not events[-1].exhausted and len(brain.requests) == 41
    compacted = {event.n for event in of_type(events, "compaction")}
    assert 0 < len(compacted) < 40
    for n, request in enumerate(brain.requests, 1):
        assert estimate_messages(request.messages) <= window * 0.8
        assert request.messages[0] == brain.requests[0].messages[0]
        assert any(message["role"] == "user" and message["content"].endswith(TASK) for message in request.messages[1:7])
        made = [call for message in request.messages for call in message.get("tool_calls", ())]
        assert [call["id"] for call in made] == [m["tool_call_id"] for m in request.messages if m["role"] == "tool"]
        assert all(json.loads(call["function"]["arguments"]) for call in made)
        if n > 1 and n not in compacted:
            earlier = brain.requests[n - 2].messages
            assert request.messages[: len(earlier)] == earlier


@pytest.mark.parametrize("tells_sizes", [True, False])
def test_an_overflow_compacts_and_retries(tmp_path, tells_sizes):
    steps, refusals = iter([*(action("read_file", path=f"p{n}.txt") for n in range(12)), final("Seen.")]), []

    def server(request):
        size = round(estimate_messages(request.messages) * 1.5)
        if size > 3000:
            refusals.append(size)
            return ContextOverflow("too long", **({"window": 3000, "prompt_tokens": size} if tells_sizes else {}))
        return Reply({"role": "assistant", "content": next(steps)}, Tokens(read=size))

    agent = ReActAgent(Scripted(server), pages(tmp_path, random.Random(0)), max_steps=13, guidance="light")
    assert agent.run(TASK) == "Seen." and refusals


def test_a_task_that_cannot_fit_is_an_error_that_says_so(tmp_path):
    brain = Scripted(final("x"), capabilities=Capabilities(window=1024))
    *_, error = ReActAgent(brain, Tools(tmp_path)).stream("word " * 2000)
    assert "window holds 1024" in error.message and not brain.requests
