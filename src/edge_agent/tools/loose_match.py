"""An edit whose `old` differs from the file only in white space. The file's own white space is kept."""

import difflib
import re

_PIECE = re.compile(r"(\s*)(\w+|\S)")  # a token, with the white space before it
_Piece = tuple[str, str]


def replace_loosely(text: str, old: str, new: str) -> list[tuple[int, int, str]]:
    """(start, end, replacement) for up to five places that hold the tokens of `old`."""
    old_pieces = _PIECE.findall(old.rstrip())
    if not old_pieces or not all(token in text for token in {token for _, token in old_pieces}):
        return []
    # Two words need white space between them; elsewhere it is free.
    pattern = r"\s*".join(rf"\b{token}\b" if re.match(r"\w", token) else re.escape(token) for _, token in old_pieces)
    search = re.compile(pattern).search
    edits: list[tuple[int, int, str]] = []
    match = search(text)
    while match and len(edits) < 5:
        edits.append(_edit(text, match.start(), match.end(), old_pieces, new))
        match = search(text, match.start() + 1)
    return edits


def _edit(text: str, start: int, end: int, old: list[_Piece], new_text: str) -> tuple[int, int, str]:
    line_start = text.rfind("\n", 0, start) + 1
    lead = text[line_start:start]
    if not new_text.strip():
        whole_lines = not lead.strip() and text[end : end + 1] == "\n"
        return (line_start, end + 1, "") if whole_lines else (start, end, "")
    real, new = _PIECE.findall(text[start:end]), _PIECE.findall(new_text.rstrip())
    indents = {} if lead.strip() else {_indent(old[0][0]): lead}
    indents |= {
        _indent(o): _indent(r) for (o, _), (r, _) in zip(old[1:], real[1:], strict=True) if "\n" in o and "\n" in r
    }
    pieces: list[_Piece] = []
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            pieces += real[old_from:old_to]
            continue
        for offset, (space, token) in enumerate(new[new_from:new_to]):
            in_place = 0 < old_from + offset < old_to and old[old_from + offset][0] == space
            pieces.append((real[old_from + offset][0] if in_place else _reindented(space, indents), token))
    return start, end, "".join(space + token for space, token in pieces).lstrip()


def _indent(space: str) -> str:
    return space.rpartition("\n")[2]


def _reindented(space: str, indents: dict[str, str]) -> str:
    """Shifts a new line as the model's version of the old lines would have to be shifted."""
    known = [indent for indent in indents if _indent(space).startswith(indent)]
    if "\n" not in space or not known:
        return space
    longest = max(known, key=len)
    return space.rpartition("\n")[0] + "\n" + indents[longest] + _indent(space).removeprefix(longest)
