"""Sampling in NumPy's doubles, and shorthands for the tests of textures."""
import itertools

import numpy as np

from wire import DTYPES

FORMATS = list(itertools.product(["u8", "f16", "f32"], [1, 2, 4]))
SHAPES = [[13], [5, 7], [3, 6, 5]]


def random_texels(rng, dtype, shape, channels):
    shape = [*shape, channels] if channels > 1 else shape
    values = rng.integers(0, 256, shape) if dtype == "u8" else rng.uniform(-1, 1, shape)
    return values.astype(DTYPES[dtype])


def create(client, texels, channels=1, **modes):
    shape = texels.shape[:-1] if channels > 1 else texels.shape
    return client.call("texture.create", dtype=texels.dtype.name, shape=shape, channels=channels,
                       data=texels.tobytes(), **modes)["id"]


def read(client, texture, **box):
    result = client.call("texture.read", id=texture, **box)
    return np.frombuffer(result["data"], DTYPES[result["dtype"]]).reshape(result["shape"])


def axis_weights(coordinates, size, address, filter, normalized):
    """For each coordinate, the weight of every texel on the axis."""
    at = np.asarray(coordinates, np.float64) * (size if normalized else 1)
    with np.errstate(invalid="ignore"):
        at = np.fmod(at, 2 * size) if address in ("wrap", "mirror") else at.clip(-1, size + 1)
    defined = ~np.isnan(at)
    at = np.where(defined, at, 0) - (0.5 if filter == "linear" else 0)
    cell = np.floor(at).astype(int)
    fraction = (at - cell if filter == "linear" else np.zeros_like(at))[:, None]

    margin = 2 * size + 2
    mode = dict(clamp="edge", wrap="wrap", mirror="symmetric", border="constant")[address]
    owners = np.pad(np.arange(1, size + 1), margin, mode)[:, None] == np.arange(1, size + 1)
    weights = (1 - fraction) * owners[cell + margin] + fraction * owners[cell + margin + 1]
    return np.where(defined[:, None], weights, np.nan)


def sample(texels, dimensions, points, **modes):
    """`points` has a row of x, y, z for each result."""
    values = texels.astype(np.float64) / (255 if texels.dtype == np.uint8 else 1)
    values = np.broadcast_to(values, (len(points), *values.shape))
    for axis, size in enumerate(texels.shape[:dimensions]):
        weights = axis_weights(points[:, dimensions - 1 - axis], size, **modes)
        values = np.einsum("pi,pi...->p...", weights, values)
    return values
