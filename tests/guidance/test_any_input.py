"""Whatever the task and the files, guidance neither raises nor offers what cannot be parsed."""

import os
import random

import pytest
from support.gbnf import Grammar
from support.scripted import GRAMMAR, Scripted, final, plant

from edge_agent import ReActAgent, Tools
from edge_agent.common.token_count import estimate_messages

NAMES = ["a.py", "b.js", "c.csv", "d.md", "e.json", "f.log", "g h.ini", "İé.txt", "x/a.py", "README"]
PIECES = [
    *[
        "def load(x):",
        "class A:",
        "function go() {",
        "}",
        "load",
        "MAX_N = 3",
        "[db]",
        "# T",
        "| a | b |",
        "|---|",
        "a,b",
    ],
    *['"k": "v",', "\n", "\n", "\n", "\r\n", "\r", "    ", "\t", "```", "İ", "茶", "\\", '"', "\x1b", "\x0c", "\ufeff"],
]
WORDS = [
    *NAMES,
    "fix",
    "rename",
    "add",
    "create",
    "what is",
    "where is",
    "load",
    "go",
    "MAX_N",
    "to",
    "from",
    "db",
    "k",
]
WORDS += [
    "the",
    "new.txt",
    "../up.txt",
    "typo",
    '"a,b"',
    "''",
    "İ",
    "茶",
    ",",
    ".",
    "?",
    "and",
    "it",
    "file called",
    "\n",
]


@pytest.mark.parametrize("seed", range(12))
def test_random_tasks_on_random_files(tmp_path, seed):
    draw = random.Random(seed)
    plant(tmp_path, {name: "".join(draw.choices(PIECES, k=draw.choice([0, 1, 8, 40, 600]))) for name in NAMES})
    with open(os.fsencode(tmp_path) + b"/latin\xe9.txt", "wb") as file:
        file.write(b"load caf\xe9\n")

    def any_sentence(request):
        request.grammar.encode()
        return request.prefill + Grammar(request.grammar).sample(draw)

    for _ in range(25):
        task = "Please " + " ".join(draw.choices(WORDS, k=draw.randint(1, 8)))
        brain = Scripted(any_sentence, any_sentence, final("x"), capabilities=GRAMMAR)
        *_, last = ReActAgent(brain, Tools(tmp_path), max_steps=3).stream(task)
        assert last.type == "final", task
        assert estimate_messages(brain.requests[0].messages) < 1900
