"""The small real model of the tests, and a real llama-server that runs it."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from edge_agent.backends.models.store import resolve

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model_path():
    return resolve(SMALL_MODEL, print).path


@contextmanager
def llama_server(*flags, window=4096):
    """Gives the base URL once the port is open. The model may still be loading then."""
    program = os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")
    if not program:
        import pytest

        pytest.skip("needs llama-server on PATH or in $LLAMA_SERVER")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", str(small_model_path()), "-c", str(window), "-np", "1", "--port", str(port), *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _listening(port):
                assert process.poll() is None, f"{command} ended with status {process.returncode}"
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
