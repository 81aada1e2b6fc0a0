"""Kernel arguments against the real signature."""
import struct

import numpy as np
import pytest

from programs import buffer, build_or_skip
from wire import refused

SOURCE = """
typedef struct { char tag; float weight; short pair[2]; } Record;
struct Plain { int a; int b; };
typedef float real;
typedef real length_unit;
typedef ushort small;
typedef int4 quad;
typedef float3 point;
typedef global float *floats;
typedef struct { float only; } Boxed;

kernel void integers(global long *out, char a, uchar b, short c, unsigned short d, int e,
                     unsigned f, long g, ulong h)
{
    out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; out[6] = g; out[7] = h;
}

kernel void vectors(global float *out, float2 a, int3 b, uchar4 c, float3 d, short16 e)
{
    out[0] = a.x; out[1] = a.y; out[2] = b.x; out[3] = b.z; out[4] = c.w; out[5] = d.z;
    out[6] = e.s0; out[7] = e.sf;
}

kernel void structs(global float *out, Record a, struct Plain b, global const Record *c)
{
    out[0] = a.tag; out[1] = a.weight; out[2] = a.pair[1]; out[3] = b.b; out[4] = c[1].weight;
}

kernel void aliases(floats out, length_unit a, small b, quad c, point d, Boxed e,
                    global const real *f)
{
    out[0] = a; out[1] = b; out[2] = c.w; out[3] = d.z; out[4] = e.only; out[5] = f[0];
}

kernel void pointers(global float *out, global const float4 *a, constant int *b, global void *c,
                     global const half *d, global half *e, local float *f)
{
    f[0] = a[0].w;
    out[0] = f[0]; out[1] = b[1]; out[2] = c == 0; out[3] = vload_half(1, d);
    vstore_half(0.1f, 0, e);
}
"""

RECORD = struct.Struct("bf2h")


def raw(layout, *values):
    return {"bytes": struct.pack(layout, *values)}


@pytest.fixture
def program(client):
    return client.build(SOURCE)


@pytest.fixture
def good(client):
    """Valid arguments for every kernel. The first is always its output."""
    def new(dtype, *data):
        return buffer(client.create(dtype, len(data), data=list(data)))
    out = new("f32", *[0] * 8)
    records = new("u8", *RECORD.pack(0, 0, 0, 0), *RECORD.pack(0, 9.5, 0, 0))
    return dict(
        integers=[new("i64", *[0] * 8), -128, 255, -32768, 65535, -2**31, 2**32 - 1, -2**63,
                  2**64 - 1],
        vectors=[out, [1.5, 2], [3, 0, -4], [0, 0, 0, 255], [0, 0, 6.5], list(range(7, 23))],
        structs=[out, raw(RECORD.format, -3, 2.5, 0, 8), raw("2i", 0, 4), records],
        aliases=[out, 3, 65535.0, [0, 0, 0, -5], [0, 0, 1.5], raw("f", 2.5), new("f32", 6)],
        pointers=[out, new("f32", 0, 0, 0, 4), new("i32", 0, -2), new("u16", 1),
                  new("f16", 0, 0.5), new("f16", 0), {"local": 4}])


def output(client, program, kernel, args):
    client.run(program, kernel, args)
    return client.values(args[0]["buffer"])


@pytest.mark.parametrize("kernel, expected", dict(
    integers=[-128, 255, -32768, 65535, -2**31, 2**32 - 1, -2**63, -1],
    vectors=[1.5, 2, 3, -4, 255, 6.5, 7, 22],
    structs=[-3, 2.5, 8, 4, 9.5, 0, 0, 0],
    aliases=[3, 65535, -5, 1.5, 2.5, 6, 0, 0],
    pointers=[4, -2, 0, 0.5, 0, 0, 0, 0]).items())
def test_arguments_arrive(client, program, good, kernel, expected):
    assert output(client, program, kernel, good[kernel]) == expected


def test_half_storage_needs_no_extension(client, program, good):
    client.run(program, "pointers", good["pointers"])
    assert client.values(good["pointers"][5]["buffer"]) == [np.float16(0.1)]


def test_any_value_may_come_as_bytes(client, program, good):
    good["vectors"][2] = raw("4i", 11, 0, 12, 0)
    assert output(client, program, "vectors", good["vectors"])[2:4] == [11, 12]
    good["aliases"][1] = raw("f", 0.25)
    assert output(client, program, "aliases", good["aliases"])[0] == 0.25


def test_a_float_pointer_takes_c64_and_an_empty_buffer_is_null(client, program, good):
    args = good["pointers"]
    args[1] = buffer(client.create("c64", 2, data=[0, 0, 0, 9]))
    args[3] = buffer(client.create("f64", 0))
    assert output(client, program, "pointers", args)[:3] == [9, -2, 1]


def test_a_double_keeps_every_digit(client, device):
    if not device["fp64"]:
        pytest.skip("the device has no fp64")
    program = client.build("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                           "kernel void put(global double *x, double a) { *x = a; }")
    assert output(client, program, "put", [buffer(client.create("f64", [])), 0.1]) == 0.1


SHAPE = "type_mismatch invalid_argument"
MISMATCHES = {
    "char too high": ("integers", 1, 128, "out_of_range"),
    "negative uchar": ("integers", 2, -1, "out_of_range"),
    "unsigned too high": ("integers", 6, 2**32, "out_of_range"),
    "long too high": ("integers", 7, 2**63, "out_of_range"),
    "fraction for int": ("integers", 5, 1.5, "type_mismatch"),
    "text for int": ("integers", 5, "1", SHAPE),
    "nil for int": ("integers", 5, None, SHAPE),
    "array for int": ("integers", 5, [1, 2], SHAPE),
    "buffer for long": ("integers", 7, "f32 buffer", "type_mismatch"),
    "local for int": ("integers", 5, {"local": 4}, "type_mismatch"),
    "too many bytes for int": ("integers", 5, raw("q", 1), SHAPE),
    "number for pointer": ("integers", 0, 1, "type_mismatch"),
    "bytes for pointer": ("integers", 0, raw("q", 1), "type_mismatch"),
    "local for global": ("integers", 0, {"local": 64}, "type_mismatch"),
    "f32 for long pointer": ("integers", 0, "f32 buffer", "type_mismatch"),
    "u64 for long pointer": ("integers", 0, "u64 buffer", "type_mismatch"),
    "unknown buffer": ("integers", 0, {"buffer": 999}, "not_found"),
    "misspelt key": ("integers", 0, {"bufer": 1}, SHAPE),
    "two keys": ("pointers", 6, {"local": 4, "bytes": b""}, SHAPE),
    "empty map": ("integers", 0, {}, SHAPE),
    "number for vector": ("vectors", 1, 1, SHAPE),
    "short vector": ("vectors", 2, [1, 2], SHAPE),
    "four for a 3-vector": ("vectors", 2, [1, 2, 3, 4], SHAPE),
    "unpadded 3-vector": ("vectors", 2, raw("3i", 1, 2, 3), SHAPE),
    "component too high": ("vectors", 3, [0, 0, 0, 256], "out_of_range"),
    "short struct": ("structs", 1, {"bytes": bytes(RECORD.size - 1)}, SHAPE),
    "long struct": ("structs", 2, {"bytes": bytes(12)}, SHAPE),
    "number for struct": ("structs", 2, 1, "type_mismatch"),
    "buffer for struct": ("structs", 2, "f32 buffer", "type_mismatch"),
    "i32 for aliased pointer": ("aliases", 0, "i32 buffer", "type_mismatch"),
    "aliased ushort too high": ("aliases", 2, 65536, "out_of_range"),
    "four for an aliased 3-vector": ("aliases", 4, [1, 2, 3, 4], SHAPE),
    "number for boxed float": ("aliases", 5, 1.0, "type_mismatch"),
    "i32 for pointer to alias": ("aliases", 6, "i32 buffer", "type_mismatch"),
    "i32 for float4 pointer": ("pointers", 1, "i32 buffer", "type_mismatch"),
    "f32 for constant int": ("pointers", 2, "f32 buffer", "type_mismatch"),
    "u16 for half pointer": ("pointers", 4, "u16 buffer", "type_mismatch"),
    "buffer for local": ("pointers", 6, "f32 buffer", "type_mismatch"),
    "number for local": ("pointers", 6, 4, "type_mismatch"),
}


@pytest.mark.parametrize("name", MISMATCHES)
def test_mismatch(client, program, good, name):
    kernel, index, value, codes = MISMATCHES[name]
    args = list(good[kernel])
    wants_buffer = isinstance(value, str) and value.endswith(" buffer")
    args[index] = buffer(client.create(value.split()[0], 16)) if wants_buffer else value
    with refused(codes, kernel):
        client.run(program, kernel, args)
    assert not client.read(good[kernel][0]["buffer"]).any()


def test_missing_arguments_are_not_taken_from_the_last_launch(client, program, good):
    args = good["integers"]
    client.run(program, "integers", args)
    for wrong in args[:-1], args + [1], []:
        with refused("invalid_argument", len(args), len(wrong)):
            client.run(program, "integers", wrong)


def test_a_constant_buffer_past_the_devices_limit(client, program, good, device):
    good["pointers"][2] = buffer(client.create("i32", device["max_constant_bytes"] // 4 + 1))
    with refused("too_large", "constant"):
        client.run(program, "pointers", good["pointers"])


def test_signatures(client):
    built = client.call("program.build", source=SOURCE)
    assert sorted(built["kernels"]) == sorted(built["signatures"]) == [
        "aliases", "integers", "pointers", "structs", "vectors"]
    for kernel, index, expected in [
            ("integers", 1, dict(name="a", type="char", space="private", dtype="i8", width=1,
                                 size=1)),
            ("vectors", 2, dict(type="int3", dtype="i32", width=3, size=16)),
            ("structs", 1, dict(type="Record", dtype=None, size=RECORD.size)),
            ("aliases", 1, dict(type="length_unit", dtype="f32", width=1)),
            ("pointers", 0, dict(name="out", space="global", const=False, dtype="f32")),
            ("pointers", 1, dict(space="global", const=True, dtype="f32", width=4, size=16)),
            ("pointers", 2, dict(space="constant", dtype="i32")),
            ("pointers", 6, dict(space="local"))]:
        parameter = built["signatures"][kernel][index]
        assert {key: parameter.get(key) for key in expected} == expected


ODD = """
typedef signed char tiny;
typedef float row[2];
typedef float real;
typedef enum { BACK = -1, FORTH } direction;
typedef union { int whole; float part; } Either;

kernel void odd(global float (*out)[4], global const real (*a)[1][2], constant row *b,
                global volatile tiny *restrict c, tiny d, direction e, Either f)
{
    out[0][0] = a[0][0][1]; out[0][1] = b[0][1]; out[0][2] = *c;
    out[1][0] = d; out[1][1] = e; out[1][2] = f.part;
}

kernel void step(global int *const min, int length) { *min = length; }
kernel void caller(global int *x) { step(x, 4); *x += 1; }
"""


def test_arrays_enums_unions_and_signed_char(client):
    program = client.build(ODD.replace("step", "callee"))
    pair = buffer(client.create("f32", 2, data=[0, 2.5]))
    args = [buffer(client.create("f32", 8)), pair, pair, buffer(client.create("i8", 1, fill=-3)),
            -128, -1, raw("f", 1.5)]
    assert output(client, program, "odd", args) == [2.5, 2.5, -3, 0, -128, -1, 1.5, 0]
    wrong = buffer(client.create("i32", 8))
    for index, value in enumerate([wrong] * 4 + [128, 2**31, raw("d", 1)]):
        with refused("type_mismatch out_of_range", f"args[{index}]"):
            client.run(program, "odd", args[:index] + [value] + args[index + 1:])
    assert output(client, program, "caller", [wrong])[0] == 5


@pytest.mark.cpu_only
def test_parameters_named_like_built_in_functions_stay_as_written(client):
    built = client.call("program.build", source=ODD)
    assert [(p["name"], p["const"]) for p in built["signatures"]["step"]] == [
        ("min", False), ("length", False)]
    assert output(client, built["id"], "step", [buffer(client.create("i32", [])), 6]) == 6


@pytest.mark.cpu_only
@pytest.mark.parametrize("handle, options", [("sampler_t", None), ("queue_t", "-cl-std=CL2.0")])
def test_no_handle_but_a_plain_sampler_reaches_the_driver(client, handle, options):
    program = build_or_skip(client, f"typedef {handle} other; kernel void k(other o) {{}}", options)
    for argument in {"sampler": {}}, {"bytes": bytes(8)}:
        with refused("unsupported", "sampler_t"):
            client.run(program, "k", [argument])


def test_rows_of_3_are_refused_for_a_pointer_to_3_vectors(client):
    program = client.build("typedef float3 point;"
                           "kernel void shift(global point *p) { p[get_global_id(0)] += 1; }")
    with refused("type_mismatch", "[5, 3]", "room of 4", "vload3"):
        client.run(program, "shift", [buffer(client.create("f32", [5, 3]))], 3)
    padded = client.create("f32", [5, 4])
    client.run(program, "shift", [buffer(padded)], 5)
    assert client.read(padded)[:, :3].tolist() == [[1] * 3] * 5


def test_memory_is_passed_whatever_its_dtype(client, program, good):
    out, *others = good["pointers"]
    for pointer, is_null in ({"memory": 0}, 1), ({"memory": out["buffer"]}, 0):
        untyped = client.upload(np.frombuffer(np.float32([0, 0, 0, 2.5]).tobytes(), np.uint8))
        client.run(program, "pointers", [out, {"memory": untyped}, others[1], pointer, *others[3:]])
        assert client.values(out["buffer"])[0:3:2] == [2.5, is_null]


def test_a_kernel_may_have_more_parameters_than_opencl_promises(client, device):
    if device["platform"] not in ("Portable Computing Language", "NVIDIA CUDA"):
        pytest.skip("needs a driver that takes so many")
    numbers = range(1100)
    parameters = ",".join(f"char a{i}" for i in numbers)
    source = f"kernel void k(global int *x, {parameters}) {{ *x = a0 + 100 * a1099; }}"
    built = client.call("program.build", source=source)
    target = client.create("i32", [])
    client.run(built["id"], "k", [buffer(target), *(1 + i % 7 for i in numbers)])
    assert client.values(target) == 1 + 100 * (1 + 1099 % 7)
