"""Is the task a question or a change? The wording decides, since a small model asked this gets it wrong."""

import re
from dataclasses import dataclass
from typing import Literal

_VERBS = {
    "rename": "rename",
    "create": "create|generate|scaffold|touch",
    "append": "add|append|insert|prepend|extend",
    "replace": "change|set|update|fix|correct|replace|edit|modify|bump|raise|increase|decrease|lower|reduce|switch|swap"
    "|remove|delete|drop|enable|disable|turn|toggle|flip|repair|patch|refactor|rewrite|overwrite|adjust|double|halve"
    "|implement|move|copy|sync|upgrade|downgrade|uncomment|comment out|make|write|put|save|store|record|mend|amend",
}
_ANY_VERB = "|".join(_VERBS.values())
_COURTESY = (
    r"(?:(?:please|pls|kindly|just|also|now|then|so|ok|okay|hey|hi|go ahead and|let'?s|(?:can|could|would|will) (?:you|u|we)"
    r"|i(?: would|'d) like (?:you )?to|(?:i|we) (?:want|need) (?:you )?to|(?:you|we) should|need to|help me)\b,? *)*"
)
_CLAUSE_START = r"(?:^|[.;:!?,\n] *| [-–—] | (?:and|then|so|but) |\b(?=please|pls|can you|could you))"
_ORDER = re.compile(rf"{_CLAUSE_START}{_COURTESY}({_ANY_VERB})\b(?![.(_=-]\w|\()(?! (?:sure|me|up a)\b)")
_WISH = re.compile(
    r"\b(?:should (?:be|say|read|return|use)|(?:needs?|has|have|ought) to (?:be|say)|must be|instead of)\b"
)
_QUESTION_WORD = r"what|whats|which|where|when|who|whom|whose|why|how"
_QUESTION = re.compile(
    rf"{_CLAUSE_START}{_COURTESY}(?:(?:(?:in|on|at|for|from|to|under|after|by) )?(?:{_QUESTION_WORD})"
    r"|is|are|does|do(?= (?:we|you|i|they|any|the))|did|was|were|has|have(?= (?:we|you|i))|tell|show|give me|list|find"
    r"|explain|describe|summari[sz]e|count|look up|locate|check (?:if|whether|what|which)|remind me|name"
    r"|i (?:need|want|would like|'d like) to know|i wonder|any idea)\b"
)
_HOW_TO = re.compile(rf"^\W*(?:(?:{_QUESTION_WORD}|does|is|are|did|do (?:we|i))\b)")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`|“[^”\n]*”)(?!\w)""")
_NEW_FILE = re.compile(r"\bnew (?:\w+ )?(?:file|module|script)\b|\b(?:a|an) (?:\w+ )?file (?:called|named)\b")
_NO_CHANGE = re.compile(r"\b(?:don'?t|do not|never|without) (?:change|edit|modify|touch|writ|chang)\w* any")
_CONDITION = re.compile(r"\b(?:if|unless) (?:needed|necessary|any|there|it|they|so|not|you find)\b")

Flavour = Literal["rename", "create", "append", "replace"]


@dataclass(frozen=True)
class Intent:
    """An `unclear` task is steered neither way."""

    kind: Literal["question", "change", "unclear"]
    flavour: Flavour | None = None  # of a change


def read_intent(task: str) -> Intent:
    text = _QUOTED.sub("X", task.strip().lower().replace("’", "'"))
    if _NO_CHANGE.search(text) and not _ORDER.search(text):
        return Intent("question")
    orders = list(_ORDER.finditer(text))
    first_sentence = re.split(r"[.?!]\s|\n", text)[0]
    if _HOW_TO.match(text) and orders and all(order.start(1) < len(first_sentence) for order in orders):
        # "How do I open and save a file?" and "What is 2+2 and save it to x" look alike.
        return Intent("unclear")
    if orders:
        verb = orders[0][1]
        names_a_file = re.search(r"\w\.[a-z]\w{0,4}\b|\bfile\b|readme|makefile|dockerfile", task.lower())
        if _CONDITION.search(text) or (verb in ("write", "generate") and not names_a_file):
            return Intent("unclear")
        flavours: list[Flavour] = ["rename", "create", "append", "replace"]
        flavour = next(name for name in flavours if re.fullmatch(_VERBS[name], verb))
        return Intent("change", "create" if _NEW_FILE.search(text) else flavour)
    if _QUESTION.search(text) and not (_WISH.search(text) and not _HOW_TO.match(text)):
        one_request = len(re.findall(r"[.?!;]\s+\S| and (?:then )?\w+ (?:it|them|that)\b", text)) == 0
        return Intent("question" if one_request or _QUESTION.match(re.split(r"[.?!;]\s+", text)[-1]) else "unclear")
    return Intent("change", "replace") if _WISH.search(text) else Intent("unclear")
