"""Fetching and converting, against a stand-in hub and a tiny made-up model."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gguf
import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from huggingface_hub import HfApi, constants, hf_hub_url

from edge_agent.backends.models import store
from edge_agent.backends.models.convert import convert
from edge_agent.cli.models import models
from edge_agent.errors import BackendError, UsageError

WEIGHTS = b"GGUF" + bytes(range(256)) * 40
QUERY = np.repeat(np.arange(1, 33, dtype="<f4"), 32).reshape(32, 32)
CONFIG = {
    "model_type": "llama",
    "vocab_size": 4,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
}


def tiny(**config):
    entry = {"dtype": "F32", "shape": [32, 32], "data_offsets": [0, QUERY.nbytes]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}
    return {
        "config.json": json.dumps(CONFIG | config).encode(),
        "tokenizer.json": json.dumps({"model": model, "pre_tokenizer": {"type": "ByteLevel"}}).encode(),
        "model.safetensors": len(header).to_bytes(8, "little") + header + QUERY.tobytes(),
    }


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.seen.append((self.command, self.path, self.headers.get("Range")))
        path, _, name = self.path.split("?")[0].partition("/resolve/main/")
        repo = "/".join(path.split("/")[-2:])
        files = hub.repos.get(repo, 403)
        if isinstance(files, int):
            self.send_error(files)
            return
        listing = {"id": repo, "siblings": [{"rfilename": file} for file in files]}
        data = files[name] if name else json.dumps(listing).encode()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(data) - start)
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write((hub.mangle(data) if name else data)[start:])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**10))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos = {"a/b": {"m-Q4_0.gguf": WEIGHTS}, store.FALLBACK_MODEL: tiny()}
        server.seen, server.mangle = [], lambda data: data
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        assert hf_hub_url("a/b", "c").startswith(HfApi().endpoint) and HfApi().endpoint == address
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    for name, data in tiny().items():
        (tmp_path / "source" / name).write_bytes(data)
    return tmp_path / "source"


def test_an_interrupted_download_goes_on_and_then_needs_no_hub(hub):
    hub.mangle = lambda data: data[:4000]
    with pytest.raises(BackendError, match="again"):
        store.resolve("a/b:Q4_0", print)
    assert store.cached_models() == [store.CachedModel("a/b:q4_0", 4000, complete=False)]
    hub.mangle, notices = lambda data: data, []
    assert store.resolve("a/b:Q4_0", notices.append).path.read_bytes() == WEIGHTS
    assert hub.seen[-1][2] == "bytes=4000-"
    assert notices[0].startswith("Downloading a/b: ")
    hub.seen.clear()
    assert (store.resolve("A/b:q4_0", print).name, hub.seen) == ("a/b:Q4_0", [])


def test_damage_is_noticed(hub):
    hub.mangle = lambda data: data[::-1]
    with pytest.raises(BackendError, match="damaged"):
        store.resolve("a/b", print)
    hub.mangle = lambda data: data
    store.resolve("a/b", print).path.write_bytes(b"GGUF")
    assert store.resolve("a/b", print).path.read_bytes() == WEIGHTS


def test_choosing_a_quant(hub):
    names = ["m-IQ4_0.gguf", "mmproj-Q4_0.gguf", "big/m-Q4_0-00002-of-00002.gguf", "big/m-Q4_0-00001-of-00002.gguf"]
    hub.repos["a/b"] = dict.fromkeys(names, WEIGHTS)
    path = store.resolve("a/b:q4_0", print).path
    assert (path.name, len(list(path.parent.glob("*.gguf")))) == ("m-Q4_0-00001-of-00002.gguf", 2)
    with pytest.raises(BackendError, match="IQ4_0, Q4_0"):
        store.resolve("a/b:Q9", print)


def test_another_architecture_is_refused_before_its_weights_come(hub):
    hub.repos["a/b"] = tiny(model_type="gpt2")
    with pytest.raises(BackendError, match="gpt2"):
        store.resolve("a/b", print)
    assert "safetensors" not in repr(hub.seen)
    assert store.cached_models() == []


def test_a_refusal_is_remembered_but_a_fault_is_not(hub):
    repo = store.DEFAULT_MODEL.partition(":")[0]
    hub.repos[repo] = 503
    with pytest.raises(BackendError, match="503"):
        store.default_model(print)
    hub.repos[repo], notices = 403, []
    assert store.default_model(notices.append).name == store.FALLBACK_MODEL
    assert "refused" in notices[0]
    hub.repos[repo], hub.seen = {"q-Q4_K_M.gguf": WEIGHTS}, []
    assert (store.default_model(print).name, hub.seen) == (store.FALLBACK_MODEL, [])
    CliRunner().invoke(models, ["pull"])
    assert store.default_model(print).name == store.DEFAULT_MODEL


def test_short_memory(hub, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=3 * 10**9))
    notices = []
    assert store.default_model(notices.append).name == store.FALLBACK_MODEL
    assert "memory" in notices[0]
    assert "Qwen" not in repr(hub.seen)


@pytest.mark.parametrize("name", ["missing.gguf", "models/missing.gguf", "../..", "llama3", __file__])
def test_wrong_names(hub, name):
    with pytest.raises(UsageError):
        store.resolve(name, print)
    assert hub.seen == []


def test_commands(hub):
    def run(*arguments):
        return CliRunner().invoke(models, arguments)

    assert run("pull", "a/b:Q4_0").stdout.endswith("m-Q4_0.gguf\n")
    assert run("list").stdout.startswith("a/b:Q4_0")
    assert isinstance(run("rm", "..").exception, UsageError)
    assert (run("rm", "a/b:q4_0").exit_code, run("list").stdout) == (0, "")


def test_conversion_pairs_the_rotary_rows(hub, source):
    [tensor] = gguf.GGUFReader(store.resolve(str(source), print).path).tensors
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:10, 0]
    assert (tensor.name, list(rows)) == ("blk.0.attn_q.weight", [1, 5, 2, 6, 3, 7, 4, 8, 9, 13])


def test_an_interrupted_conversion_leaves_nothing(source, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert(source, tmp_path / "out.gguf", interrupt)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("name", tiny())
def test_a_cut_off_source_file(source, tmp_path, name):
    (source / name).write_bytes(tiny()[name][:-9])
    with pytest.raises(BackendError, match="Cannot convert"):
        convert(source, tmp_path / "out.gguf")


def test_sentencepiece_scores_and_llama3_scaling(source, tmp_path):
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    config = CONFIG | {"rope_scaling": scaling | {"original_max_position_embeddings": 300}}
    model = {"byte_fallback": True, "vocab": {"<0x0A>": 0, "a": 1, "aaa": 2, "aa": 3}, "merges": ["a a", "aa a"]}
    (source / "config.json").write_text(json.dumps(config))
    (source / "tokenizer.json").write_text(json.dumps({"model": model}))
    convert(source, tmp_path / "out.gguf")
    reader = gguf.GGUFReader(tmp_path / "out.gguf")
    assert list(reader.tensors[0].data) == [1, 1, 8, 8]  # waves of 6, 63, 628 and 6,283 positions
    assert reader.fields["tokenizer.ggml.scores"].contents() == [-2, -2, -1, 0]
    assert reader.fields["tokenizer.ggml.token_type"].contents() == [6, 1, 1, 1]


@pytest.mark.parametrize(
    "change",
    [{"hidden_act": "gelu"}, {"rope_scaling": {"type": "yarn"}}, {"rms_norm_eps": "small"}, {"hidden_size": 32.5}],
)
def test_settings_that_cannot_be_honoured(source, tmp_path, change):
    (source / "config.json").write_bytes(tiny(**change)["config.json"])
    with pytest.raises(BackendError, match="Cannot convert"):
        convert(source, tmp_path / "out.gguf")
