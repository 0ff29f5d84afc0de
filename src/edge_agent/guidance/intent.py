"""What kind of task is it? The wording decides, since a small model that is asked this gets it wrong."""

import re
from dataclasses import dataclass
from typing import Literal

Flavour = Literal["rename", "create", "append", "replace"]

_LONGEST_READABLE = 4000  # characters; in more, orders cannot be told from pasted material
_VERBS: dict[Flavour, str] = {
    "rename": r"rename|call (?:it|that|this|them)(?! (?:with|from|in|on)\b)|change (?:the|its) name",
    "create": "create|generate|scaffold",
    "append": "add|append|insert|prepend|extend|tack|stick",
    "replace": "change|set|update|fix|correct|replace|edit|modify|bump|raise|increase|decrease|lower|reduce|switch|swap"
    "|remove|delete|drop|enable|disable|turn|toggle|flip|repair|patch|refactor|rewrite|overwrite|adjust|double|halve"
    "|implement|move|copy|sync|upgrade|downgrade|uncomment|comment out|make|write|put|save|store|mend|amend|shorten"
    "|carry|bring|sort (?:it|that|this) out|let(?! me|'s| us)|allow|pin|cap|limit|mark|cut|get rid|reword|tweak|alter",
}
_COURTESY = (
    r"(?:(?:please|pls|kindly|just|also|now|then|so|ok|okay|hey|hi|go ahead and|let'?s|need to|help me"
    r"|(?:can|could|would|will) (?:you|u|we)|i(?: would|'d) like (?:you )?to|(?:i|we) (?:want|need) (?:you )?to"
    r"|(?:you|we) should)\b,? *){0,5}"
)
_CLAUSE = rf"(?:^|[.;:!?,\n] *| [-–—] | (?:and|then|so|but) |\b(?=please|pls|can you|could you)){_COURTESY}"
_ORDER = re.compile(rf"{_CLAUSE}({'|'.join(_VERBS.values())})\b(?![.(_=-]\w|\()(?! (?:sure|me|up an?|is|does)\b)")
_WISH = re.compile(
    r"\b(?:should (?:be|say|read|return|use|match|have)|(?:needs?|ought) to (?:be|say|match)|needs? \w+ing\b"
    r"|(?:is|are|'s) (?:the )?(?:wrong|broken|misspel\w+|out of date|outdated)|has an? (?:typo|bug))"
)
_QUESTION_WORD = "what|whats|which|where|when|who|whom|whose|why|how"
_QUESTION = re.compile(
    rf"{_CLAUSE}(?:(?:(?:in|on|at|for|from|to|under|after|by|above|below) )?(?:{_QUESTION_WORD})|is|are|does|did|was"
    r"|were|has|(?:do|have)(?= (?:we|you|i|they|any|the))|tell|show|give me|list|find|explain|describe|summari[sz]e"
    r"|count|look up|locate|check (?:if|whether|what|which)|remind me|name|i need the|i wonder|any idea"
    r"|i(?: need| want| would like|'d like) to know)\b"
)
_OPENS_AS_QUESTION = re.compile(r"\W*(?:what|whats|which|where|who|why|how|does|is|are|did|do (?:we|i))\b")
_FURTHER_ORDER = re.compile(
    r"\b(?:and|then) (?:then )?(?!(?:is|are|why|how|what|where|does|do)\b)\w+ (?:it|them|that|the|a)\b"
)
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|`[^`\n]{0,500}`|“[^”\n]{0,500}”)(?!\w)""")
_A_FILE = re.compile(r"\.[a-z]\w*\b|\b(?:file|module|readme|makefile|dockerfile|it|them)\b|_")
_NEW_FILE = re.compile(r"\b(?:new|(?:make|write|add|create|need|want|start) (?:me )?an?) (?:\w+ )?(?:file|module)\b")
_WANTS_NEW_FILE = re.compile(r"\b(?:need|want|like|start) an? (?:\w+ ){0,2}file\b")
_INTO_A_FILE = re.compile(r"\b(?:in)?to \S+\.[a-z]|\b(?:in|into|to|as) a (?:new )?file\b")
_AT_THE_END = re.compile(r"\b(?:(?:at|to|on) the (?:very )?(?:end|bottom)|as the last)\b")
_AT_THE_TOP = re.compile(r"\b(?:top|start|beginning) of (?:the file|\S+\.\w)|\bas the first line\b|\bprepend")
_PLACED = re.compile(
    r"\b(?:after|before|above|below|under|between|inside|top|start|beginning|first|insert|prepend|section|block|function"
    r"|class|method|docstring|comment|import|argument|parameter|array|dict|object|field|column|check)\b|\(\)"
)
_NO_CHANGE = re.compile(
    r"\b(?:don'?t|do not|never|without) (?:chang|edit|modif|touch|writ)\w* any(?!\w* (?:else|other))"
)
_CONDITION = re.compile(r"\b(?:if|unless) (?:needed|necessary|any|there|it|they|so|not|you find)\b")
_ASKS_WHERE = re.compile(r"\bwhere\b|\b(?:which|what|the) (?:\w+ )?(?:file|module)\b(?! (?:is|was) (?:used|called))")
_SEVERAL = re.compile(r"\b(?:both|all|every|each|everywhere|also|typos|bugs|mistakes|errors)\b| to .+ and .+ to ")


@dataclass(frozen=True)
class Intent:
    """An `unclear` task is steered neither way."""

    kind: Literal["question", "change", "unclear"]
    flavour: Flavour | None = None  # of a change
    asks_where: bool = False  # the answer is a place, not a value
    about_spelling: bool = False
    placed: bool = False  # an addition goes somewhere other than the end
    at_top: bool = False
    several: bool = False  # one edit may not be all


def read_intent(task: str) -> Intent:
    if len(task) > _LONGEST_READABLE:
        return Intent("unclear")
    task = task.strip().lower().replace("’", "'")
    text = _QUOTED.sub("X", task)
    sentences = re.split(r"(?<=[.?!;])\s+|\n+", text)
    statements = [sentence for sentence in sentences if not _OPENS_AS_QUESTION.match(sentence)]
    spelling = bool(re.search(r"typo|spell|spelt", text))
    orders = [order for sentence in statements for order in _ORDER.finditer(sentence)]
    if orders or any(map(_WANTS_NEW_FILE.search, statements)):
        verb = orders[0][1] if orders else "create"
        composes = verb in ("write", "generate", "create") and not _A_FILE.search(task)  # "write a haiku"
        if composes or _CONDITION.search(text) or _NO_CHANGE.search(text):
            return Intent("unclear")
        rest = orders[0].string[orders[0].end() :] if orders else ""
        flavour = _flavour(verb, text)
        several = _is_several(orders, rest if flavour in ("replace", "append") else "")
        placed = bool(_PLACED.search(text)) and not _AT_THE_END.search(text)
        return Intent(
            "change",
            flavour,
            about_spelling=spelling,
            placed=placed,
            at_top=placed and bool(_AT_THE_TOP.search(text)),
            several=several,
        )
    if _NO_CHANGE.search(text):
        return Intent("question")
    if _ORDER.search(text):  # "how do I open and save a file" and "what is 2+2 and save it" look alike
        return Intent("unclear")
    if any(map(_WISH.search, statements)):
        return Intent("unclear") if _QUESTION.search(text) else Intent("change", "replace", about_spelling=spelling)
    # What follows a question might be an order, with a verb that we do not know.
    asks_last = _QUESTION.search(sentences[-1]) and not _FURTHER_ORDER.search(sentences[-1])
    asks_last = asks_last and not any(map(_INTO_A_FILE.search, statements))
    return Intent("question" if asks_last else "unclear", asks_where=bool(_ASKS_WHERE.search(text)))


def _is_several(orders: list[re.Match[str]], after_first: str) -> bool:
    """In "change the port. Set it to 80", the second order only says more about the first."""
    further = [order for order in orders[1:] if not re.match(r" (?:it|that|this|them)\b", order.string[order.end() :])]
    return bool(further or _SEVERAL.search(after_first))


def _flavour(verb: str, text: str) -> Flavour:
    if _NEW_FILE.search(text):
        return "create"
    if verb in ("put", "write") and _AT_THE_END.search(text):
        return "append"
    return next(flavour for flavour, verbs in _VERBS.items() if re.fullmatch(verbs, verb))
