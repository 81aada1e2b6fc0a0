"""Files as people save them: text tables, .npz archives, other formats, and awkward names."""
import gzip
import io
import shlex
import zipfile

import numpy as np
import pytest

from cli_support import BAD_FILE, USAGE

SQUARE = [[1, 2], [3, 4]]
FRACTIONS = [[1234.5, -2], [0.25, 4]]


def save(shell, name, contents):
    (shell.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def load(shell, word, **options):
    shell(f"put -f x {shlex.quote(word)}", **options)
    return np.load(io.BytesIO(shell.run("get x -", encoding=None).stdout))


def npz(writer=np.savez, **arrays):
    stream = io.BytesIO()
    writer(stream, **arrays)
    return stream.getvalue()


TABLES = [
    ("1,2\n3,4\n", SQUARE),
    ("1, 2\r\n3, 4", SQUARE),
    ("1;2;\r3;4;\r\x1a", SQUARE),
    ("1\t2\n3\t4\n", SQUARE),
    ("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", SQUARE),
    ("  1   2 # one\n\t3 \t 4  \n", SQUARE),
    ("1,2\t\n3,4\t\n", SQUARE),
    ("sep=:\n1:2\n3:4\n", SQUARE),
    ("\ufeff1,2\n3,4\n", SQUARE),
    ("a\tb\r\n1\t2\r\n3\t4\r\n".encode("utf-16"), SQUARE),
    ("\ufeff1,2\n3,4\n".encode("utf-16-be"), SQUARE),
    ("Größe;°C\n1;2\n3;4\n".encode("cp1252"), SQUARE),
    ("# a,b\n\n1,2\n,\n  \n#5,6\n3,4\n\n", SQUARE),
    ('"a ""x"",\n1","b"\n"1","2"\n3," 4"\n', SQUARE),
    ("Report 2024,\nExported,\n,\nx,2theta\nm,s\n1,2\n3,4\n", SQUARE),
    ("Rate,1000\na,b,c\n1,2,3\n", [1, 2, 3]),
    (",,\n,a,b\n,1,2\n,3,4\n", SQUARE),
    (",a,b\n0,1,2\n1,3,4\n", SQUARE),
    (",0,1\n0,1,2\n1,3,4\n", SQUARE),
    ('"","a","b"\n"Mazda RX4",1,2\n"Fiat",3,4\n', SQUARE),
    ("1234,5;-2\n0,25;4\n", FRACTIONS),
    ("1.234,5\t\u22122\n2,5E-1\t4\n", FRACTIONS),
    ("1\u202f234,5;-2\n,25;4\n", FRACTIONS),
    ("1'234.5;-2\n.25;+4\n", FRACTIONS),
    ('"1,234.5",-2\n0.25,4.\n', FRACTIONS),
    ('"1234,5",-2\n"0,25",4\n', FRACTIONS),
    ("1.234;0,5\n", [1234, 0.5]),
    ("1.125,2.375\n", [1.125, 2.375]),
    ("Run 7 results\nvalue\n1\n2\n3\n", [1, 2, 3]),
    ('Title\n""\nvalue\n1\n2\n', [1, 2]),
    ("Title\n\n1,2\n3,4\n", SQUARE),
    ("7", [7]),
    ("TRUE,False\nNaN,-inf\n", [[1, 0], [np.nan, -np.inf]]),
]


@pytest.mark.parametrize("text, expected", TABLES, ids=lambda value: ascii(value)[:30])
def test_a_table_is_read_as_it_was_meant(shell, text, expected):
    save(shell, "t.csv", text)
    np.testing.assert_array_equal(load(shell, "t.csv"), np.array(expected, "f4"), strict=True)


# The text, what the refusal says, and a suffix that settles it, with the result.
DOUBTS = [
    ("1,2\n3\n", "only 1 of its 2 columns on line 2", None, None),
    ("1,2\n3,4,5\n", '"5" in column 3 of line 2', None, None),
    ("1,,2\n3,5,4\n", '"5" in column 2 of line 2', "columns=1,3", SQUARE),
    ("a,b,c\n1,2,\n3,4,5\n", "no value in column 3 of line 2", "columns=a,b", SQUARE),
    ('1\n""\n3\n', "no value in column 1 of line 2", None, None),
    ('"a\nb",c\r\n\r\n1,2\r\n#DIV/0!,4\r\n', '"#DIV/0!" in column 1 of line 5', "columns=2",
     [2, 4]),
    ("N/A\n1\n2\n", '"N/A" in column 1 of line 1', "skip=1", [1, 2]),
    ("v\nabout 5\n1\n2\n", '"about 5" in column 1 of line 2', "skip=2", [1, 2]),
    ("v\n\uff15\n1\n", "column 1 of line 2", None, None),
    ("5%,$6\n1,2\n3,4\n", '"5%" in column 1 of line 1', "skip=1", SQUARE),
    ("1,x\n3,4\n", '"x" in column 2 of line 1', "columns=1", [1, 3]),
    ("1,2\n3,4\nTotal,6\n", '"Total" in column 1 of line 3', None, None),
    ("1,2\na,b\n3,4\n", '"a" in column 1 of line 2', None, None),
    ("(5),2\n", '"(5)"', None, None),
    ("day,b,a\n2024-01-01,2,1\n2024-01-02,4,3\n", '"2024-01-01"', "columns=a,2", SQUARE),
    ("Bach 1 2\nLiszt 3 4\n", '"Bach"', "columns=2-", SQUARE),
    ("a,b\n1,5,2,5\n", "header on line 1 has no name", "skip=1", [1, 5, 2, 5]),
    ("1,250;2\n", '"1,250" in column 1 of line 1', "decimal=comma", [1.25, 2]),
    ('"1,250",2\n', ":decimal=point", "decimal=point", [1250, 2]),
    ("1.250;2\n", '"1.250" in column 1 of line 1', "decimal=comma", [1250, 2]),
    ("1,5 2,5\n", "two ways", "decimal=comma", [1.5, 2.5]),
    ("1.5;2\n3,5;4\n", 'decimal comma in "3,5" on line 2', None, None),
    ("value\n1,2\n3,4\n", "one number or 2", "separator=comma", SQUARE),
    ("1,5\n2,0625\n", '"2,0625" on line 2', "separator=tab", [1.5, 2.0625]),
    ("1\t234 567\n2\t10 200\n", "tabs and spaces", "separator=space",
     [[1, 234, 567], [2, 10, 200]]),
    ("16777217\n", "rounded in f32", "i32", [16777217]),
    ("1e39\n", "too large for f32", "f64", [1e39]),
    ("a,b\n", "no row of numbers", None, None),
    ("", "is empty", None, None),
    ("1,2\n".encode("utf-16-le"), "not text", None, None),
]


@pytest.mark.parametrize("text, cause, suffix, expected", DOUBTS, ids=[row[1] for row in DOUBTS])
def test_a_doubtful_table_is_refused_and_can_be_settled(shell, text, cause, suffix, expected):
    save(shell, "t.csv", text)
    shell.fails("put x t.csv", BAD_FILE, "t.csv ", cause)
    if suffix:
        assert load(shell, f"t.csv:{suffix}").tolist() == expected


def test_the_suffixes_of_a_table(shell):
    save(shell, "t.csv", "a,b\n1,2\n3,400\n")
    assert load(shell, "t.csv:4x1:skip=1:i16").tolist() == [[1], [2], [3], [400]]
    shell.fails("put y t.csv:u8", BAD_FILE, '"400" in column 2 of line 3', "0 to 255")
    shell.fails("put y t.csv:columns=c", BAD_FILE, 'no column "c"', '"a,b"')
    shell.fails("put y t.csv:columns=1-2,b", BAD_FILE, "twice")
    shell.fails("put y t.csv:f33", BAD_FILE, '"f33" is no dtype')
    for suffix in "sep=comma", "decimal=tab", "skip=x", "columns=1:columns=2":
        shell.fails(f"put y t.csv:{suffix}", USAGE, "cannot use :")
    shell.fails("put y 1,2:skip=1", USAGE, "no file")


@pytest.mark.parametrize("name, separator", [("t.csv", ","), ("t.TSV", "\t"), ("t.txt", " ")])
def test_tables_go_to_numpy_and_back_exactly(shell, name, separator):
    random = np.random.default_rng(1)
    reals = random.normal(size=(5, 3)) * 10.0 ** random.integers(-30, 30, (5, 3))
    for array, dtype in [(reals, "f64"), (reals.astype("f4")[:, 0], "f32"),
                         (reals + 1j * reals[::-1], "c128"),
                         (np.array([2**64 - 1, 0], "u8"), "u64")]:
        np.savetxt(shell.folder / name, array, "%d" if dtype == "u64" else "%.18e", separator)
        np.testing.assert_array_equal(load(shell, f"{name}:{dtype}"), array, strict=True)
        (shell.folder / name).unlink()
        shell(f"get x {name}")
        assert (shell.folder / name).read_text().count("\n") == len(array)
        written = np.loadtxt(shell.folder / name, array.dtype, delimiter=separator)
        np.testing.assert_array_equal(written, array, strict=True)


def test_text_is_a_table_under_any_name_and_bytes_on_request(shell):
    for name in "t.csv", "t.txt", "t.dat", "t":
        save(shell, name, "1,2\n3,4\n")
        assert load(shell, f"{name}:f32").tolist() == load(shell, f"{name}:u8").tolist() == SQUARE
        assert load(shell, f"{name}:raw:u8").tobytes() == b"1,2\n3,4\n"
    with open(shell.folder / "t") as stream:
        assert load(shell, "-", stdin=stream).tolist() == SQUARE
    for name, contents in [("t.bin", "1,2\n3,4\n"), ("t.dat", "1,2\n3,x\n"), ("t", "[1,2,34]"),
                           ("t.txt", "1\n2\n".encode("utf-16-le")), ("t.txt", "1,2\n\0\0\0\0")]:
        save(shell, name, contents)
        shell.fails(f"put y {name}:f32", BAD_FILE, ":raw")
    save(shell, "t", "234")
    shell.fails("put y t:u8", BAD_FILE, ":raw")


@pytest.mark.parametrize("word, contents", [
    ("book.txt:u8", b"It was a dark night.\nThe 2 of us slept.\n"),
    ("digits.bin:u8", b"1,2\n3,4\n"),
    ("printable.dat:f32", np.float32([0.7, 0.9] * 5).tobytes()),
    ("like_a_mark.dat:i16", np.int16([-257, 5, 0]).tobytes()),
    ("empty.dat:f32", b""),
])
def test_raw_elements_that_resemble_text_stay_raw(shell, word, contents):
    save(shell, word.split(":")[0], contents)
    assert load(shell, word).tobytes() == contents


@pytest.mark.parametrize("name, contents, cause", [
    ("x.bin", b"\x89PNG\r\n\x1a\n" + bytes(8), "a PNG image"),
    ("x", b"RIFF\0\0\0\0WAVEfmt ", "a WAV sound"),
    ("x.csv", gzip.compress(b"1,2\n", mtime=0), "gzip"),
    ("x.dat", b"\x89HDF\r\n\x1a\n", "HDF5"),
    ("x.JSON", b"1234", "format .JSON"),
    ("x.bmp", b"BM" + bytes(14), "format .bmp"),
])
def test_another_format_is_not_taken_as_raw_elements(shell, name, contents, cause):
    save(shell, name, contents)
    for suffix in "", ":f32", ":u8":
        shell.fails(f"put x {name}{suffix}", BAD_FILE, cause, ":raw")
    assert load(shell, f"{name}:raw:u8").tobytes() == contents


@pytest.mark.parametrize("writer", [np.savez, np.savez_compressed])
def test_npz(shell, writer):
    wide, small = np.arange(60000, dtype=">i4").reshape(200, 300).T, np.float32([1, 2])
    save(shell, "one", npz(writer, only=wide))
    np.testing.assert_array_equal(load(shell, "one"), wide)
    save(shell, "a:b.npz", npz(writer, wide=wide, f64=small))
    np.testing.assert_array_equal(load(shell, "a:b.npz:wide:i32:60000"), wide.ravel())
    assert load(shell, "a:b.npz:array=f64").tolist() == [1, 2]
    shell.fails("put y a:b.npz", BAD_FILE, "2 arrays", '"wide", "f64"')
    shell.fails("put y a:b.npz:narrow", BAD_FILE, 'no array "narrow"')
    shell.fails("put y a:b.npz:wide:f32", BAD_FILE, "holds i32")


def test_npz_with_64_bit_sizes(shell, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    contents = npz(np.savez_compressed, a=[0], b=SQUARE)
    assert b"PK\6\6" in contents
    save(shell, "x.npz", contents)
    assert load(shell, "x.npz:b").tolist() == SQUARE


def test_a_damaged_npz_is_refused(shell):
    def archive(name, method):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", method) as file:
            file.writestr(name, "1,2")
        return stream.getvalue()

    stored, deflated = npz(a=np.arange(100.0)), npz(np.savez_compressed, a=np.arange(100.0))
    for contents, cause in [
        (stored[:-30], "truncated"),
        (stored[:500] + b"\xff" + stored[501:], "checksum"),
        (deflated[:70] + bytes(20) + deflated[90:], "damaged"),
        (npz(a=np.array(["x"])), 'an array "a" that has the unsupported dtype'),
        (archive("a.npy", zipfile.ZIP_BZIP2), "other than deflate"),
        (archive("xl/workbook.xml", zipfile.ZIP_DEFLATED), "save it as CSV"),
    ]:
        save(shell, "x.npz", contents)
        shell.fails("put x x.npz", BAD_FILE, cause)


@pytest.mark.parametrize("name", ["zeros", "7", "5,6", "nan", "@x", "rate=0.1", "x:f32", "-3"])
def test_an_existing_file_is_a_file_whatever_its_name(shell, name):
    save(shell, name, "1,2\n3,4\n")
    assert load(shell, name).tolist() == SQUARE
    assert shell(f"op transpose {name}") == "1 3\n2 4\n"


def test_a_folder_is_not_a_file_and_a_table_borrows_its_dtype(shell):
    (shell.folder / "10").mkdir()
    save(shell, "t.csv", "1,2\n3,4\n")
    assert shell("op add t.csv 10") == "11 12\n13 14\n"
    assert shell.json("op add t.csv 1,2:i32") == {"dtype": "i32", "shape": [2, 2],
                                                  "data": [2, 4, 4, 6]}
