"""Load on `edge-agent serve`, with a scripted model that takes 100 ms a step. It fails if an event is lost or mixed.

    python benchmarks/server_load.py [--runs 5000] [--concurrency 200]

Each run takes two steps: it reads a line that is its own, then answers with it. The clients and the model speak just
enough HTTP, in this one process, to leave the server most of the machine.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

STEP_SECONDS = 0.1
FILES = 100


def replies(number):
    arguments = {"path": f"{number % FILES}.txt", "start": number // FILES + 1, "end": number // FILES + 1}
    return f"Action: read_file\nAction Input: {json.dumps(arguments)}", f"Final Answer: line-of-{number}."


async def model(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    status, body = "404 Not Found", "{}"
    if head.startswith(b"GET /v1/models"):
        status, body = "200 OK", '{"data": [{"id": "scripted"}]}'
    elif head.startswith(b"POST"):
        request = (await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))).decode()
        number = int(re.search(r"job (\d+)", request)[1])
        words = re.findall(r"\s*\S+", replies(number)[f"line-of-{number}." in request])
        chunks = [{"choices": [{"delta": {"content": word}}]} for word in words]
        chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
        status, body = "200 OK", "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        await asyncio.sleep(STEP_SECONDS)
    writer.write(f"HTTP/1.0 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    writer.close()


async def ask(port, route, body=""):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"{route} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    response = (await reader.read()).decode()
    writer.close()
    assert response.startswith("HTTP/1.1 200"), response
    return response


async def checked_run(port, number):
    task = f"Do job {number}"
    *lines, last = re.findall(r"^data: (.*)", await ask(port, "POST /run", json.dumps({"task": task})), re.MULTILINE)
    events = [json.loads(line) for line in lines]
    main = [event for event in events if event["type"] not in ("token", "progress")]
    assert [*(event["type"] for event in main), last] == ["start", "step", "observation", "final", "[DONE]"], main
    start, _, observation, final = main
    assert (start["task"], final["answer"]) == (task, f"line-of-{number}."), main
    assert re.findall(r"line-of-\d+\.", observation["text"]) == [final["answer"]], main
    assert "".join(event["text"] for event in events if event["type"] == "token") == "".join(replies(number)), events


async def load(port, server, runs, concurrency):
    numbers, health, memory, done = iter(range(runs)), [], [], 0

    family = [server, *server.children(recursive=True)]

    def processor_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in family)

    async def client():
        nonlocal done
        for number in numbers:
            await checked_run(port, number)
            if (done := done + 1) % (runs // 5) == 0:
                memory.append(sum(process.memory_info().rss for process in family) / 1e6)

    async def watch_health():
        while done < runs:
            asked = time.monotonic()
            await ask(port, "GET /health")
            health.append((time.monotonic() - asked) * 1000)
            await asyncio.sleep(0.1)

    started, used = time.monotonic(), processor_seconds()
    await asyncio.gather(watch_health(), *(client() for _ in range(concurrency)))
    rate = runs / (time.monotonic() - started)
    cost = (processor_seconds() - used) / runs * 1000
    print(f"  {runs} runs, all whole; {rate:.0f} a second; {cost:.0f} ms of the server's processor time each")
    print(f"  /health in ms: median {statistics.median(health):.0f}, worst {max(health):.0f}, of {len(health)}")
    print("  MB after each fifth:", *(f"{size:.0f}" for size in memory), flush=True)
    return rate


async def measure(workers, model_port, runs, concurrency):
    print(f"{workers} worker(s), {concurrency} runs at a time")
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as root:
        for file in range(FILES):
            Path(root, f"{file}.txt").write_text("".join(f"line-of-{n}.\n" for n in range(file, runs, FILES)))
        command = [Path(sys.executable).with_name("edge-agent"), "serve", "--port", "0", "--dir", root]
        command += ["--workers", str(workers), "--base-url", f"http://127.0.0.1:{model_port}/v1", "--guidance", "light"]
        environment = os.environ | dict.fromkeys(("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"), home)
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r":(\d+)/agent", server.stderr.readline())[1])
                for _ in range(10):  # until every worker has its imports
                    await asyncio.gather(*(checked_run(port, number) for number in range(10)))
                return await load(port, psutil.Process(server.pid), runs, concurrency)
            finally:
                server.terminate()


async def main(runs, concurrency):
    async with await asyncio.start_server(model, "127.0.0.1", 0, backlog=1024) as scripted:
        port = scripted.sockets[0].getsockname()[1]
        one, two = [await measure(workers, port, runs, concurrency) for workers in (1, 2)]
    print(f"Two workers against one: {two / one:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--concurrency", type=int, default=200)
    asyncio.run(main(**vars(parser.parse_args())))
