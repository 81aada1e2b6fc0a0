"""What `clmux op` offers besides whole arrays of one dtype."""
import numpy as np

from cli_support import FAILED, USAGE

X = np.arange(12, dtype="f4").reshape(3, 4)


def result(shell, line):
    shell(f"op {line} -o out.npy")
    return np.load(shell.folder / "out.npy")


def test_slices_select_what_numpys_do(shell):
    np.save(shell.folder / "x.npy", X)
    for index in "1", ":,-1", "::-1, 1:3", "-9:9:2,3:0:-2", "2:1", "1,2", "9:-9:-2":
        expected = eval(f"X[{index}]")
        found = result(shell, f"copy 'x.npy[{index}]'")
        assert found.shape == expected.shape and (found == expected).all(), index
    for index in "3", "0,0,0", "::0", "1:2:3:4", "", "-", "99999999999999999999":
        shell.fails(f"op copy 'x.npy[{index}]'", USAGE, "[3, 4]")
    np.save(shell.folder / "y.npy", X[0])
    (shell.folder / "y.npy").rename(shell.folder / "x.npy[1]")
    assert result(shell, "copy 'x.npy[1]'").tolist() == X[0].tolist()


def test_promotion_is_asked_for(shell):
    np.save(shell.folder / "mask.npy", np.array([True, False]))
    shell.fails("op less 1,2:u8 1.5,1.5:f32", FAILED, "promote")
    for line, dtype in ("less 1,2:u8 1.5,1.5:f32 --promote", bool), ("copy mask.npy", "u1"), (
            "copy mask.npy --promote", bool):
        found = result(shell, line)
        assert (found.dtype, found.tolist()) == (dtype, [1, 0])


def test_several_results_updates_and_an_empty_list(shell):
    assert [each["file"] for each in shell.json("op topk 5,9,7 k=2 -o a.npy -o b.npy")] == [
        "a.npy", "b.npy"]
    assert [np.load(shell.folder / name).tolist() for name in ("a.npy", "b.npy")] == [
        [9, 7], [1, 2]]
    shell.fails("op topk 5,9 k=1 -o a.npy -o b.npy -o c.npy", USAGE, "2 outputs")
    shell.fails("op neg 1 -o a.npy -o b.npy", USAGE, "one output")

    shell("put x 1,2,3")
    assert shell("op scatter @x 0 0,2") == "0 2 0\n" and shell("get x") == "1 2 3\n"
    assert shell("op sum @x axis=[]") == "1 2 3\n"


def test_a_list_of_lists(shell):
    np.save(shell.folder / "x.npy", X)
    assert (result(shell, "tensordot x.npy x.npy 'axes=[[1], [1]]'") == X @ X.T).all()
    shell.fails("op tensordot x.npy x.npy 'axes=[[1],[1]'", FAILED, "axes")
