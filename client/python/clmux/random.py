"""Random arrays, made on the device. It has NumPy's forms, but not NumPy's numbers.

    rng = clmux.random.default_rng(7)
    x = rng.standard_normal((1000, 3), dtype=np.float32)

A generator is a seed and the number of its next stream, both kept here, and each draw takes one
stream. Uniform and normal floats, integers and permutations are the same bits on every device. The
other distributions apply the device's own functions to those, so they may differ in rounding."""
from __future__ import annotations

import math
import operator
import os
import threading
from typing import TYPE_CHECKING, Any, Callable, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _default, _dtypes, _elementwise, _operands
from . import _functions as xp
from ._buffer import Buffer
from ._dtypes import BOOL, FLOAT32, FLOAT64, WIRE_NAMES, DType, Shape, ShapeLike
from ._errors import InvalidArgumentError, TooLargeError, TypeMismatchError, UnsupportedError
from ._operands import Operand

if TYPE_CHECKING:
    from ._array import Array
    from ._connection import Connection

Seed = Union[int, ArrayLike, "np.random.SeedSequence", None]
Size = Union[ShapeLike, None]

# Counts are drawn from a table that spans this many deviations each way, and this many counts more.
# What lies beyond is less likely than the smallest step of a uniform double.
_TABLE_DEVIATIONS, _TABLE_MARGIN, _TABLE_MAX = 10, 40, 1 << 24
_lock = threading.Lock()


def _key_of(seed: Seed) -> int:
    """A seed of 64 bits is the daemon's own, so that other languages get the same numbers."""
    if seed is None:
        return int.from_bytes(os.urandom(8), "little")
    if isinstance(seed, (int, np.integer)) and 0 <= int(seed) < 2**64:
        return int(seed)
    if not isinstance(seed, np.random.SeedSequence):
        seed = np.random.SeedSequence(seed)  # type: ignore[arg-type]
    return int(seed.generate_state(1, np.uint64)[0])


def _is_number(value: Any) -> bool:
    return not isinstance(value, Buffer) and not np.ndim(value)


def _check_not_negative(**parameters: Any) -> None:
    """Parameters on the device go unchecked, since to check them would mean to wait."""
    for name, value in parameters.items():
        if not isinstance(value, Buffer) and not np.all(np.greater_equal(value, 0)):
            raise InvalidArgumentError(f"{name} must not be negative or NaN, unlike {value}")


class Generator:
    """As `numpy.random.Generator`. Without a `size`, a draw is an array of shape ()."""

    def __init__(self, seed: Seed = None, *, device: Connection | None = None) -> None:
        self._key, self._stream = _key_of(seed), 0
        self._device = None if device is None else _default.connection(device)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled generator goes on where this one stands, on the default connection."""
        return vars(self) | {"_device": None}

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators, such as one for each worker."""
        parent = np.random.SeedSequence([self._key, self._next_stream()])
        return [Generator(child, device=self._device) for child in parent.spawn(n_children)]

    def _next_stream(self) -> int:
        with _lock:
            self._stream += 1
            return self._stream - 1

    def _connection_for(self, *parameters: Any) -> Connection:
        devices = [each.connection for each in parameters if isinstance(each, Buffer)]
        return _default.connection(devices[0] if devices else self._device)

    def _place(self, size: Size, *parameters: Any) -> tuple[Connection, Shape]:
        """Where a draw with these parameters is made, and its shape."""
        least = _dtypes.broadcast(*map(np.shape, parameters))
        shape = least if size is None else _dtypes.as_shape(size)
        if _dtypes.broadcast(least, shape) != shape:
            raise InvalidArgumentError(f"parameters of shape {least} do not fit the size {shape}")
        return self._connection_for(*parameters), shape

    def _draw(self, name: str, connection: Connection, result: Shape, dtype: DType, /,
              **params: Any) -> Array:
        params.update(seed=self._key, stream=self._next_stream(), dtype=WIRE_NAMES[dtype])
        return _operands.run(connection, f"random.{name}", (), result, dtype, params)

    def _floats(self, name: str, connection: Connection, shape: Shape, dtype: DTypeLike = None,
                **params: float) -> Array:
        chosen = (_operands.affordable(connection, FLOAT64) if dtype is None
                  else _dtypes.canonical(dtype))
        if chosen not in (FLOAT32, FLOAT64):
            raise TypeMismatchError(f"random floats are float32 or float64, not {chosen}")
        return self._draw(name, connection, shape, chosen, shape=shape, **params)

    def _standard(self, name: str, size: Size, dtype: DTypeLike, out: Array | None) -> Array:
        dtype = out.dtype if dtype is None and out is not None else dtype
        return _elementwise.store(self._floats(name, *self._place(size, out), dtype), out)

    # Floats

    def random(self, size: Size = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
        return self._standard("uniform", size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: DTypeLike = None,
                        out: Array | None = None) -> Array:
        return self._standard("normal", size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None, *,
                dtype: DTypeLike = None) -> Array:
        place = self._place(size, low, high)
        if not (_is_number(low) and _is_number(high)):
            draws = self._floats("uniform", *place, dtype)
            start, end = (draws.connection.asarray(each, draws.dtype) for each in (low, high))
            return start + (end - start) * draws
        _check_not_negative(**{"high - low": high - low})
        return self._floats("uniform", *place, dtype, low=float(low), high=float(high))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, *,
               dtype: DTypeLike = None) -> Array:
        _check_not_negative(scale=scale)
        place = self._place(size, loc, scale)
        if _is_number(loc) and _is_number(scale):
            return self._floats("normal", *place, dtype, loc=float(loc), scale=float(scale))
        draws = self._floats("normal", *place, dtype)
        return xp.add(draws * scale, loc).astype(draws.dtype, copy=False)

    def _exponential(self, connection: Connection, shape: Shape, dtype: DTypeLike = None) -> Array:
        return -xp.log1p(-self._floats("uniform", connection, shape, dtype))

    def standard_exponential(self, size: Size = None, dtype: DTypeLike = None) -> Array:
        return self._exponential(*self._place(size), dtype)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Array:
        _check_not_negative(scale=scale)
        return xp.multiply(self._exponential(*self._place(size, scale)), scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> Array:
        return xp.exp(self.normal(mean, sigma, size))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        _check_not_negative(scale=scale)
        place = self._place(size, loc, scale)
        return xp.add((self._exponential(*place) - self._exponential(*place)) * scale, loc)

    def multivariate_normal(self, mean: Operand, cov: ArrayLike, size: Size = None) -> Array:
        """The covariance is factored on the host."""
        variances, directions = np.linalg.eigh(np.asarray(cov, float))
        if np.shape(mean) != variances.shape or variances.min() < -1e-8 * abs(variances).max():
            raise InvalidArgumentError("cov must be positive semidefinite, with a row for each "
                                       "element of mean")
        batch = () if size is None else _dtypes.as_shape(size)
        draws = self._floats("normal", *self._place((*batch, len(variances)), mean))
        return xp.add(draws @ (directions * np.sqrt(variances.clip(0))).T, mean)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Size = None) -> Array:
        """By Marsaglia and Tsang's method. It waits until every element has been accepted."""
        _check_not_negative(shape=shape, scale=scale)
        place = self._place(size, shape, scale)
        # The method needs a shape of 1 or more. So it draws with 1 more, which this factor undoes.
        factor = self._floats("uniform", *place)
        given = factor.connection.asarray(shape, factor.dtype)
        factor, centre = (1 - factor) ** (1 / given) * scale, given + 2 / 3
        result, missing = xp.zeros_like(factor), xp.ones_like(factor, dtype=BOOL)
        while missing.any():
            normal = self._floats("normal", *place)
            cube = (1 + normal / xp.sqrt(9 * centre)) ** 3
            result = xp.where(missing, centre * cube, result)
            cost = centre * (cube - 1 - xp.log(cube)) - normal * normal / 2
            missing = missing & ((cube <= 0) | (self._exponential(*place) < cost))
        return result * factor

    def beta(self, a: Any, b: Any, size: Size = None) -> Array:
        connection, shape = self._place(size, a, b)
        _check_not_negative(a=a, b=b)
        first, second = (self.gamma(xp.asarray(each, device=connection), size=shape)
                         for each in (a, b))
        return first / (first + second)

    def chisquare(self, df: Any, size: Size = None) -> Array:
        return self.gamma(np.multiply(df, 0.5), 2.0, size)

    # Integers

    def integers(self, low: int, high: int | None = None, size: Size = None,
                 dtype: DTypeLike = np.int64, endpoint: bool = False) -> Array:
        least, end = map(operator.index, (0, low) if high is None else (low, high))
        most, chosen = end - (not endpoint), _dtypes.canonical(dtype)
        if chosen.kind not in "biu":
            raise TypeMismatchError(f"integers cannot make {chosen}")
        if chosen is BOOL and 0 <= least <= most <= 1:
            return self.integers(least, most, size, np.uint8, True) != 0
        if chosen is BOOL or most < least or not (_dtypes.fits(least, chosen)
                                                  and _dtypes.fits(most, chosen)):
            raise InvalidArgumentError(f"{least} to {most} is not a range of {chosen}")
        connection, shape = self._place(size)
        return self._draw("integers", connection, shape, chosen, shape=shape, low=least, high=most,
                          endpoint=True)

    def _weighted(self, weights: Array, shape: Shape) -> Array:
        """Indices, each as likely as its weight."""
        edges = xp.cumsum(weights, dtype=_operands.affordable(weights.connection, FLOAT64))
        draws = self._floats("uniform", weights.connection, shape)
        return xp.searchsorted(edges / edges[-1], draws, side="right")

    def _counts(self, size: Size, mean: float, variance: float, most: float,
                ratio: Callable[[NDArray[Any]], Any]) -> Array:
        """`ratio(k)` is how much more likely the count k is than k - 1."""
        connection, shape = self._place(size)
        if not variance:
            return connection.full(shape, round(mean), np.int64)
        reach = _TABLE_DEVIATIONS * math.sqrt(variance) + _TABLE_MARGIN
        if 2 * reach > _TABLE_MAX:
            raise TooLargeError(f"counts with a variance of {variance} are too widely spread")
        first, last = int(max(mean - reach, 0)), int(min(mean + reach, most))
        logs = np.append(0, np.cumsum(np.log(ratio(np.arange(first + 1, last + 1)))))
        weights = xp.asarray(np.exp(logs - logs.max()).tolist(), device=connection)
        return self._weighted(weights, shape) + first

    def poisson(self, lam: float = 1.0, size: Size = None) -> Array:
        if np.ndim(lam):
            raise UnsupportedError("on the device, poisson takes one rate for all its elements")
        _check_not_negative(lam=(rate := float(lam)))
        return self._counts(size, rate, rate, math.inf, lambda k: rate / k)

    def binomial(self, n: int, p: Any, size: Size = None) -> Array:
        """With an array of chances, it draws each of the `n` trials."""
        _check_not_negative(n=(n := operator.index(n)), p=p)
        if not isinstance(p, Buffer):
            _check_not_negative(**{"1 - p": np.subtract(1, p)})
        if np.ndim(p):
            connection, shape = self._place(size, p)
            return xp.sum(self._floats("uniform", connection, (n, *shape)) < p, axis=0)
        chance = float(p)
        return self._counts(size, n * chance, n * chance * (1 - chance), n,
                            lambda k: (n + 1 - k) / k * chance / (1 - chance))

    # Orders and samples

    def _population(self, a: int | Operand, axis: int, p: Any = None,
                    ) -> tuple[Connection, Array | None, int]:
        """The connection, the array unless only a count was given, and that count."""
        connection = self._connection_for(a, p)
        if np.ndim(a):
            items = connection.asarray(a)
            return connection, items, items.shape[_dtypes.as_axis(axis, items.shape)]
        _check_not_negative(a=(count := operator.index(a)))  # type: ignore[arg-type]
        return connection, None, count

    def permutation(self, x: int | Operand, axis: int = 0) -> Array:
        connection, items, count = self._population(x, axis)
        order = self._draw("permutation", connection, (count,), _dtypes.INT64, n=count)
        return order if items is None else xp.take(items, order, axis=axis, mode="wrap")

    def shuffle(self, x: Array, axis: int = 0) -> None:
        if not _operands.checked(x).ndim:
            raise InvalidArgumentError("an array of shape () cannot be shuffled")
        x[...] = self.permutation(x, axis)

    def choice(self, a: int | Operand, size: Size = None, replace: bool = True,
               p: Operand | None = None, axis: int = 0) -> Array:
        """With `p`, it waits to check that."""
        connection, items, count = self._population(a, axis, p)
        shape = () if size is None else _dtypes.as_shape(size)
        wanted, possible = math.prod(shape), count
        if p is not None:
            chances = xp.asarray(p, _operands.affordable(connection, FLOAT64), device=connection)
            is_valid = (abs(chances.sum() - 1) < 1e-3) & (chances >= 0).all()
            if chances.shape != (count,) or not is_valid:
                raise InvalidArgumentError(f"p must be {count} chances that sum to 1")
            possible = count if replace else int(xp.count_nonzero(chances))
        if wanted > possible and not (replace and possible):
            raise InvalidArgumentError(f"cannot choose {wanted} from {possible}")
        if p is not None and replace:
            picks = self._weighted(chances, shape)
        elif p is not None:  # each item arrives after a random time, sooner if it is more likely
            picks = xp.argsort(self._exponential(connection, (count,)) / chances)[:wanted]
        elif replace:
            picks = self._draw("integers", connection, shape, _dtypes.INT64, shape=shape,
                               high=max(count, 1))
        else:
            picks = self._draw("permutation", connection, (wanted,), _dtypes.INT64, n=count,
                               count=wanted)
        picks = picks.reshape(shape)
        return picks if items is None else xp.take(items, picks, axis=axis, mode="wrap")


def default_rng(seed: Seed | Generator = None, *, device: Connection | None = None) -> Generator:
    """Without a `device`, it draws on that of its array arguments, or on the default connection."""
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


class RandomState(Generator):
    """A generator with the names of NumPy's legacy functions as well."""

    def __init__(self, seed: Seed = None, *, device: Connection | None = None) -> None:
        super().__init__(seed, device=device)
        self._is_seeded = seed is not None

    def seed(self, seed: Seed = None) -> None:
        self._key, self._stream, self._is_seeded = _key_of(seed), 0, seed is not None

    def rand(self, *extents: int, dtype: DTypeLike = None) -> Array:
        return self.random(extents, dtype)

    def randn(self, *extents: int, dtype: DTypeLike = None) -> Array:
        return self.standard_normal(extents, dtype)

    def randint(self, low: int, high: int | None = None, size: Size = None,
                dtype: DTypeLike = np.int64) -> Array:
        return self.integers(low, high, size, dtype)

    random_sample = Generator.random


_shared = RandomState()
seed, rand, randn, randint = _shared.seed, _shared.rand, _shared.randn, _shared.randint
random = random_sample = _shared.random
uniform, normal, standard_normal = _shared.uniform, _shared.normal, _shared.standard_normal
exponential, standard_exponential = _shared.exponential, _shared.standard_exponential
lognormal, laplace = _shared.lognormal, _shared.laplace
multivariate_normal = _shared.multivariate_normal
gamma, beta, chisquare = _shared.gamma, _shared.beta, _shared.chisquare
poisson, binomial = _shared.poisson, _shared.binomial
permutation, shuffle, choice = _shared.permutation, _shared.shuffle, _shared.choice


def _after_fork() -> None:
    """Unless the program has chosen a seed, forked workers must not all draw the same numbers."""
    global _lock
    _lock = threading.Lock()
    if not _shared._is_seeded:
        _shared.seed()


os.register_at_fork(after_in_child=_after_fork)
