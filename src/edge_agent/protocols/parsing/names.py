"""Tool names, freed of what models put around them."""

import re
from typing import Any

from .steps import Answer, Call, pattern

NAME = r"[^\W\d](?:[\w-]|\\_|[.:/](?=[^\W\d])){0,127}"

_NAME = re.compile(NAME)
_LEAD_IN = pattern(r"(?:(?:i|will|i'll|let's|use|using|call|calling|run|invoke|the|tool|function):? +(?=[`'\"*]*\w))*")
_NAMESPACE = pattern(r"^(?:functions?|tools?|default_api)[.:/]")
_NO_TOOL = pattern(r"\W*(?:none|null|nil|n/?a|nothing|no(?:[ _](?:action|tool)s?)?|not (?:needed|required))(?![\w-])")
_FINISH = pattern(r"\W*(?:final(?:\\_|[ _-])?answer|finish)\W*\Z")


def clean_name(written: str) -> str | None:
    """The name in `**grep** (to find it)` or `use the functions.grep tool`; nothing for `None` or `N/A`."""
    written = written.strip()[:300]
    lead_in = _LEAD_IN.match(written)
    found = _NAME.search(written, lead_in.end() if lead_in else 0)
    if found is None or _NO_TOOL.match(written):
        return None
    name = _NAMESPACE.sub("", found[0].replace("\\_", "_"))
    return name.strip("_") if name.startswith("_") and name.endswith("_") else name


def is_finish(written: str) -> bool:
    return len(written) < 40 and bool(_FINISH.match(written))


def make_step(written: str, args: dict[str, Any], thought: str = "") -> Call | Answer | None:
    if is_finish(written) and len(args) == 1 and isinstance(answer := args.get("answer", args.get("text")), str):
        return make_answer(answer, thought)
    name = clean_name(written)
    return Call(name, args, thought) if name else None


def make_answer(text: str, thought: str = "") -> Answer | None:
    return Answer(text.strip(), thought) if text.strip() else None
