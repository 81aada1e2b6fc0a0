"""What the benchmarks in Python share: a daemon, timing in turns, and rows of results.

A benchmark is a function that takes a Rig and yields Rows. A wrong result raises an exception. A
row that fails or takes too long costs only itself, and each row is saved as soon as it is known."""
import argparse
import contextlib
import json
import os
import signal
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
from clmux import _speedups  # noqa: E402

ROUNDS = 5
ROUND_SECONDS = 0.03
SLOW_SECONDS = 0.5  # work that takes longer gets no rounds
ROW_SECONDS_MAX = 40


class Rig:
    def __init__(self, socket, options, is_main_part):
        self.socket, self.is_quick, self.wanted_device = socket, options.quick, options.device
        self._words, self._is_main_part = options.words, is_main_part
        self.wants_more = bool(options.words) or not is_main_part  # than the main rows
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

    def wants(self, title, is_main=True):
        if self._words:
            return any(word in title for word in self._words)
        return is_main == self._is_main_part

    def describe(self):
        """The device, and what else decides the figures without showing in any row."""
        parts = [self.device["platform"], f"driver {self.device['driver']}"]
        if not _speedups.ARE_IN_USE:
            parts.append("without the C extension")
        if self.cupy:
            parts.append(f"CuPy {self.cupy.__version__}")
        elif "openblas" not in Path("/proc/self/maps").read_text():
            parts.append("NumPy without OpenBLAS, so its products may be slow")
        return f"{self.device['name']} ({', '.join(parts)})"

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
        # A second call can compile too, since the daemon fuses some chains only when they recur.
        firsts = [min(first, timed(launch, 1)) if first > SLOW_SECONDS else first
                  for launch, first in zip(launches, firsts)]
        rounds = [[first if first > SLOW_SECONDS
                   else timed(launch, min(max(int(ROUND_SECONDS / first), 1), 2000))
                   for launch, first in zip(launches, firsts)] for _ in range(ROUNDS)]
        return [statistics.median(times) for times in zip(*rounds)]


@contextlib.contextmanager
def daemon(cache_dir):
    with clmux.private_daemon("--cache-dir", str(cache_dir), executable=BIN_DIR / "clmuxd") as path:
        yield path


def or_failure(table, title, rows):
    """Yields what `rows()` gives. If that raises, a row which says so takes the rest's place."""
    try:
        yield from rows()
    except Exception as error:
        traceback.print_exc()
        yield Row(table, title, "", f"failed: {type(error).__name__}", has_failed=True)


class TookTooLong(Exception):
    """Not a TimeoutError, which the code that it interrupts might take for its own."""


def give_up(*_):
    raise TookTooLong(f"a row may take {ROW_SECONDS_MAX} s")


def attempt(table, title, measure, *arguments):
    """The rows of `measure`, which has ROW_SECONDS_MAX for them."""
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(ROW_SECONDS_MAX)
    try:
        return list(or_failure(table, title, lambda: measure(*arguments)))
    finally:
        signal.alarm(0)


def save(run, path):
    """Whenever the process is killed, the file is whole."""
    Path(f"{path}.new").write_text(json.dumps(run, default=vars))
    os.replace(f"{path}.new", path)


def run_benchmarks(benchmarks, options, run):
    """The main rows come first, so that a run which is cut short has them."""
    start = time.monotonic()
    parts = [True] if options.words else [True, False] if options.all else [not options.lesser]
    with tempfile.TemporaryDirectory() as empty:
        for is_main_part in parts:
            # An earlier part's daemon would free its pool in the middle of a later measure.
            with daemon(options.cache_dir or empty) as socket:
                rig = Rig(socket, options, is_main_part)
                run.update(device=rig.describe(), column="GPU" if rig.is_gpu else "CPU")
                for benchmark in benchmarks:
                    for row in or_failure("Failures", benchmark.__name__, lambda: benchmark(rig)):
                        run["rows"].append(row)
                        if options.save:
                            save(run, options.save)
                        print(f"{time.monotonic() - start:4.0f} s  {row.title}: {row.result}",
                              file=sys.stderr, flush=True)


def main(description, *benchmarks):
    parser = argparse.ArgumentParser(description=description,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the rows whose titles contain one of these")
    parser.add_argument("--device", type=lambda text: int(text) if text.isdecimal() else text,
                        help="an index, a type or part of a name")
    parser.add_argument("--all", action="store_true", help="then also the rows of lesser interest")
    parser.add_argument("--lesser", action="store_true", help="only those")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check results alone")
    parser.add_argument("--cache-dir", help="the daemon's; by default an empty one")
    parser.add_argument("--save", metavar="FILE", help="also keep the rows, for tables.py")
    options = parser.parse_args()

    run = {"rows": []}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run_benchmarks(benchmarks, options, run)
    except KeyboardInterrupt:
        sys.exit("interrupted")
    finally:
        if run["rows"]:
            print_tables([run])
    if not run["rows"]:
        sys.exit("no row was chosen; see --help")
    sys.exit(any(row.has_failed for row in run["rows"]))
