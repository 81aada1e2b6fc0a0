"""The generators, restated in NumPy. Every row is exact, so any device must give these bits."""
import math

import numpy as np

from ops_driver import INTEGERS, SIZES, Row
from wire import DTYPES

U64 = np.uint64
LOW, HALF = U64(2**32 - 1), U64(32)


def philox(blocks, seed, stream=0, counter=0):
    """An array [blocks, 4] of uint32."""
    index = np.arange(blocks, dtype=U64) + U64(counter)
    a, b = index & LOW, index >> HALF
    c, d = np.full(blocks, stream % 2**32, U64), np.full(blocks, stream >> 32, U64)
    for turn in range(10):
        left, right = a * U64(0xD2511F53), c * U64(0xCD9E8D57)
        a = right >> HALF ^ b ^ U64((seed + turn * 0x9E3779B9) % 2**32)
        c = left >> HALF ^ d ^ U64(((seed >> 32) + turn * 0xBB67AE85) % 2**32)
        b, d = right & LOW, left & LOW
    return np.stack([a, b, c, d], axis=-1).astype(np.uint32)


def words(shape, itemsize, *where):
    """Whole blocks, as integers of that size, and enough of them for the shape."""
    return philox(-(-int(np.prod(shape)) * itemsize // 16), *where).ravel().view(f"u{itemsize}")


def cut(values, shape):
    return values.ravel()[:int(np.prod(shape))].reshape(shape)


def bits(shape, seed, stream=0, counter=0):
    return cut(words(shape, 4, seed, stream, counter), shape)


def unit_interval(word, dtype):
    digits = np.finfo(dtype).nmant + 1
    return (word >> word.dtype.type(8 * word.itemsize - digits)).astype(dtype) * dtype(2.0**-digits)


def uniform(shape, seed, dtype, stream=0, low=0, high=1):
    real = DTYPES[dtype].type
    draws = unit_interval(words(shape, DTYPES[dtype].itemsize, seed, stream), real)
    return cut(real(low) + real(high - low) * draws, shape)


def series(divisors, x):
    total = np.zeros_like(x)
    for divisor in reversed(divisors):
        total = total * (x * x) + x.dtype.type(1) / x.dtype.type(divisor)
    return total


def polar_by_series(word, angle):
    """The radius, cosine and sine, with the kernel's roundings."""
    real, unsigned, is_double = angle.dtype.type, word.dtype.type, word.itemsize == 8
    fraction_bits = unsigned(np.finfo(real).nmant)
    whole = (word | unsigned(1)).astype(real).view(unsigned)
    exponent = whole - real(0.5**0.5).view(unsigned) >> fraction_bits
    mantissa = (whole - (exponent << fraction_bits)).view(real)
    reciprocal = 1 - 0.25 * (mantissa + 1)
    for _ in range(3 + is_double):
        reciprocal += reciprocal * (1 - (mantissa + 1) * reciprocal)
    ratio = (mantissa - 1) * reciprocal
    square = abs(2 * ((exponent.astype(real) - 8 * word.itemsize) * real(math.log(2))
                      + 2 * ratio * series(range(1, 20 if is_double else 10, 2), ratio)))
    guess = unsigned(0x5FE6EB50C7B537A9 if is_double else 0x5F375A86)
    inverse = (guess - (square.view(unsigned) >> unsigned(1))).view(real)
    for _ in range(3 + is_double):
        inverse += 0.5 * inverse * (1 - square * inverse * inverse)
    taylor = [(-1)**(k // 2) * math.factorial(k) for k in range(18 if is_double else 10)]
    radius = square * inverse
    return radius * series(taylor[::2], angle), radius * angle * series(taylor[1::2], angle)


def normal(shape, seed, dtype, stream=0, loc=0, scale=1, polar=polar_by_series):
    real = DTYPES[dtype].type
    word, turn = words(shape, DTYPES[dtype].itemsize, seed, stream).reshape(-1, 2).T
    along, across = polar(word, (unit_interval(turn, real) - real(0.5)) * real(math.pi / 2))
    quarter = turn.astype(np.uint8)
    pairs = np.stack([np.where(quarter & 1, -along, along), across], axis=-1)
    pairs = np.where(quarter[:, None] & 2, pairs[:, ::-1], pairs)
    return cut(real(loc) + real(scale) * pairs, shape)


def integers(shape, seed, high, dtype, stream=0, low=0, endpoint=False):
    draws = [int.from_bytes(block.tobytes(), "little")
             for block in philox(int(np.prod(shape)), seed, stream)]
    return np.array([low + (draw * (high + endpoint - low) >> 128) for draw in draws],
                    DTYPES[dtype]).reshape(shape)


def permutation(n, seed, dtype, stream=0, count=None):
    width = max((n - 1).bit_length(), 8)
    sizes = U64(width // 2), U64(width - width // 2)
    keys = philox(4, seed, stream).ravel().astype(U64)
    values = np.arange(n if count is None else count, dtype=U64)
    walking = np.ones(len(values), bool)
    while walking.any():
        halves = [values[walking] % (U64(1) << sizes[0]), values[walking] >> sizes[0]]
        for turn, key in enumerate(keys):
            side = turn % 2
            product = (halves[1 - side] ^ key) * U64(0xD2511F53)
            mixed = (product >> HALF ^ product & LOW) * U64(0xCD9E8D57) & LOW
            halves[side] = (halves[side] + (mixed >> HALF - sizes[side])) % (U64(1) << sizes[side])
        values[walking] = halves[1] << sizes[0] | halves[0]
        walking = values >= U64(n)
    return values.astype(DTYPES[dtype])


def origin(rng):
    seed, stream = rng.integers(0, 2**64, 2, U64).tolist()
    return dict(seed=seed, stream=stream)


def bits_calls(rng, dtype):
    for shape in [], [2, 3], *SIZES:
        yield [], dict(shape=shape, counter=2**32 - 3, **origin(rng))


def float_calls(*names):
    def calls(rng, dtype):
        for shape in [], [2, 3], *SIZES:
            yield [], dict(shape=shape, dtype=dtype, **origin(rng))
        yield [], dict(zip(names, [-0.3, 7.1]), shape=257, seed=1, dtype=dtype)
    return calls


def integer_calls(rng, dtype):
    limits = np.iinfo(DTYPES[dtype])
    least, most = int(limits.min), int(limits.max)
    for shape in [], [2, 3], 0, 257:
        yield [], dict(shape=shape, high=100, dtype=dtype, **origin(rng))
    for low, high, endpoint in [(least, most, True), (least, most, False), (most, most, True),
                                (least, least + 1, False), (least // 3, most // 3 * 2, False)]:
        yield [], dict(shape=31, low=low, high=high, endpoint=endpoint, dtype=dtype, **origin(rng))


def permutation_calls(rng, dtype):
    most = min(int(np.iinfo(DTYPES[dtype]).max) + 1, 2**64 - 1)
    for n in 0, 1, 7, min(most, 257):
        yield [], dict(n=n, dtype=dtype, **origin(rng))
    yield [], dict(n=most, count=33, dtype=dtype, **origin(rng))


ROWS = [
    Row("random.bits", ["u32"], bits, bits_calls),
    Row("random.uniform", ["f32", "f64"], uniform, float_calls("low", "high")),
    Row("random.normal", ["f32", "f64"], normal, float_calls("loc", "scale"),
        always=("f32", "f64")),
    Row("random.integers", INTEGERS, integers, integer_calls),
    Row("random.permutation", INTEGERS, permutation, permutation_calls),
]
