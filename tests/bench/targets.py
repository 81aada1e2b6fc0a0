#!/usr/bin/python3
"""Measures the main rows of docs/performance.md in about 90 seconds on a GPU, and prints them.

With --all it goes on to every other row of that page. A word may also be part of the name of a
measure in `clmux-bench --help`."""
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

# A measure of clmux-bench is a main one if its name contains one of these.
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
    measures = [name for name in names
                if rig.wants(name, is_main=any(word in name for word in MAIN_MEASURES))]
    if not measures:
        return
    command = [BIN_DIR / "clmux-bench", "--json", "--device", str(rig.device["index"]),
               *["--quick"] * rig.is_quick, *measures]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        try:
            yield from (row_from(json.loads(line)) for line in bench.stdout)
        except BaseException:
            bench.terminate()  # or it would go on to disturb whatever is measured next
            raise
    if bench.returncode:
        yield Row("Failures", "clmux-bench", "", f"status {bench.returncode}", has_failed=True)


def indexing_and_sorting(rig):
    return sorting.indexing_and_sorting(rig, is_main=False) if rig.wants_more else ()


if __name__ == "__main__":
    main(__doc__, programs_in_c, python_client.small_requests, jobs.whole_jobs,
         bandwidth.operations, libraries.products_and_transforms, first_use.first_products,
         first_use.new_row_counts, indexing_and_sorting)
