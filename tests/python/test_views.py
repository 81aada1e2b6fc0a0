"""Views and read-only copies: their lifetimes, and how kernels, mappings and names get them."""
import pickle

import clmux
import numpy as np
import pytest
from support import own_figures, same

HOST = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_a_view_sends_nothing(gpu):
    x = gpu.asarray(HOST)
    before = gpu._channel._sequence
    views = [x[1:, ::-2], x.T, x.mT[None], x.reshape(2, 6), clmux.broadcast_to(x[0], (5, 4))]
    assert gpu._channel._sequence == before
    assert [view.strides for view in views[:2]] == [HOST[1:, ::-2].strides, HOST.T.strides]
    assert [view.flags.writeable for view in views] == [True, False, True, True, False]


def write_through_a_mapping(x, program):
    with x[1].mapped() as view:
        view[:] = 0


def write_through_a_name(x, program):
    x.publish("source")
    with clmux.connect() as other:
        other.open("source").fill(0)


@pytest.mark.parametrize("change", [
    lambda x, program: x.fill(0), lambda x, program: x[1:, 2].fill(0),
    lambda x, program: x.view(np.int32).fill(0), lambda x, program: x.__imul__(2),
    lambda x, program: x.__setitem__([1], 0), lambda x, program: program.scale(x, 2),
    lambda x, program: x.connection.call("buffer.fill", id=x, value=0),
    write_through_a_mapping, write_through_a_name,
])
def test_a_transpose_does_not_follow_its_source(gpu, program, change):
    x = gpu.asarray(HOST)
    whole, column, part = x.T, x.T[2], x[1:2].T
    change(x, program)
    later = x.T
    for copy, expected in (whole, HOST.T), (column, HOST.T[2]), (part, HOST[1:2].T):
        same(copy, expected)
    assert later.tolist() == x.numpy().T.tolist() != HOST.T.tolist()


def test_a_transpose_of_what_others_may_write_is_copied_at_once(gpu):
    x = gpu.asarray(HOST).publish("source")
    copy = x.T
    gpu.sync()
    with clmux.connect() as other:
        other.open("source").fill(0)
    same(copy, HOST.T)


def test_a_transpose_does_not_follow_writes_through_a_raw_id(gpu):
    x = gpu.asarray(np.int32([[1, 2], [3, 4]]))
    before = x.T
    raw = gpu.call("buffer.view", src=x)["id"]
    after = x.T
    gpu.call("buffer.fill", id=raw, value=0)
    for transpose in before, after:
        same(transpose, np.int32([[1, 3], [2, 4]]))


def test_views_and_their_source_are_freed_apart(gpu):
    x = gpu.asarray(HOST)
    column, row, copy = x[:, 1], x[2], x.T
    row.free()
    x.free()
    column.fill(-1)
    same(column, np.float32([-1] * 3))
    same(copy, HOST.T)
    for freed in x, row, x[1:]:
        with pytest.raises(clmux.NotFoundError, match="has been freed"):
            freed.numpy()
    del column, copy, freed
    assert own_figures(gpu)["objects"] == 0


def test_own_commands_get_a_copy_that_is_written_back(gpu, program):
    host, x = HOST.copy(), gpu.asarray(HOST)
    program.scale(x[::2, ::-1], 2)
    host[::2] *= 2
    program.scale(x[1], 3)
    host[1] *= 3
    with x[:, 1].mapped() as view:
        view += 100
    host[:, 1] += 100
    with x.mT.mapped("read") as view:
        assert np.array_equal(view, host.T)
    gpu.call("buffer.write", id=x[:, 3], data=[7, 8, 9])
    host[:, 3] = 7, 8, 9
    same(x, host)
    assert np.array_equal(gpu.texture(x[:, ::2]).numpy(), host[:, ::2])
    with pytest.raises(clmux.InvalidArgumentError, match="read-only"):
        program.scale(clmux.broadcast_to(x[0], (2, 4)), 2)


def test_a_copy_that_is_written_back_undoes_no_other_write(gpu):
    double = gpu.build("kernel void double_into(global int *out, global int *in)"
                       "{ out[get_global_id(0)] = 2 * in[get_global_id(0)]; }").double_into
    m = gpu.asarray(np.int32([[1, 2], [3, 4], [5, 6]]))
    double(m[:, 0], m[:, 0])
    double(m[:, 1], m.view("u4").view("i4")[:, 0])
    for out, source in (m[0], m[:, 0]), (m[1:, 0], m[:-1, 0]), (m[1:].view("i4")[:, 1], m[:, 1]):
        with pytest.raises(clmux.InvalidArgumentError, match="overlaps another argument"):
            double(out, source)
    same(m, np.int32([[2, 4], [6, 12], [10, 20]]))
    assert not np.shares_memory(m[1:].view("u1"), m[0])


def test_only_contiguous_views_are_published(gpu):
    x = gpu.asarray(HOST)
    with pytest.raises(clmux.InvalidArgumentError, match="contiguous"):
        x[:, 0].publish("column")
    row, copy = x[1].publish("row"), x.T.publish("copy")
    gpu.open("row").fill(0)
    same(pickle.loads(pickle.dumps(row)), np.zeros(4, "f4"))
    same(gpu.open("copy"), HOST.T)
    gpu.unlink("row")
    assert (row.name, copy.name) == (None, "copy")


def test_large_strided_views_come_and_go(gpu):
    host = np.arange(1 << 18, dtype=np.float32).reshape(-1, 2)
    x = gpu.asarray(host)
    x[::-1, 0] = host[::-1, 0] = host[:, 1].copy()
    assert np.array_equal(x[:, 0].numpy(), host[:, 0])
    assert np.array_equal(x[1:, 0].fetch().result(), host[1:, 0])
    assert np.array_equal(x[1:].fetch().result(), host[1:])


def test_strided_views_change_dtype(gpu):
    host, x = HOST.copy(), gpu.asarray(HOST)
    for key, dtype in (np.s_[::-1, ::2], "i4"), (np.s_[::-2, 2:], "c8"), (np.s_[:, 1:2], "u1"):
        same(x[key].view(dtype), host[key].view(dtype))
    with pytest.raises(clmux.InvalidArgumentError, match="last axis must be contiguous"):
        x[:, ::2].view("u1")
    with pytest.raises(clmux.InvalidArgumentError, match="whole number of complex64"):
        x[:, 1:3].view("c8")
    for each in host, x:
        pairs = each.view("c8")[::2]
        pairs.real, pairs.imag = -1, [-2, -3]
        each.flat[5::6] = 50
        each[:, 1:3].flat[[0, 5]] = 60, 70
    same(x, host)


def test_structured_arrays_have_strides_and_fields(gpu):
    host = np.zeros((3, 2), np.dtype([("tag", "u1"), ("pair", "f4", 2)], align=True))
    records = gpu.asarray(host)
    for each in host, records:
        each["pair"] = HOST.reshape(3, 2, 2)
        each["tag"][1] = 7
        each[::-1, 0] = each[:, 1].copy()
    assert np.array_equal(records[:, ::-1].numpy(), host[:, ::-1])
    same(records[::2]["pair"], host[::2]["pair"])


def test_out_may_be_a_view_that_overlaps_the_operands(gpu):
    host, x = HOST.copy(), gpu.asarray(HOST)
    for xp, each in (np, host), (clmux, x):
        each[:, 1:] += each[:, :-1]
        xp.add(each[::-1], each[0], out=each)
        xp.add(each[0], 1, out=each[1:])
        xp.add(each, each[::-1], out=each, where=HOST > 5)
        xp.sum(each[:, :3], axis=0, out=each[:, 3])
    same(x, host)
    with pytest.raises(clmux.InvalidArgumentError, match="shape"):
        clmux.sum(x, axis=0, out=x)
