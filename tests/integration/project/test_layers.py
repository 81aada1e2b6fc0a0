"""The direction of includes, against the table in docs/architecture.md."""
import graphlib
import re

import pytest

from harness import ROOT

ROWS = re.findall(r"^\| `(daemon|client/\w+)` \| `(.*)` \|$",
                  (ROOT / "docs/architecture.md").read_text(), re.M)
ORDERS = [[f"{tree}/{folder}" for folder in folders.split()] for tree, folders in ROWS]
# The OpenCL driver links libclmux's transport, and the command its public header and, for
# `clmux upgrade`, its way of finding the daemon.
BORROWED = {"client/icd": ("client/c/include", "client/c/base", "client/c/transport"),
            "client/cli": ("client/c/include", "client/c/transport")}


def includes(tree):
    """Pairs of a file in one of the tree's folders and a file of the project that it includes."""
    for path in sorted((ROOT / tree).glob("*/**/*.[ch]")):
        for name in re.findall(r'^#include "((?:daemon|client)/.*)"', path.read_text(), re.M):
            yield str(path.relative_to(ROOT)), name


def folder_of(path):
    return path.rpartition("/")[0]


@pytest.mark.parametrize("tree", sorted({tree for tree, _ in ROWS}))
def test_includes_point_one_way(tree):
    allowed = {(upper, lower) for order in ORDERS
               for index, upper in enumerate(order) for lower in order[:index + 1]}
    pairs = list(includes(tree))
    assert len(pairs) > 20
    assert [(file, name) for file, name in pairs
            if (folder_of(file), folder_of(name)) not in allowed
            and folder_of(name) not in BORROWED.get(tree, ())] == []


def test_no_modules_of_the_core_include_each_other_in_a_circle():
    """A module is a .c file with its header."""
    modules = graphlib.TopologicalSorter()
    for file, name in includes("daemon"):
        layer = file.split("/")[1]
        if file[:-2] != name[:-2] and layer in ("core", "clients", "methods", "connections",
                                                "handover", "worker"):
            modules.add(file[:-2], name[:-2])
    assert len(list(modules.static_order())) > 20
