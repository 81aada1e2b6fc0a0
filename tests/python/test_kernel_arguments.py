"""`build` and kernel calls take what PyOpenCL's do."""
import array
import ctypes
import pickle
import struct
import types
from pathlib import Path

import clmux
import numpy as np
import pytest
from clmux._build_input import options_text
from support import same

SOURCE = """
typedef struct { char tag; float weight; } P;

kernel void weigh(global float *out, global const P *items, P extra, global P *copies)
{
    size_t i = get_global_id(0);
    out[i] = items[i].tag * items[i].weight + extra.weight;
    if (copies)
        copies[i] = items[i];
}

kernel void shift(global float3 *points, float3 by) { points[get_global_id(0)] += by; }

kernel void echo(global uint *out, uint number, global const uint *table, local uint *room)
{
    room[0] = table ? table[1] : FALLBACK;
    uint facts[] = {number, room[0], get_global_size(0), get_global_size(1), get_local_size(0),
                    get_global_offset(0)};
    for (int i = 0; i < 6; i++)
        out[i] = facts[i];
}
"""
P = np.dtype([("tag", "i1"), ("weight", "f4")], align=True)
# As pyopencl.cltypes.float3 is.
FLOAT3 = np.dtype({"names": ["s0", "s1", "s2", "padding0"], "formats": ["f4"] * 4,
                   "titles": ["x", "y", "z", None]})


class CStruct(ctypes.Structure):
    _fields_ = [("tag", ctypes.c_byte), ("weight", ctypes.c_float)]


@pytest.fixture
def program(gpu):
    return gpu.build(b"// Andr\xe9\n" + SOURCE.encode() + b"\0", ["-D", "FALLBACK=77", b"-w"])


@pytest.mark.parametrize("options, expected", [
    (None, ""), (b"-w", "-w"), ((), ""), (("-D A=1 -w", "-I", Path("a")), "-D A=1 -w -I a"),
    (["-I", Path("my dir"), "-I", '"as given"'], '-I "my dir" -I "as given"'),
    (["-DT=unsigned char", "-I my dir"], '-D "T=unsigned char" -I "my dir"'),
    (["-D", "A=1 -DB=2", "-DC -U D"], "-D A=1 -DB=2 -DC -U D"),
    (["-DA=1 -DT=unsigned char -w", "-DN=3 - -1"], '-DA=1 -D "T=unsigned char" -w -D "N=3 - -1"'),
])
def test_options_as_a_list(options, expected):
    assert options_text(options) == expected


def test_a_source_keeps_its_bytes(gpu):
    with pytest.raises(clmux.BuildFailedError, match="one_byte") as failure:
        gpu.build(b'int one_byte[sizeof("\xe9") == 2 ? -1 : 1];')
    assert "negative" in str(failure.value)


def test_what_is_no_source_or_options(gpu):
    for source, options in (None, ""), ("", 3), ("", [3]):
        with pytest.raises(clmux.TypeMismatchError, match="must be"):
            gpu.build(source, options)


def test_structs(gpu, program):
    items = np.array([(2, 1.5), (-1, 4)], P)
    copies = gpu.zeros(2, P)
    for given, extra in [(items, items[0]), (items.astype(P.newbyteorder()), np.array(items[0])),
                         (gpu.asarray(items), CStruct(0, 1.5)),
                         (items.tobytes(), struct.pack("bf", 0, 1.5)),
                         ((CStruct * 2)((2, 1.5), (-1, 4)), np.float32([0, 1.5]))]:
        out = gpu.zeros(2, "f4")
        program.weigh(out, given, extra, None)
        same(out, np.float32([4.5, -2.5]))
    program.weigh(out, items, items[0], copies)
    assert copies.numpy().tolist() == items.tolist()
    with pytest.raises(clmux.TypeMismatchError, match="8 bytes.* take 5.*align=True"):
        program.weigh(out, items.astype([("tag", "i1"), ("weight", "f4")]), items[0], None)


@pytest.mark.parametrize("rows", [3, 30_000])
def test_structured_arrays_are_stored_sliced_and_shared(gpu, rows):
    host = np.zeros((rows, 2), P)
    host["weight"] = np.arange(2 * rows).reshape(rows, 2)
    records = gpu.asarray(host)
    for each in host, records:
        each[1] = (7, 0.5)
        each[0, 1:] = each[2, :1]
    assert (records.shape, records.dtype) == (host.shape, P)
    assert np.array_equal(records.copy().numpy(), host) and records[2, 1].item() == (0, 5)
    assert np.array_equal(records.view("f4").numpy()[:, 1::2], host["weight"])
    assert np.array_equal(pickle.loads(pickle.dumps(records.publish("p"))).numpy(), host)
    assert gpu.full(2, np.array((1, 2), P)).tolist() == [(1, 2)] * 2
    for attempt in (lambda: records + records, records.sum, lambda: records.T,
                    lambda: records[[0]], lambda: records.astype("f4"), lambda: records == 1):
        with pytest.raises(clmux.TypeMismatchError):
            attempt()


def test_three_vectors(gpu, program):
    padded = gpu.zeros((5, 4), "f4")
    forms = [(1, 2, 3), np.float32([1, 2, 3, 0]), np.array((1, 2, 3, 0), FLOAT3)[()],
             array.array("f", [1, 2, 3, 0])]
    for by in forms:
        program.shift(padded, by)
    assert padded.numpy()[:, :3].tolist() == [[4, 8, 12]] * 5
    vectors = gpu.zeros((2, 3), FLOAT3)
    program.shift(vectors, (1, 2, 3))
    assert vectors.numpy()["z"].tolist() == [[3] * 3] * 2
    for shape, size in ((5, 3), None), ((4, 3), 3), (3, 1):
        with pytest.raises(clmux.TypeMismatchError, match="float3.*room of 4.*vload3"):
            program.shift(gpu.zeros(shape, "f4"), (1, 2, 3), global_size=size)
    with pytest.raises(clmux.InvalidArgumentError, match="16 bytes.*not a whole number"):
        program.shift(gpu.zeros(15, "f4"), (1, 2, 3))
    with pytest.raises(clmux.TypeMismatchError, match="16 bytes.* take 12"):
        program.shift(gpu.zeros(4, "f4,f4,f4"), (1, 2, 3))
    with pytest.raises(clmux.TypeMismatchError, match="points to float32"):
        program.shift(gpu.zeros(4, "i4,i4,i4,i4"), (1, 2, 3))


def test_scalars_pointers_and_local_memory(gpu, program):
    out, room = gpu.zeros(6, "u4"), types.SimpleNamespace(size=4)
    for number, table, expected in [
        (np.int32(-1), None, [2**32 - 1, 77]), (ctypes.c_uint(5), struct.pack("II", 1, 2), [5, 2]),
        (np.uint32([6]), array.array("I", [1, 3]), [6, 3]), (True, np.uint32([1, 4]), [1, 4]),
        (np.uint8([1, 1, 0, 0]), None, [257, 77]),
    ]:
        program.echo(out, number, table, room, global_size=1)
        assert out.tolist()[:2] == expected
    with pytest.raises(clmux.TypeMismatchError, match="takes clmux.Local"):
        program.echo(out, 0, None, np.zeros(4))


def test_sizes(gpu, program):
    out = gpu.zeros(6, "u4")
    args = out, 0, None, clmux.Local(4)
    program.echo(gpu, np.array([2]), [1], *args, global_offset=(5,), allow_empty_ndrange=True)
    assert out.tolist()[2:] == [2, 1, 1, 5]
    program.echo(gpu, (3, 2), (2,), *args, g_times_l=True)
    assert out.tolist()[2:] == [6, 2, 2, 0]
    program.echo(gpu, (), None, *args)
    program.echo(gpu, (0,), None, *args)
    assert out.tolist()[2:] == [1, 1, 1, 0]
