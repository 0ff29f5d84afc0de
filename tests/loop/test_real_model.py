"""Whole runs on a real, tiny model. It is too weak to be right, so these check what the runtime guarantees."""

import pytest
from pydantic import BaseModel
from support.real_models import SMALL_MODEL, llama_server
from support.scripted import GRAMMAR, Scripted, final, of_type, plant

from edge_agent import ReActAgent, Tools, connect
from edge_agent.backends.base import Request

pytestmark = pytest.mark.model

FILES = {"app.ini": "[web]\r\nport = 8123\r\n", "notes.txt": 'Say "héllo" \\ twice.\n'}


@pytest.fixture(scope="module", params=["embedded", "llama-server"])
def brain(request):
    if request.param == "embedded":
        engine = connect(model=SMALL_MODEL)
        yield engine
        engine.close()
    else:
        with llama_server() as url:
            yield connect(base_url=url)


def test_a_question_is_answered_from_the_files(brain, tmp_path):
    events = list(ReActAgent(brain, Tools(plant(tmp_path, FILES)), max_steps=3).stream("What is the port in app.ini?"))
    assert any("port = 8123" in look.text for look in of_type(events, "look"))
    assert events[-1].type == "final" and events[-1].total_tokens.written > 0 and not events[-1].changed
    assert not [nudge for nudge in of_type(events, "nudge") if nudge.reason == "no_step"]


def test_an_edit_goes_to_the_named_file_and_is_reported_truly(brain, tmp_path):
    agent = ReActAgent(brain, Tools(plant(tmp_path, FILES)), max_steps=1)
    events = list(agent.stream("Change twice to once in notes.txt"))
    changed = [path for path, text in FILES.items() if (tmp_path / path).read_bytes() != text.encode()]
    assert events[-1].changed == changed and events[-1].change_missing == (not changed)
    assert "app.ini" not in changed


@pytest.mark.parametrize("task", ["What is the port?", "Set the port to 81", "Add a function that prints the port"])
def test_the_first_prompt_stays_small(brain, tmp_path, task):
    scripted = Scripted(final("x"), capabilities=GRAMMAR)
    list(ReActAgent(scripted, Tools(plant(tmp_path, FILES), kit="full")).stream(task))
    *_, reply = brain.stream(Request(scripted.requests[0].messages, max_tokens=1))
    assert 200 < reply.tokens.read + reply.tokens.cached <= 800


class Port(BaseModel):
    port: int
    secure: bool


def test_a_typed_answer_is_enforced(brain, tmp_path):
    agent = ReActAgent(brain, Tools(plant(tmp_path, FILES)), max_steps=1)
    assert isinstance(agent.run("What is the port in app.ini?", output=Port), Port)
