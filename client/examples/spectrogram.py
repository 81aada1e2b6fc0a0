#!/usr/bin/env python3
"""usage: spectrogram.py SOUND.wav PICTURE.png

Time runs to the right, frequency up to half the sample rate, and colour covers 80 dB."""
import struct
import sys
import zlib

import numpy as np
from numpy.typing import NDArray

import clmux
from wav_file import read_wav

FRAME = 512
WIDTH = 800
RANGE_DB = 80
COLOURS = [(4, 4, 24), (44, 16, 96), (140, 36, 120), (232, 88, 64), (252, 188, 72), (255, 255, 224)]


def spectrogram(gpu: clmux.Connection, samples: NDArray[np.float32]) -> NDArray[np.uint8]:
    hop = max((len(samples) - FRAME) // (WIDTH - 1), 1)
    frames = clmux.frame(gpu.asarray(samples), FRAME, hop)
    spectrum = clmux.fft.rfft(frames * gpu.hanning(FRAME, periodic=True, dtype=np.float32))
    decibels = clmux.evaluate("10 * log(m * m + 1e-12) / log(10)", m=abs(spectrum))
    levels = clmux.evaluate("255 * maximum(1 + (x - maximum(top, -40)) / span, 0)",
                            x=decibels, top=decibels.max(), span=RANGE_DB)

    steps = np.linspace(0, 255, len(COLOURS))
    palette = np.stack([np.interp(range(256), steps, each) for each in zip(*COLOURS)], axis=1)
    picture = clmux.take(palette.astype(np.uint8), levels.T.astype(np.uint8), axis=0)
    return picture.numpy()[::-1]


def write_png(path: str, picture: NDArray[np.uint8]) -> None:
    def chunk(kind: bytes, body: bytes) -> bytes:
        checksum = zlib.crc32(kind + body)
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)

    height, width, _ = picture.shape
    rows = b"".join(b"\0" + row.tobytes() for row in picture)
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n"
                   + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
                   + chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b""))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        samples = read_wav(sys.argv[1])
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {sys.argv[1]} as a WAV file: {error}")
    if len(samples) < FRAME:
        sys.exit(f"{sys.argv[1]} has {len(samples)} samples, fewer than a frame of {FRAME}")
    with clmux.connect() as gpu:
        write_png(sys.argv[2], spectrogram(gpu, samples))


if __name__ == "__main__":
    main()
