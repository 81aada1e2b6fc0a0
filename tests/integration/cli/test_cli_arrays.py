"""Arrays into and out of the clmux command, by way of put, get, ls and rm."""
import io
import os
import resource
import shlex
import subprocess
import time

import numpy as np
import pytest

from cli_support import BAD_FILE, FAILED, USAGE, Terminal
from wire import DEADLINE, MIB

CHUNK = 8 * MIB


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def round_trip(shell, contents):
    (shell.folder / "in.npy").write_bytes(contents)
    shell("put -f x in.npy")
    shell("get x out.npy")
    return np.load(shell.folder / "out.npy")


def assert_same(actual, expected):
    expected = expected.astype("u1" if expected.dtype == bool else expected.dtype.newbyteorder("<"))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("code", "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split())
def test_every_dtype_in_a_foreign_layout_and_as_text(shell, code):
    dtype = np.dtype(">" + code)
    array = np.frombuffer(np.random.default_rng(1).bytes(24 * dtype.itemsize), dtype)
    array = np.asfortranarray(array.reshape(2, 3, 4))
    assert_same(round_trip(shell, npy(array)), array)
    parse = {"c": complex, "f": float}.get(dtype.kind, int)
    rows = [[parse(word) for word in line.split()] for line in shell("get x").splitlines()]
    np.testing.assert_array_equal(np.array(rows, dtype), array.reshape(6, 4))


@pytest.mark.parametrize("array, version", [
    (np.arange(6.0).reshape(2, 3), (1, 0)),
    (np.arange(6.0).reshape(2, 3).T, (2, 0)),
    (np.arange(6, dtype=">i2"), (3, 0)),
    (np.array([[0, 1], [2, 255]], "u1").view(bool).T, None),
    (np.array(2.5, ">f4"), None),
    (np.zeros((3, 0, 2), "f4"), None),
    (np.arange(256, dtype="u1").reshape((2,) * 8).T, None),
])
def test_versions_and_shapes(shell, array, version):
    assert_same(round_trip(shell, npy(array, version)), array)


def test_an_array_of_several_chunks(shell):
    array = np.arange(3 * 701 * 1009, dtype=">u4").reshape(3, 701, 1009).T
    assert array.nbytes > CHUNK
    assert_same(round_trip(shell, npy(array)), array)


def test_headers_from_other_writers(shell):
    header = '{ "shape":(2L,1L,) ,"fortran_order":False,\t"descr":"i1"}'
    assert round_trip(shell, with_header(header, b"\1\xff")).tolist() == [[1], [-1]]


GOOD = npy(np.arange(4, dtype="f4"))
SHAPED = "{'descr': '<f4', 'fortran_order': False, 'shape': %s}"
BAD_FILES = {
    "is empty": b"",
    "is truncated: it ends inside its header, after 3": GOOD[:3],
    "is truncated: it ends inside its header, after 9": GOOD[:9],
    "is truncated: it ends inside its header, after 60": GOOD[:60],
    "is truncated: f32 [4] takes 16 bytes, but 15": GOOD[:-1],
    "several arrays": GOOD + GOOD,
    "is not a .npy file": b"1,2,3,4\n",
    "not a zip archive": b"PK\3\4" + GOOD,
    "unsupported .npy version 4.0": GOOD[:6] + b"\4" + GOOD[7:],
    'unsupported dtype "<U1"': npy(np.array(["a"])),
    'unsupported dtype "|O"': npy(np.array([None])),
    'unsupported dtype "<M8[s]"': npy(np.zeros(1, "M8[s]")),
    "records": npy(np.zeros(1, "f4,i4")),
    "more than 8 dimensions": npy(np.zeros((1,) * 9)),
    "impossible shape": with_header(SHAPED % f"({2**62},)"),
    "expected an extent": with_header(SHAPED % "(-1,)"),
    "once each": with_header("{'descr': '<f4', 'shape': (0,), 'shape': (0,)}"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_as_such(shell, cause):
    (shell.folder / "bad.npy").write_bytes(BAD_FILES[cause])
    shell.fails("put x bad.npy", BAD_FILE, "bad.npy ", cause)
    assert shell.json("ls") == []


def test_raw_files_lists_and_zeros(shell):
    raw = np.arange(6, dtype="<i2").tobytes()
    (shell.folder / "a:b.bin").write_bytes(raw)
    assert shell.json("put x a:b.bin:int16:2x3") == {"dtype": "i16", "shape": [2, 3], "name": "x"}
    shell("get @x -o out.raw")
    assert shell.files()["out.raw"] == raw
    for word, text in [("-1,010,0x10,+3:i8:2x2", "-1 10\n16 3\n"), ("zeros:2x1", "0\n0\n"),
                       ("18446744073709551615:u64", "18446744073709551615\n"),
                       ("-0,0.1,1e-45,16777216,-inf,nan", "-0 0.1 1.4013e-45 16777216 -inf nan\n"),
                       ("1-2j,3j,4", "1-2j 0+3j 4+0j\n")]:
        shell(f"put -f x {word}")
        assert shell("get x") == text
    shell("put -f x 1+2j,inf")
    assert shell.json("get x") == {"dtype": "c64", "shape": [2], "data": [[1, 2], ["inf", 0]]}


@pytest.mark.parametrize("word, code, cause", [
    ("six.bin", BAD_FILE, "six.bin:f32"),
    ("six.bin:f32", BAD_FILE, "6 bytes do not divide by 4"),
    ("six.bin:u8:4x2", BAD_FILE, "not the shape [4, 2]"),
    ("good.npy:f64", BAD_FILE, "holds f32, not f64"),
    ("absent.npy", BAD_FILE, "No such file"),
    (".", BAD_FILE, "Is a directory"),
    ("-", BAD_FILE, "the standard input is empty"),
    ("1,256:u8", USAGE, "256"),
    ("1.5:i32", USAGE, "1.5"),
    ("1j:f32", USAGE, "complex"),
    ("[1,2]", USAGE, "neither a file nor numbers"),
    ("zeros", USAGE, "needs a shape"),
    ("@absent", FAILED, "absent"),
])
def test_a_bad_word_is_explained(shell, word, code, cause):
    (shell.folder / "six.bin").write_bytes(bytes(6))
    (shell.folder / "good.npy").write_bytes(GOOD)
    shell.fails(f"put x {word}", code, cause)


def test_names(shell, client):
    name = "a\x1b[2J\nb"
    shell(f"put --readonly {shlex.quote(name)} 1,2,3,4,5,6:u8:2x3")
    assert client.call("buffer.open", name=name)["readonly"]
    assert shell.json("ls") == client.call("buffer.list")
    row = shell("ls").splitlines()[1].split()
    assert row[:4] + row[6:] == ["u8", "2x3", "6", "B", "read", "until", "rm", r"a\x1b[2J\x0ab"]

    shell("put x 1,")
    shell.fails("put x 2,", FAILED, "--force")
    shell.fails("put -f x absent.npy", BAD_FILE)
    shell("put y @x")
    shell.fails("rm x absent y", FAILED, "absent")
    shell("rm -f x -- -f")
    assert [entry["name"] for entry in shell.json("ls")] == [name]


def test_a_pipeline(shell):
    shell("put x 1,2,3,4:i32:2x2")
    with shell.start("get x -") as first:
        shell("put y -", stdin=first.stdout)
    assert shell("get y") == "1 2\n3 4\n"


def test_a_failed_write_leaves_the_old_file_and_no_other(shell):
    (shell.folder / "out.npy").write_bytes(b"precious")
    shell("put x zeros:100000")
    shell.fails("get absent out.npy", FAILED)
    shell.fails("get x out.npy", BAD_FILE, "cannot write out.npy", "too large",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    shell.fails("get x no/folder.npy", BAD_FILE, "No such file")
    assert shell.files() == {"out.npy": b"precious"}


def test_an_output_keeps_its_link_and_its_mode(shell):
    real, link = shell.folder / "real.bin", shell.folder / "link.bin"
    link.symlink_to("real.bin")
    shell("put x 7:u8")
    shell("get x link.bin", umask=0o027)
    assert real.stat().st_mode & 0o777 == 0o640
    real.chmod(0o600)
    shell("get x link.bin")
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    with open(real, "ab") as appended:
        shell("get x /dev/stdout", stdout=appended)
    assert real.read_bytes() == b"\7\7"


def test_a_slow_get_shows_progress_and_is_one_frame(shell, client):
    frame = client.call("buffer.create", dtype="u8", shape=CHUNK + 1, fill=1)["id"]
    client.call("buffer.publish", id=frame, name="frame")
    with Terminal(24, 50) as terminal, \
            shell.start("get frame /dev/stdout", stderr=terminal.fd, encoding=None) as process:
        first = os.read(process.stdout.fileno(), 1)
        client.call("buffer.fill", id=frame, value=2)
        time.sleep(0.3)  # the full pipe is what makes the transfer long
        assert first + process.stdout.read() == b"\1" * (CHUNK + 1)
        bar = terminal.read_until("\x1b[K")
        assert bar.startswith("\r[################### ] 99% of 8 MiB") and len(bar) < 50 + 4
        assert terminal.read_until("\x1b[K") == "\r\x1b[K"
        assert process.wait(DEADLINE) == 0
        shell.fails("get frame -", USAGE, "terminal", stdout=terminal.fd, stdin=subprocess.DEVNULL)
