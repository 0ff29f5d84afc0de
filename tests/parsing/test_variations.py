"""Further replies of each kind."""

import pytest

from edge_agent.protocols.parsing import MAX_REPLY_CHARS, Answer, Call, parse_arguments, parse_reply, strip_reasoning

ARGS = '{"path": "a.txt"}'
STEP = f"Action: look\nAction Input: {ARGS}"
ENVELOPE = f'{{"name": "look", "arguments": {ARGS}}}'
OTHER = 'Action: wipe\nAction Input: {"all": true}'

SAME_CALL = [
    # Reasoning
    f"<REASONING>{OTHER}</REASONING>{STEP}",
    f"<seed:think>{OTHER}</seed:think>\n{STEP}",
    f"<think>a</think>\n<think>{OTHER}</think>\n{STEP}",
    f"<think><reflection>x</reflection>\n{OTHER}</think>\n{STEP}",
    f"Final Answer: maybe 3</think>{STEP}",
    f"Action: wipe\nAction Input: {{all: ...}}\n</think>\n{STEP}",
    f"Thought: Look for the <think> tag.\n{STEP}",
    f"{STEP}\n<think>was that right?</think>\nFinal Answer: no",
    f"<|channel>thought\n{OTHER}<channel|>{STEP}",
    # Made-up results, several steps, residue
    f"```json\n{ENVELOPE}\n```\nObservation: 3\nFinal Answer: 3",
    f"I will look.\n```json\n{ENVELOPE}\n```\nObservation: 3\nFinal Answer: 3",
    f'{STEP}\nAction: write\nAction Input: {{"content": "cut',
    f'<tool_call>[{ENVELOPE}, {{"name": "wri',
    f"Action: look\n{STEP}",
    f"{STEP}}}</s>",
    f"{STEP} and then I will know.",
    # Labels
    f"**Action**: `look`\n**Action Input**: {ARGS}",
    f"__Action:__ look\n__Action Input:__ {ARGS}",
    f"**Action: look**\n**Action Input: {ARGS}**",
    f"## Action\nlook\n\n## Action Input\n```json\n{ARGS}\n```",
    f"1. Thought: x\n2. Action: look\n3. Action Input: {ARGS}",
    f"> Action: look\n> Action Input: {ARGS}",
    f"* **Action:** look\n* **Action Input:** {ARGS}",
    f"ACTION : look\nACTION_INPUT : {ARGS}",
    f"action: look\naction input:{ARGS}",
    f"Tool: look\nTool Input: {ARGS}",
    f"Action: look\nArguments: {ARGS}",
    f"Action: look\n{ARGS}",
    f"Action: look\n```json\n{ARGS}\n```",
    f"Action #12: look\nAction Input #12: {ARGS}",
    f"Action: look, Action Input: {ARGS}",
    f"Thought：看看。Action：look Action Input：{ARGS}",
    f"\ufeff    Action: look\n    Action Input: {ARGS}",
    f"Thought: It is too early for a Final Answer: I must read first.\n{STEP}",
    f'Thought: The note says "Done. Final Answer: 3", so check.\n{STEP}',
    f"Thought: My next action: reading.\n{STEP}",
    f"Thought: Not this:\n```\n{OTHER}\n```\n{STEP}",
    f'Thought: It holds {{"name": "x", "version": 2}} and {{a: b}}.\n{STEP}',
    # Names
    *(
        f"Action: {name}\nAction Input: {ARGS}"
        for name in (
            '"look"',
            "[look]",
            "look.",
            "look()",
            "functions.look",
            "**look**",
            "look - to see it",
            "Use the `look` tool",
            "look (input: a file)",
            "\n```\nlook\n```",
        )
    ),
    # Fences
    f"```\n{STEP}",
    f"~~~text\n{STEP}\n~~~",
    f"```\nAction: look\nAction Input:\n```json\n{ARGS}\n```\n```",
    f"Action: look\nAction Input: ```{ARGS}```",
    f"Here:\n```xml\n<tool_call>\n{ENVELOPE}\n</tool_call>\n```",
    f"<tool_call>\n```json\n{ENVELOPE}\n```\n</tool_call>",
    # Native formats
    "<tool_call>{'name': 'look', 'arguments': {'path': 'a.txt'}}</tool_call>",
    f"<TOOLCALL>[{ENVELOPE}]</TOOLCALL>",
    f"<|tool_call|>[{ENVELOPE}]",
    f"[TOOL_CALLS]look[CALL_ID]a1b2c3d4e[ARGS]{ARGS}</s>",
    f"[TOOL_CALLS]look{ARGS}",
    '<|python_tag|>look(path="a.txt")<|eom_id|>',
    f"[\n  {ENVELOPE}\n]",
    f'{{"tool": "look", "tool_input": {ARGS}}}',
    f'{{"Action": "look", "Action Input": {ARGS}}}',
    f'{{"type": "tool_use", "id": "t1", "name": "look", "input": {ARGS}}}',
    f'{{"role": "assistant", "content": null, "function_call": {ENVELOPE}}}',
    f"I will send {ENVELOPE}",
    f"<|start|>assistant to=functions.look<|channel|>commentary json<|message|>{ARGS}<|call|>",
    f"<|channel|>commentary<|message|>A moment.<|end|><|channel|>analysis to=functions.look<|message|>{ARGS}",
    f"<|channel|>final<|message|>{STEP}<|return|>",
    f"analysisWe need the file.assistantcommentary to=functions.look json{ARGS}",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>look<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
    f"<|tool_call_begin|>functions.look:0<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>",
    "<start_function_call>call:look{path:<escape>a.txt<escape>}<end_function_call>",
    "<tool_call>look<arg_key>path</arg_key><arg_value>a.txt</arg_value></tool_call>",
    "<function=look><parameter=path>a.txt</parameter></function>",
    "<tool_call>\n<function=look>\n<parameter=path>\na.txt\n</function>\n</tool_call>",
    '<invoke name="look">\n  <parameter name="path" string="true">a.txt</parameter>\n</invoke>',
    # Code
    'look(path="a.txt")',
    "[look(path='a.txt'), wipe(all=True)]",
    '```python\nlook(path="a.txt")\n```',
    'Let me see.\n```tool_code\nprint(default_api.look(path="a.txt"))\n```',
    'Action: `look(\n    path = "a.txt",\n)`',
    'Action: look[path="a.txt"]',
    f"Action 3: look {ARGS}",
]


@pytest.mark.parametrize("reply", SAME_CALL)
def test_call(reply):
    step = parse_reply(reply)
    assert isinstance(step, Call)
    assert (step.name, step.args) == ("look", {"path": "a.txt"})


@pytest.mark.parametrize(
    "reply",
    [
        "Action: now\nAction Input: {}",
        "Action: now\nAction Input: None",
        "Action: now()",
        "[now()]",
        '<tool_call>{"name": "now"}</tool_call>',
        '{"name": "now", "arguments": ""}',
        "<tool_call>now</tool_call>",
        "<tool_call>\n<function=now>\n</function>\n</tool_call>",
        "<|tool_call>call:now{}<tool_call|>",
    ],
)
def test_call_without_arguments(reply):
    assert parse_reply(reply) == Call("now", {})


@pytest.mark.parametrize("name", ["call", "run", "tool", "none_left", "no-op", "notes.add", "answer", "finish", "_x"])
def test_no_name_is_special(name):
    assert parse_reply(f"Action: {name}\nAction Input: {ARGS}") == Call(name, {"path": "a.txt"})


@pytest.mark.parametrize(
    "reply",
    [
        "**Final Answer**: It is 3.",
        "**Final Answer: It is 3.**",
        "### Final Answer\nIt is 3.",
        "FINAL_ANSWER: It is 3.",
        "Final Answer 4: It is 3.",
        "Thought: Counted. Final Answer: It is 3.",
        "Thought: counted Final Answer: It is 3.",
        "Action: N/A\nAction Input: N/A\nObservation: N/A\nFinal Answer: It is 3.",
        "Action: No action needed.\nFinal Answer: It is 3.",
        "Action:\nAction Input:\nFinal Answer: It is 3.",
        "Action: Final Answer\nAction Input: It is 3.",
        "Action: Final Answer: It is 3.",
        'Action: finish("It is 3.")',
        'Action: final_answer(answer="It is 3.")',
        "Action 2: finish[It is 3.]\nObservation 2: done [ok]",
        '{"thought": "x", "final_answer": "It is 3."}',
        '{"action": "none", "answer": "It is 3."}',
        "<think>x</think><answer>It is 3.</answer>",
        "<|channel|>final<|message|>Final Answer: It is 3.<|return|>",
        "Final Answer: It is 3.\nObservat",
        "Final Answer: It is 3.</s>",
        "Final Answer: It is 3.<end_of_turn>\n<start_of_turn>user\nThanks",
        "Final Answer: It is 3.\nFinal Answer: It is 4.",
        "Final Answer: It is 3.\n\nQuestion: And now?\nThought: x",
        f"Final Answer: It is 3.\n{OTHER}",
        f"Final Answer: It is 3.\n<tool_call>{ENVELOPE}</tool_call>",
        f"```\n{OTHER}\n```\nFinal Answer: It is 3.",
        f"Thought: I could send {ENVELOPE} but need not.\nFinal Answer: It is 3.",
        "```\nFinal Answer: It is 3.```",
    ],
)
def test_answer(reply):
    step = parse_reply(reply)
    assert isinstance(step, Answer)
    assert step.text == "It is 3."


@pytest.mark.parametrize(
    "answer",
    [
        "**3** of them",
        "It strips <think> and </think> tags.",
        "The closing tag is </think>",
        "It wraps it as <think>so</think> each time.",
        "The stop token is `<|im_end|>`.",
        "Write <s>old</s> for that.",
        "The plan:\nAction: call the plumber\n- Observation: it drips\nReasoning: age",
        "Question: why?\nAnswer: because.",
        f"```json\n{ENVELOPE}\n```",
        "So:\n~~~\nThought: x\n</think>\n~~~\nThat is all.",
        ENVELOPE,
    ],
)
def test_an_answer_keeps_its_text(answer):
    assert parse_reply(f"Final Answer: {answer}") == Answer(answer)


@pytest.mark.parametrize(
    "reply",
    [
        "It is 3.",
        "Action: look",
        "Action: look\nAction Input:",
        f"Action Input: {ARGS}",
        "Action: look\nAction Input: a.txt\nObservation: 3\nFinal Answer: 3",
        'Action: look("a.txt")',
        'Action: write\nAction Input: {"content": "say "hi" twice"}',
        'Action: write\nAction Input: {"content": the_text}',
        f'Action: write\nAction Input: {{"content": "x\n</think>\n{OTHER}',
        "Action: Finish[It is",
        "Action: Finish[]",
        f"{STEP}\n</think>\nIt is 3.",
        f"<|channel|>analysis<|message|>{STEP}",
        f"A step looks like this:\n```\n{STEP}\n```",
        "Try:\n```python\nconnect(port=3)\n```",
        '{"name": "app", "version": "1.0"}',
        '{"name": "look", "description": "x", "parameters": {"type": "object", "properties": {}}}',
        "<function=look>\n<parameter=path>\na.txt\n</parameter>\n",
        "Final Answer: <|im_end|>",
        pytest.param('Action: a\nAction Input: {"a": ' + "[" * 5000 + "]" * 5000 + "}", id="too deep"),
        pytest.param("Final Answer: " + "x" * MAX_REPLY_CHARS, id="too long"),
    ],
)
def test_no_step(reply):
    assert parse_reply(reply) is None


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (
            r"""{'a': 'it\'s', 'b': (1, None), 'c': {'d': [True,],},}""",
            {"a": "it's", "b": [1, None], "c": {"d": [True]}},
        ),
        (r"""{'a': r'\bx\n', 'b': '\xe9'}""", {"a": r"\bx\n", "b": "é"}),
        (r'{"a": "\u00e9\ud83d\ude00 C:\users \x41"}', {"a": r"é😀 C:\users \x41"}),
        ('{"a": """x "y"\nz"""}', {"a": 'x "y"\nz'}),
        ('{"a": 1, // one\n /* two */ "b": "//x"\n "c": -2.5e3}', {"a": 1, "b": "//x", "c": -2500.0}),
        ("{“a”：“x”，“b”: 2}", {"a": "x", "b": 2}),
        ('{{"a": 1}}', {"a": 1}),
        (r'"{\"a\": 1}"', {"a": 1}),
        ('{"a": 1', None),
        ("[1]", None),
        ("", None),
    ],
)
def test_arguments(written, value):
    assert parse_arguments(written) == value


def test_markup_values_lose_one_newline_at_each_end():
    value = "\n  <b>&amp;</parameter> x\n</function>\nmore\n"
    assert parse_reply(f"<function=w>\n<parameter=c>\n{value}\n</parameter>\n</function>") == Call("w", {"c": value})


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>draft</think>**Thought 1:** Look first.\n{STEP}",
        f"```\nThought: Look first.\n{STEP}\n```",
        "Look first.\n<tool_call>\n<function=now>\n</function>",
        "Thought: Look first.\nAction: None\nFinal Answer: 3",
        '{"thought": "Look first.", "action": "now", "action_input": {}}',
    ],
)
def test_thought(reply):
    assert parse_reply(reply).thought == "Look first."


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("<think>a</think>\n<thinking>b</thinking> It is 3.<|im_end|>\n", "It is 3."),
        ("a guess\n</think>\n\nIt is 3.", "It is 3."),
        ("<think>never closed", ""),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>3<|return|>", "3"),
        ("Use <think> and </think> tags.", "Use <think> and </think> tags."),
        ('{"a": "x\\n</think>{"}', '{"a": "x\\n</think>{"}'),
    ],
)
def test_strip_reasoning(text, rest):
    assert strip_reasoning(text) == rest
