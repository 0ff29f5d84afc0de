"""Times engine settings against the default: reading a function, writing it again with a change, and explaining it.

    python benchmarks/engine_leads.py MODEL [ANOTHER_QUANTISATION.gguf ...]

The default runs first and last, which shows the noise. Then a new process is timed, with and without its saved prefix.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from edge_agent.backends.base import Request
from edge_agent.backends.embedded import Embedded
from edge_agent.backends.metadata import Options
from edge_agent.backends.models.store import resolve

CODE = """\
def merge_ranges(ranges, gap=0):
    merged = []
    for start, end in sorted(ranges):
        if start > end:
            raise ValueError(f"range {start}-{end} runs backwards")
        if merged and start <= merged[-1][1] + gap:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
"""
REWRITE = "Write the function again, but have it raise TypeError instead."
EXPLAIN = "What does gap do, and when is an error raised?"


def speculation(matched, drafted):
    sizes = {"speculative.ngram_simple.size_n": matched, "speculative.ngram_simple.size_m": drafted}
    return {"speculative.types": [6]} | sizes


LEADS = {
    "Speculation: 3 tokens match, 3 drafted": speculation(3, 3),
    "Speculation: 4 tokens match, 7 drafted": speculation(4, 7),
    "Speculation: 6 tokens match, 15 drafted": speculation(6, 15),
    "Batches of 32": {"n_batch": 32, "n_ubatch": 32},
    "Batches of 512": {"n_batch": 512, "n_ubatch": 512},
    "Half the threads": dict.fromkeys(("cpuparams.n_threads", "cpuparams_batch.n_threads"), os.cpu_count() // 2),
    "No flash attention": {"flash_attn_type": 0},
}


def asked(engine, task, **fields):
    started = time.perf_counter()
    *_, reply = engine.stream(Request([{"role": "user", "content": f"```python\n{CODE}```\n{task}"}], **fields))
    return reply.tokens, time.perf_counter() - started


def writing_rate(engine, task, **fields):
    asked(engine, task, **fields | {"max_tokens": 1})  # so that the prompt is read untimed
    tokens, seconds = asked(engine, task, **fields)
    return tokens.written / seconds


def rates(model, overrides):
    with closing(Embedded(Options(model), overrides)) as engine:
        tokens, seconds = asked(engine, REWRITE, max_tokens=1)
        rewriting = writing_rate(engine, REWRITE, prefill="```python\n", stop=("```",), max_tokens=120)
        return tokens.read / seconds, rewriting, writing_rate(engine, EXPLAIN, max_tokens=60)


def first_answers(model):
    project = Path(__file__).parent.parent / "examples" / "sample_project"
    command = [Path(sys.executable).with_name("edge-agent"), "run", "What timeout does fetch_page use?"]
    command += ["--dir", project, "--model", resolve(model, print).path]
    with tempfile.TemporaryDirectory() as empty:
        for name in ("no saved prefix", "saved prefix"):
            started = time.perf_counter()
            folders = {"XDG_CACHE_HOME": empty, "XDG_STATE_HOME": empty}
            subprocess.run(command, env=os.environ | folders, stdin=subprocess.DEVNULL, check=True, capture_output=True)
            print(f"A new process, {name}: {time.perf_counter() - started:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("others", nargs="*")
    options = parser.parse_args()
    base = rates(options.model, {})
    print("| Setting | Reading | Rewriting | Explaining |\n|---|---|---|---|")
    print("| Default, in tokens a second |", *(f"{rate:.1f} |" for rate in base), flush=True)
    rows = [(name, options.model, overrides) for name, overrides in LEADS.items()]
    rows += [*((Path(other).stem, other, {}) for other in options.others), ("Default again", options.model, {})]
    for name, model, overrides in rows:
        ratios = (rate / default for rate, default in zip(rates(model, overrides), base, strict=True))
        print(f"| {name} |", *(f"{ratio:.2f} |" for ratio in ratios), flush=True)
    first_answers(options.model)


if __name__ == "__main__":
    main()
