"""Of the files that a change names, those that a value is only to be taken from."""

import re

_CUE = re.compile(
    r"\b(?:match(?:es)?|same|as in|one in|according to|agrees? with|(?:line|sync|step) with|look up|take|read|going by"
    r"|(?:is|are|lags?) behind|(?:older|newer) than|differs? from|(?:right|correct) \w+ is in"
    r"|(?:listed|given|found|stated|shown|specified|recorded) in|to (?:what(?:ever)?|the))\b|\b(from|copy|carry)\b",
    re.IGNORECASE,
)
_TOWARDS = re.compile(r"\b(?:(?:in|on)?to|and|then) (?:the )?$|\b(?:and|then) (?:put|set|use|update|write)\b|[.;] ")
_WEAK_CUES = ("to the", "read", "same", "take", "copy", "carry")
_REMOVAL = re.compile(r"\b(?:remove|delete|drop|move|strip)\b", re.IGNORECASE)
_SPEAKS = re.compile(
    r"(?: says| lists| gives| holds| has the (?:right|correct|current|new))\b(?! (?:the|an?) (?:wrong|old))"
)


def sources_among(task: str, mentions: list[str]) -> list[str]:
    """Never all of several, and a lone one only where the task plainly changes something else."""
    task = re.sub(r"""(?<!\w)(["'`])[^"'`\n]* [^"'`\n]*\1""", "X", task)  # words in a quotation are no cues
    sources, previous_end = [], 0
    for position, word in sorted((task.lower().find(word.lower()), word) for word in mentions):
        lead, previous_end = task[previous_end:position], position + len(word)
        cues = list(_CUE.finditer(lead))
        between = lead[cues[-1].end() :] if cues else ""
        cued = cues and not _TOWARDS.search(between) and not _REMOVAL.search(lead)
        if len(mentions) == 1:
            cued = cued and cues[-1][0].lower() not in _WEAK_CUES and not re.search(r"\d| to ", between)
        if cued or (len(mentions) > 1 and _SPEAKS.match(task, previous_end)):
            sources.append(word)
    return sources if len(sources) < max(len(mentions), 2) else []
