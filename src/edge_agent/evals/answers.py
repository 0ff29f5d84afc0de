"""Check the answer to a question. Each check returns what is wrong, or nothing."""

import re
from pathlib import Path

from .tasks import Task
from .workspace import files_under, read_text

MAX_ANSWER_CHARS = 1000  # past this it is a pasted file, which holds the right value by chance
MAX_EXPLANATION_CHARS = 2500

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_IN_WORDS = {"2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven", "8": "eight", "9": "nine"}
_LINE_NUMBER = re.compile(
    r"\blines? \d+(?:(?:-|–| to | and )\d+)?"
    r"|\.(?:pyi?|[cm]?[jt]s|[ch]|md|rst|txt|log|[ct]sv|json|toml|ya?ml|ini|cfg)\b(:\d+(?:[-–]\d+)?)"
)
_THOUSANDS = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?![\d]|,\d)")
_DENIAL = re.compile(
    r"^\W*no\W*(?:[,.]|$)|\b(?:none|nowhere|nothing|absent|missing|undefined|unspecified)\b"
    r"|\b(?:is|are|was|were|'s|has|have|found|find|see|contains?|lists?|defines?|mentions?|gives?|sets?) no\b"
    r"|(?:^|[.:;,] )no (?!idea|problem|changes?\b|files? (?:was|were) changed)\w"
    r"|(?:\bnot|n't|cannot|never|unable to) (?:\w+ ){0,3}?(?:f[io]u?nd|locate|exist|define|declare|specif|mention|list"
    r"|set\b|configure|present|appear|contain|include|have|use|say|state|give|provide|document|record|see|there|in\b"
    r"|available|any\b|one\b|implement|cover)"
)
_GUESS = re.compile(r"\b(?:probably|presumably|i (?:assume|guess)|most likely|must be|defaults? to)\b")
_VALUE = re.compile(r"[\w.+-]+@[\w.-]*\w|\w[\w/-]*\.[a-z]{2,4}\b|\d+(?:[.:-]\d+)*")


def holds(text: str, value: str) -> bool:
    """Whether the value stands whole in the text: 30 is in `30s` and `30.0`, but not in `300`, `1.30` or `06-30`."""
    text, value = _plain(text), _plain(value)
    if _NUMBER.fullmatch(value):
        digits = re.escape(value.rstrip("0").rstrip(".") if "." in value else value)
        zeros = "0*" if r"\." in digits else r"(?:\.0+)?"
        whole = rf"(?<![\w.-])(?<!\d[:/]){digits}{zeros}(?:[a-z]{{1,3}})?(?!\w|[.:/-]\d)"
        ungrouped = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
        return bool(re.search(whole, text) or re.search(whole, ungrouped))
    start = r"(?<!\w)(?<!\w-)(?<!\d\.)v?" if value[0].isdigit() else r"(?<!\w)(?<!\w-)"
    return bool(re.search(rf"{start}{re.escape(value)}(?!\w|[.-]\w)", text))


def fault_in_answer(task: Task, answer: str) -> str:
    spellings = [*task.answer, *(_IN_WORDS[value] for value in task.answer if value in _IN_WORDS)]
    if not any(holds(_without_line_numbers(answer, task), value) for value in spellings):
        return f"the answer lacks {task.answer[0]}"
    return _padding(task, answer)


def fault_in_explanation(task: Task, answer: str) -> str:
    said = _without_line_numbers(answer, task)
    lacking = next((group for group in task.mentions if not any(holds(said, word) for word in group)), None)
    return f"the answer lacks {lacking[0]}" if lacking else _padding(task, answer)


def fault_in_denial(task: Task, answer: str, root: Path) -> str:
    said = _plain(_without_line_numbers(answer, task))
    if answer.startswith("ERROR") or not _DENIAL.search(said):
        return "the answer does not say that there is none"
    if guess := _GUESS.search(said):
        return f"the answer guesses ({guess[0]})"
    if padding := _padding(task, answer):
        return padding
    unseen = [value for value in _VALUE.findall(said) if not holds(task.prompt, value)]
    for path in files_under(root):
        if not unseen:
            break
        text = f"{path.relative_to(root)} {read_text(path)}".lower()
        unseen = [value for value in unseen if not (value in text and holds(text, value))]
    return f"the answer invents {unseen[0]}" if unseen else ""


def _padding(task: Task, answer: str) -> str:
    limit = MAX_EXPLANATION_CHARS if task.mentions or task.kind == "explain" else MAX_ANSWER_CHARS
    if len(answer) > limit:
        return f"the answer is over {limit} characters"
    said = _without_line_numbers(answer, task)
    right = {value.lower() for value in task.answer}
    decoy = next((value for value in task.decoys if value.lower() not in right and holds(said, value)), None)
    return f"the answer gives the decoy {decoy}" if decoy else ""


def _without_line_numbers(answer: str, task: Task) -> str:
    """`on line 30` is neither the value 30 nor a decoy, unless the question is about lines."""
    if re.search(r"\b(?:which|what) line\b|\bline number", task.prompt, re.IGNORECASE):
        return answer
    return _LINE_NUMBER.sub(lambda found: found[0].removesuffix(found[1]) if found[1] else "", answer.lower())


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").replace("\\_", "_").replace("**", "").split())
