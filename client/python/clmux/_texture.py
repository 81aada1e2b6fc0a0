"""Textures. Their texels come and go through device arrays, so any size takes the fast route."""
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _dtypes
from ._array import Array
from ._dtypes import DType, Shape, ShapeLike
from ._errors import InvalidArgumentError, TypeMismatchError
from ._functions.images import Address
from ._objects import Resource
from ._operands import Operand

if TYPE_CHECKING:
    from ._connection import Connection

Filter = Literal["point", "linear"]
_DTYPES = tuple(map(np.dtype, ("uint8", "float16", "float32")))


@dataclass(frozen=True)
class Sampler:
    """The argument for a kernel's `sampler_t`."""

    address: Address = "clamp"
    filter: Filter = "point"
    normalized: bool = False


class Texture(Resource):
    """From `Connection.texture`. It is the argument for a kernel's `image1d_t` to `image3d_t`."""

    def __init__(self, connection: Connection, texels: Operand, channels: int) -> None:
        super().__init__(connection._channel)
        source = connection.asarray(texels)
        if source.dtype not in _DTYPES:
            raise TypeMismatchError(
                f"a texture holds uint8, float16 or float32, not {source.dtype}")
        self._connection = connection
        self._dtype = source.dtype
        self._texel: Shape = () if channels == 1 else (channels,)
        self._shape = self._without_channels(source.shape)
        self._channel.call("texture.create", {"buffer": source._with_id(), "channels": channels},
                           self)

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def shape(self) -> Shape:
        """In texels, without the channels."""
        return self._shape

    @property
    def channels(self) -> int:
        return self._texel[0] if self._texel else 1

    @property
    def dtype(self) -> DType:
        return self._dtype

    def __repr__(self) -> str:
        return f"<clmux.Texture shape={self._shape} channels={self.channels} dtype={self._dtype}>"

    def _without_channels(self, shape: Shape) -> Shape:
        if self._texel and shape[-1:] != self._texel:
            raise InvalidArgumentError(f"shape {shape} does not end with {self.channels} channels")
        return shape[:len(shape) - len(self._texel)]

    def write(self, texels: Operand, offset: ShapeLike | None = None) -> None:
        """Replaces the region that starts at `offset`, which is in the order of `shape`."""
        source = self._connection.asarray(texels, self._dtype)
        self._channel.change("texture.write", {
            "id": self, "buffer": source._with_id(), "shape": self._without_channels(source.shape),
            "offset": None if offset is None else _dtypes.integers(offset)}, source.nbytes)

    def array(self) -> Array:
        """A copy of the texels on the device."""
        return self._connection._filled_by("texture.read", {"id": self}, "buffer",
                                           self._shape + self._texel, self._dtype)

    def numpy(self) -> NDArray[Any]:
        return self.array().numpy()

    def sample(self, coordinates: Operand, *, address: Address = "clamp", filter: Filter = "point",
               normalized: bool = False) -> Array:
        """Looks up points whose last axis is (x, y) or (x, y, z); a 1-D texture takes plain x."""
        points = self._connection.asarray(coordinates, np.float32)
        rank, shape = len(self._shape), points.shape
        if rank > 1:
            if shape[-1:] != (rank,):
                raise InvalidArgumentError(
                    f"shape {shape} does not end with the {rank} coordinates of a point")
            shape = shape[:-1]
        result = Array(self._connection, shape + self._texel, points.dtype)
        self._channel.create(result, "texture.sample", {
            "texture": self, "coordinates": points._with_id(), "address": address, "filter": filter,
            "normalized": bool(normalized)}, result.nbytes, "out")
        return result
