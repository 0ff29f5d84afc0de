"""What the model is asked about a finding, and the check of its answer."""

import re
from pathlib import Path
from typing import Any

from ..common.keys import redact
from .files import read_text
from .findings import Finding, Place, Site, Verdict

MAX_ADVISORY_CHARS = 500
MAX_CODE_CHARS = 900
_MAX_LINE_CHARS = 140
_LINES_ABOVE = 12  # how far up to look for the start of the function
_MAX_SITES = 6

_CITATION = {
    "type": "object",
    "properties": {"file": {"type": "string", "maxLength": 200}, "line": {"type": "integer"}},
    "required": ["file", "line"],
    "additionalProperties": False,
}
# Given the chance, a small model writes prose for a citation and the verdict's word for a reason.
ANSWER_SCHEMA = {
    "type": "object",
    "properties": {
        "reason": {
            "type": "string",
            "minLength": 20,
            "maxLength": 240,
            "description": 'one short sentence that starts "The code calls"',
        },
        "verdict": {"enum": ["exploitable", "not_exploitable", "inconclusive"]},
        "evidence": {"type": "array", "items": _CITATION, "minItems": 1, "maxItems": 2},
    },
    "required": ["reason", "verdict", "evidence"],
    "additionalProperties": False,
}


def task_for(finding: Finding) -> str:
    """Without the version, which is settled: a small model would compare it with the advisory's, and get it wrong."""
    return (
        f"This project has a version of {finding.pin.name} with the flaw {finding.advisory.id}. "
        "Does its code pass outside input to the flawed feature? If so, it is exploitable."
    )


def context_for(finding: Finding, root: Path) -> str:
    advisory = finding.advisory
    text = re.sub(r"https?://\S+", "", ". ".join(filter(None, (advisory.summary.rstrip("."), advisory.details))))
    words = " ".join(text.split())
    cut = words if len(words) <= MAX_ADVISORY_CHARS else words[:MAX_ADVISORY_CHARS].rpartition(" ")[0] + " ..."
    # The calls that the advisory names come first, since few fit.
    named = set(re.findall(r"\w+", text))
    sites = sorted(
        finding.reach.sites, key=lambda site: (site.kind != "call", site.what.rpartition(".")[2] not in named)
    )
    shown: dict[Place, str] = {}
    for site in sites[:_MAX_SITES]:
        more = shown | _excerpt(root, site)
        if shown and sum(len(f"{place}: {line}") for place, line in more.items()) > MAX_CODE_CHARS:
            break
        shown = more
    code = [f"{place}: {line}" for place, line in sorted(shown.items())]
    if hidden := {site.place for site in sites if site.kind != "import"} - shown.keys():
        code.append(f"Not shown: {len(hidden)} more, such as {min(hidden)}")
    return redact("\n".join([f"Advisory: {cut or '(no text)'}", f"{finding.pin.name}: {finding.reach.basis}", *code]))


def _excerpt(root: Path, site: Site) -> dict[Place, str]:
    """The site's statement, the head of its function, and the lines that set the names in it."""
    file, number = site.place.file, site.place.line
    lines = _lines(root, file)
    if site.kind == "mention" or number > len(lines):
        return {}  # a word may stand in a line of settings, beside a password
    wanted = [number]
    if site.kind == "call":
        statement = lines[number - 1]
        while statement.count("(") > statement.count(")") and wanted[-1] < min(number + 3, len(lines)):
            statement += lines[wanted[-1]]
            wanted.append(wanted[-1] + 1)
        names = set(re.findall(r"\w+", statement))
        in_function = statement[:1].isspace()
        for above in range(number - 1, 0, -1):
            line = lines[above - 1]
            in_function = in_function and number - above <= _LINES_ABOVE
            assigned = re.match(r"(\s*)(\w+)\s*=(?!=)", line)
            if in_function and re.match(r"\s*(?:async )?def ", line):
                wanted += [above - 1, above] if lines[above - 2].lstrip().startswith("@") and above > 1 else [above]
                in_function = False
            elif assigned and assigned[2] in names and (in_function or not assigned[1]) and len(wanted) < 7:
                wanted.append(above)
                names = (names | set(re.findall(r"\w+", line))) - {assigned[2]}
    return {Place(file, n): lines[n - 1].strip()[:_MAX_LINE_CHARS] for n in wanted}


def _lines(root: Path, file: str) -> list[str]:
    try:
        path = (root / file).resolve()
        return read_text(path).split("\n") if path.is_relative_to(root) else []
    except (ValueError, OSError, RuntimeError):
        return []


def verify(answer: dict[str, Any], finding: Finding, root: Path, run_id: str | None) -> Verdict:
    """Keeps the citations that are real lines. To speak against a finding, one must be in a file that bears on it."""
    cited = (_real_line(root, item["file"], int(item["line"])) for item in answer["evidence"])
    evidence = tuple(dict.fromkeys(filter(None, cited)))
    opinion, reason = answer["verdict"], answer["reason"].strip()
    files = {site.place.file for site in finding.reach.sites}
    valid = any(place.file in files for place in evidence) if opinion == "not_exploitable" else bool(evidence)
    if opinion != "inconclusive" and not valid:
        opinion, reason = "inconclusive", f'it said "{opinion.replace("_", " ")}" without valid evidence: {reason}'
    return Verdict(opinion, reason, evidence, run_id)


def _real_line(root: Path, file: str, number: int) -> Place | None:
    file = file.removesuffix(f":{number}")
    lines = _lines(root, file)
    if not 1 <= number <= len(lines) or not lines[number - 1].strip():
        return None
    return Place((root / file).resolve().relative_to(root).as_posix(), number)
