"""Own kernels and textures."""
import os

import clmux
import numpy as np
import pytest
from support import random, same


def test_a_kernel_is_called_like_a_function(gpu, program):
    x = gpu.asarray(np.float32([[1, 2], [3, 4]]))
    program.scale(x, 2)
    program["scale"](x, np.float64(0.25), global_size=4)
    assert program.scale.time(x, 3.0) > 0
    same(x, np.float32([[1.5, 3], [4.5, 6]]))
    assert sorted(program.kernels) == ["mix_all", "scale"]
    assert "float a" in repr(program.scale)


def test_a_preloaded_program_comes_by_its_name(start_daemon, tmp_path):
    (tmp_path / "answer.cl").write_text("kernel void put(global int *x) { *x = 42; }")
    with clmux.connect(socket=start_daemon("--kernel-dir", tmp_path).socket) as gpu:
        x = gpu.asarray(np.int32([0]))
        gpu.preloaded("answer").put(x)
        same(x, np.int32([42]))


def test_headers_come_from_this_process(gpu, tmp_path, monkeypatch):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/outer.h").write_text('#include "../src/inner.h"\n')
    (tmp_path / "src").mkdir()
    (tmp_path / "src/inner.h").write_text("#pragma once\nenum { INNER = 40 };\n")
    os.mkfifo(tmp_path / "pipe.h")
    monkeypatch.chdir(tmp_path)
    source = """#include <outer.h>\n#include "inner.h"\n#include "given.h"
                kernel void put(global int *x) { *x = INNER + GIVEN; }"""
    x = gpu.asarray(np.int32([0]))
    gpu.build(source, ["-I", "my headers"], path=tmp_path / "src/k.cl",
              headers={"given.h": "#define GIVEN 2"}).put(x)
    same(x, np.int32([42]))
    with pytest.raises(clmux.Error, match="(?s)^the source does not compile:\n.*not a plain file"):
        gpu.build('#include "pipe.h"')


def test_every_kind_of_argument(gpu, program):
    table = random(4)
    pair = np.array((3, 0.5), [("count", ">i4"), ("weight", "<f4")])
    expected = np.outer(table[[1, 0, 3, 2]], np.float32([1, 2, 3, 4])) + np.float32(1.5 + 4)
    raw_pair = np.int32(3).tobytes() + np.float32(0.5).tobytes()
    for vector, struct, source in [((1, 2.0, np.int8(3), 4), pair, table),
                                   (np.arange(1, 5), raw_pair, gpu.asarray(table))]:
        out = gpu.zeros((4, 4), np.float32)
        program.mix_all(out, source, vector, struct, 2**62, clmux.Local(8), local_size=2)
        same(out, expected, 1e-6)


def test_mistaken_calls(gpu, program):
    x = gpu.ones(4, np.float32)
    with pytest.raises(TypeError, match="takes 2 arguments, not 1"):
        program.scale(x)
    with pytest.raises(TypeError, match="x of scale takes a device array, not ndarray"):
        program.scale(np.ones(4, np.float32), 2)
    with pytest.raises(TypeError, match="a of scale is a float, not a str"):
        program.scale(x, "2")
    with pytest.raises(OverflowError):
        program.scale(x, 2**64)
    with pytest.raises(AttributeError, match="no kernel 'scael'.*scale"):
        program.scael
    program.scale(gpu.ones(4, np.int32), 2)
    with pytest.raises(clmux.TypeMismatchError, match="dispatch failed"):
        gpu.sync()
    program.scale(x, 2, local_size=3)
    with pytest.raises(clmux.InvalidArgumentError):
        gpu.sync()
    same(x, np.ones(4, np.float32))


def test_a_build_error_shows_the_log(gpu):
    with pytest.raises(clmux.BuildFailedError, match="undefined_name") as caught:
        gpu.build("kernel void k(global int *x) { *x = VALUE; }", "-DVALUE=undefined_name")
    assert "undefined_name" in caught.value.details["log"]
    assert str(caught.value).count("undeclared") <= 1 and "tempfile" not in str(caught.value)


def test_textures(gpu):
    texels = random((3, 5, 2))
    texture = gpu.texture(np.asfortranarray(texels), channels=2)
    assert (texture.shape, texture.channels, texture.dtype) == ((3, 5), 2, np.float32)
    texels[1:2, 2:4] = 7
    texture.write(np.full((1, 2, 2), 7), offset=(1, 2))
    assert np.array_equal(texture.numpy(), texels)
    same(texture.sample([[4.5, 0.5], [5, 2.5]], address="wrap", filter="linear"),
         [texels[0, 4], (texels[2, 4] + texels[2, 0]) / 2], 1e-6)

    look = gpu.build("""kernel void look(global float2 *out, read_only image2d_t image, sampler_t s)
                        { *out = read_imagef(image, s, (float2)(1.1f, 0.5f)).xy; }""").look
    out = gpu.zeros(2, np.float32)
    look(out, texture, clmux.Sampler(address="wrap", normalized=True))
    same(out, texels[1, 0])


def test_mistaken_textures(gpu):
    with pytest.raises(clmux.TypeMismatchError, match="float64"):
        gpu.texture(np.zeros((2, 2)))
    with pytest.raises(clmux.InvalidArgumentError, match="4 channels"):
        gpu.texture(np.zeros((2, 3), "u1"), channels=4)
    with pytest.raises(clmux.InvalidArgumentError, match="2 coordinates"):
        gpu.texture(np.zeros((2, 2), "u1")).sample([1, 2, 3])
