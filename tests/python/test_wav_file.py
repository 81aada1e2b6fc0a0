"""The reader of WAV files that the spectrogram example uses."""
import runpy
import struct
from pathlib import Path

import numpy as np
import pytest

read_wav = runpy.run_path(Path(__file__).parents[2] / "client/examples/wav_file.py")["read_wav"]
SAMPLES = np.array([0, 0.5, -0.25, -1])
GUID_TAIL = bytes.fromhex("00001000800000aa00389b71")


def wav(encoding, width, data, channels=1, extensible=False, magic=b"RIFF", data_size=None):
    order = ">" if magic == b"RIFX" else "<"

    def chunk(name, body, size=None):
        size = len(body) if size is None else size
        return struct.pack(order + "4sI", name, size) + body + bytes(len(body) % 2)

    header = struct.pack(order + "HHIIHH", 0xFFFE if extensible else encoding, channels, 8000,
                         8000 * width * channels, width * channels, 8 * width)
    if extensible:
        header += struct.pack(order + "HHII", 22, 8 * width, 0, encoding) + GUID_TAIL
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), 0, 0)) if magic == b"RF64" else b""
    tags = chunk(b"LIST", b"odd")
    is_piped = data_size is not None and not sizes
    return chunk(magic, b"WAVE" + sizes + tags + chunk(b"fmt ", header)
                 + chunk(b"data", data, data_size) + (b"" if is_piped else tags))


def integers(dtype, scale):
    return (SAMPLES * scale).astype(dtype).tobytes()


@pytest.fixture
def read(tmp_path):
    def save_and_read(contents):
        (tmp_path / "sound.wav").write_bytes(contents)
        return read_wav(tmp_path / "sound.wav")
    return save_and_read


def test_the_usual_encodings(read):
    shorts = integers("<i2", 2**15)
    packed = b"".join(int(x * 2**23).to_bytes(3, "little", signed=True) for x in SAMPLES)
    stereo = np.stack([2 * SAMPLES, 0 * SAMPLES], axis=1).astype("<f4").tobytes()
    for contents in [
        wav(1, 1, bytes([128, 192, 96, 0])), wav(1, 2, shorts), wav(1, 3, packed),
        wav(1, 4, integers("<i4", 2**31)), wav(3, 8, SAMPLES.tobytes()), wav(3, 4, stereo, 2),
        wav(1, 3, packed, extensible=True), wav(3, 4, stereo, 2, extensible=True),
        wav(1, 2, integers(">i2", 2**15), magic=b"RIFX"),
        wav(1, 2, shorts, magic=b"RF64", data_size=2**32 - 1),
        wav(1, 2, shorts, data_size=2**32 - 1), wav(1, 2, shorts, data_size=0),
    ]:
        assert read(contents).tolist() == SAMPLES.tolist(), contents


def test_the_telephone_encodings(read):
    assert (read(wav(6, 1, b"\xd5\x55\xaa\x00")) * 2**15).tolist() == [8, -8, 32256, -5504]
    assert (read(wav(7, 1, b"\xff\xfe\x80\x00")) * 2**15).tolist() == [0, 8, 32124, -32124]


def test_what_cannot_be_read_is_explained(read):
    for contents, cause in [(b"ID3", "does not start"), (wav(1, 2, b"")[:40], "ends before"),
                            (wav(0x55, 1, b"x"), "encoding 0x55"),
                            (wav(1, 2, b"", 0), "0 channels"),
                            (wav(3, 4, np.float32("nan").tobytes()), "not finite")]:
        with pytest.raises(ValueError, match=cause):
            read(contents)
