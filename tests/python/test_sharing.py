"""Published arrays, forks and pools of processes."""
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clmux
import numpy as np
import pytest
from harness import CLMUXD, eventually
from support import require, run, run_script, same
from wire import DEADLINE


def test_names(gpu):
    with clmux.connect() as other:
        array = gpu.asarray([1, 2]).publish("pair")
        opened = other.open("pair")
        array[0] = 5
        same(opened, [5, 2])
        assert (opened.name, [row["name"] for row in other.published()]) == ("pair", ["pair"])
        with pytest.raises(clmux.AlreadyExistsError):
            other.zeros(1).publish("pair")
    del array
    with clmux.connect() as other:
        eventually(other.published, [])


def test_a_durable_name_outlasts_its_daemon(tmp_path):
    def daemon():
        return clmux.private_daemon("--state-dir", str(tmp_path / "state"), "--cache-dir",
                                    str(tmp_path / "cache"), executable=CLMUXD)

    with daemon(), clmux.connect() as gpu:
        array = gpu.asarray([1, 2]).publish("pair", durable=True)
        array[0] = 5
        assert array.save() == array.version
        array[1] = 6
        gpu.zeros(1).publish("other", durable=True)
        gpu.asarray([7, 8, 9]).save("other")
        mask = gpu.asarray([True, False]).publish("truths", durable=True)
        mask[1] = True
        mask.save()
        same(pickle.loads(pickle.dumps(mask)), [True, True])
    with daemon(), clmux.connect() as gpu:
        same(gpu.open("other"), [7, 8, 9])
        file = Path(gpu.published()[1]["file"])
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + b"x")
        with pytest.raises(clmux.DiskError, match="checksum"):
            gpu.open("pair")
        file.write_bytes(whole)
        same(gpu.open("pair"), [5, 2])
        assert gpu.open("truths").dtype == bool and gpu.open("truths").tolist() == [True, True]


def test_persistent_and_read_only(gpu):
    with clmux.connect() as other:
        other.asarray([1, 2]).publish("kept", readonly=True, persist=True)
    opened = gpu.open("kept")
    gpu.unlink("kept")
    with pytest.raises(clmux.PermissionDeniedError):
        opened[0] = 3
    with pytest.raises(clmux.NotFoundError):
        gpu.open("kept")
    same(opened, [1, 2])


def test_a_change_has_landed_when_its_call_returns(gpu, program):
    array = gpu.ones(4, np.float32)
    earlier_view = array.reshape(2, 2)
    array.publish("frame")
    with clmux.connect() as other:
        opened = other.open("frame")
        earlier_view.fill(2)
        assert opened[0].item() == 2
        program.scale(earlier_view, 3)
        assert opened[0].item() == 6


def test_waiting_for_a_version(gpu):
    array = gpu.zeros(1).publish("frame")
    with clmux.connect() as other, ThreadPoolExecutor() as pool:
        opened = other.open("frame")
        version = opened.version
        with pytest.raises(clmux.TimedOutError):
            opened.wait(timeout=0.01)
        waiting = pool.submit(opened.wait, version, DEADLINE)
        with array.mapped() as view:
            view[0] = 1
        assert waiting.result() == version + 1


def test_nobody_sees_half_of_a_large_frame(gpu):
    frames = [np.full(3 << 20, value, np.uint8) for value in (1, 2)]
    array = gpu.asarray(frames[0]).publish("frame")
    stop, versions = threading.Event(), [array.version]

    def produce():
        while not stop.is_set():
            array[...] = frames[len(versions) % 2]
            versions.append(array.version)

    with clmux.connect() as other, ThreadPoolExecutor() as pool:
        opened, producer = other.open("frame"), pool.submit(produce)
        try:
            for _ in range(30):
                opened.wait(timeout=DEADLINE)
                seen = opened.numpy()
                assert seen.min() == seen.max()
        finally:
            stop.set()
            producer.result()
    assert set(np.diff(versions)) == {1}


def test_pickling(gpu):
    mask = gpu.asarray([True, False]).publish("mask")
    pickled = pickle.dumps(mask)
    assert pickle.loads(pickled).connection is gpu
    same(pickle.loads(pickled), [True, False])
    with clmux.connect() as other:
        other.unlink("mask")
    same(pickle.loads(pickle.dumps(mask)), [True, False])  # by value, now that it has no name
    gone = pickle.loads(pickled)
    usurper = gpu.zeros(3).publish("mask")
    with pytest.raises(clmux.NotFoundError, match="mask"):
        gone.numpy()
    with pytest.raises(clmux.TypeMismatchError, match="another array"):
        pickle.loads(pickled).numpy()
    assert usurper.name == "mask"


def test_an_unpublished_array_pickles_by_value(gpu, tmp_path):
    x = gpu.asarray([[1, 2], [3, 4]])
    pickled = pickle.dumps(x[1])
    x.fill(0)
    assert pickle.loads(pickled).connection is gpu
    same(pickle.loads(pickled), [3, 4])
    forwarded = run_script(f"""
        import clmux, pickle
        stranded = pickle.loads({pickled!r})
        try:
            stranded.sum()
        except clmux.NoDaemonError:
            print(pickle.dumps(stranded).hex())
    """, env={**os.environ, "CLMUX_SOCKET": str(tmp_path / "none")})
    same(pickle.loads(bytes.fromhex(forwarded)), [3, 4])


def test_a_child_connects_for_itself_and_its_exit_is_harmless(daemon):
    assert run_script(f"""
        import os, sys, warnings, clmux, numpy as np
        warnings.filterwarnings("ignore", ".*multi-threaded")
        warnings.filterwarnings("ignore", "subprocess.*still running")
        with (clmux.private_daemon("--cache-dir", "{daemon.cache_dir}", executable="{CLMUXD}"),
              clmux.connect() as gpu):
            array = gpu.asarray(np.ones(1 << 17)).publish("ones")
            small = gpu.full(1, 7)
            with gpu.zeros(1).mapped():
                unsent = gpu.full(1, 8)
                if (pid := os.fork()) == 0:
                    for use in array.numpy, gpu.sync, lambda: small + clmux.connect().zeros(1):
                        try:
                            use()
                        except clmux.ForkedError as error:
                            print("connect() in the child" in str(error))
                    small.free()
                    del array
                    print(clmux.connect().open("ones").numpy().sum())
                    sys.exit()
                status = os.waitpid(pid, 0)[1]
            print(status, small.item(), unsent.item(), array.numpy().sum())
    """).split() == ["True"] * 3 + ["131072.0", "0", "7", "8", "131072.0"]


def use_inherited(array):
    try:
        array.numpy()
    except clmux.ForkedError:
        os._exit(0)
    os._exit(1)


def test_a_fork_while_another_thread_is_in_a_call(gpu):
    array = gpu.zeros(1)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(gpu._channel.lock.acquire).result()
        child = multiprocessing.get_context("fork").Process(target=use_inherited, args=[array])
        child.start()
        child.join(DEADLINE)
        child.kill()
        thread.submit(gpu._channel.lock.release).result()
    assert child.exitcode == 0


def test_a_fork_does_not_act_on_what_other_threads_hold(gpu):
    """The child drops their thread-local objects before any of its fork handlers has run."""
    local = threading.local()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: setattr(local, "array", gpu.full(1 << 17, 7))).result()
        gpu.sync()
        child = multiprocessing.get_context("fork").Process(target=int)
        child.start()
        child.join(DEADLINE)
        assert thread.submit(lambda: local.array.numpy()[-1]).result() == 7


@pytest.mark.parametrize("pool", ["fork", "spawn", "dask"])
def test_workers_share_one_copy(gpu, tmp_path, pool):
    if pool == "dask":
        require("distributed")
    assert run(sys.executable, Path(__file__).with_name("pool_job.py"), pool,
               cwd=tmp_path).stdout == "14\n"
