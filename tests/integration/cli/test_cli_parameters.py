"""Each parameter of the operations, in each form that the manual gives it, through `clmux op`.

The daemon's catalogue drives the test, so a new parameter is covered at once, and a new kind of
parameter fails until it is given forms here. The reference is the same call made on the wire."""
import shlex

import numpy as np

from cli_support import FAILED, Shell
from wire import DTYPES, Refusal

# Pairs of a word on the command line and the value that it means.
FORMS_BY_TYPE = {
    "count": [("2", 2), ("3.0", 3)],
    "integer": [("0", 0), ("-1", -1)],
    "number": [("2", 2), ("2.5", 2.5), ("5e-1", 0.5)],
    "flag": [("true", True), ("False", False), ("1", True), ("0", False)],
    "dtype": [("f32", "f32"), ("float32", "f32")],
    "list": [("1", 1), ("1,0", [1, 0]), ("[2, 1, 0, 1]", [2, 1, 0, 1])],
}
FORMS_BY_NAME = {
    "bins": [("3", 3), ("0,2.5,6", [0, 2.5, 6]), ("[0, 2, 6]", [0, 2, 6])],
    "range": [("0,4", [0, 4]), ("(-1.5, 4)", [-1.5, 4])],
    "sigma": [("1", 1), ("0.5", 0.5), ("1,0", [1, 0]), ("[0,1.5]", [0, 1.5])],
    "axes": [("1,0", [1, 0]), ("[0,1]", [0, 1]), ("-1,0", [-1, 0])],
    "expr": [("a * 2", "a * 2")],
    "subscripts": [("ij->ji", "ij->ji"), ("...j", "...j")],
    "names": [("a", ["a"]), ("[a]", ["a"])],
}
VALUES = np.array([[1, 4, 2], [5, 3, 0]], "f4")
# An axis shows in the shape of a result. If that is empty, no kernel has to be compiled.
NO_VALUES = np.zeros((4, 0, 3), "f4")


def forms_of(param):
    if "choices" in param:
        return [(choice, choice) for choice in param["choices"]]
    return FORMS_BY_NAME.get(param["name"]) or FORMS_BY_TYPE[param["type"]]


def calls_of(entry, untried):
    """Varies one parameter at a time, with the others absent or in their first form."""
    usual = {param["name"]: forms_of(param)[0] for param in entry["params"]
             if param["required"] or param["name"] == "axis"}
    for param in untried:
        for form in forms_of(param):
            yield param, {**usual, param["name"]: form}


def inputs_of(entry):
    has_axis = any(param["name"] in ("axis", "axes") for param in entry["params"])
    values = NO_VALUES if has_axis and entry["name"] not in ("sum", "take") else VALUES
    return [np.array([1, 0]) if "dtypes" in operand else values for operand in entry["in"]]


def test_every_form_of_every_parameter(ops_daemon, ops_client, folder):
    """Parameters of one name and type are read alike, so each is tried until some call succeeds."""
    shell, checked = Shell(ops_daemon.socket, folder), set()
    for entry in ops_client.call("op.list"):
        untried = [param for param in entry["params"]
                   if (param["name"], param["type"]) not in checked]
        inputs = inputs_of(entry) if untried else []
        for index, array in enumerate(inputs):
            np.save(folder / f"{index}.npy", array)
        arguments = {"name": entry["name"], "in": [ops_client.upload(array) for array in inputs]}
        for param, call in calls_of(entry, untried):
            line = shlex.join(["op", entry["name"], *(f"{i}.npy" for i in range(len(inputs))),
                               *(f"{name}={form[0]}" for name, form in call.items())])
            try:
                made = ops_client.call("op", **arguments, params={k: v[1] for k, v in call.items()})
            except Refusal as refusal:
                shell.fails(line, FAILED, refusal.message)
                continue
            expected = ops_client.read(made["id"])
            result = shell.json(line)
            actual = np.array(result["data"], DTYPES[result["dtype"]]).reshape(result["shape"])
            np.testing.assert_array_equal(actual, expected, line, strict=True)
            checked.add((param["name"], param["type"]))
    assert {name for name, _ in checked} >= {*FORMS_BY_NAME, "axis", "keepdims", "mode", "address"}
