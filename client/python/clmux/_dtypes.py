"""Element types: their names on the wire, and NumPy 2's promotion under any version of NumPy."""
from __future__ import annotations

import functools
import math
import operator
from typing import Any, SupportsIndex, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import InvalidArgumentError, OutOfRangeError, TypeMismatchError

DType = np.dtype[Any]
Shape = tuple[int, ...]
ShapeLike = Union[SupportsIndex, Sequence[SupportsIndex]]
Number = Union[bool, int, float, complex]

RANK_MAX = 8
BOOL: DType = np.dtype(np.bool_)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

FROM_WIRE: dict[str, DType] = {
    f"{code[0]}{8 * int(code[1:])}": np.dtype(code)
    for code in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split()} | {"bool": BOOL}
WIRE_NAMES = {dtype: name for name, dtype in FROM_WIRE.items()}
# One object for each type, so that the hot paths can compare with `is`.
_CANONICAL = {dtype: dtype for dtype in WIRE_NAMES}
_INTEGER_RANGES = {dtype: range(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max) + 1)
                   for dtype in WIRE_NAMES if dtype.kind in "iu"}


def canonical(dtype: DTypeLike) -> DType:
    given = np.dtype(dtype)
    found = _CANONICAL.get(given if given.isnative else given.newbyteorder("="))
    if found is not None:
        return found
    if given.names:
        raise TypeMismatchError(f"only your own kernels compute with the structured dtype "
                                f"{given}; view the array as a plain dtype")
    raise TypeMismatchError(f"dtype {given} cannot live on a device; use bool, an "
                            "integer, float16 to float64, complex64 or complex128")


def storable(dtype: DTypeLike) -> DType:
    """`canonical`, or a structured dtype, whose arrays the daemon sees as flat bytes."""
    given = np.dtype(dtype)
    if not given.names or given.hasobject or not given.itemsize:
        return canonical(given)
    return given if given.isnative else given.newbyteorder("=")


def field_types(dtype: DType) -> set[DType]:
    if dtype.base.names is None:
        return {dtype.base}
    return {each for name in dtype.base.names for each in field_types(dtype.base[name])}


def wire_layout(shape: Shape, dtype: DType) -> tuple[str, Shape]:
    """The dtype and the shape under which other programs see an array, and an old daemon does."""
    if dtype.kind == "V":
        return "u8", (math.prod(shape) * dtype.itemsize,)
    return "u8" if dtype is BOOL else WIRE_NAMES[dtype], shape


def wire_itemsize(dtype: DType) -> int:
    """The unit of offsets and counts on the wire."""
    return 1 if dtype.kind == "V" else dtype.itemsize


def promote(first: DType, second: DType) -> DType:
    return first if first is second else _CANONICAL[np.promote_types(first, second)]


def promote_weakly(dtype: DType, number: Number) -> DType:
    """A Python number brings its kind but not its precision."""
    kind = dtype.kind
    if isinstance(number, complex):
        return promote(dtype, COMPLEX64 if kind in "fc" else COMPLEX128)
    if isinstance(number, float):
        return dtype if kind in "fc" else FLOAT64
    return INT64 if kind == "b" and not isinstance(number, bool) else dtype


def common(types: Sequence[Any]) -> DType:
    """Of dtypes, and of the types of Python numbers, which count as `promote_weakly` says."""
    dtypes = {canonical(each) for each in types if not isinstance(each, type)}
    dtype = dtypes.pop() if len(dtypes) == 1 else _CANONICAL[np.result_type(BOOL, *dtypes)]
    for each in types:
        if isinstance(each, type):
            dtype = promote_weakly(dtype, each())
    return dtype


def real_part(dtype: DType) -> DType:
    return FROM_WIRE[f"f{4 * dtype.itemsize}"] if dtype.kind == "c" else dtype


def fits(number: int, dtype: DType) -> bool:
    return number in _INTEGER_RANGES[dtype]


def element(number: Any, dtype: DType) -> Any:
    """A number as the wire wants it for this dtype, converted as NumPy's assignment does."""
    kind = dtype.kind
    if kind == "f":
        return float(number)
    if kind == "c":
        number = complex(number)
        return number.real, number.imag
    if kind == "b":
        return int(bool(number))
    if not fits(int(number), dtype):
        raise OutOfRangeError(f"{number} does not fit {dtype}")
    return int(number)


def plain(values: ArrayLike, dtype: DTypeLike = None) -> NDArray[Any]:
    """A C-ordered array in this machine's byte order, which is the wire's."""
    if isinstance(values, np.ma.MaskedArray):
        raise TypeMismatchError("a masked array would lose its mask; pass its filled() values")
    host = np.asarray(values, dtype)
    return np.asarray(host, storable(host.dtype), order="C")


def integers(values: ShapeLike) -> Shape:
    if type(values) is tuple:
        return tuple(map(operator.index, values))
    try:
        return (operator.index(values),)  # type: ignore[arg-type]
    except TypeError:
        return tuple(map(operator.index, values))  # type: ignore[arg-type]


def as_shape(values: ShapeLike) -> Shape:
    shape = integers(values)
    if len(shape) > RANK_MAX or shape and min(shape) < 0:
        raise InvalidArgumentError(
            f"shape {shape} must have at most {RANK_MAX} extents, none of them negative")
    return shape


def as_axis(axis: SupportsIndex, shape: Shape) -> int:
    number = operator.index(axis)
    if not -len(shape) <= number < len(shape):
        raise OutOfRangeError(f"there is no axis {number} in shape {shape}")
    return number % len(shape)


def as_axes(axis: ShapeLike | None, shape: Shape) -> Shape:
    """None stands for all."""
    if axis is None:
        return tuple(range(len(shape)))
    axes = tuple([as_axis(each, shape) for each in integers(axis)])
    if len(set(axes)) != len(axes):
        raise InvalidArgumentError(f"axis {axis} repeats itself")
    return axes


@functools.lru_cache(maxsize=1024)
def c_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1:]) for axis in range(len(shape)))


@functools.lru_cache(maxsize=1024)
def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InvalidArgumentError(
            f"shapes {' and '.join(map(str, shapes))} do not broadcast together") from None
