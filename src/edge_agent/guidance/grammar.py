"""A step's menu, as a constraint that the server enforces."""

from dataclasses import replace

from ..common.messages import Request
from ..common.schemas import Schema
from ..protocols.text import FINAL, TextProtocol
from .envelopes import MOST_CALLS, envelopes
from .gbnf import Expression, Grammar, Sequence, either, split_forced_start
from .hook import Menu
from .state import RunState

_END_OF_THOUGHT = Expression(r'"\n"{1,2}')  # a full stop and a blank line are one token; denied it, a model rambles on
# It opens with a letter and holds no markup or label, so that the parser can only read it as a thought.
_THOUGHT: Sequence = ["Thought: ", Expression(r"[A-Za-z] [^\n\r:：<{`\[]{0,400}"), _END_OF_THOUGHT]
_PROSE = Expression(r"[^\x00-\x20<] [^\x00]*")
_ONE_SENTENCE = Expression(r'[^\x00-\x1f.]{1,160} "."?')  # left free, a model apologises at length
_BULLETS = Expression(r'("\n- " [^\x00-\x20] [^\x00-\x1f]*)+')


def constrain(request: Request, menu: Menu, run: RunState) -> Request:
    answer_schema = run.answer_type.schema if run.answer_type else None
    thought = menu.thought or (run.policy.think_first and not run.replies)
    if run.constraint == "schema":
        text = {"type": "string", **({"enum": [f"{menu.answer_start} do this."]} if menu.answer_start else {})}
        choices = [*menu.calls.items(), *[("Final Answer", answer_schema or text)] * menu.may_answer]
        return replace(request, json_schema=envelopes(choices, thought=thought, several=menu.several), stop=())
    grammar = Grammar()
    assert isinstance(run.protocol, TextProtocol)
    calls: dict[str, Sequence] = {}
    for name, schema in menu.calls.items():
        before, after = run.protocol.around_arguments(name)
        schema = _with_nulls(schema) if run.protocol.is_taught_by_template else schema
        calls[name] = [before, *grammar.value(schema, schema), after]
    if several := [name for name in calls if name in menu.several]:
        further = Expression(f'("\\n" {grammar.rule(either(calls[name] for name in several))}){{0,{MOST_CALLS - 1}}}')
        calls |= {name: [*calls[name], further] for name in several}
    steps = [*calls.values(), *[_answer(menu, run, grammar, run.protocol.labels_answers or thought)] * menu.may_answer]
    step = [*(_THOUGHT if thought else ()), *either([*menu.blocks.values(), *steps])]
    forced, rest = split_forced_start(step) if run.on.prefill and run.brain.capabilities.prefill else ("", step)
    return replace(request, prefill=forced, grammar=grammar.render(rest), stop=(), written_odds=menu.with_odds)


def _with_nulls(schema: Schema) -> Schema:
    """A model may name an optional argument only to give it null. Denied that, it makes up a value."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    optional = {name: {"anyOf": [field, {"type": "null"}]} for name, field in fields.items() if name not in required}
    return {**schema, "properties": fields | optional} if optional else schema


def _answer(menu: Menu, run: RunState, grammar: Grammar, is_labelled: bool) -> Sequence:
    label = f"{FINAL} " * is_labelled
    if run.answer_type:
        return [label, *grammar.value(run.answer_type.schema, run.answer_type.schema)]
    if menu.answer_start:
        return [f"{FINAL}\n- " if run.policy.bullets else label, menu.answer_start, _ONE_SENTENCE]
    return [FINAL, _BULLETS] if run.policy.bullets else [label, _PROSE]
