"""vLLM's grammar engine, without the gigabytes of torch and transformers that only its other parts use."""

import importlib
import sys
from functools import cache
from importlib.util import find_spec
from unittest.mock import MagicMock

import pytest


@cache
def _xgrammar():
    if not (find_spec("xgrammar") and find_spec("tvm_ffi")):
        pytest.skip("needs `pip install --no-deps xgrammar apache-tvm-ffi`")
    importlib.import_module("tvm_ffi")  # first, since it would use a torch that it finds
    absent = {name: MagicMock() for name in ("torch", "transformers") if not find_spec(name)}
    sys.modules.update(absent)
    try:
        return importlib.import_module("xgrammar")
    finally:
        for name in absent:
            del sys.modules[name]


def matcher(grammar):
    """Compiles GBNF, and gives a function that says whether a whole text matches it."""
    xgrammar = _xgrammar()
    compiled = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), cache_enabled=False).compile_grammar(grammar)

    def matches(text):
        state = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
        return state.accept_string(text) and state.is_terminated()

    return matches
