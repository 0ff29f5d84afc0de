import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from support.serving import events, eventually, step
from support.standin import HANG, Raw, error

from edge_agent.guidance.job import MAX_TASK_CHARS
from edge_agent.server import streaming
from edge_agent.server.guard import MAX_BODY_BYTES
from edge_agent.server.responses import to_json

TASK = {"task": "Say something."}
EDIT = step("edit_file", path="app.py", old="15", new="30")


def test_the_stream_follows_the_contract_and_its_schema(start, model, root):
    model.replies = ["Thought: hm", step("read_file", "Look.", path="app.py"), "Final Answer: Fifteen."]
    client = start()
    response = client.post("/run", json=TASK)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.headers["connection"] == "close"
    assert "\r" not in response.text
    assert all(block.startswith(("data: ", ": ")) and "\n" not in block for block in response.text[:-2].split("\n\n"))
    seen = events(response)
    first, nudge, action, observation, final = (e for e in seen if e["type"] not in ("token", "progress", "look"))
    assert first.items() >= {"type": "start", "root": str(root), "model": "stand-in", "max_steps": 8}.items()
    assert (nudge["type"], nudge["n"]) == ("nudge", 1)
    assert action.items() >= {"n": 2, "thought": "Look.", "action": "read_file", "input": {"path": "app.py"}}.items()
    assert "TIMEOUT = 15" in observation["text"]
    assert final.items() >= {"type": "final", "n": 3, "answer": "Fifteen.", "exhausted": False}.items()
    assert "".join(e["text"] for e in seen if e["type"] == "token" and e["n"] == 3) == "Final Answer: Fifteen."
    schema = client.get("/openapi.json").json() | {"$ref": "#/components/schemas/RunEvent"}
    for event in seen:
        jsonschema.Draft202012Validator(schema).validate(event)


def test_health_and_the_way_to_the_lab(start, root):
    client = start()
    tools = ["read_file", "grep", "search_files", "write_file", "edit_file"]
    expected = {"ok": True, "tools": tools, "web_search": False, "default_root": str(root), "max_steps_hard": 12}
    assert client.get("/health").json() == expected | {"writes": False, "asks": False}
    assert client.get("/").headers["location"] == "/agent"


def test_a_request_overrides_the_settings_up_to_the_ceiling(start, model, root):
    body = TASK | {"max_steps": 99, "root": "sub", "temperature": "0.5", "model": "", "policy": ["bullets"], "x": 1}
    first = events(start().post("/run", json=body))[0]
    assert (first["max_steps"], first["root"], first["model"]) == (12, str(root / "sub"), "stand-in")
    assert model.completions[0]["temperature"] == 0.5
    assert "bullet points" in model.completions[0]["messages"][0]["content"]


def test_plain_curl_works(start):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert events(start().post("/run", content=json.dumps(TASK), headers=form))[-1]["answer"] == "Done."


def test_a_bad_field_is_named_before_any_stream(start, model):
    client = start(allowed_base_urls=(model.url,))
    wrong = {
        "task": [None, "", " \n", 5, "x" * (MAX_TASK_CHARS + 1), "\ud800"],
        "root": ["missing", "app.py", "a\0b", "x" * 300, "\ud800"],
        "backend": ["lama"],
        "base_url": ["nonsense", "ftp://127.0.0.1/v1", "http://127.0.0.1:99999"],
        "api_key": ["a\nb"],
        "temperature": [3, float("nan"), "hot"],
        "max_steps": [0, 1.5, True],
        "read_only": ["maybe", 0],
        "mode": ["tell"],
        "files": [["missing.py"], ["sub"], ["../app.py"], "app.py"],
        "policy": [["nope"], "auditor"],
    }
    for field, values in wrong.items():
        for value in values:
            response = client.post("/run", content=json.dumps(TASK | {field: value}))
            assert (response.status_code, response.json()["field"]) == (422, field), (value, response.text)
            assert response.json()["detail"].startswith(f"{field}: ")
    assert "read_only" in client.post("/run", json=TASK | {"readOnly": True}).json()["detail"]
    assert "at character 8" in client.post("/run", content='{"task":}').json()["detail"]
    for body in (b"", b"[]", b"{", b"\xff\xfe\xfd", b"[" * 500_000, b'{"max_steps": ' + b"9" * 10**6 + b"}"):
        assert client.post("/run", content=body).status_code in (400, 422)
    assert not model.requests


def test_the_body_limit_holds_the_longest_task_and_no_more(start):
    client = start()
    longest = json.dumps({"task": "😀" * MAX_TASK_CHARS})
    assert client.post("/run", content=longest).status_code == 200
    assert client.post("/run", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("/run", content=iter([b" " * MAX_BODY_BYTES, b" "])).status_code == 413  # no Content-Length


def test_a_failure_is_an_error_event(start, model):
    model.replies = [error(400, "no such model")]
    last = events(start().post("/run", json=TASK))[-1]
    assert last["type"] == "error" and "no such model" in last["message"]


def test_odd_values_stay_json():
    assert to_json({"a": float("inf"), "b": "\ud800\u2028\n"}) == r'{"a": null, "b": "\ud800\u2028\n"}'


def test_a_silent_run_is_kept_alive_holds_its_place_and_stops_with_its_client(start, model, monkeypatch):
    monkeypatch.setattr(streaming, "KEEP_ALIVE_SECONDS", 0.05)
    model.replies = [Raw([HANG]), "Final Answer: Done."]
    client = start(max_runs=1)
    with client.stream("POST", "/run", json=TASK) as response:
        lines = response.iter_lines()
        assert any(line.startswith(": ping") for line in lines)
        assert model.hanging.wait(20)
        busy = client.post("/run", json=TASK)
        assert (busy.status_code, busy.headers["retry-after"]) == (429, "5")
        assert client.get("/health").json()["ok"]
    assert model.hung_up.wait(20)
    eventually(lambda: client.post("/run", json=TASK).status_code == 200)
    assert [run["status"] for run in client.get("/runs").json()] == ["answered", "interrupted"]


def test_concurrent_runs_keep_their_own_events(start, model):
    model.replies = [lambda body: f"Final Answer: {body['messages'][-1]['content'].split()[-1]}"]
    client = start(max_runs=20)
    names = [f"run-{n}" for n in range(20)]
    with ThreadPoolExecutor(20) as pool:
        ends = pool.map(lambda name: events(client.post("/run", json={"task": f"Say {name}"}))[-1], names)
    assert [end["answer"] for end in ends] == names


@pytest.mark.parametrize(("writes", "read_only"), [(False, False), (True, True), (True, False)])
def test_a_run_writes_only_if_both_sides_allow_it(start, model, root, writes, read_only):
    model.replies = [EDIT, "Final Answer: Done."]
    seen = events(start(writes=writes).post("/run", json={"task": "Set it to 30 in app.py.", "read_only": read_only}))
    allowed = writes and not read_only
    assert ("edit_file" in seen[0]["tools"]) == allowed
    assert (root / "app.py").read_text() == f"TIMEOUT = {30 if allowed else 15}\n"


def test_logged_runs_are_listed_read_and_undone_where_allowed(start, model, root):
    model.replies = [EDIT, "Final Answer: Done."]
    client = start(writes=True)
    live = events(client.post("/run", json={"task": "Set it to 30 in app.py."}))
    path = f"/runs/{live[0]['run_id']}"
    [listed] = client.get("/runs").json()
    assert (listed["id"], listed["changed"], listed["status"]) == (live[0]["run_id"], ["app.py"], "answered")
    assert client.get(path).json()["events"] == [e for e in live if e["type"] not in ("token", "progress")]

    elsewhere = start(writes=True, roots=(root / "sub",))
    assert elsewhere.get("/runs").json() == []
    assert (elsewhere.get(path).status_code, elsewhere.post(f"{path}/undo").status_code) == (404, 404)
    assert start(writes=False).post(f"{path}/undo").status_code == 403
    assert (root / "app.py").read_text() == "TIMEOUT = 30\n"

    assert client.post(f"{path}/undo").json() == {"restored": ["app.py"]}
    assert (root / "app.py").read_text() == "TIMEOUT = 15\n"
    assert client.post(f"{path}/undo").status_code == 409


def test_older_runs_are_reached_page_by_page(start):
    client = start()
    ids = [events(client.post("/run", json=TASK))[0]["run_id"] for _ in range(3)]
    assert [run["id"] for run in client.get("/runs", params={"before": ids[2], "limit": 1}).json()] == [ids[1]]
    assert client.get("/runs", params={"before": ids[0]}).json() == []


def test_a_follow_up_knows_the_turns_before_it_unless_they_were_undone(start, model, root):
    model.replies = ["Final Answer: Paris.", step("write_file", path="a.txt", content="a"), "Final Answer: Noted."]
    client = start(writes=True)

    def turn(task, **fields):
        run_id = events(client.post("/run", json={"task": task, **fields}))[0]["run_id"]
        return run_id, json.dumps(model.completions[-1]["messages"])

    first, _ = turn("Name a city.", root="sub")
    second, sent = turn("Create a.txt.", follows=first)
    assert "Name a city." in sent and "Paris." in sent and (root / "sub" / "a.txt").exists()
    assert all(text in turn("Go on.", follows=second)[1] for text in ("Paris.", "Noted."))
    client.post(f"/runs/{second}/undo")
    _, sent = turn("Go on.", follows=second)
    assert "Paris." in sent and "Noted." not in sent
    for fields, fault in (({"follows": "1"}, (404, "follows")), ({"follows": first, "root": "."}, (422, "root"))):
        response = client.post("/run", json=TASK | fields)
        assert (response.status_code, response.json()["field"]) == fault


def test_looks_can_be_sent_as_steps_for_a_client_that_knows_no_others(start, model):
    model.replies = [step("grep", pattern="TIMEOUT"), "Final Answer: TIMEOUT is 15."]
    task = {"task": "What is TIMEOUT in app.py?"}
    client = start(looks_as_steps=True, settings={"guidance": "full"})
    usual = events(client.post("/run", json=task | {"looks_as_steps": False}))
    looks = [event for event in usual if event["type"] == "look"]
    assert looks and [event["n"] for event in usual if event["type"] == "step"] == [1]

    model.replies = [step("grep", pattern="TIMEOUT"), "Final Answer: TIMEOUT is 15."]
    _, *steps, final = (e for e in events(client.post("/run", json=task)) if e["type"] not in ("token", "progress"))
    count = len(steps) // 2
    pairs = [(kind, n) for n in range(1, count + 1) for kind in ("step", "observation")]
    assert [(event["type"], event["n"]) for event in steps] == pairs and final["n"] == count + 1
    assert (steps[-4]["input"], steps[-3]["text"]) == (looks[-1]["input"], looks[-1]["text"])


def test_the_reference_is_true_for_this_server_and_explains_every_field(start):
    client = start(token="t" * 24)
    reference = client.get("/openapi.json", headers={"Authorization": "Bearer " + "t" * 24}).json()
    assert f"{client.base_url.port}/run -H" in reference["info"]["description"]
    shapes = reference["components"]["schemas"].items()
    fields = {f"{owner}.{name}": it for owner, shape in shapes for name, it in shape.get("properties", {}).items()}
    fields |= {
        f"{path} {it['name']}": it
        for path, methods in reference["paths"].items()
        for route in methods.values()
        for it in route.get("parameters", ())
    }
    assert [name for name, field in fields.items() if not field.get("description")] == []


def test_a_request_gives_the_mode_and_files_but_never_the_check(start, model, root):
    (root / "notes.txt").write_text("A remark on herons.\n")
    client = start(writes=True, settings={"guidance": "full"})
    first = events(client.post("/run", json=TASK | {"mode": "ask", "files": ["notes.txt"]}))[0]
    assert "edit_file" not in first["tools"] and "herons" in str(model.completions[0])
    logged = client.get(f"/runs/{first['run_id']}").json()
    assert logged["read_only"] and logged["settings"].items() >= {"mode": "ask", "files": ["notes.txt"]}.items()
    seen = events(client.post("/run", json=TASK | {"check": "touch ran"}))
    assert "check" not in [event["type"] for event in seen] and not (root / "ran").exists()
