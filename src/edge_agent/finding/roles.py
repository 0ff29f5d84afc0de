"""What a file is to its project, by the conventions of naming."""

import re
from functools import lru_cache

from .syntax import is_code

_ROLES = {
    "generated": r"(^|/)(node_modules|vendor|third_party|dist|build|site-packages|\.?venv|[^/]*\.egg-info)/"
    r"|\.(min\.js|map|lock|svg|d\.[cm]?ts|pyi|flow|bak|orig)$|-lock\.\w+$|(^|/)(pkg-info|licen[cs]e[^/]*)$",
    "tests": r"(^|/)(tests?|specs?|__tests__|testing)(/|\.)|(^|/)(test_|conftest)|[._](te?st|spec)s?\.\w+$",
    "history": r"(^|/)(change(s|log)|history|news|release[-_]?notes|releases)(\.(md|rst|txt)|/|$)",
    "examples": r"(^|/)(examples?|samples?|demos?|benchmarks?)/",
    "docs": r"(^|/)docs?/|\.(md|rst|txt|adoc|docx|pdf|html)$",
    "data": r"\.(csv|tsv|xlsx|log|jsonl|ndjson|parquet)$",
}
_NAMES = {
    "tests": r"\btest (for|case|suite|fixture)|\b(add|write) .{0,40}\btests?\b",
    "history": r"change ?log|release notes|(which|what) (release|version)",
    "docs": r"\bdocs\b|documentation|readme",
}


@lru_cache(maxsize=4096)
def role_of(path: str) -> str:
    plain = (role for role, pattern in _ROLES.items() if re.search(pattern, path.lower()))
    return next(plain, "source" if is_code(path) else "settings")


def is_about_comments(text: str) -> bool:
    return bool(re.search(r"(?i)doc ?string|comment|jsdoc", text))


def roles_asked_for(text: str) -> set[str]:
    return {role for role, pattern in _NAMES.items() if re.search(pattern, text.lower())}
