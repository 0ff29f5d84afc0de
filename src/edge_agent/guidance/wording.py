"""How people word orders, wishes and questions in English. The patterns are for lower-case text."""

import re
from typing import Literal

Flavour = Literal["rename", "create", "append", "replace"]

VERBS: dict[Flavour, str] = {
    "rename": r"renam(?:e|ing)|call (?:it|that|this|them)(?! (?:with|from|in|on)\b)|change (?:the|its) name",
    "create": "creat(?:e|ing)|generate|scaffold",
    "append": r"add(?:ing)?|append(?:ing)?|insert|prepend|extend|tack|stick|enter|include|jot|note (?:in|down)"
    "|register",
    "replace": "change|set|update|fix|correct|replace|edit|modify|bump|raise|increase|decrease|lower|reduce|switch|swap"
    "|remove|delete|drop|enable|disable|turn|toggle|flip|repair|patch|refactor|rewrite|overwrite|adjust|double|halve"
    "|implement|move|copy|sync|upgrade|downgrade|uncomment|comment out|make|write|put|save|store|mend|amend|shorten"
    "|carry|bring|sort (?:it|that|this) out|let(?! me|'s| us)|allow|pin|cap|limit|mark|cut|get rid|reword|tweak|alter"
    "|align|propagate|reflect|mirror|transfer|fill in|lengthen|shrink|boost|revert|reset|go with"
    r"|use(?= \d| that| the same| (?:[\w.-]+ ){1,3}(?:from|instead)\b)"
    r"|(?:get|have|take)(?= (?:[\w.-]+ ){1,4}(?:up to|down to|set to|say|fixed|changed)\b)"
    "|(?:(?<=mind )|(?<=about ))(?:chang|sett|updat|fix|correct|replac|bump|rais|lower|switch|mak)ing",
}
_COURTESY = (
    r"(?:(?:please|pls|kindly|just|also|now|then|so|ok|okay|hey|hi|go ahead and|let'?s|need to|time to|help me|maybe"
    r"|(?:can|could|would|will|do) (?:you|u|we)|i(?: would|'d) like (?:you )?to|(?:i|we) (?:want|need) (?:you )?to"
    r"|(?:you|we) should|mind|how about|any chance you (?:can|could)|is it possible to|be able to)\b,? *){0,5}"
)
_CLAUSE = rf"(?:^|[.;:!?,\n] *| [-–—] | (?:and|then|so|but) |\b(?=please|pls|can you|could you)){_COURTESY}"
_QUESTION_WORD = "what|whats|which|where|when|who|whom|whose|why|how"

ORDER = re.compile(
    rf"{_CLAUSE}({'|'.join(VERBS.values())})\b(?![.(_=-]\w|\()(?! (?:sure|me|up an?|is|are|does|of|for)\b)"
)
OBJECT = re.compile(r" (?:it|its|that|this|them|the|an?|to|X)\b|\W*$| \S*[._]\w")
WISH = re.compile(
    r"\b(?:should|must|ought to|needs? to|has to|is meant to|is supposed to) (?!know|see|find|check|look|i\b|we\b)\w"
    r"|\bneeds? \w+ing\b|\b(?:i|we)(?: want|'d like| would like| need)\b.* (?:to|on|at|as|be|have|say) [\dX]| -> "
    r"|\b(?:is|are|'s) (?:the |an? )?(?:wrong|broken|off\b|bug|misspel\w+|out of date|outdated|stale)"
    r"|\b(?:is|are) (?:backwards|inverted|incorrect)\b|\b(?:the|an?) (?:wrong|incorrect) \w|\bhas an? (?:typo|bug)"
    r"|\bstill (?:has|says|shows|uses)\b"
    r"|\b(?:returns|gives|prints|says|shows|uses)\b[^.;]* instead of\b|\bfrom now on\b|\d%? now\W*$"
)
QUESTION = re.compile(
    rf"{_CLAUSE}(?:(?:(?:in|on|at|for|from|to|under|after|by|above|below) )?(?:{_QUESTION_WORD})|is|are|does|did|was"
    r"|were|has|should|(?:do|have)(?= (?:we|you|i|they|any))|tell|show|give me|list|find|explain|describe|summari[sz]e"
    r"|count|look up|locate|check (?:if|whether|what|which)|remind me|let me know|name|i need the|i wonder|any idea"
    r"|i(?: need| want| would like|'d like) to know|i'm looking for)\b"
)
OPENS_AS_QUESTION = re.compile(
    r"\W*(?:what|whats|which|where|who|why|how(?! about)|does|is(?! it possible)|are|did|should|do (?:we|i))\b"
)
FURTHER_ORDER = re.compile(
    r"\b(?:and|then) (?:then )?(?!(?:is|are|why|how|what|where|does|do)\b)\w+ (?:it|them|that|the|a)\b"
    r"|^(?!\W*(?:wh|how|is|are|does|did)).*\b(?:(?:in)?to \S+\.[a-z]|(?:in|into|to|as) a (?:new )?file\b)"
)
QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|`[^`\n]{0,500}`|“[^”\n]{0,500}”)(?!\w)""")
NO_CHANGE = re.compile(
    r"\b(?:don'?t|do not|never|without) (?:chang|edit|modif|touch|writ)\w* any(?!\w* (?:else|other))"
)
CONDITION = re.compile(r"\b(?:if|unless) (?:needed|necessary|any|there|it|they|so|not|you find)\b")
ASKS_WHERE = re.compile(r"\bwhere\b|\b(?:which|what|the) (?:\w+ )?(?:file|module)\b(?! (?:is|was) (?:used|called))")

A_FILE = re.compile(r"\.[a-z]\w*\b|\b(?:file|module|readme|makefile|dockerfile|it|them)\b|_")
NEW_FILE = re.compile(
    r"\b(?:new|(?:make|write|add|create|need|want|like|start|give) (?:me |us )?an?) (?:[\w-]+ ){0,2}(?:file|module)\b"
)
# These mean a new file only if the path that they go with is free.
AT_A_FREE_PATH = re.compile(
    r"\b(?:an?|new|no|start|need|needs|want) (?:[\w-]+ )?[\w./-]*\.[a-z]|\bfile (?:called|named)\b"
    r"|\b(?:write|put|save|store|drop|make|copy|note|jot)\b"
)
AT_THE_END = re.compile(r"\b(?:(?:at|to|on) the (?:very )?(?:end|bottom)|as the last|as a new (?:line|row|entry))\b")
AT_THE_TOP = re.compile(r"\b(?:top|start|beginning) of (?:the file|\S+\.\w)|\bas the first line\b|\bprepend")
PLACED = re.compile(
    r"\b(?:after|before|above|below|under|between|inside|top|start|beginning|first|insert|prepend|section|block|function"
    r"|class|method|docstring|comment|import|argument|parameter|array|dict|object|field|column|check)\b|\(\)"
)
TO_A_PHRASE = re.compile(r"""\b(?:to|as|it) ["'“]\w+ \w""")  # a title, which no identifier can be
SEVERAL = re.compile(r"\b(?:both|all|every|each|everywhere|also|typos|bugs|mistakes|errors)\b| to .+ and .+ to ")

_DONE = (
    "changed|updated|created|added|fixed|renamed|replaced|appended|corrected|written|wrote|edited|modified|removed"
    "|saved|set"
)
CLAIM = re.compile(
    rf"(?:^|[.!] )(?:{_DONE})\b"
    rf"|\bi(?: have|'ve| will|'ll)? (?:now |just )?(?:{_DONE}|made|change|update|create)\b"
    rf"|\b(?:has|have) (?:now )?been (?:{_DONE})\b|\b(?:is|are) now\b"
)

_FILE_NAME = (
    r"[\w-][\w.-]*\.(?:py|[cm]?[jt]sx?|json|toml|ya?ml|ini|cfg|conf|md|rst|txt|[ct]sv|sh|html|css|xml|sql|log|go|rs|rb|[ch]"
    r"|cpp|java|properties|example|list|lst)|\.[a-z][\w.-]*\w|[A-Z][a-z]+file|CODEOWNERS|LICEN[CS]E|AUTHORS|NOTICE"
)
_PATH = re.compile(rf"(?<![\w@/.:*-])(?:(?:[\w.-]+/)+[\w.-]*\.\w+|(?:[\w.-]+/)*(?:{_FILE_NAME}))(?![\w/@(-]|\.\w)")
_CALLED = re.compile(r"""\bfile (?:called |named )?["'`]([^"'`\n]{1,200})["'`]|\bfile (?:called|named) ([\w./-]*\w)""")


def paths_in(task: str) -> list[str]:
    """What looks like a file's path, in text of any letter case."""
    return list(dict.fromkeys([*(quoted or bare for quoted, bare in _CALLED.findall(task)), *_PATH.findall(task)]))
