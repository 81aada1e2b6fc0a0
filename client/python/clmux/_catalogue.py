"""The daemon's list of operations, from which the package knows their names and result types."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _dtypes
from ._dtypes import FLOAT32, FROM_WIRE, DType
from ._errors import TypeMismatchError, UnsupportedError

if TYPE_CHECKING:
    from ._connection import Connection


class Operation(NamedTuple):
    name: str
    # Whether it is elementwise and needs no parameters.
    is_ufunc: bool
    # For each input, whether it has a dtype of its own and so takes no part in promotion.
    stands_apart: tuple[bool, ...]
    # By the inputs' common dtype.
    results: dict[DType, DType]

    def result_of(self, dtype: DType) -> DType:
        if (result := self.results.get(dtype)) is None:
            takes_reals = _dtypes.canonical(dtype).kind == "c" and FLOAT32 in self.results
            wanted = "real numbers" if takes_reals else ", ".join(map(str, self.results))
            raise TypeMismatchError(f"{self.name} takes {wanted}, not {dtype}")
        return result


def operations(connection: Connection) -> dict[str, Operation]:
    """By name and by alias. The first call on a connection asks the daemon."""
    if not connection._operations and connection._has_arrays:
        entries = connection._channel.call_aside("op.list", {"promote": True})["ops"]
        connection._operations = {name: operation for entry in entries
                                  for operation in [_parse(entry)]
                                  for name in (entry["name"], *entry.get("aliases", ()))}
    return connection._operations


def _parse(entry: dict[str, Any]) -> Operation:
    # A later daemon may have dtypes that this package lacks.
    results = {FROM_WIRE[given]: FROM_WIRE[result]
               for given, result in (entry.get("results") or {}).items()
               if given in FROM_WIRE and result in FROM_WIRE}
    needs_params = any(each["required"] for each in entry["params"])
    return Operation(entry["name"], entry["elementwise"] and not needs_params,
                     tuple("dtypes" in each for each in entry["in"]), results)


def find(connection: Connection, name: str) -> Operation:
    if (operation := operations(connection).get(name)) is None:
        raise UnsupportedError(f"this daemon has no operation {name!r}")
    return operation
