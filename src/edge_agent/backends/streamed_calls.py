"""Puts streamed tool calls together.

A piece should carry its call's index, and the first piece the id and name too. Servers repeat, omit and renew all
three, so the arguments have the last word: an object that is whole takes no more text, and one that is open does.
"""

import json
from dataclasses import replace

from .draft import Call, Draft


def add_piece(draft: Draft, index: int, piece: Call) -> None:
    call = _addressed(draft, index, piece)
    if call is None or _opens_a_call(piece, call, new_index=index not in draft.calls_by_index):
        # A second object with no heading of its own goes to the same tool.
        call = Call(piece.id, piece.name) if call is None or piece.id or piece.name else replace(call, arguments="")
        if not call.name and piece.arguments and draft.calls:
            call.name = next((other.name for other in draft.calls if other.id == call.id), "")
        draft.calls.append(call)
    elif call.arguments == "{}" and piece.arguments.strip():  # it only held the place
        call.arguments = ""
    draft.calls_by_index[index] = call
    call.id, call.name = call.id or piece.id, call.name or piece.name
    call.arguments += piece.arguments


def _addressed(draft: Draft, index: int, piece: Call) -> Call | None:
    """The call that the piece would continue: by index and id, else by id, else by index, else the latest."""
    at_index = draft.calls_by_index.get(index)
    if at_index and piece.id in ("", at_index.id):
        return at_index
    by_id = next((call for call in reversed(draft.calls) if piece.id and call.id == piece.id), None)
    return by_id or at_index or next(reversed(draft.calls), None)


def _opens_a_call(piece: Call, call: Call, *, new_index: bool) -> bool:
    if piece.name and call.name and piece.name != call.name:
        return True
    start = piece.arguments.lstrip()[:1]
    if start not in ("", "{"):
        return False
    new_id = bool(piece.id and call.id and piece.id != call.id)
    if (piece.name and (new_index or new_id)) or (new_id and new_index and not start):
        return True
    if call.arguments == "{}" and not piece.name and not new_id:
        return False
    return bool(start or new_id) and _is_whole(call.arguments)


def _is_whole(arguments: str) -> bool:
    try:
        return arguments.rstrip().endswith("}") and isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False
