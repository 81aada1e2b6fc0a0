#!/usr/bin/python3
"""Prints the rows that benchmarks have kept with --save, as the tables of docs/performance.md.

usage: tests/bench/tables.py FILE...

Each device gets a column of results and one of targets. Where several files have the same row for
one device, the last counts."""
import dataclasses
import json
import sys
from pathlib import Path

# What each unit is shown as, smallest first.
SCALES = {
    "seconds": [(1e-6, "µs"), (1e-3, "ms"), (1, "s")],
    "per_second": [(1, "/s"), (1e3, "k/s")],
    "bytes": [(2**20, "MiB"), (2**30, "GiB")],
    "bytes_per_second": [(1e9, "GB/s")],
    "fraction": [(0.01, "%")],
}


@dataclasses.dataclass
class Row:
    table: str
    title: str
    baseline: str
    result: str
    target: str = ""
    has_failed: bool = False


def rounded(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}".removesuffix(".")


def amounts(unit, *values):
    """The values in one scale, which suits the smallest."""
    scales = SCALES[unit]
    size, name = max([scale for scale in scales if scale[0] <= min(values)] or scales[:1])
    return f"{', '.join(rounded(value / size) for value in values)} {name}"


def verdict(target, is_met):
    return target if is_met else f"{target}, missed"


def ratio_text(ratio):
    return f"{ratio:.2f}x" if ratio < 10 else f"{rounded(ratio)}x"


def time_row(table, title, baseline, ours, theirs, at_most=None):
    """For seconds, where the ratio says how many times as long clmux takes."""
    return Row(table, title, baseline,
               f"**{ratio_text(ours / theirs)} the time**: {amounts('seconds', ours, theirs)}",
               verdict(f"{at_most}x", ours / theirs <= at_most) if at_most else "")


def speed_row(table, title, baseline, ours, theirs, at_least=None, unit="seconds"):
    """For seconds or a rate, where the ratio says how many times as fast clmux is."""
    ratio = theirs / ours if unit == "seconds" else ours / theirs
    return Row(table, title, baseline, f"**{ratio_text(ratio)}**: {amounts(unit, ours, theirs)}",
               verdict(f"{at_least}x", ratio >= at_least) if at_least else "")


def print_tables(runs):
    tables = {}
    for column, run in enumerate(runs):
        print(f"{run['column']}: {run['device']}")
        for row in run["rows"]:
            tables.setdefault(row.table, {}).setdefault(row.title, {})[column] = row

    def print_line(cells):
        print("|", " | ".join(cells), "|")

    for table, lines in tables.items():
        print(f"\n## {table}\n")
        print_line(["Measure", "Baseline", *(f"{run['column']} | Target" for run in runs)])
        print("|---" * (2 + 2 * len(runs)) + "|")
        for title, rows in lines.items():
            baselines = "; ".join(dict.fromkeys(row.baseline for row in rows.values()))
            print_line([title, baselines,
                        *(f"{rows[column].result} | {rows[column].target}" if column in rows
                          else " | " for column in range(len(runs)))])


def load(paths):
    runs = {}
    for path in paths:
        run = json.loads(Path(path).read_text())
        merged = runs.setdefault(run["device"], run | {"rows": []})
        merged["rows"] += [Row(**row) for row in run["rows"]]
    return list(runs.values())


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    print_tables(load(sys.argv[1:]))
