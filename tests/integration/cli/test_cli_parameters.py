"""Each parameter of the operations, in each form that the manual gives it, through `clmux op`.

The daemon's catalogue drives the test, so a new parameter is covered at once, and a new kind of
parameter fails until it is given forms here. The reference is the same call made on the wire.
Operations that share a parameter parse it alike, so it is tried until one of them accepts it."""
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
    "list": [("1", 1), ("1,", [1]), ("[1, 0]", [1, 0]), ("1,2,0,1", [1, 2, 0, 1]), ("[]", [])],
}
FORMS_BY_NAME = {
    "bins": [("3", 3), ("0,2.5,6", [0, 2.5, 6]), ("[0, 2, 6]", [0, 2, 6])],
    "range": [("0,4", [0, 4]), ("(-1.5, 4)", [-1.5, 4])],
    "sigma": [("1", 1), ("0.5", 0.5), ("1,0", [1, 0]), ("[0,1.5]", [0, 1.5])],
    "axes": [("1,0", [1, 0]), ("[0,1]", [0, 1]), ("-1,0", [-1, 0]),
             ("[[0], [0]]", [[0], [0]])],
    "subscripts": [("ij->ji", "ij->ji")],
    "expr": [("a * 2", "a * 2")],
    "names": [("a", ["a"]), ("[a]", ["a"])],
}
VALUES = np.array([[1, 4, 2], [5, 3, 0]], "f4")
SPECIAL_INPUTS = {"cholesky": [np.array([[4, 1], [1, 3]], "f4")], "bincount": [np.array([1, 0])],
                  "pad": [VALUES, 7], "searchsorted": [np.sort(VALUES[0]), VALUES]}


def forms_of(param):
    if "choices" in param:
        return [(choice, choice) for choice in param["choices"]]
    return FORMS_BY_NAME.get(param["name"]) or FORMS_BY_TYPE[param["type"]]


def calls_of(entry, accepted):
    """Varies one parameter at a time, with the others absent or in their first form."""
    usual = {param["name"]: forms_of(param)[0] for param in entry["params"] if param["required"]}
    for param in entry["params"]:
        for form in forms_of(param):
            if (key := (param["name"], param["type"], form[0])) not in accepted:
                yield key, {**usual, param["name"]: form}


def inputs_of(entry):
    usual = [np.array([1, 0]) if "dtypes" in operand else VALUES for operand in entry["in"]]
    return [VALUES] * entry["updates"] + SPECIAL_INPUTS.get(entry["name"], usual)


def offer(client, file, value):
    """An input as a word of the command line, and as an operand on the wire."""
    if not isinstance(value, np.ndarray):
        return str(value), {"scalar": value}
    np.save(file, value)
    return file.name, client.upload(value)


def test_every_form_of_every_parameter(ops_daemon, ops_client, folder):
    shell, accepted, catalogue = Shell(ops_daemon.socket, folder), set(), ops_client.call("op.list")
    for entry in catalogue:
        inputs = inputs_of(entry)
        for key, call in calls_of(entry, accepted):
            words, ids = zip(*(offer(ops_client, folder / f"{index}.npy", value)
                               for index, value in enumerate(inputs))) if inputs else ((), ())
            line = shlex.join(["op", entry["name"], *words,
                               *(f"{name}={form[0]}" for name, form in call.items())])
            try:
                made = ops_client.call("op", name=entry["name"], in_=ids[entry["updates"]:],
                                       out=ids[0] if entry["updates"] else None,
                                       params={name: form[1] for name, form in call.items()})
            except Refusal:
                shell.fails(line, FAILED, f"{entry['name']}: ")
                continue
            result = shell.json(line)
            dtype = DTYPES[result["dtype"]]
            parts = np.array(result["data"], dtype.type().real.dtype).ravel()
            np.testing.assert_array_equal(parts.view(dtype).reshape(result["shape"]),
                                          ops_client.read(made["id"]), line, strict=True)
            accepted.add(key)
    assert {name for name, _, _ in accepted} == {
        param["name"] for entry in catalogue for param in entry["params"]}
    assert ("axes", "list", "[[0], [0]]") in accepted
