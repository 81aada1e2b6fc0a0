"""A kernel's arguments and sizes, from the forms that PyOpenCL takes to those of the wire."""
from __future__ import annotations

import operator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes
from ._array import Array
from ._dtypes import DType, Shape, ShapeLike
from ._errors import InvalidArgumentError, OutOfRangeError, TypeMismatchError
from ._lending import Loans
from ._texture import Sampler, Texture

if TYPE_CHECKING:
    from ._connection import Connection


@dataclass(frozen=True)
class Local:
    """The argument for a `local` pointer: this many bytes for each work-group."""

    nbytes: int


class Parameter:
    """One parameter of a kernel, as `program.build` describes it."""

    def __init__(self, kernel: str, description: dict[str, Any]) -> None:
        self.declaration = f"{description['type']} {description['name']}"
        self._title = f"parameter {description['name']} of {kernel}"
        self._type: str = description["type"]
        self._space: str = description["space"]
        self._dtype = _dtypes.FROM_WIRE.get(description.get("dtype", ""))
        self._width: int = description.get("width", 1)
        self._size: int | None = description.get("size")
        self._is_pointer = self._space in ("global", "constant") and "image" not in self._type[:5]
        self.is_read_only: bool = (self._space == "constant"
                                   or self._space == "global" and description["const"])

    def upload(self, connection: Connection, value: Any) -> Any:
        """Host data for a pointer that the kernel only reads becomes a device array."""
        if isinstance(value, (np.ndarray, np.void)):
            return connection.asarray(value)
        if (view := _memory_of(value)) is None:
            return value
        if view.format not in ("B", "c") and self._dtype is not None:
            return connection.asarray(np.asarray(view))
        dtype = np.dtype(np.uint8) if self._dtype is None else self._dtype
        if view.nbytes % dtype.itemsize:
            raise self._mismatch(f"points to {dtype}, which {view.nbytes} bytes do not make up")
        return connection.asarray(np.frombuffer(view.tobytes(), dtype))

    def count_in(self, array: Array) -> int:
        """The default global size: the array's elements, counted in this parameter's type."""
        count, rest = divmod(array._nbytes, self._size or array.itemsize)
        if rest and self._width > 1:
            raise InvalidArgumentError(
                f"{self._title} is a {self._type} with elements of {self._size} bytes, but shape "
                f"{array._shape} of {array._dtype} is not a whole number of them; pad the array, "
                "or give global_size")
        return count

    def encode(self, connection: Connection, value: Any, loans: Loans) -> Any:
        if isinstance(value, Array):
            connection._check_owned(value)
            if value._dtype.kind == "V":
                self._check_structure(value._dtype)
                return {"memory": loans.lend(value, not self.is_read_only)}
            if self._width == 3 and value._shape[-1:] == (3,):
                raise self._mismatch(
                    f"is a {self._type}, and a 3-vector takes the room of 4, but the array has "
                    f"shape {value._shape}; pad its last axis to 4, or declare a pointer to "
                    "scalars and use vload3")
            return {"buffer": loans.lend(value, not self.is_read_only)}
        if isinstance(value, Texture):
            connection._check_owned(value)
            return {"texture": value}
        if self._space == "private":
            return self._encode_value(value)
        if self._space == "local":
            return {"local": self._local_bytes(value)}
        if value is None and self._is_pointer:
            return {"memory": 0}
        wanted = "a device array" if self._is_pointer else "a texture"
        raise self._mismatch(f"takes {wanted}, not {type(value).__name__}")

    def _mismatch(self, complaint: str) -> TypeMismatchError:
        return TypeMismatchError(f"{self._title} {complaint}")

    def _check_structure(self, dtype: DType) -> None:
        """The daemon sees only bytes, and so cannot refuse a wrong stride or wrong fields."""
        is_vector_or_struct = self._dtype is None or self._width > 1
        if is_vector_or_struct and self._size not in (None, 1, dtype.itemsize):
            raise self._mismatch(
                f"is a {self._type} with elements of {self._size} bytes, but those of the array "
                f"take {dtype.itemsize}; make its dtype with align=True, and pad 3-vectors to 4")
        if self._dtype is not None and _dtypes.field_types(dtype) != {self._dtype}:
            raise self._mismatch(f"points to {self._dtype}, unlike the fields of {dtype}")

    def _local_bytes(self, value: Any) -> int:
        if isinstance(value, Local):
            return operator.index(value.nbytes)
        # PyOpenCL's LocalMemory has a size in bytes. That of an array is in elements.
        if hasattr(value, "size") and not hasattr(value, "shape"):
            return operator.index(value.size)
        raise self._mismatch(f"takes clmux.Local(nbytes), not {type(value).__name__}")

    def _encode_value(self, value: Any) -> Any:
        if type(value) is float:
            return value
        if isinstance(value, (np.ndarray, np.generic)):
            return self._encode_numpy(value)
        if isinstance(value, Sampler):
            return {"sampler": asdict(value)}
        if isinstance(value, complex):
            return value.real, value.imag
        if isinstance(value, (tuple, list)):
            return [self._encode_number(each) for each in value]
        if not isinstance(value, int) and (view := _memory_of(value)) is not None:
            if self._dtype is None or view.format in ("B", "c") or view.format.startswith("T"):
                return {"bytes": view.tobytes()}
            return self._encode_numpy(np.asarray(view))  # typed, as ctypes.c_int(3) is
        return self._encode_number(value)

    def _encode_numpy(self, value: np.ndarray[Any, Any] | np.generic) -> Any:
        dtype, wanted = value.dtype, self._dtype
        is_raw = wanted is None or dtype == np.uint8 and value.size > self._width
        if dtype.kind == "V" or is_raw and value.nbytes == self._size and dtype.kind in "biufc":
            return {"bytes": value.astype(dtype.newbyteorder("=")).tobytes()}
        if wanted is not None and dtype.itemsize == wanted.itemsize and (
                dtype.kind + wanted.kind in ("iu", "ui")):
            value = value.astype(wanted)  # as C converts -1 to an unsigned type
        if dtype.kind == "c" and value.size == 1:
            return self._encode_value(complex(value.item()))
        numbers = [self._encode_number(each) for each in value.reshape(-1).tolist()]
        if len(numbers) == 1:
            return numbers[0]
        return numbers[:3] if self._width == 3 and len(numbers) == 4 else numbers

    def _encode_number(self, value: Any) -> int | float:
        if isinstance(value, (float, np.floating)):
            return float(value)
        if not isinstance(value, (int, np.integer, np.bool_)):
            raise self._mismatch(f"is a {self._type}, not a {type(value).__name__}")
        if not -2**63 <= int(value) < 2**64:
            raise OutOfRangeError(f"{value} does not fit {self._title}")
        return int(value)


def _memory_of(value: Any) -> memoryview | None:
    """The contents of anything with the buffer protocol, such as bytes or a ctypes structure."""
    try:
        return None if isinstance(value, np.generic) else memoryview(value)
    except TypeError:
        return None


def grid(global_size: ShapeLike, local_size: ShapeLike | None, offset: ShapeLike | None,
         counts_groups: bool) -> dict[str, Any]:
    """The sizes of a dispatch. With `counts_groups` the global size is in work-groups."""
    extents = _dtypes.integers(global_size) or (1,)  # the shape of a single element is ()
    sizes: dict[str, Shape] = {"global": extents}
    if local_size is not None:
        group = sizes["local"] = _dtypes.integers(local_size)
        if counts_groups:
            rank = max(len(extents), len(group))
            group = sizes["local"] = group + (1,) * (rank - len(group))
            sizes["global"] = tuple(map(operator.mul, extents + (1,) * rank, group))
    if offset is not None:
        sizes["offset"] = _dtypes.integers(offset)
    return sizes
