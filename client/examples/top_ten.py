#!/usr/bin/env python3
"""A pool of workers serves top-10 search over one table, which the device holds once."""
import multiprocessing
import os

import numpy as np
from numpy.typing import NDArray

import clmux

ROWS, WIDTH, TOP = 100_000, 64, 10


def search(table: clmux.Array, queries: NDArray[np.float32]) -> tuple[int, NDArray[np.int64]]:
    """Runs in a worker, which got only the table's name. Only the ten best leave the device."""
    scores = table.connection.asarray(queries) @ table.T
    return os.getpid(), clmux.top_k(scores, TOP).indices.numpy()


def main() -> None:
    with clmux.connect() as gpu:
        # With rows of length 1, a product ranks them by their cosine with the query.
        table = clmux.random.default_rng(1).standard_normal((ROWS, WIDTH), np.float32)
        table /= clmux.linalg.norm(table, axis=1, keepdims=True)
        table.publish(f"embeddings-{os.getpid()}", readonly=True)

        batches = np.random.default_rng(2).standard_normal((16, 8, WIDTH), np.float32)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pids, found = zip(*pool.starmap(search, [(table, batch) for batch in batches]))
            held = gpu.status()["pool"]["live_bytes"]
        host = table.numpy()

    # Scores are compared instead of indices, since rounding may swap rows that nearly tie.
    scores = batches.reshape(-1, WIDTH) @ host.T
    best = np.sort(np.partition(scores, -TOP)[:, -TOP:])[:, ::-1]
    np.testing.assert_allclose(np.take_along_axis(scores, np.concatenate(found), 1), best, 1e-4)
    print(f"{len(set(pids))} workers answered {len(scores)} queries as NumPy does")
    print(f"the table takes {host.nbytes / 1e6:.1f} MB, and the device holds {held / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
