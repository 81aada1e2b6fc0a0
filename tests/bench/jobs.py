#!/usr/bin/python3
"""Times whole jobs, written once in plain NumPy habits, on clmux and on CuPy or else NumPy.

The inputs are on the device already, and each run waits for its result there. Both sides' results
are checked against NumPy's. A result is kept until the next run, so none can be optimised away."""
import statistics

import numpy as np

from rig import attempt, clmux, main
from tables import Row, ratio_text, speed_row, verdict

TABLE = "Whole jobs"
EACH_AT_LEAST, MEAN_AT_LEAST = 0.9, 1.5
TOLERANCE = 1e-4  # of the largest element


def activation(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(xp, x, gain, bias):
    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


def stencil(xp, u):
    v = u.copy()
    v[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return v


def k_means_step(xp, points, centres):
    distances = ((points**2).sum(axis=1)[:, None] - 2 * (points @ centres.T)
                 + (centres**2).sum(axis=1))
    members = (distances.argmin(axis=1)[:, None] == xp.arange(len(centres))).astype(points.dtype)
    return members.T @ points / members.sum(axis=0)[:, None]


def top_k_search(xp, vectors, query):
    return xp.argsort(-(vectors @ query))[:10]


def mlp(xp, x, *layers):
    for weights, bias in zip(layers[:-2:2], layers[1:-2:2]):
        x = xp.maximum(x @ weights + bias, 0)
    return x @ layers[-2] + layers[-1]


def masked_mean(xp, x):
    return x[x > 0.5].mean()


def fft_convolution(xp, signals, taps):
    n = signals.shape[-1] + len(taps) - 1
    return xp.fft.irfft(xp.fft.rfft(signals, n) * xp.fft.rfft(taps, n), n)


def small_chain(xp, angle, speed):
    for _ in range(50):
        speed = 0.99 * speed - 0.01 * xp.sin(angle)
        angle = angle + 0.01 * speed
    return angle


def list_jobs(rig):
    """Each job's title, its function, and a function that makes its inputs."""
    side, vectors = rig.size(4096, 1024, 32), rig.size(200_000, 200_000, 500)
    points, signals = rig.size(200_000, 20_000, 200), rig.size(64, 8, 2)
    length, widths = rig.size(65536, 65536, 256), (784, 512, 256, 10)

    def normal(*shape, scale=1):
        return np.random.default_rng(shape).standard_normal(shape, np.float32) * np.float32(scale)

    def clusters():
        """Far enough apart that rounding never moves a point to another."""
        centres = normal(32, 64, scale=3)
        return centres[np.arange(points) % 32] + normal(points, 64), centres

    def network():
        return normal(rig.size(256, 256, 4), widths[0]), *(
            array for rows, columns in zip(widths, widths[1:])
            for array in (normal(rows, columns, scale=rows**-0.5), normal(columns)))

    return [
        ("Activation function (GELU)", activation, lambda: [normal(side, side)]),
        ("Softmax", softmax, lambda: [normal(side, side)]),
        ("Layer norm", layer_norm, lambda: [normal(side, side), *normal(2, side)]),
        ("Five-point stencil", stencil, lambda: [normal(side, side)]),
        ("A step of k-means", k_means_step, clusters),
        ("Top-k search", top_k_search, lambda: [normal(vectors, 128), normal(128)]),
        ("A small MLP", mlp, network),
        ("Masked mean", masked_mean, lambda: [normal(side, side)]),
        # The result's length is a power of two, as one would pad it to for either library.
        ("FFT convolution", fft_convolution,
         lambda: [normal(signals, length - length // 16), normal(length // 16 + 1)]),
        ("A chain of 300 operations on small arrays", small_chain, lambda: normal(2, 1024)),
    ]


class Side:
    """One library, with a job and that job's inputs."""

    def __init__(self, xp, wait, to_host, job, inputs):
        self.xp, self.wait, self.to_host, self.job = xp, wait, to_host, job
        self.inputs = [xp.asarray(array) for array in inputs]

    def __call__(self, repeats):
        for _ in range(repeats):
            self.result = self.job(self.xp, *self.inputs)
            self.wait()

    def check(self, expected):
        actual = self.to_host(self.result)
        assert actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind
        allowed = TOLERANCE * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        assert np.abs(actual - expected).max() <= allowed, f"{self.xp.__name__} is wrong"


def whole_jobs(rig):
    cupy, speeds = rig.cupy, []
    baseline = "CuPy" if cupy else "NumPy"
    rival = ((cupy, cupy.cuda.Device().synchronize, cupy.asnumpy) if cupy
             else (np, lambda: None, np.asarray))

    def measure(title, job, make_inputs):
        inputs = make_inputs()
        with rig.connect() as gpu:
            sides = [Side(clmux, gpu.sync, np.asarray, job, map(gpu.asarray, inputs)),
                     Side(*rival, job, inputs)]
            ours, theirs = rig.race(*sides)
            expected = np.asarray(job(np, *inputs))
            for side in sides:
                side.check(expected)
        speeds.append(theirs / ours)
        return [speed_row(TABLE, title, baseline, ours, theirs, cupy and EACH_AT_LEAST)]

    jobs = list_jobs(rig)
    for title, job, make_inputs in jobs:
        if rig.wants(title):
            yield from attempt(TABLE, title, measure, title, job, make_inputs)
    if len(speeds) == len(jobs):
        mean = statistics.geometric_mean(speeds)
        yield Row(TABLE, "Their geometric mean", baseline, f"**{ratio_text(mean)}**",
                  verdict(f"{MEAN_AT_LEAST}x", mean >= MEAN_AT_LEAST) if cupy else "")


if __name__ == "__main__":
    main(__doc__, whole_jobs)
