"""The embedded engine's reading and writing rates, against a llama-server that has the same model.

python benchmarks/engine_rates.py MODEL http://127.0.0.1:8080
"""

import sys
from contextlib import closing
from statistics import median

from edge_agent import connect
from edge_agent.backends.wire import Server

READ, WRITTEN, ROUNDS = 320, 32, 3


def rates(server):
    body = {"prompt": list(range(1000, 1000 + READ)), "n_predict": WRITTEN, "ignore_eos": True, "cache_prompt": False}
    *_, last = filter(None, server.events(f"{server.root}/completion", body | {"stream": True}))
    return last["timings"]["prompt_per_second"], last["timings"]["predicted_per_second"]


def main(model, address):
    with closing(connect(model=model)) as engine:
        servers = Server(engine.endpoint.base_url, engine.endpoint.api_key), Server(address, None)
        rounds = [[rates(server) for server in servers] for _ in range(ROUNDS)]
    for column, name in enumerate(("Reading", "Writing")):
        ours, theirs = (median(row[side][column] for row in rounds) for side in (0, 1))
        print(f"{name}: {ours:.1f} tokens a second, against {theirs:.1f}: {ours / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
