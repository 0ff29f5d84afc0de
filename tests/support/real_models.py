"""The small real model of the tests, and real servers that run it."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from edge_agent.backends.models.store import resolve

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model_path():
    return resolve(SMALL_MODEL, print).path


@contextmanager
def llama_server(*flags, window=4096):
    """Gives the base URL once the port is open. The model may still be loading then."""
    program, port = _program("llama-server", "LLAMA_SERVER"), _free_port()
    command = [program, "-m", str(small_model_path()), "-c", str(window), "-np", "1", "--port", str(port), *flags]
    with _serving(command, port):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def ollama_server(folder, **models):
    """Gives Ollama's address. Each of `models` is the small model under that name, with these Modelfile lines."""
    program, port = _program("ollama", "OLLAMA"), _free_port()
    settings = {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models"), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    environment = os.environ | settings | {"OLLAMA_NO_CLOUD": "1", "OLLAMA_MAX_LOADED_MODELS": "1"}
    with _serving([program, "serve"], port, environment):
        for name, lines in models.items():
            (folder / "Modelfile").write_text(f"FROM {small_model_path()}\nPARAMETER num_thread 1\n{lines}\n")
            subprocess.run([program, "create", name], cwd=folder, env=environment, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}"


def _program(name, variable):
    if not (program := os.environ.get(variable) or shutil.which(name)):
        import pytest

        pytest.skip(f"needs {name} on PATH or in ${variable}")
    return program


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _serving(command, port, environment=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
        try:
            while not _listening(port):
                assert process.poll() is None, f"{command} ended with status {process.returncode}"
                time.sleep(0.05)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Ollama runs each model in a child


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
