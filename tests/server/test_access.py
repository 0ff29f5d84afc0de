from dataclasses import replace

from support.serving import events, step
from support.standin import chunk, error, sse

from edge_agent.backends import discovery

TASK = {"task": "Say something."}
TOKEN = "t" * 24
KEY = "a-key-from-the-request"
STORED = "a-key-that-is-stored"


def sent_keys(server):
    return {request.headers.get("authorization") for request in server.requests}


def test_host_is_checked(start):
    def accepted(client, hosts):
        return [host for host in hosts if client.get("/health", headers={"Host": host}).status_code == 200]

    own = ["localhost:8002", "LOCALHOST", "127.0.0.1", "[::1]:8002", "board.test:80"]
    foreign = ["page.test", "localhost.page.test", "127.0.0.1.page.test", "page.test@localhost", "localhost/x", "["]
    hosts = [*own, "192.0.2.7:8002", *foreign]
    assert accepted(start(allowed_hosts=("board.test",)), hosts) == own
    on_network = start(allowed_hosts=("board.test",), host="0.0.0.0", token=TOKEN)
    assert accepted(on_network, hosts) == [*own, "192.0.2.7:8002"]


def test_origin_is_checked(start, model):
    client = start(allowed_origins=("http://app.test",))
    for origin in ("http://page.test", "null", "http://127.0.0.1:1", "http://app.test.page.test", ""):
        assert client.post("/run", json=TASK, headers={"Origin": origin}).status_code == 403
    assert not model.requests
    assert client.post("/run", json=TASK, headers={"Origin": str(client.base_url).rstrip("/")}).status_code == 200
    allowed = client.post("/run", json=TASK, headers={"Origin": "http://app.test"})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, "http://app.test")


def test_a_token_guards_every_route(start, model):
    client = start(token=TOKEN, allowed_origins=("http://app.test",))
    for path in ("/agent", "/agent?token=wröng", "/agent/choices", "/openapi.json", "/runs", f"/runs?token={TOKEN}"):
        assert client.get(path).status_code == 401
    for path in ("/run", "/runs/1/undo", "/runs/1/questions/1"):
        assert client.post(path, json=TASK, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/health").json() == {"ok": True}
    assert not model.requests
    preflight = {"Origin": "http://app.test", "Access-Control-Request-Method": "POST"}
    assert client.options("/run", headers=preflight).status_code == 200
    assert events(client.post("/run", json=TASK, headers={"Authorization": f"Bearer {TOKEN}"}))

    signed_in = client.get("/agent", params={"token": TOKEN})
    assert signed_in.headers["location"] == "/agent" and "HttpOnly" in signed_in.headers["set-cookie"]
    assert client.get("/runs").status_code == 200


def test_root_must_lie_under_an_allowed_folder(start, root, tmp_path):
    extra = root.with_name("extra ü")
    for folder in (extra, root.with_name("work2"), root / ".git" / "hooks"):
        folder.mkdir(parents=True)
    (root / "link").symlink_to(tmp_path)
    client = start(roots=(root, extra))
    for name in ("..", "../work2", "../missing", "link", "~", str(tmp_path), ".git/hooks"):
        response = client.post("/run", json=TASK | {"root": name})
        assert (response.status_code, response.json()["field"]) == (403, "root")
    assert events(client.post("/run", json=TASK | {"root": str(extra)}))[0]["root"] == str(extra)


def test_a_base_url_needs_the_operators_leave(start, model, other_model):
    client = start(allowed_base_urls=(model.url,))
    refused = client.post("/run", json=TASK | {"base_url": other_model.url})
    assert refused.status_code == 403 and model.url in refused.json()["detail"]
    assert not other_model.requests
    assert events(client.post("/run", json=TASK | {"base_url": model.root + "/"}))[-1]["answer"] == "Done."


def test_a_requests_base_url_never_gets_a_stored_key(start, model, other_model, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", STORED)
    monkeypatch.setitem(discovery.PROVIDERS, "openai", replace(discovery.PROVIDERS["openai"], url=other_model.url))
    entry = f'[backends.mine]\nbase_url = "{model.url}"\napi_key_env = "OPENAI_API_KEY"\n'
    (home / "edge-agent" / "config.toml").write_text(entry)
    client = start(settings={"api_key": STORED})
    for backend in (None, "openai"):
        assert events(client.post("/run", json=TASK | {"backend": backend, "base_url": model.url}))[-1]["answer"]
    for backend, url in (("mine", model.url), ("openai", other_model.url), (None, other_model.url)):
        assert client.post("/run", json=TASK | {"backend": backend, "base_url": url}).json()["field"] == "api_key"
    assert sent_keys(model) | sent_keys(other_model) == {None}

    events(client.post("/run", json=TASK | {"base_url": other_model.url, "api_key": KEY}))
    assert sent_keys(other_model) == {f"Bearer {KEY}"}
    events(client.post("/run", json=TASK | {"backend": "mine"}))
    assert f"Bearer {STORED}" in sent_keys(model)


def test_a_requests_key_is_never_echoed_or_logged(start, model, home, caplog):
    model.replies = [error(401, f"{KEY} is wrong")]
    client = start()
    bodies = [TASK | {"api_key": KEY}, {"api_key": KEY}, TASK | {"api_key": [KEY]}, TASK | {"api_key": f"{KEY}\né"}]
    said = [client.post("/run", json=body).text for body in bodies]
    said.append(client.post("/run", content=f'{{"api_key": "{KEY}"').text)
    [log] = home.rglob("log.jsonl")
    assert "is wrong" in said[0] and "is wrong" in log.read_text()
    assert KEY not in "".join([*said, log.read_text(), caplog.text])


def test_a_requests_key_is_masked_wherever_it_turns_up(start, model, root, home):
    (root / "notes.txt").write_text(f"The key is {KEY}\n")
    pieces = (chunk(content=piece) for piece in ("Final Answer: a", KEY[1:9], KEY[9:], " is a"))
    model.replies = [step("read_file", KEY, path="notes.txt"), sse(*pieces, chunk("stop"))]
    response = start().post("/run", json={"task": f"Say {KEY}.", "api_key": KEY})
    seen = events(response)
    assert seen[-1]["answer"] == "[key] is a"
    assert "".join(e["text"] for e in seen if e["type"] == "token").endswith("Final Answer: [key] is a")
    [log] = home.rglob("log.jsonl")
    assert "The key is [key]" in log.read_text() and KEY not in response.text + log.read_text()
