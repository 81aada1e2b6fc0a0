#!/usr/bin/python3
"""Measures the main rows of docs/performance.md in about 90 seconds on a GPU, and prints them.

With --all it gives every row of that page. A word may also be part of the name of a measure in
`clmux-bench --help`."""
import json
import re
import subprocess

import bandwidth
import first_use
import jobs
import libraries
import python_client
import sorting
from rig import BIN_DIR, main
from tables import Row, amounts, ratio_text, verdict

# A measure of clmux-bench runs if its name contains one of these.
MAIN_MEASURES = ["round-trip", "pipelined", "pause", "transfer-shared", "processes",
                 "opencl-launch"]


def row_from(measured):
    table, title = measured["table"], measured["title"]
    if "ratio" not in measured:
        return Row(table, title, "", f"{measured['outcome']}: {measured['reason']}",
                   has_failed=measured["outcome"] == "failed")
    result = f"**{ratio_text(measured['ratio'])}{' the time' * measured['is_cost']}**: "
    target = measured.get("at_most") or measured.get("at_least") or measured.get("near")
    return Row(table, title, measured["against"],
               result + amounts(measured["unit"], *measured["compared"]),
               verdict(f"{target}x", measured["outcome"] == "met") if target else "")


def programs_in_c(rig):
    usage = subprocess.check_output([BIN_DIR / "clmux-bench", "--help"], text=True)
    names = re.findall(r"^  (\w\S*)", usage.partition("Measures:")[2], re.M)
    if not (measures := list(filter(rig.wants, names)) if rig.wants_more else MAIN_MEASURES):
        return
    command = [BIN_DIR / "clmux-bench", "--json", "--device", str(rig.device["index"]),
               *["--quick"] * rig.is_quick, *measures]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        yield from (row_from(json.loads(line)) for line in bench.stdout)
    if bench.returncode:
        yield Row("Failures", "clmux-bench", "", f"status {bench.returncode}", has_failed=True)


def indexing_and_sorting(rig):
    return sorting.indexing_and_sorting(rig) if rig.wants_more else ()


if __name__ == "__main__":
    main(__doc__, programs_in_c, python_client.small_requests, jobs.whole_jobs,
         bandwidth.operations, libraries.products_and_transforms, first_use.first_products,
         first_use.new_row_counts, indexing_and_sorting)
