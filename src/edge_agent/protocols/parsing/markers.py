"""The marks that several readers look for: labels, tags, tokens and quotation.

No pattern here may put two unbounded runs of the same characters side by side: that would backtrack quadratically.
"""

import re

from .steps import pattern

_NUMBER = r"(?:[ _]?#?\d{1,3}| \(\d{1,3}\))?"
THOUGHT = r"thoughts?|thinking|reasoning"
ACTION = r"action|tool(?:[ _](?:name|call))?"
INPUT = rf"(?:(?:action|tool){_NUMBER}(?:\\_|[ _-])?)?(?:inputs?|arguments|args|parameters|params)"
FINAL = r"final(?:\\_|[ _-])?(?:answer|response)"
OBSERVATION = r"observation|tool[ _](?:result|response|output)"

LINE_START = r"(?:^|(?<=[a-z|]>)|(?<=think\])|(?<=▷))"  # a tag or token before it does not count
_BULLET = r"[ \t>#*•+-]*?(?:(?:step )?\d{1,3}[.):] )?"


def label(words: str, *, colon_optional: bool = False) -> str:
    """`Words:` in any case, numbered or emphasised. A heading alone on its line may go without the colon."""
    colon = r"[ \t]{0,4}[:：]" + (r"|(?=[ \t]{0,4}\r?$)" if colon_optional else "")
    return rf"(?P<em>\*{{1,3}}|_{{1,2}})?(?:{words}){_NUMBER}(?P<shut>(?P=em))?(?:{colon})(?P<shut_late>(?P=em))?"


def line_label(words: str, *, colon_optional: bool = False) -> str:
    return LINE_START + _BULLET + label(words, colon_optional=colon_optional)


def starts_line(text: str, at: int) -> bool:
    before = text[max(0, at - 80) : at].rstrip(" \t")
    return not before or before.endswith(("\n", ">", "]"))


STEP_LABEL = pattern(line_label(f"{THOUGHT}|{ACTION}|{FINAL}|answer"))
RESULT = pattern(line_label(OBSERVATION))
CALL_TAG = (
    r"<\|?(?:\w{1,20}:)?(?:tool_?calls?|function_?calls?|tool_use)(?:_start)?\|?>|\[TOOL_(?:CALLS?|REQUEST)\]"
    r"|<\|(?:python_tag|python_start|start_action)\|>|<start_function_call>|\bfunctools(?=\[)"
)
END_OF_TURN = (
    r"<[|｜](?:im_end|im_start|eo[tm](?:_id)?|end|end_?of_?(?:text|turn)(?:_token)?|end▁of▁sentence|return|call"
    r"|end_response|user|assistant|observation|start_header_id)[|｜]>|<(?:end_of_turn|start_of_turn|eos|turn\|)>"
    r"|</s>(?=\s*(?:\Z|<[|/]?s?[|>]|\[INST\]))"
)

FENCE = r"(?<![`~])(?P<fence>`{3,}|~{3,})[ \t]{0,4}(?P<language>[\w+#.-]{0,30})[ \t]{0,40}(?:\r?\n|\Z)"
QUOTED = r"(?<!`)`+[^`\n]+`+|(?<![\w\\])\"[^\"\n]*\"(?!\w)"
_CLOSING_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})(?=[ \t]*(?:\r?$|<))", re.MULTILINE)


def fence_end(text: str, opening: re.Match[str], at: int) -> int | None:
    for closing in _CLOSING_FENCE.finditer(text, at):
        if closing[1].startswith(opening["fence"]):
            return closing.end()
    return None
