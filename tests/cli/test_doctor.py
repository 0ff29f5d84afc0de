import os

from support.command_line import edge_agent, write_config
from support.standin import StandIn

from edge_agent.cli import doctor

PROPS = {"default_generation_settings": {"n_ctx": 2048}}


def test_it_reports_servers_keys_and_an_unused_gpu(monkeypatch, tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    with StandIn("", routes={"/props": PROPS}) as server:
        write_config(f"[backends.board]\nbase_url = '{server.url}'")
        sound = edge_agent("doctor")
    assert (sound.returncode, server.completions) == (0, []) and "sk-0123" not in sound.stdout
    for text in ("board: stand-in, window 2048, grammar yes", "window is small", "Set: OPENAI_API_KEY", "models pull"):
        assert text in sound.stdout
    assert "GPU goes unused" in sound.stdout or "on the CPU" not in sound.stdout
    down = edge_agent("doctor")
    assert down.returncode == 1 and "problem  servers  board: " in down.stdout


def test_a_broken_config_file_does_not_stop_the_other_checks():
    write_config("modle = 'x'")
    result = edge_agent("doctor")
    assert result.returncode == 1 and "Did you mean 'model'" in result.stdout and "xllamacpp" in result.stdout


def test_it_loads_the_tools_that_are_named(tmp_path):
    (tmp_path / "mine.py").write_text("from edge_agent import tool\n@tool\ndef greet(name: str): return name")
    assert "Added: greet" in edge_agent("doctor", "--tools", str(tmp_path / "mine.py")).stdout
    (tmp_path / "mine.py").write_text("import absent_package")
    broken = edge_agent("doctor", "--tools", str(tmp_path / "mine.py"))
    assert broken.returncode == 1 and "absent_package" in broken.stdout


def test_a_model_that_the_server_lacks_is_a_problem():
    with StandIn(model="there") as server:
        result = edge_agent("doctor", "--backend", "vllm", "--base-url", server.url, "--model", "absent")
    assert result.returncode == 1 and "no model 'absent'. Choose with --model from: there." in result.stdout


def test_it_says_how_to_get_a_faster_engine_on_a_processor(monkeypatch):
    monkeypatch.setattr(doctor, "_PROBE", """print('["1", []]')""")
    monkeypatch.setattr(doctor, "_gpu", lambda: None)
    (_, engine), (level, advice) = doctor._engine()
    assert "on the CPU" in engine and level == "note" and "cmake -B build" in advice
