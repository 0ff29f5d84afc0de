"""Holding an answer against what the model was really shown."""

import re

from .first_look import Findings
from .first_look.passages import defined_name
from .intent import Intent

# Numbers, addresses, file names and identifiers: what a model makes up, and a reader cannot tell from the truth.
_VALUE = re.compile(
    r"[\w.+-]{1,64}@\w[\w.-]*\w|\b[\w/-]{2,200}\.[a-z]{2,5}\b(?!\()|(?<![\w.])\d+(?:[.:]\d+)*|\b[A-Za-z][A-Za-z0-9]*(?:_\w+|Error\b)"
)
_QUOTED = re.compile(r'(?<![\w`])["`](\w[^"`\n]{1,60})["`](?![\w`])')
_DENIAL = re.compile(r"\b(?:no|not|none|nothing|nowhere|never|cannot|unable)\b|n['’]t\b", re.IGNORECASE)
_NOT_A_CLAIM = re.compile(r"^\s*\d+[.)] |\blines? \d+(?:(?:-| to | and )\d+)?|(?<=[a-z]):\d+\b", re.MULTILINE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_LITERAL = re.compile(r"""[=:] *(-?[\d_.]+|"[^"]{1,80}"|'[^']{1,80}'|[Tt]rue|[Ff]alse)[;,]?\s*(?:(?:#|//).*)?$""")
_MAX_CHECKED_CHARS = 5000


def unseen_values(answer: str, evidence: str) -> list[str]:
    """The answer's values that stand nowhere in the evidence."""
    claims = _THOUSANDS.sub("", _NOT_A_CLAIM.sub("", answer[:_MAX_CHECKED_CHARS]))
    evidence = evidence.lower()
    evidence += _THOUSANDS.sub("", evidence) + re.sub(r"(?<=\d)_(?=\d)", "", evidence)
    values = [*_VALUE.findall(claims), *(quoted.strip(".,()") for quoted in _QUOTED.findall(claims))]
    return [value for value in dict.fromkeys(values) if not _holds(evidence, value.lower())]


def assumed_names(answer: str, findings: Findings, *, doubted: bool) -> list[str]:
    """Things from the task that no file has, if the answer speaks of them as though one did.

    A common word may have a synonym in the files, so it counts only in an answer that is `doubted` anyway.
    """
    assumed = (term.text for term in findings.missing if (term.proper or doubted) and term.is_in(answer))
    return [] if _DENIAL.search(answer) else list(assumed)


def with_constants(answer: str, intent: Intent, findings: Findings) -> str:
    """An answer that stops at a constant's name, completed with the value that the first look showed."""
    if intent.asks_where or intent.kind == "change" or re.search(r"(?<![\w.])\d", answer):
        return answer
    notes = []
    for passage in findings.passages:
        for line in passage.text.split("\n"):
            name, literal = defined_name(line), _LITERAL.search(line)
            if not (name and literal and (name.isupper() or f".{name}" in answer)):
                continue
            if re.search(rf"\b{re.escape(name)}\b", answer) and not _holds(answer, literal[1].strip("\"'")):
                notes.append(f"{name} is {literal[1]} in {passage.path}")
    return f"{answer} ({'; '.join(notes)}.)" if notes and len(answer) < 300 else answer


def _holds(text: str, value: str) -> bool:
    if not re.fullmatch(r"[\d.:]+", value):
        return value in text or _holds_key_path(text, value)
    plain = re.sub(r"\.0+$|(?<=\.\d)0+$", "", value)  # 1.50 is 1.5
    return bool(re.search(rf"(?<!\d)0*(?:{re.escape(value)}|{re.escape(plain)})(?!\d)", text))


def _holds_key_path(text: str, value: str) -> bool:
    """`database.host` stands for a key inside a section, though no file spells it that way."""
    *sections, key = value.split(".")
    if not sections or not all(section in text for section in sections):
        return False
    return bool(re.search(rf"""(?<![\w.]){re.escape(key)}["']? *[:=]""", text))
