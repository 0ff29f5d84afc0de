"""Runs in `run_python`'s child: sets the limits, then the code from standard input."""

import ast
import linecache
import os
import resource
import signal
import sys
import traceback
from contextlib import suppress
from types import ModuleType

_NAME = "<code>"


def main(seconds: int, memory: int) -> int:
    for kind, limit in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_FSIZE, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (limit, limit))
    signal.alarm(seconds + 5)  # in case the parent is killed
    code = sys.stdin.read()
    linecache.cache[_NAME] = (len(code), None, code.splitlines(keepends=True), _NAME)
    sys.path.insert(0, os.getcwd())
    sys.argv = [_NAME]
    module = sys.modules["__main__"] = ModuleType("__main__")
    try:
        body = ast.parse(code, _NAME).body
        # Small models write as in a notebook, and expect to see a last expression's value.
        last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
        exec(compile(ast.Module(body, []), _NAME, "exec"), vars(module))
        if last:
            exec(compile(ast.Interactive(last), _NAME, "single"), vars(module))
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != _NAME:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
