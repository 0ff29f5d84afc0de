"""Holding an answer against what the model was really shown."""

import re
from collections import Counter
from difflib import get_close_matches

from ..events import Source
from ..finding.words import telling_words, words_in
from ..tools.tables.numbers import readings
from .state import RunState

# Numbers, addresses, file names and identifiers: what a model makes up, and a reader cannot tell from the truth.
_VALUE = re.compile(
    r"[\w.+-]{1,64}@(?!v?[\d.]+(?![\w.-]))\w[\w.-]*\w|\b[\w/-]{2,200}\.[a-z]{2,5}\b(?!\()"
    r"|(?<![\w.])\d+(?:[.:]\d+)*(?:e-\d+)?"
    r"|\b[A-Za-z][A-Za-z0-9]*(?:_\w+|Error\b)|\b[a-z]{2,}[A-Z]\w+|\b[A-Z]{7,}\b|(?<![\w-])--[a-z][\w-]+",
    re.ASCII,
)
_QUOTED = re.compile(r"(?<![\w`])`(\w[\w.-]{1,60})(?:\(\))?`(?![\w`])")
_NOT_A_CLAIM = re.compile(r"^\s*\d+[.)] |\blines? \d+(?:(?:-| to | and )\d+)?|(?<=[a-z]):\d+\b", re.MULTILINE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_AMOUNT = re.compile(r"(?<![\w.,:-])\d{1,15}(?:[.,]\d{1,15}){0,4}(?![\w-]|[.,:]\d)")
UNIT_FACTORS = (7, 12, 24, 60, 100, 1000, 1024, 1440, 3600, 60_000, 86_400, 604_800, 1024**2, 1024**3)
_LEAST_ROUNDED_WHOLE = 100
_MAX_CHECKED_CHARS = 5000
_MAX_COMPARED_CHARS = 400_000
_MOST_SOURCES = 3
_NEAR_WORDS = 3
_MOST_OWN_WORDS, _MOST_OWN_SHARE = 4, 0.2


def unseen_values(answer: str, evidence: str) -> list[str]:
    """The answer's values that stand nowhere in the evidence."""
    shown = _amounts_in(evidence[-_MAX_COMPARED_CHARS:])

    def unless_shown(number: re.Match[str]) -> str:
        return "" if _is_among(number[0], shown) else number[0]

    claims = _THOUSANDS.sub("", _AMOUNT.sub(unless_shown, _NOT_A_CLAIM.sub("", answer[:_MAX_CHECKED_CHARS])))
    spelled, evidence = evidence, evidence.lower()
    evidence += _THOUSANDS.sub("", evidence) + re.sub(r"(?<=\d)_(?=\d)", "", evidence)
    values = dict.fromkeys([*_VALUE.findall(claims), *_QUOTED.findall(claims)])
    constants = {name for name in _QUOTED.findall(claims) if name.isalpha() and name.isupper() and name[3:]}
    unseen = [v for v in values if not (v in spelled if v in constants else _holds(evidence, v.lower()))]
    borne_out = _amounts_in(answer[:_MAX_CHECKED_CHARS]) & shown
    return [value for value in unseen if not _is_converted(value, borne_out)]


def is_mostly_unseen(answer: str, evidence: str) -> bool:
    """A small model that has the facts before it keeps to their words. One that lacks them brings its own."""
    said = telling_words(_NOT_A_CLAIM.sub("", answer[:_MAX_CHECKED_CHARS]))
    own = set(said).difference(words_in(evidence))
    return len(own) > max(_MOST_OWN_WORDS, _MOST_OWN_SHARE * len(said))


def stands_with(number: str, answer: str, evidence: str) -> bool:
    """Whether the number is shown close to another word of the answer. A small one is somewhere in any long text."""
    words = {word for word in telling_words(answer) if not word.isdigit()}
    for line in evidence.split("\n"):
        shown = words_in(line) if _holds(line, number) else []
        places = (at for at, word in enumerate(shown) if _holds(number, word))
        if any(words.intersection(shown[max(at - _NEAR_WORDS, 0) : at + _NEAR_WORDS]) for at in places):
            return True
    return False


def misspelt(name: str, evidence: str) -> str | None:
    """The name in the evidence that a model has most likely copied badly."""
    known = {value for value in _VALUE.findall(evidence[:50_000]) if not value[0].isdigit()}
    return next(iter(get_close_matches(name, sorted(known), 1, cutoff=0.78)), None)


def sources_of(answer: str, run: RunState) -> list[Source]:
    """The queries that were run, or else the shown lines that together hold most of the answer's words."""
    calls = [act.call.args for act in run.acts if not act.result.failed and "sql" in act.call.args]
    if calls:
        return [Source(str(args.get("path")), query=str(args["sql"])) for args in calls[-_MOST_SOURCES:]]
    lines = {(e, i): set(words_in(e.text.lines[i][:2000])) for e in run.findings.passages for i in e.indexes}
    holders, asked = Counter(word for words in lines.values() for word in words), set(words_in(run.task[:4000]))
    said = telling_words(_NOT_A_CLAIM.sub("", answer[:_MAX_CHECKED_CHARS]))
    # What the answer only repeats of the task says less than what it adds.
    weights = {w: (0.3 if w in asked else 3 if w.isdigit() else 1) / holders[w] ** 0.5 for w in said if holders[w]}
    weights |= {
        word: 0.1 / holders[word] for word in telling_words(run.task[:4000]) if holders[word] and word not in weights
    }
    sources: list[Source] = []
    first = 0.0
    while lines and len(sources) < _MOST_SOURCES:
        gains = {
            place: sum(weights.get(word, 0) for word in words) * (1.5 if place[0].path in answer else 1)
            for place, words in lines.items()
        }
        excerpt, index = best = max(gains, key=gains.__getitem__)
        if gains[best] <= max(first / 2, 0.9 * bool(first)):
            break
        first = first or gains[best]
        sources.append(Source(excerpt.path, index + 1, excerpt.text.labels[index] if excerpt.text.labels else ""))
        weights = {word: weight for word, weight in weights.items() if word not in lines[best]}
    return sources


def _amounts_in(text: str) -> set[float]:
    return {value for number in set(_AMOUNT.findall(text)) for value in readings(number).values()}


def _is_among(number: str, amounts: set[float]) -> bool:
    """With either decimal mark, and also where it is rounded. A short whole number is near something by chance."""
    for mark, value in readings(number).items():
        places = len(number.partition(mark)[2])
        slack = 0.5001 / 10**places if places or value >= _LEAST_ROUNDED_WHOLE else 0
        if any(abs(value - amount) <= slack * (not amount.is_integer()) for amount in amounts):
            return True
    return False


def _is_converted(number: str, amounts: set[float]) -> bool:
    """As the 10 is in "600 seconds, or 10 minutes"."""
    pairs = ((value, amount) for value in readings(number).values() for amount in amounts if value and amount)
    return any(round(max(pair) / min(pair), 6) in UNIT_FACTORS for pair in pairs)


def _holds(text: str, value: str) -> bool:
    if not re.fullmatch(r"[\d.:]+", value):
        return value in text or _holds_key_path(text, value)
    plain = re.sub(r"\.0+$|(?<=\.\d)0+$", "", value)  # 1.50 is 1.5
    return bool(re.search(rf"(?<!\d)0*(?:{re.escape(value)}|{re.escape(plain)})(?!\d)", text))


def _holds_key_path(text: str, value: str) -> bool:
    """`database.host` stands for a key inside a section, and `Job.run` for a method, though no file spells them so."""
    *sections, key = value.split(".")
    if not sections or not all(section in text for section in sections):
        return False
    return bool(re.search(rf"""(?<![\w.]){re.escape(key)}["']? *[:=(]|\.{re.escape(key)}(?:\(| =)""", text))
