"""Products of arrays: matrix, inner, outer and tensor products, and `einsum`.

The shapes of results are worked out here, so that nothing has to wait for the daemon."""
from __future__ import annotations

import collections
import functools
import re
import string
from typing import TYPE_CHECKING, Any, Sequence, Union

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _elementwise, _operands, _views
from ._buffer import Buffer
from ._dtypes import Shape, ShapeLike
from ._errors import InvalidArgumentError, TooLargeError, TypeMismatchError
from ._ledger import PROMPT_BYTES
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array

__all__ = ["dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot", "vdot", "vecdot"]

EINSUM_OPERANDS_MAX = 16
_WORD = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"
_SUBSCRIPTS = re.compile(rf"({_WORD}(?:,{_WORD})*)(?:->({_WORD}))?")
# The name of an axis in einsum: a letter, or for an axis of an ellipsis its index from the end.
Label = Union[str, int]


def _run(name: str, factors: Sequence[Array], shape: Shape,
         params: dict[str, Any] | None = None) -> Array:
    """A product can take long for its size, so it is sent at once."""
    first = factors[0]
    return _operands.run(first._connection, name, factors, shape, first._dtype, params,
                         PROMPT_BYTES)


def _promoted(*values: Any) -> list[Array]:
    """NumPy's products make arrays of Python numbers first, so `uint8` times 2 is `int64` here."""
    return _operands.promoted(*(np.asarray(each) if type(each) in _operands.PYTHON_NUMBERS else each
                                for each in values))


def _factors(x1: Any, x2: Any) -> Sequence[Array]:
    """`_promoted`, with a short cut for two arrays that are ready as they are."""
    if (isinstance(x1, Buffer) and isinstance(x2, Buffer) and x1._dtype is x2._dtype
            and x1._connection is x2._connection):
        return _operands.checked(x1), _operands.checked(x2)
    return _promoted(x1, x2)


@functools.lru_cache(maxsize=1024)
def _matmul_shape(a: Shape, b: Shape) -> Shape:
    if not a or not b or a[-1] != b[-2 if len(b) > 1 else 0]:
        raise InvalidArgumentError(f"cannot multiply shapes {a} and {b} as matrices")
    return _dtypes.broadcast(a[:-2], b[:-2]) + a[-2:-1] + (b[-1:] if len(b) > 1 else ())


def matmul(x1: Operand, x2: Operand, /, out: Array | None = None) -> Array:
    """As `numpy.matmul`."""
    a, b = _factors(x1, x2)
    shape = _matmul_shape(a._shape, b._shape)
    if not shape:
        result = _inner_product(a, b)
    elif a._dtype.kind in "fc" or a._connection._has_arrays:
        result = _run("matmul", (a, b), shape)
    else:
        raise TypeMismatchError(f"this daemon is too old for a matmul of {a.dtype}; upgrade it")
    return result if out is None else _elementwise.store_exactly(result, out)


def _inner_product(a: Array, b: Array) -> Array:
    """Of two vectors. The daemon's `dot` compensates for rounding, which `matmul` does not."""
    if a._dtype.kind == "b":
        return (a & b).any()
    return _operands.run(a._connection, "dot", (a, b), (), a._dtype, None, a._nbytes)


def tensordot(x1: Operand, x2: Operand, /, axes: int | Sequence[ShapeLike] = 2) -> Array:
    """As `numpy.tensordot`."""
    a, b = _promoted(x1, x2)
    pair: Any = axes
    if isinstance(pair, (int, np.integer)):
        count = int(pair)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise InvalidArgumentError(
                f"cannot sum over {count} axes of shapes {a.shape} and {b.shape}")
        pair = range(a.ndim - count, a.ndim), range(count)
    of_a, of_b = pair
    of_a, of_b = _dtypes.as_axes(of_a, a.shape), _dtypes.as_axes(of_b, b.shape)
    if [a.shape[axis] for axis in of_a] != [b.shape[axis] for axis in of_b]:
        raise InvalidArgumentError(
            f"the axes {of_a} of shape {a.shape} do not match the axes {of_b} of shape {b.shape}")
    shape = [extent for x, summed in ((a, of_a), (b, of_b))
             for axis, extent in enumerate(x.shape) if axis not in summed]
    return _run("tensordot", (a, b), _dtypes.as_shape(shape), {"axes": (of_a, of_b)})


def dot(a: Operand, b: Operand, /, out: Array | None = None) -> Array:
    """As `numpy.dot`, except that floats keep their precision beside a Python number."""
    for x, number in (a, b), (b, a):
        if type(number) in _operands.PYTHON_NUMBERS and _operands.checked(x).dtype.kind in "fc":
            return _elementwise.store_exactly(_elementwise.apply("mul", (a, b)), out)
    first, second = _factors(a, b)
    if not first.ndim or not second.ndim:
        result = first * second
    elif second.ndim > 2:
        result = tensordot(first, second, (-1, -2))
    else:
        result = matmul(first, second)
    return _elementwise.store_exactly(result, out)


def inner(a: Operand, b: Operand, /) -> Array:
    """As `numpy.inner`."""
    first, second = _promoted(a, b)
    return tensordot(first, second, (-1, -1) if first.ndim and second.ndim else 0)


def _conjugate(x: Array) -> Array:
    return x.conj() if x._dtype.kind == "c" else x


def vdot(a: Operand, b: Operand, /) -> Array:
    """As `numpy.vdot`."""
    first, second = _promoted(a, b)
    return matmul(_conjugate(first).ravel(), second.ravel())


def vecdot(x1: Operand, x2: Operand, /, out: Array | None = None, *, axis: int = -1) -> Array:
    """As `numpy.vecdot`: the sum of `conj(x1) * x2` along an axis, which is not broadcast."""
    a, b = (_with_axis_last(x, axis) for x in _promoted(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise InvalidArgumentError(
            f"axis {axis} has {a.shape[-1]} elements in x1, but {b.shape[-1]} in x2")
    return einsum("...i,...i", _conjugate(a), b, out=out)


def _with_axis_last(x: Array, axis: int) -> Array:
    last = _dtypes.as_axis(axis, x.shape)
    return _views.permuted(x, [*(each for each in range(x.ndim) if each != last), last])


def outer(a: Operand, b: Operand, /, out: Array | None = None) -> Array:
    """As `numpy.outer`."""
    first, second = _promoted(a, b)
    return _elementwise.store_exactly(first.reshape(first.size, 1) * second.ravel(), out)


def kron(a: Operand, b: Operand, /) -> Array:
    """As `numpy.kron`, for up to four axes."""
    first, second = _promoted(a, b)
    rank = max(first.ndim, second.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x.shape for x in (first, second))
    product = (first.reshape([n for extent in blocks for n in (extent, 1)])
               * second.reshape([n for extent in block for n in (1, extent)]))
    return product.reshape([count * extent for count, extent in zip(blocks, block)])


def _labels(word: str, ellipsis_rank: int) -> tuple[Label, ...]:
    before, ellipsis, after = word.partition("...")
    return (*before, *range(-ellipsis_rank if ellipsis else 0, 0), *after)


@functools.lru_cache(maxsize=256)
def _parse(subscripts: str, shapes: tuple[Shape, ...]
           ) -> tuple[list[tuple[Label, ...]], tuple[Label, ...], Shape]:
    """The labels of each operand's axes, those of the result's, and the result's shape."""
    def refusal(reason: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"the subscripts {subscripts!r} {reason}")

    if not (match := _SUBSCRIPTS.fullmatch(subscripts)):
        raise refusal("are not words of letters, each with at most one '...'")
    words = match[1].split(",")
    inputs = [_labels(word, len(shape) - len(word) + 3) for word, shape in zip(words, shapes)]
    if len(words) != len(shapes) or list(map(len, inputs)) != list(map(len, shapes)):
        raise refusal(f"do not suit operands of the shapes {', '.join(map(str, shapes))}")
    extents: dict[Label, int] = {}
    for labels, shape in zip(inputs, shapes):
        for label, extent in zip(labels, shape):
            if extents.get(label, 1) == 1:
                extents[label] = extent
            if extent not in (1, extents[label]) or extent != shape[labels.index(label)]:
                raise refusal(f"join axes of different lengths in {', '.join(map(str, shapes))}")

    uses = collections.Counter(filter(str.isalpha, match[1]))
    implied = "..." + "".join(sorted(letter for letter in uses if uses[letter] == 1))
    word, ellipsis_rank = implied if match[2] is None else match[2], len(extents) - len(uses)
    result = _labels(word, ellipsis_rank)
    if len(extents.keys() & result) < len(result) or ellipsis_rank and "..." not in word:
        raise refusal("must give the result different letters of the operands', and their '...'")
    return inputs, result, _dtypes.as_shape([extents[label] for label in result])


def _from_sublists(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """For the form in which each operand is followed by a list of numbers."""
    letters = dict(enumerate(string.ascii_uppercase + string.ascii_lowercase))

    def word(sublist: Sequence[Any]) -> str:
        try:
            return "".join("..." if each is ... else letters[each] for each in sublist)
        except KeyError:
            raise InvalidArgumentError(f"the subscripts {sublist} must be from 0 to 51") from None

    result = f"->{word(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(word, arguments[1::2])) + result, arguments[:-1:2]


def einsum(subscripts: Any, /, *operands: Any, out: Array | None = None, dtype: DTypeLike = None,
           optimize: Any = False) -> Array:
    """As `numpy.einsum`. The daemon always chooses the order, so `optimize` has no effect."""
    values: Sequence[Any] = operands
    if not isinstance(subscripts, str):
        subscripts, values = _from_sublists((subscripts, *operands))
    if len(values) > EINSUM_OPERANDS_MAX:
        raise TooLargeError(f"einsum takes {EINSUM_OPERANDS_MAX} operands, not {len(values)}")
    factors = _promoted(*values)
    if dtype is not None:
        factors = [_operands.cast(x, _dtypes.canonical(dtype)) for x in factors]
    subscripts = subscripts.replace(" ", "")
    inputs, labels, shape = _parse(subscripts, tuple([x._shape for x in factors]))
    if len(factors) == 1 and labels and set(labels) == set(inputs[0]):
        # As in NumPy, this is a view, through which a diagonal can be assigned.
        axes = list(zip(inputs[0], _views.strides_of(factors[0])))
        result = _views.strided(factors[0], shape, tuple(
            sum(stride for each, stride in axes if each == label) for label in labels))
    else:
        result = _run("einsum", factors, shape, {"subscripts": subscripts})
    return _elementwise.store_exactly(result, out)
