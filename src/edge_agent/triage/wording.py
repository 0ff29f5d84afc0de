"""What an advisory's text says: the functions, classes, filters, options and formats that it names, and a summary."""

import builtins
import re
import textwrap
from collections.abc import Iterator
from typing import Literal

from .findings import Advisory, Symbol

MAX_TEXT_CHARS = 6000
MAX_SYMBOLS = 20
MAX_SUMMARY_CHARS = 240

_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_NOISE = re.compile(r"```.*?```|\]\([^)]*\)|\w+://\S+|\S+@\S+|\b(?:CVE|GHSA|PYSEC|CWE)-[\w-]+", re.DOTALL)
_CODE_NOUN = r"(?:template )?(?:function|method|class|classe|filter|tag|decorator|lexer|module|middleware|loader)s?"
_OPTION_NOUN = r"(?:keyword )?(?:option|parameter|argument|flag|setting|kwarg)s?"
# A name, with what marks it as one: quotes or a tag before it, and a call, a value or its kind after it.
_CANDIDATE = re.compile(
    rf"(?<![\w./-])(?P<open>`+|\{{% *|[\"'])?(?:[\w-]+/)*\.?(?P<name>{_NAME})(?![\w/]|-\w)"
    r"(?P<call>\((?!s\)))?(?P<value>=)?"
    rf"(?=(?P<close>[`\"'])?[`)]*(?:(?: and \w+(?= \w+s\b))? (?:(?P<code>{_CODE_NOUN})|(?P<option>{_OPTION_NOUN}))\b)?)"
)
_INTRODUCED = re.compile(r"(?:\b[Tt]he|\(\d\)|'s| and) $")
_SOMETHING_ELSE = re.compile(r"[`\"']* (?:HTTP )?(?:header|cookie|command|executable|environment|repository)")
_NOT_A_NAME = {"True", "False", "None", "first", "second", "third", "last", "same", "other", "following", "affected"}
_CAMEL = re.compile(r"_?[A-Z]+[a-z]{2,}\d*(?:[A-Z]+[a-z]{2,}\d*)+|[A-Z]{3,}[a-z]{3,}|[a-z]{2,}(?:[A-Z][a-z]+)+")
# Other files, hosts, abbreviations and commits.
_NOT_CODE = re.compile(r"(?i).*\.(?:c|cc|cpp|h|js|txt|md|rst|html|cfg|ini|toml|com|org|net|io|x)|e\.g|i\.e|[\da-f]{7,}")
_FORMAT = re.compile(
    r"(?:\b(?P<word>[A-Z][A-Z\d]{2,7})|(?<=\s)\.(?P<ending>[a-z\d]{2,5})) (?:image|file|format|container|archive|decod)"
    r"|\b(?P<codec>[A-Z](?:[a-z\d]+|[A-Z]{2}))\w{0,4}?(?:Decode|Encode|ImagePlugin)"
)
_SAID_TO_BE_SAFE = re.compile(r"[`()\"']*(?: \w+)? (?:(?:is|are|remains?) (?:not |un)(?:affected|vulnerable)|instead)")
_VERSION_LIST = re.compile(r"(?:before |through )?\bv?\d+\.[\dx][\w.]*(?:,? (?:[a-z]+ ){0,3}\d+\b[\w.]*)+,?")
_REFERS_BACK = re.compile(r"(?:This|That|These|It|As a|Without|Specifically|However|The impact)\b")
_STATES_HARM = re.compile(
    r"vulnerab|attack|allow|lead|could|caus|overflow|denial|dos\b|inject|bypass|leak|travers|execut|out.of.bounds", re.I
)


def is_distinctive(name: str) -> bool:
    """Could it hardly be an everyday word, or mean something else in another package?"""
    return ("_" in name.strip("_") or bool(_CAMEL.fullmatch(name))) and not hasattr(builtins, name)


def symbols_in(advisory: Advisory, package: str) -> tuple[Symbol, ...]:
    text = _NOISE.sub(" ", f"{advisory.summary}\n{advisory.details}"[:MAX_TEXT_CHARS])
    own = re.sub(r"[\W_]", "", package)
    found: dict[str, Symbol] = {}
    safe = set()
    for match, name, kind in _candidates(text):
        if _SAID_TO_BE_SAFE.match(text, match.end()):
            safe.add(name)
        elif re.sub(r"[\W_]|^py(?:thon)?", "", name.lower()) not in (own, re.sub("^py(?:thon)?", "", own)):
            found.setdefault(name, Symbol(name, kind))
    for match in _FORMAT.finditer(text):
        name = (match["word"] or match["ending"] or match["codec"]).upper()
        if name.lower() not in own:
            found.setdefault(name, Symbol(name, "format"))
    qualified = {part for name in found if "." in name for part in name.split(".")}  # the longer name is more exact
    return tuple(symbol for name, symbol in found.items() if name not in safe and name not in qualified)[:MAX_SYMBOLS]


def _candidates(text: str) -> Iterator[tuple[re.Match[str], str, Literal["code", "option", "tag"]]]:
    for match in _CANDIDATE.finditer(text):
        name, opening = match["name"], match["open"] or ""
        if _NOT_CODE.fullmatch(name) or len(name) < 3:
            continue
        is_file, name = name.endswith(".py"), name.removesuffix(".py")
        labelled = (match["code"] or match["option"]) and (
            opening or (not name.isupper() and _INTRODUCED.search(text[max(0, match.start() - 4) : match.start()]))
        )
        marked = match["call"] or match["value"] or (opening.startswith("`") and match["close"])
        if name.startswith("__") or name in _NOT_A_NAME or _SOMETHING_ELSE.match(text, match.end()):
            continue
        if opening.startswith("{"):
            yield match, name, "tag"
        elif labelled or marked or is_file or "." in name or is_distinctive(name):
            yield (
                match,
                name,
                "option" if match["option"] or match["value"] or (name.isupper() and "_" in name) else "code",
            )


def summary_of(advisory: Advisory) -> str:
    """The record's own, or else the first sentence of the details that tells of harm."""
    if advisory.summary.strip():
        return advisory.summary
    text = re.sub(r"(?m)^#+ .*|\[([^\]]*)\]\([^)]*\)|`", r"\1", advisory.details[:MAX_TEXT_CHARS])
    sentences = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) ", " ".join(text.split()))
    telling = next(filter(_STATES_HARM.search, sentences), None) or max(sentences[:3], key=len)
    index = sentences.index(telling)
    summary = f"{sentences[index - 1]} {telling}" if index and _REFERS_BACK.match(telling) else telling
    if len(summary) > MAX_SUMMARY_CHARS:  # lists of versions go first: the row gives the one that matters
        summary = _VERSION_LIST.sub("...", summary)
    return textwrap.shorten(summary, MAX_SUMMARY_CHARS, placeholder=" ...")
