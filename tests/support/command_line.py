"""The `edge-agent` command as a user meets it: through pipes, or on a terminal."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("edge-agent"))
PATIENCE = 60
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def new_user(tmp_path, monkeypatch):
    """Gives this test a home of its own, with no settings or keys, and returns a workspace to be in."""
    for name in list(os.environ):
        if name.startswith(("EDGE_AGENT_", "XDG_")) or name.endswith(("_API_KEY", "NO_COLOR", "COLUMNS", "LINES")):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    workspace = tmp_path / "mon projet é"
    workspace.mkdir()
    (workspace / "app.py").write_bytes(b"PORT = 80\r\n")
    monkeypatch.chdir(workspace)
    return workspace


def write_config(text):
    from edge_agent.common.folders import config_file

    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().write_bytes(text if isinstance(text, bytes) else text.encode())
    return config_file()


def action(name, **arguments):
    return f"Thought: next\nAction: {name}\nAction Input: {json.dumps(arguments)}"


EDIT = action("edit_file", path="app.py", old="80", new="81")
DONE = "Final Answer: done"


def at(server):
    """The flags for a stand-in, whose script no guidance should second-guess."""
    return "--base-url", server.url, "--guidance", "light"


def edge_agent(*arguments, stdin=""):
    command = [COMMAND, *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE)
    assert "Traceback" not in result.stderr, result.stderr
    return result


class Terminal:
    def __init__(self, *arguments, columns=100):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        # It must be the controlling terminal, for Ctrl-C to become a signal.
        launch = (
            "import fcntl, os, signal, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
            "signal.signal(signal.SIGINT, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
        )
        command = [sys.executable, "-Ic", launch, COMMAND, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True, env=dict(os.environ)
        )
        os.close(slave)
        self._bytes, self._position = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def raw(self):
        return self._bytes.decode(errors="ignore")

    @property
    def text(self):
        return _ESCAPE.sub("", self.raw).replace("\r", "")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, text):
        """Waits for the text to appear, after whatever was last expected."""
        deadline = time.monotonic() + PATIENCE
        while text not in self.text[self._position :]:
            assert self._read() and time.monotonic() < deadline, f"{text!r} never came:\n{self.text}"
        self._position = self.text.index(text, self._position) + len(text)

    def answer(self, prompt, line):
        self.expect(prompt)
        self.type(line + "\r")

    def status(self):
        deadline = time.monotonic() + PATIENCE
        while self._read():
            assert time.monotonic() < deadline, self.text
        assert "Traceback" not in self.text, self.text
        return self.process.wait(PATIENCE)

    def _read(self):
        """False at the end."""
        if not select.select([self._master], [], [], 1)[0]:
            return True
        with suppress(OSError):
            self._bytes += (data := os.read(self._master, 65536))
            return bool(data)
        return False
