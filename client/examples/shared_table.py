#!/usr/bin/env python3
"""Forked workers look up rows in one table, which the device holds once."""
import multiprocessing
import os

import numpy as np

import clmux


def embed(table: clmux.Array, words: list[int]) -> tuple[int, float]:
    """Runs in a worker. Only the table's name was sent here; the worker connected by itself."""
    return os.getpid(), float(table[words].sum())


def main() -> None:
    generator = np.random.default_rng(1)
    host = generator.random((100_000, 64), np.float32)
    sentences = generator.integers(len(host), size=(32, 20)).tolist()

    with clmux.connect() as gpu:
        table = gpu.asarray(host).publish(f"table-{os.getpid()}", readonly=True)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            results = pool.starmap(embed, [(table, words) for words in sentences])
            held = gpu.status()["pool"]["live_bytes"]

    pids, sums = zip(*results)
    np.testing.assert_allclose(sums, [host[words].sum() for words in sentences], rtol=1e-5)
    print(f"{len(set(pids))} workers embedded {len(sums)} sentences")
    print(f"the table takes {host.nbytes / 1e6:.1f} MB, and the device holds {held / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
