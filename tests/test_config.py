import json
from pathlib import Path

import pytest
from support.command_line import DONE, new_user, write_config
from support.standin import StandIn

from edge_agent import UsageError
from edge_agent.app.assembly import backend_entry, build_agent, build_backend, logged_run
from edge_agent.app.config import BackendEntry, load_config, load_settings
from edge_agent.app.settings import Settings
from edge_agent.common.keys import child_environment, redact, stored_key
from edge_agent.common.token_count import estimate
from edge_agent.runs import find_run

CONFIG = """version = 1
backend = "board"
max_steps = 5
policy = ["bullets"]

[backends.board]
kind = "llama"
base_url = "http://127.0.0.1:1/v1"
model = "small"
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    return new_user(tmp_path, monkeypatch)


def system_prompt(workspace, **given):
    with StandIn(DONE) as server:
        settings = load_settings(base_url=server.url, guidance="light", **given)
        build_agent(settings, build_backend(settings), workspace).run("Why?")
    return server.completions[0]["messages"][0]["content"]


def test_without_a_file_the_defaults_apply():
    assert load_settings() == Settings()


@pytest.mark.parametrize(
    "text",
    [
        CONFIG,
        "\ufeff" + CONFIG.replace("\n", "\r\n\r\n"),
        CONFIG.replace("version = 1\n", ""),
        CONFIG.replace("max_steps", "Max-Steps").replace("llama", "LLAMA").replace('["bullets"]', '"Bullets"'),
        CONFIG.replace("backends.board", "Backends.Board"),
    ],
)
def test_the_file_as_people_save_it(text):
    write_config(text)
    assert load_settings() == Settings(backend="board", max_steps=5, policy=("bullets",))
    assert load_config().backends == {
        "board": BackendEntry(kind="llama", base_url="http://127.0.0.1:1/v1", model="small")
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2\nnovel = 1", "version 2"),
        ("modle = 'x'", "Did you mean 'model'"),
        ("model = small", "line 1"),
        ("max_steps = true", "whole number"),
        ("temperature = nan", "from 0 to 2"),
        ("model = 'a'\nModel = 'b'", "set twice"),
        ("policy = ['kind']", "auditor"),
        ("api_key = 'sk-secret'", "api_key_env"),
        ("[backends.a]\nkind = 'llama'\napi_key_env = 'sk-secret'", "not the key itself"),
        ("[backends.a]\nmodel = 'x'", "kind or a base_url"),
        ("[backends.a]\nkind = 'llama'\nmax_steps = 3", "above the first"),
        ("[backends]\nkind = 'llama'", r"\[backends.NAME\]"),
        ("[mcp.a]\nallow = ['x']", "command or a url"),
        ("model = 'x'".encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 5000, "Mend"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=range(16),
)
def test_a_wrong_file_is_named_with_the_cause(text, cause):
    path = write_config(text)
    with pytest.raises(UsageError, match=cause) as error:
        load_config()
    assert str(path) in str(error.value) and "sk-secret" not in str(error.value)


def test_what_was_chosen_for_one_server_is_not_used_for_another():
    write_config("backend = 'ollama'\nbase_url = 'http://a/v1'\nmodel = 'm'\nwindow = 999\nmax_steps = 3")
    assert load_settings(backend="openai") == Settings(backend="openai", max_steps=3)
    assert load_settings(base_url="http://b/v1") == Settings(base_url="http://b/v1", max_steps=3)
    assert load_settings(backend="ollama", model=None) == load_settings()
    assert backend_entry(load_settings(model="n")) == BackendEntry(
        kind="ollama", base_url="http://a/v1", model="n", window=999
    )
    assert Settings(base_url="http://a", api_key="k").overridden(base_url="http://b").api_key is None


def test_a_named_key_goes_only_to_its_own_url_and_is_masked(monkeypatch, workspace):
    monkeypatch.setenv("BOARD_PASS", "open-sesame")
    with StandIn(DONE) as own, StandIn(DONE, model="other") as other:
        write_config(
            f"backend = 'a'\n[backends.a]\nbase_url = '{own.url}'\napi_key_env = 'BOARD_PASS'\nmodel = 'stand-in'"
        )
        assert build_backend(load_settings()).model == "stand-in"
        for given in ({}, {"backend": "a"}):
            assert build_backend(load_settings(base_url=other.url, **given)).model == "other"
    assert own.requests[0].headers["authorization"] == "Bearer open-sesame"
    assert not any("authorization" in seen.headers for seen in other.requests)
    assert redact("it is open-sesame") == "it is [key]" and "BOARD_PASS" not in child_environment()


def test_an_unknown_back_end_or_missing_key_says_what_to_do():
    write_config(CONFIG + "api_key_env = 'ABSENT_KEY'")
    with pytest.raises(UsageError, match="Did you mean 'board'"):
        build_backend(load_settings(backend="bord"))
    with pytest.raises(UsageError, match="Set ABSENT_KEY"):
        build_backend(load_settings())


@pytest.mark.parametrize("text", ["A_KEY=v1", "\ufeffexport a_key = 'v1' # mine\r\n\r\n", 'X=1\nA_KEY="v1"\n'])
def test_env_local_as_people_save_it(text):
    (Path.home() / ".env.local").write_bytes(text.encode())
    assert stored_key("A_KEY") == "v1"


def test_the_prompt_gathers_every_addition(workspace):
    path = write_config(
        "system_file = 'style.md'\n[backends.openai]\nsystem = 'For the kind.'\n[backends.vllm]\nsystem = 'No.'"
    )
    path.with_name("style.md").write_bytes("\ufeffFrom the\r\nfile é.\r\n".encode())
    (workspace / "Agents.md").write_bytes(b"\xef\xbb\xbfUse tabs.\r\nAlways.\r\n")
    prompt = system_prompt(workspace, backend="openai", policy=("bullets",))
    assert prompt.endswith("notes:\nUse tabs.\nAlways.\nFor the kind.\nFrom the\nfile é.") and "bullet" in prompt


def test_workspace_notes_keep_to_their_share_of_the_window(workspace):
    bare = system_prompt(workspace, window=2048)
    (workspace / "AGENTS.md").write_text("A rule of the house.\n" * 100_000)
    prompt = system_prompt(workspace, window=2048)
    assert 150 < estimate(prompt) - estimate(bare) < 220 and prompt.endswith("The rest is in AGENTS.md.]")


@pytest.mark.parametrize("target", ["../outside.md", ".env"])
def test_workspace_notes_cannot_lead_to_what_the_tools_may_not_read(workspace, target):
    (workspace / target).write_text("hidden words")
    (workspace / "AGENTS.md").symlink_to(target)
    assert "hidden words" not in system_prompt(workspace)


def test_logged_settings_hold_no_key(workspace):
    with StandIn(DONE) as server:
        settings = Settings(base_url=server.url, api_key="given-key", guidance="light")
        agent = build_agent(settings, build_backend(settings), workspace)
        list(logged_run(settings.overridden(mcp=("tool --token given-key",)), agent, "Why?"))
    options = find_run(None, workspace).options
    assert options["settings"]["base_url"] == server.url and "given-key" not in json.dumps(options)
