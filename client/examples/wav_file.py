"""Reads WAV files for spectrogram.py. The standard library's `wave` knows only integer samples."""
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

INTEGER, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
UNKNOWN_SIZE = 0xFFFFFFFF


def read_chunks(contents: bytes, order: str) -> dict[bytes, bytes]:
    chunks: dict[bytes, bytes] = {}
    start = 12
    while start + 8 <= len(contents):
        name, size = struct.unpack_from(order + "4sI", contents, start)
        start += 8
        if name == b"data" and size == UNKNOWN_SIZE and len(chunks.get(b"ds64", b"")) >= 16:
            size = int.from_bytes(chunks[b"ds64"][8:16], "little")
        elif name == b"data" and size == 0:  # Written to a pipe, or never finished.
            size = len(contents)
        chunks.setdefault(name, contents[start:start + size])
        start += size + size % 2
    return chunks


def decode(raw: NDArray[np.uint8], encoding: int) -> NDArray[np.float64]:
    """Takes a row of little-endian bytes for each sample, and gives values from -1 to 1."""
    count, width = raw.shape
    if encoding == FLOAT and width in (4, 8):
        return raw.copy().view(f"<f{width}").astype(np.float64)
    if encoding == INTEGER and width <= 4:
        # Each sample becomes the top of an int32. Only 8-bit samples are unsigned.
        padded = np.zeros((count, 4), np.uint8)
        padded[:, 4 - width:] = raw ^ np.uint8(0x80 if width == 1 else 0)
        return padded.view("<i4").astype(np.float64) / 2**31
    if encoding in (A_LAW, MU_LAW) and width == 1:
        # A byte of G.711 is a small float: a sign, 3 bits of exponent and 4 of fraction.
        code = raw.astype(np.int32) ^ (0x55 if encoding == A_LAW else 0x7F)
        exponent, fraction = code >> 4 & 7, code & 15
        if encoding == A_LAW:
            size = np.where(exponent, (8 * fraction + 132) << exponent, 16 * fraction + 8)
        else:
            size = ((8 * fraction + 132) << exponent) - 132
        return np.where(code & 0x80, size, -size).astype(np.float64) / 2**15
    raise ValueError(f"it has {8 * width}-bit samples in encoding {encoding:#x}; save it as PCM")


def read_wav(path: str) -> NDArray[np.float32]:
    """The mean of the channels. Raises ValueError for a file that is damaged or compressed."""
    contents = Path(path).read_bytes()
    if contents[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64") or contents[8:12] != b"WAVE":
        raise ValueError("it does not start like one")
    order = ">" if contents[:4] == b"RIFX" else "<"
    chunks = read_chunks(contents, order)
    header, data = chunks.get(b"fmt ", b""), chunks.get(b"data")
    if len(header) < 16 or data is None:
        raise ValueError("it ends before its samples")
    encoding, channels, _, _, frame_bytes = struct.unpack_from(order + "HHIIH", header)
    if encoding == EXTENSIBLE and len(header) >= 28:
        encoding, = struct.unpack_from(order + "I", header, 24)
    if not 0 < channels <= frame_bytes or frame_bytes % channels:
        raise ValueError(f"it has {channels} channels in frames of {frame_bytes} bytes")

    whole_frames = data[:len(data) - len(data) % frame_bytes]
    raw = np.frombuffer(whole_frames, np.uint8).reshape(-1, frame_bytes // channels)
    samples = decode(raw[:, ::-1] if order == ">" else raw, encoding)
    if not np.isfinite(samples).all():
        raise ValueError("it has samples that are not finite")
    return np.asarray(samples.reshape(-1, channels).mean(axis=1), np.float32)
