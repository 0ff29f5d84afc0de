"""Reads GBNF, to draw sentences from a grammar and to ask whether it accepts one."""

import ast
import re

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|[\w-]+|[()|?*+]')
_AWKWARD = "aZ09 _-.,:;'\"\\/{}[]()<>|`*#\n\té茶😀"
_PHRASES = ["Final Answer: x", "Action: grep", "Observation: y", "</think>", "<tool_call>", "```", "<|im_end|>"]


class Grammar:
    def __init__(self, source):
        rules = (line.split(" ::= ", 1) for line in source.split("\n") if line)
        self.rules = {name: _choice(_TOKEN.findall(body)[::-1]) for name, body in rules}

    def sample(self, random, node=("rule", "root"), depth=0):
        kind, value, *bounds = node
        if kind == "text":
            return value
        if kind == "class":
            return random.choice([c for c in _AWKWARD + "123eE+" if value.fullmatch(c)])
        if kind == "rule":
            return self.sample(random, self.rules[value], depth + 1)
        if kind == "choice":
            return "".join(
                self.sample(random, part, depth) for part in (value[0] if depth > 30 else random.choice(value))
            )
        least, most = bounds
        if (
            most > 100
            and random.random() < 0.3
            and self._ends(node, phrase := random.choice(_PHRASES), 0) >= {len(phrase)}
        ):
            return phrase
        count = least if depth > 30 else random.randint(least, min(most, least + 3))
        return "".join(self.sample(random, value, depth) for _ in range(count))

    def accepts(self, text):
        return len(text) in self._ends(("rule", "root"), text, 0)

    def _ends(self, node, text, start):
        kind, value, *bounds = node
        if kind == "text":
            return {start + len(value)} if text.startswith(value, start) else set()
        if kind == "class":
            return {start + 1} if value.match(text, start) else set()
        if kind == "rule":
            return self._ends(self.rules[value], text, start)
        ends = set()
        if kind == "choice":
            for sequence in value:
                reached = {start}
                for part in sequence:
                    reached = {end for position in reached for end in self._ends(part, text, position)}
                ends |= reached
            return ends
        reached, count = {start}, 0
        while reached and count <= bounds[1]:
            ends |= reached if count >= bounds[0] else set()
            reached, count = (
                {end for position in reached for end in self._ends(value, text, position)} - ends,
                count + 1,
            )
        return ends


def _choice(tokens):
    sequences = [[]]
    while tokens and (token := tokens.pop()) != ")":
        if token == "|":
            sequences.append([])
        elif token == "(":
            sequences[-1].append(_choice(tokens))
        elif token[0] in "?*+{":
            least, comma, most = {"?": "0,1", "*": "0,", "+": "1,"}.get(token, token[1:-1]).partition(",")
            sequences[-1][-1] = ("repeat", sequences[-1][-1], int(least), int(most or 10**6) if comma else int(least))
        elif token[0] == '"':
            sequences[-1].append(("text", ast.literal_eval(token)))
        else:
            sequences[-1].append(("class", re.compile(token)) if token[0] == "[" else ("rule", token))
    return ("choice", sequences)


def allows(request, reply):
    return reply.startswith(request.prefill) and Grammar(request.grammar).accepts(reply[len(request.prefill) :])
