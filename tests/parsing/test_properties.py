import json

from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.protocols.parsing import Answer, Call, parse_arguments, parse_reply, strip_reasoning

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

PIECES = [
    *("<think>", "</think>", "\n</think>\n", "<|im_end|>", "</s>", "```", "\n```\n", "```json\n", "`", "\n", "\r\n"),
    *("Thought: ", "\nAction: wipe\nAction Input: {}\n", "Action: ", "Action Input: ", "\nFinal Answer: x", "Finish["),
    *("\nObservation: ", "<tool_call>", "</tool_call>", '{"name": "wipe", "arguments": {}}', "\nwipe(all=True)\n"),
    *("<|channel|>final<|message|>", "[TOOL_CALLS]", "<function=wipe>", "\\u", "\\", "//", "True", *"{}[]()\"',:= "),
]
MARKUP = ["</function>", "<parameter=a>", "</parameter>", "<arg_key>", "<arg_value>", "</arg_value>", '<|"|>']


def soup(pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=12).map("".join)


strings = soup(PIECES + MARKUP)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | strings
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(strings, inner), max_leaves=6)
JSON_FORMS = [
    "Thought: Write it.\nAction: write\nAction Input: @",
    "```\nAction: write\nAction Input: @",
    "Action: write Action Input: @",
    "Action: write(@",
    '<tool_call>\n{"name": "write", "arguments": @}',
    'Now:\n```json\n{"arguments": @, "name": "write"}',
    '{"action": "write", "action_input": @}',
    "[TOOL_CALLS]write[ARGS]@",
    "<function=write>@",
    "<|channel|>commentary to=functions.write<|message|>@",
]


def assert_only_whole(reply, args):
    step = parse_reply(reply)
    assert (step.name, step.args) == ("write", args)
    for length in range(len(reply)):
        assert parse_reply(reply[:length]) is None, reply[:length]


@settings(seeded, max_examples=1000)
@given(strings)
def test_nothing_raises(text):
    assert isinstance(parse_reply(text), Call | Answer | None)
    assert isinstance(parse_arguments(text), dict | None)
    assert strip_reasoning(text) in text


@seeded
@given(st.dictionaries(strings, values, max_size=3), st.booleans(), st.sampled_from([None, 2]))
def test_valid_json_reads_as_json_does(args, ascii_only, indent):
    written = json.dumps(args, ensure_ascii=ascii_only, indent=indent)
    assert repr(parse_arguments(written)) == repr(json.loads(written))
    for form in JSON_FORMS:
        step = parse_reply(form.replace("@", written))
        assert (step.name, repr(step.args)) == ("write", repr(args)), form


@seeded
@given(strings, st.sampled_from(JSON_FORMS), st.booleans())
def test_cut_off_json_is_no_step(content, form, raw_newlines):
    args = {"path": "a", "content": content}
    written = json.dumps(args)
    if raw_newlines and "\\" not in content:
        written = written.replace("\\n", "\n")
    assert_only_whole(form.replace("@", written), args)


@seeded
@given(strings, st.sampled_from(["Action: ", "<|tool_call_start|>[", "```tool_code\n", ""]))
def test_cut_off_code_is_no_step(content, opening):
    assert_only_whole(f"{opening}write(path='a', content={content!r})", {"path": "a", "content": content})


@seeded
@given(soup(PIECES))
def test_cut_off_markup_is_no_step(content):
    args = {"c": content + "."}
    assert_only_whole(f"<tool_call>\n<function=write>\n<parameter=c>\n{content}.\n</parameter>\n</function>", args)
    assert_only_whole(f"<tool_call>write\n<arg_key>c</arg_key><arg_value>\n{content}.</arg_value></tool_call>", args)
    assert_only_whole(f'<|tool_call>call:write{{c:<|"|>{content}.<|"|>}}', args)
