"""Time and memory of triage without a model, beside Python's own parser on the same files.

python benchmarks/triage_speed.py OSV_ZIP [SCALE ...]

At scale 1 the project has 300 pins and 2,000 source files: copies of the standard library's modules of 2 to 12 KB.
"""

import ast
import json
import re
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from itertools import chain, count, cycle, islice
from pathlib import Path


def write_project(folder, advisories, scale):
    with zipfile.ZipFile(advisories) as archive:
        entries = [json.loads(archive.read(name))["affected"][0] for name in sorted(archive.namelist())]
    listed = ((entry["package"]["name"], version) for entry in entries for version in entry.get("versions", ())[:1])
    real = {name: version for name, version in listed if re.fullmatch(r"\d+(\.\d+)*", version)}
    pins = list(islice(chain(real.items(), ((f"package-{n}", "1.0") for n in count())), 300 * scale))
    (folder / "requirements.txt").write_text("".join(f"{n}=={v}\n    # via -r requirements.in\n" for n, v in pins))
    library = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in sorted(library.rglob("*.py")) if not {"site-packages", "test", "tests"} & {*path.parts}]
    sources = [path.read_bytes() for path in paths if 2000 < path.stat().st_size < 12000]
    for number, (source, (name, _)) in enumerate(islice(zip(cycle(sources), cycle(pins[::2])), 2000 * scale)):
        module = "".join(letter if letter.isalnum() else "_" for letter in name)
        path = folder / f"part{number // 100}" / f"module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(source + f"\nimport {module}\n{module}.run(1)\n".encode())


def measure(advisories, scale):
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), advisories, scale)
        started, lines = time.process_time(), 0
        for path in Path(scratch).rglob("*.py"):
            lines += ast.parse(path.read_bytes()).body[-1].lineno
        parsing = time.process_time() - started
        command = [Path(sys.executable).with_name("edge-agent"), "triage", scratch, "--no-model", "--format", "json"]
        started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.run([*command, "--advisories", advisories], check=True, capture_output=True).stdout
        seconds = time.perf_counter() - started
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak = after.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    report = json.loads(output)
    print(
        f"{report['pins']} pins, {2000 * scale} files, {lines} lines, {len(report['findings'])} findings: "
        f"{seconds:.1f} s, CPU {busy:.1f} s ({busy / parsing:.1f} times ast.parse), peak {peak:.0f} MB"
    )


if __name__ == "__main__":
    for scale in sorted(map(int, sys.argv[2:])) or (1, 10):
        measure(sys.argv[1], scale)
