"""Parse hostile replies of 100 KB and 1 MB. Linear time makes the ratio about 10; a ratio over 25 fails."""

import sys
import time

from edge_agent.protocols.parsing import parse_reply, strip_reasoning

CALL = 'Action: write\nAction Input: {"content": '
OPENINGS = ["", "Final Answer: ", CALL, CALL + '"', "Action: ", "<function=a><parameter=b>"]
UNITS = [
    *' \n{[`"*a>\\',
    *("word ", '{"a":', "{a:1} ", "```\n", "```json\n{a:\n", "<think>", "<think></think>", "x </think> ", "/*"),
    *("Action: ", "Action: a\n", "x Final Answer: a<|im_end|>", "Final Answer:\n", "<tool_call>", "a(b=\n"),
    *("<function=a>", "</parameter> ", "<|channel|>", "Action: a\nAction Input: b\n", "<think></think>```a\n"),
]


def seconds(reply: str) -> float:
    start = time.process_time()
    parse_reply(reply)
    strip_reasoning(reply)
    return time.process_time() - start


def main() -> int:
    seconds("compile the patterns")
    rows = []
    for opening in OPENINGS:
        for unit in UNITS:
            # A closing tag at the very end keeps the scan going after its first step.
            small, large = (seconds(opening + unit * (size // len(unit)) + "</think>") for size in (10**5, 10**6))
            rows.append((large, small, large / small, opening + unit))
    print(f"{len(rows)} shapes; the slowest:\n   1 MB   100 KB  ratio")
    for large, small, ratio, shape in sorted(rows, reverse=True)[:5]:
        print(f"{large:6.2f}s {small:7.3f}s {ratio:6.1f}  {shape!r}")
    worst = max(row[2] for row in rows)
    print(f"worst ratio {worst:.1f}")
    return int(worst > 25)


if __name__ == "__main__":
    sys.exit(main())
