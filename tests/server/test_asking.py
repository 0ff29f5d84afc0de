import json
from contextlib import contextmanager

from playwright.sync_api import expect
from support.browser import expect_end, run
from support.serving import events, eventually, step

from edge_agent.server import asking

TASK = {"task": "Set it to 30 in app.py.", "ask": True}
EDIT = step("edit_file", path="app.py", old="15", new="30")


@contextmanager
def asked(client):
    """The run's address, its question and its further events."""
    with client.stream("POST", "/run", json=TASK) as response:
        seen = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {"))
        yield f"/runs/{next(seen)['run_id']}", next(event for event in seen if event["type"] == "question"), seen


def test_another_worker_can_take_the_answer_and_only_the_first_counts(start, model, root):
    model.replies = [EDIT, "Final Answer: Done."]
    other = start(asks=True)
    with asked(start(asks=True)) as (address, question, rest):
        assert "+TIMEOUT = 30" in question["diff"] and (root / "app.py").read_text() == "TIMEOUT = 15\n"
        assert other.post(f"{address}/questions/abc", json={"allow": True}).status_code == 409
        decision = f"{address}/questions/{question['id']}"
        assert other.post(decision, json={"allow": "no"}).status_code == 422
        assert [other.post(decision, json={"allow": allow}).status_code for allow in (True, False)] == [204, 409]
        assert list(rest)[-1]["changed"] == ["app.py"]
    assert other.post(f"{address}/undo").json() == {"restored": ["app.py"]}


def test_a_client_that_cannot_be_asked_changes_nothing(start, model, root):
    for choices, request in (({"asks": True}, TASK | {"ask": None}), ({}, TASK)):
        model.replies = [EDIT, "Final Answer: Done."]
        assert "edit_file" not in events(start(**choices).post("/run", json=request))[0]["tools"]
    assert (root / "app.py").read_text() == "TIMEOUT = 15\n"


def test_silence_refuses(start, model, root, monkeypatch):
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 0.2)
    model.replies = [EDIT]
    seen = events(start(asks=True).post("/run", json=TASK))
    assert seen[-1]["type"] == "error" and "Nobody answered" in seen[-1]["message"]
    assert (root / "app.py").read_text() == "TIMEOUT = 15\n"


def test_the_lab_refuses_with_a_reason_allows_and_refuses_by_closing(page, start, model, root):
    model.replies = [EDIT, EDIT.replace("30", "20"), "Final Answer: Done."]
    client = start(asks=True)
    page.goto(str(client.base_url))
    expect(page.locator("#mode")).to_have_text("Asks before edits")
    run(page, TASK["task"])
    expect(page.locator(".question")).to_contain_text("+TIMEOUT = 30")
    page.get_by_label("Reason for refusing").fill("Twenty is enough.")
    page.get_by_role("button", name="Refuse").click()
    expect(page.locator(".question")).to_contain_text("+TIMEOUT = 20")
    assert "Twenty is enough." in model.completions[1]["messages"][-1]["content"]
    page.get_by_role("button", name="Allow").click()
    expect_end(page, "Answered")
    assert (root / "app.py").read_text() == "TIMEOUT = 20\n"

    model.replies = [EDIT.replace("15", "20")]
    run(page, TASK["task"])
    expect(page.locator(".question")).to_be_visible()
    page.close()
    eventually(lambda: client.get("/runs").json()[0]["status"] == "interrupted")
    assert (root / "app.py").read_text() == "TIMEOUT = 20\n"
