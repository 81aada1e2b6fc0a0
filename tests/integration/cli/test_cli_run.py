"""clmux run and clmux op."""
import codecs
import json
import re
import signal
import struct
import subprocess

import numpy as np
import pytest

from cli_support import BAD_FILE, BUILD_FAILED, FAILED, USAGE
from harness import BIN_DIR, ROOT, eventually
from wire import DEADLINE

SOURCE = """\
#define I get_global_id(0)
kernel void saxpy(float a, global const float *x, global float *y) { y[I] += a * x[I]; }
kernel void split(global int *low, global const float2 *z, global float2 *twice)
{
    low[I] = z[I].x;
    twice[I] = 2 * z[I];
}
kernel void blur(read_only image2d_t picture) {}
"""
ECHO = """\
typedef struct { int a; float b; } Pair;
kernel void echo(global long *out, ulong u, int3 v, Pair pair, local int *room)
{
    room[0] = pair.a;
    global long *row = out + 6 * get_global_id(1);
    row[0] = u >> 1, row[1] = v.x, row[2] = v.z, row[3] = room[0], row[4] = pair.b;
    row[5] = get_local_size(1);
}
"""


@pytest.fixture
def shell(shell):
    (shell.folder / "k.cl").write_text(SOURCE)
    (shell.folder / "echo.cl").write_text(ECHO)
    np.save(shell.folder / "x.npy", np.arange(6, dtype="f4").reshape(2, 3))
    np.save(shell.folder / "doubles.npy", np.arange(6.0))
    np.ones(6, "f4").tofile(shell.folder / "ones.bin")
    return shell


def test_the_manuals_session(shell):
    session = re.search(r"```console\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.S)[1]
    lines = session.splitlines()
    done = subprocess.run(["sh", "-ec", "\n".join(x[2:] for x in lines if x.startswith("$ "))],
                          cwd=shell.folder, capture_output=True, text=True, timeout=4 * DEADLINE,
                          env={**shell.env, "PATH": f"{BIN_DIR}:{shell.env['PATH']}"})
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [x for x in lines if not x.startswith("$ ")]


@pytest.mark.parametrize("words, printed", [
    ("-2 x.npy ones.bin", "1 -1 -3 -5 -7 -9\n"),
    ("y=ones.bin:3x2 2 x.npy", "1 3\n5 7\n9 11\n"),
    ("x=x.npy a=.5", "0 0.5 1\n1.5 2 2.5\n"),
    ("1 1,2,3,4,5,6 zeros:7 --global 6", "1 2 3 4 5 6 0\n"),
    ("1 zeros:0", ""),
])
def test_the_signature_fills_in_the_rest(shell, words, printed):
    assert shell(f"run k.cl saxpy {words}") == printed


def test_vector_pointers(shell):
    (shell.folder / "v.cl").write_text(
        "kernel void total(global const float3 *v, global float *sum) {"
        "    size_t i = get_global_id(0);  sum[i] = v[i].x + v[i].y + v[i].z;  }")
    (shell.folder / "v=1").write_text("x,y,z,w\n" + "1,2,3,100\n" * 5)
    assert shell("run v.cl total v=1") == "6 6 6 6 6\n"
    for words in "zeros:5x3", "zeros:4x3", "zeros:4x3 --global 3", "1,2,3":
        shell.fails(f"run v.cl total {words}", BAD_FILE, "float3", "room of 4")


def test_a_file_or_a_name_is_updated_in_place(shell):
    assert shell("run k.cl saxpy 2 ones.bin x.npy -o x.npy") == ""
    assert np.load(shell.folder / "x.npy").tolist() == [[2, 3, 4], [5, 6, 7]]
    shell("run k.cl saxpy 1 ones.bin -o @sum")
    done = shell.run("run k.cl saxpy 2 ones.bin @sum --time")
    assert done.stdout == "" and re.fullmatch(r"\d+\.\d{3} ms on the device\n", done.stderr)
    assert shell("get sum") == "3 3 3 3 3 3\n"


def test_several_outputs(shell):
    assert shell("run k.cl split 1+2j,3+4j:c64") == "low:\n1 3\ntwice:\n2+4j 6+8j\n"
    answer = shell.json("run k.cl split 1,2,3,4 -o low= -o twice=t.npy")
    assert answer["device_ns"] > 0
    assert answer["outputs"] == {"low": {"dtype": "i32", "shape": [2], "data": [1, 3]},
                                 "twice": {"dtype": "f32", "shape": [4], "file": "t.npy"}}
    assert np.load(shell.folder / "t.npy").tolist() == [2, 4, 6, 8]


def test_a_kernels_printf_is_shown_and_kept_out_of_data(shell):
    (shell.folder / "say.cl").write_text(
        'kernel void say(global int *x) { printf("x=%d\\n", x[0]++); }')
    assert shell("run say.cl say 41") == "x=41\n42\n"
    done = shell.run("run say.cl say 41 --json")
    assert (done.stderr, json.loads(done.stdout)["outputs"]["x"]["data"]) == ("x=41\n", [42])
    done = shell.run("run say.cl say 41 -o -", encoding=None)
    assert done.stderr == b"x=41\n" and b"x=" not in done.stdout


def test_every_kind_of_argument(shell):
    (shell.folder / "pair").write_bytes(struct.pack("<if", 7, 8))
    printed = shell(f"run echo.cl echo zeros:2x6 {2**64 - 1} -1,2,3 pair 4 -g 1x2 -l 1,1")
    assert printed == f"{2**63 - 1} -1 3 7 8 1\n" * 2
    shell.fails("run echo.cl echo zeros:2x6 -1 1,2,3 pair 4 -g 1", USAGE, "ulong u")
    shell.fails("run echo.cl echo zeros:2x6 1 1,2,3 pair 4", USAGE, "dimension", "--global")


@pytest.mark.parametrize("words, code, cause", [
    ("", USAGE, "k.cl has "),
    ("sax", USAGE, 'no kernel "sax"'),
    ("saxpy 2", USAGE, "x needs an argument; the kernel is saxpy(float a, const float* x, float*"),
    ("saxpy 2 x.npy x.npy x.npy", USAGE, "too many"),
    ("saxpy 2 x.npy b=1", USAGE, 'no parameter "b"'),
    ("saxpy a=1 a=2 x.npy", USAGE, "two arguments"),
    ("saxpy 2,5 x.npy", USAGE, 'float a takes 1 number, not "2,5"'),
    ("saxpy 2 x.npy 1,2", USAGE, "x has 6 elements but y has 2"),
    ("saxpy 2 x.npy -o x=other.npy", USAGE, "x cannot be an output"),
    ("saxpy 2 doubles.npy -o x.npy", BAD_FILE, "doubles.npy holds f64, but float* x takes f32"),
    ("saxpy 2 k.cl -o x.npy", BAD_FILE, "not a number"),
    ("saxpy 2 x.npy -o x.npy -g 1x1x1x1", USAGE, "1 to 3 sizes"),
    ("saxpy 2 x.npy -o x.npy -l 4", FAILED, "4"),
    ("split x.npy -o x.npy", USAGE, "-o twice=x.npy"),
    ("split 1,2,3", USAGE, "no whole number"),
    ("split 1,2 1,2", USAGE, "some arguments are missing"),
    ("split 1,2 -o low=x.npy -o twice=x.npy", USAGE, "cannot both"),
    ("split 1,2 -o low=new.npy -o twice=./new.npy", USAGE, "are one file"),
    ("split 1,2 -o low=x.npy -o twice=/dev/full", BAD_FILE, "No space left"),
    ("blur x.npy", USAGE, "picture is an image"),
])
def test_a_failed_run_says_why_and_changes_no_file(shell, words, code, cause):
    before = shell.files()
    shell.fails(f"run k.cl {words}", code, cause)
    assert shell.files() == before


def test_an_interrupted_run_changes_no_file(shell):
    before = shell.files()
    with shell.start("run k.cl saxpy 2 - -o x.npy", stdin=subprocess.PIPE) as process:
        eventually(lambda: len(shell.files()), len(before) + 1)
        process.terminate()
        assert process.wait(DEADLINE) == -signal.SIGTERM
    assert shell.files() == before


def test_a_source_from_windows(shell):
    (shell.folder / "k.cl").write_bytes(codecs.BOM_UTF8 + SOURCE.replace("\n", "\r\n").encode())
    assert shell("run k.cl saxpy 2 1,2") == "2 4\n"
    (shell.folder / "k.cl").write_text(SOURCE, encoding="utf-16")
    shell.fails("run k.cl saxpy 2 1,2", BAD_FILE, "UTF-16")


def test_headers_are_found_beside_the_source(shell):
    (shell.folder / "my sub").mkdir()
    (shell.folder / "my sub/all.h").write_text("#include <other.h>\n")
    (shell.folder / "my sub/other.h").write_text("_Static_assert(sizeof(T) == 2, TEXT);\n")
    (shell.folder / "my sub/k.cl").write_text('#include "all.h"\n')
    result = shell.run("""run 'my sub/k.cl' k -D 'T=unsigned char' -D 'TEXT="found it"'""")
    assert re.search(r"^my sub/other\.h:1:\d+: error: .*found it", result.stderr, re.MULTILINE)


def test_a_missing_header_comes_with_the_remedy(shell):
    (shell.folder / "k.cl").write_text('#include "absent.h"\n')
    assert "-IFOLDER" in shell.run("run k.cl k").stderr.splitlines()[-1]


def test_a_compile_error_shows_the_file_and_the_line(shell):
    (shell.folder / "my k.cl").write_text(
        "\ufeff// \x1b[2J\r\nkernel void k() {\r\n    oops;\r\n    BAD;\r\n}", encoding="utf-8")
    done = shell.run("run 'my k.cl' k -D BAD=worse")
    assert done.returncode == BUILD_FAILED
    assert re.search(r"^my k\.cl:3:5: error: .*oops", done.stderr, re.M)
    assert re.search(r"^my k\.cl:4:5: error: .*worse", done.stderr, re.M)
    assert done.stderr.endswith("clmux: my k.cl does not compile\n") and "\x1b" not in done.stderr


def test_op_lists_the_catalogue(shell, client):
    catalogue = client.call("op.list")
    assert shell.json("op") == catalogue
    lines = shell("op").splitlines()
    assert [line.split()[0] for line in lines] == [entry["name"] for entry in catalogue]
    assert any(line.startswith("window.hann length=count [periodic=flag]") for line in lines)


@pytest.mark.parametrize("words, printed", [
    ("window.hann length=2 periodic=true dtype=f32", "0 1\n"),
    ("add x.npy -1.5", "-1.5 -0.5 0.5\n1.5 2.5 3.5\n"),
    (f"add 1,2 {2**53 + 1},0:i64", f"{2**53 + 2} 2\n"),
    ("add 1j,2 1-1j", "1+0j 3-1j\n"),
    ("where 1,0 5 7,8", "5 8\n"),
    ("map 'expr=a * b + 1' a=1,2 b=7", "8 15\n"),
])
def test_op(shell, words, printed):
    assert shell(f"op {words}") == printed


@pytest.mark.parametrize("words, code, cause", [
    ("hann", USAGE, '`clmux op` lists them'),
    ("window.hann size=3", USAGE, "usage: clmux op window.hann length=count"),
    ("add x.npy doubles.npy:2x3", FAILED, "f64"),
    ("map expr=a a=1,2 3,4", USAGE, "with and without a name"),
    ("window.hann 3", USAGE, "wrong number of inputs"),
    ("window.hann length=three", FAILED, "three"),
    ("window.hann length=3 periodic=maybe", FAILED, "maybe"),
])
def test_a_failed_op_says_why_and_changes_no_file(shell, words, code, cause):
    before = shell.files()
    shell.fails(f"op {words} -o x.npy", code, cause)
    assert shell.files() == before
