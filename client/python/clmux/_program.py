"""Programs in OpenCL C, and their kernels as functions."""
from __future__ import annotations

import operator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes
from ._array import Array
from ._channel import PROMPT_BYTES
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError, NotFoundError, OutOfRangeError, TypeMismatchError
from ._objects import Resource
from ._texture import Sampler, Texture

if TYPE_CHECKING:
    from ._connection import Connection

Parameter = dict[str, Any]


@dataclass(frozen=True)
class Local:
    """The argument for a `local` pointer: this many bytes for each work-group."""

    nbytes: int


class Program(Resource):
    """From `build` or `preloaded`. Its kernels are `program.name` and `program["name"]`."""

    __slots__ = ("connection", "log", "_signatures")

    def __init__(self, connection: Connection, arguments: dict[str, object]) -> None:
        super().__init__(connection._channel)
        answer = self._channel.call("program.build", arguments, self)
        self.connection = connection
        self.log: str = answer["log"]
        self._signatures: dict[str, list[Parameter]] = answer["signatures"]

    @property
    def kernels(self) -> list[str]:
        return list(self._signatures)

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._signatures:
            raise NotFoundError(f"there is no kernel {name!r}; the program has {self.kernels}")
        return Kernel(self, name)

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except NotFoundError as error:
            raise AttributeError(str(error)) from None

    def __repr__(self) -> str:
        return f"<clmux.Program {' '.join(self._signatures)}>"


class Kernel:
    """Call it with one argument for each of its parameters."""

    def __init__(self, program: Program, name: str) -> None:
        self.name = name
        self._program = program
        self._parameters = program._signatures[name]

    def __call__(self, *args: Any, global_size: ShapeLike | None = None,
                 local_size: ShapeLike | None = None, offset: ShapeLike | None = None) -> None:
        """Queues a run, by default of one work-item for each element of the first array."""
        arguments, changes_shared = self._describe(args, global_size, local_size, offset)
        if changes_shared:
            self._program._channel.call("dispatch", arguments)
        else:
            self._program._channel.change("dispatch", arguments, PROMPT_BYTES)

    def time(self, *args: Any, global_size: ShapeLike | None = None,
             local_size: ShapeLike | None = None, offset: ShapeLike | None = None) -> float:
        """Runs the kernel, waits, and returns the seconds that it took on the device."""
        arguments, _ = self._describe(args, global_size, local_size, offset)
        answer = self._program._channel.call("dispatch", arguments | {"timing": True})
        return float(answer["device_ns"]) / 1e9

    def __repr__(self) -> str:
        parameters = ", ".join(f"{each['type']} {each['name']}" for each in self._parameters)
        return f"<clmux.Kernel {self.name}({parameters})>"

    def _describe(self, args: tuple[Any, ...], global_size: ShapeLike | None,
                  local_size: ShapeLike | None, offset: ShapeLike | None,
                  ) -> tuple[dict[str, Any], bool]:
        if len(args) != len(self._parameters):
            raise TypeMismatchError(
                f"{self!r} takes {len(self._parameters)} arguments, not {len(args)}")
        encoded, changes_shared = [], False
        for value, parameter in zip(args, self._parameters):
            if isinstance(value, np.ndarray) and _is_read_only_pointer(parameter):
                value = self._program.connection.asarray(value)
            if isinstance(value, Array):
                if global_size is None:
                    global_size = value.nbytes // (parameter.get("size") or value.itemsize)
                if not _is_read_only_pointer(parameter):
                    value._check_writable()
                    changes_shared |= value._root._is_shared
            encoded.append(self._encode(value, parameter))
        if global_size is None:
            raise InvalidArgumentError(f"{self.name} has no array argument, so give global_size")
        arguments = {"program": self._program, "kernel": self.name, "args": encoded}
        for key, sizes in ("global", global_size), ("local", local_size), ("offset", offset):
            if sizes is not None:
                arguments[key] = _dtypes.integers(sizes)
        return arguments, changes_shared

    def _encode(self, value: Any, parameter: Parameter) -> Any:
        if isinstance(value, (Array, Texture)):
            self._program.connection._check_owned(value)
            return {"buffer" if isinstance(value, Array) else "texture": value}
        if isinstance(value, Sampler):
            return {"sampler": asdict(value)}
        if isinstance(value, Local):
            return {"local": operator.index(value.nbytes)}
        if parameter["space"] != "private":
            wanted = "clmux.Local(nbytes)" if parameter["space"] == "local" else "a device array"
            raise TypeMismatchError(f"parameter {parameter['name']} of {self.name} takes {wanted}, "
                                    f"not {type(value).__name__}")
        if isinstance(value, (bytes, bytearray, memoryview)):
            return {"bytes": bytes(value)}
        if isinstance(value, (np.ndarray, np.generic)):
            if value.dtype.kind == "V":
                return {"bytes": value.astype(value.dtype.newbyteorder("=")).tobytes()}
            value = value.tolist()
        if isinstance(value, complex):
            return value.real, value.imag
        if isinstance(value, (tuple, list)):
            return [self._encode_number(each, parameter) for each in value]
        return self._encode_number(value, parameter)

    def _encode_number(self, value: Any, parameter: Parameter) -> int | float:
        if isinstance(value, (float, np.floating)):
            return float(value)
        if not isinstance(value, (int, np.integer, np.bool_)):
            raise TypeMismatchError(f"parameter {parameter['name']} of {self.name} is a "
                                    f"{parameter['type']}, not a {type(value).__name__}")
        if not -2**63 <= int(value) < 2**64:
            raise OutOfRangeError(f"{value} does not fit parameter {parameter['name']}")
        return int(value)


def _is_read_only_pointer(parameter: Parameter) -> bool:
    space = parameter["space"]
    return bool(space == "constant" or space == "global" and parameter["const"])
