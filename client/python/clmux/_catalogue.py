"""The daemon's list of operations, from which the package knows their names and result types."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _dtypes, _released
from ._dtypes import DType
from ._errors import TypeMismatchError, UnsupportedError

if TYPE_CHECKING:
    from ._connection import Connection


class Operation(NamedTuple):
    name: str
    # Whether it is elementwise and needs no parameters.
    is_ufunc: bool
    # For each input, whether it has a dtype of its own and so takes no part in promotion.
    stands_apart: tuple[bool, ...]
    # By the name of the inputs' common dtype. It is empty if a parameter decides the result.
    results: dict[str, str]

    def result_of(self, dtype: DType) -> DType:
        result = self.results.get(_dtypes.WIRE_NAMES[_dtypes.canonical(dtype)])
        if result is None:
            takes_reals = dtype.kind == "c" and "f32" in self.results
            wanted = "real numbers" if takes_reals else ", ".join(
                _dtypes.FROM_WIRE[name].name for name in self.results)
            raise TypeMismatchError(f"{self.name} takes {wanted}, not {dtype}")
        return _dtypes.FROM_WIRE[result]


def operations(connection: Connection) -> dict[str, Operation]:
    """By name and by alias. The first call on a connection asks the daemon."""
    if not connection._operations and connection._has_arrays:
        entries = connection._channel.call_aside("op.list", {"promote": True})["ops"]
        connection._operations = {name: operation for entry in entries
                                  for operation in [_parse(entry)]
                                  for name in (entry["name"], *entry.get("aliases", ()))}
    return connection._operations


def _parse(entry: dict[str, Any]) -> Operation:
    needs_params = any(each["required"] for each in entry["params"])
    return Operation(entry["name"], entry["elementwise"] and not needs_params,
                     tuple("dtypes" in each for each in entry["in"]), entry.get("results") or {})


def has(connection: Connection, name: str) -> bool:
    return name in (operations(connection) or _released.OPERATIONS)


def find(connection: Connection, name: str) -> Operation:
    if (operation := operations(connection).get(name)) is None:
        raise UnsupportedError(f"this daemon has no operation {name!r}")
    return operation
