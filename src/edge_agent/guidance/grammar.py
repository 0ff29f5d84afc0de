"""The steps that the model may take next, as a constraint that the server enforces."""

from dataclasses import dataclass, replace

from ..backends.base import Capabilities
from ..common.messages import Request
from ..common.schemas import Schema
from ..protocols.text import ACTION, FINAL, INPUT
from .envelopes import envelopes
from .gbnf import Expression, Grammar, Sequence, either, split_forced_start
from .redraft import CLOSING, Redraft

# It opens with a letter and holds no markup or label, so that the parser can only read it as a thought.
_THOUGHT: Sequence = ["Thought: ", Expression(r"[A-Za-z] [^\n\r:：<{`\[]{0,400}"), "\n"]
_PROSE = Expression(r"[^\x00-\x20<] [^\x00]*")
_CODE = Expression(r'([^`\x00] | "`" [^`\x00] | "``" [^`\x00])+')
_BULLETS = Expression(r'("\n- " [^\x00-\x20] [^\x00-\x1f]*)+')


@dataclass(frozen=True)
class Menu:
    calls: list[tuple[str, Schema]]  # tools, each with its arguments narrowed to what makes sense now
    answer: bool = True
    answer_schema: Schema | None = None
    thought: bool = False  # one must come first
    bullets: bool = False
    redraft: Redraft | None = None
    answer_start: str = ""  # words that an answer must open with


def constrain(request: Request, menu: Menu, server: Capabilities, *, prefill: bool) -> Request:
    if server.constraint == "schema":
        answers = [("Final Answer", menu.answer_schema or {"type": "string"})] if menu.answer else []
        return replace(request, json_schema=envelopes([*menu.calls, *answers], thought=menu.thought), stop=())
    grammar = Grammar()
    choices: list[Sequence] = [[ACTION, name, INPUT, *grammar.value(schema, schema)] for name, schema in menu.calls]
    if menu.redraft:
        choices.append([menu.redraft.start, _CODE, CLOSING])
    if menu.answer and menu.answer_schema is not None:
        choices.append([FINAL, " ", *grammar.value(menu.answer_schema, menu.answer_schema)])
    elif menu.answer and menu.answer_start and not menu.bullets:
        choices.append([FINAL, " ", menu.answer_start, Expression(r"[^\x00]*")])
    elif menu.answer:
        choices.append([FINAL, _BULLETS] if menu.bullets else [FINAL, " ", _PROSE])
    step = [*(_THOUGHT if menu.thought else ()), *either(choices)]
    forced, rest = split_forced_start(step) if prefill and server.prefill else ("", step)
    return replace(request, prefill=forced, grammar=grammar.render(rest), stop=())
