"""What the benchmarks in Python share: a daemon, timing in turns, and rows of results.

A benchmark is a function that takes a Rig and yields Rows. A wrong result raises an exception."""
import argparse
import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tables import Row, print_tables

ROOT = Path(__file__).resolve().parents[2]
# It has clmuxd, clmux-bench and the Python package's C extension.
BIN_DIR = Path(os.environ.get("CLMUX_BIN_DIR", ROOT / "build/bin")).resolve()
sys.path[1:1] = map(str, [ROOT / "client/python", BIN_DIR, ROOT / "tests/integration/support"])

import clmux  # noqa: E402
import wire  # noqa: E402

ROUNDS = 5
ROUND_SECONDS = 0.03
SLOW_SECONDS = 0.5  # work that takes longer is timed only once


class Rig:
    def __init__(self, socket, options):
        self.socket, self.is_quick, self.wanted_device = socket, options.quick, options.device
        self._words = options.words
        # Otherwise only the main rows are wanted.
        self.wants_more = options.all or bool(options.words)
        with self.connect() as gpu:
            self.device = gpu.device
        self.is_gpu = self.device["type"] == "gpu"
        self.cupy = None
        if "NVIDIA" in self.device["vendor"]:
            with contextlib.suppress(ImportError):
                import cupy
                self.cupy = cupy

    def connect(self, socket=None):
        return clmux.connect(socket or self.socket, device=self.wanted_device)

    def connect_plainly(self):
        """A client that sends messages as they are given, for timing the daemon alone."""
        client = wire.Client(self.socket)
        client.call("hello", device=self.wanted_device)
        return client

    def wants(self, title):
        return not self._words or any(word in title for word in self._words)

    def size(self, on_gpu, on_cpu, when_quick):
        return when_quick if self.is_quick else on_gpu if self.is_gpu else on_cpu

    def race(self, *launches):
        """The median seconds of each. `launch(n)` does its work n times and waits for the device.

        They take turns in short rounds, so that all meet the same noise."""
        def timed(launch, repeats):
            start = time.perf_counter()
            launch(repeats)
            return (time.perf_counter() - start) / repeats

        for launch in launches:
            launch(1)  # compiles
        firsts = [timed(launch, 1) for launch in launches]
        if self.is_quick:
            return firsts
        rounds = [[first if first > SLOW_SECONDS
                   else timed(launch, min(max(int(ROUND_SECONDS / first), 1), 2000))
                   for launch, first in zip(launches, firsts)] for _ in range(ROUNDS)]
        return [statistics.median(times) for times in zip(*rounds)]


@contextlib.contextmanager
def daemon(cache_dir):
    with clmux.private_daemon("--cache-dir", str(cache_dir), executable=BIN_DIR / "clmuxd") as path:
        yield path


def attempt(table, title, measure, *arguments):
    """The rows that `measure` gives, or else one that says that it failed."""
    try:
        return measure(*arguments)
    except Exception:
        traceback.print_exc()
        return [Row(table, title, "", "failed", has_failed=True)]


def main(description, *benchmarks):
    parser = argparse.ArgumentParser(description=description,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the rows whose titles contain one of these")
    parser.add_argument("--device", type=lambda text: int(text) if text.isdecimal() else text,
                        help="an index, a type or part of a name")
    parser.add_argument("--all", action="store_true", help="also the rows of lesser interest")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check results alone")
    parser.add_argument("--cache-dir", help="the daemon's; by default an empty one")
    parser.add_argument("--save", metavar="FILE", help="also keep the rows, for tables.py")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as empty, daemon(options.cache_dir or empty) as socket:
        rig = Rig(socket, options)
        name = f"{rig.device['name']} ({rig.device['platform']}, driver {rig.device['driver']})"
        run = {"device": name, "column": "GPU" if rig.is_gpu else "CPU", "rows": rows}
        for benchmark in benchmarks:
            for row in benchmark(rig):
                print(f"{row.title}: {row.result}", file=sys.stderr, flush=True)
                rows.append(row)
                if options.save:
                    Path(options.save).write_text(json.dumps(run, default=vars))
    print_tables([run])
    sys.exit(any(row.has_failed for row in rows))
