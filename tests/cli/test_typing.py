"""Lists and paths as people type and save them, on any system."""

from pathlib import Path

import numpy
import pytest

from support.databases import data_layer, first_batch, list_layer
from support.files import input_layer
from support.pictures import noise, write_picture

PICTURES = noise(3, 3, 4, 4)
NAMES = ["图片/new/a b.png", "图片/é 1.png", "图片/1.png"]
PLAIN = "".join(f"{name} {i}\n" for i, name in enumerate(NAMES))


@pytest.fixture(autouse=True)
def files(tazza):
    for name, planes in zip(NAMES, PICTURES, strict=True):
        write_picture(name, planes)
    Path("input").write_text(input_layer(1, 3, 4, 4))
    Path("net").write_text(list_layer(3, source="list.txt", root=""))


READERS = [
    ["data", "import", "list.txt", "db"],
    ["run", "net"],
    ["run", "input", "--input", "list.txt"],
]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", " \n"),
        PLAIN.replace("\n", "\t\n\n \n  "),
        PLAIN.replace("png ", "png\t"),
        PLAIN.replace("png ", "png   "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("/", "\\"),
        PLAIN.rstrip(),
        "\ufeff" + PLAIN,
    ],
)
def test_a_list_is_read_however_it_was_saved(tazza, text):
    Path("list.txt").write_bytes(text.encode())
    tazza(*READERS[0])
    for layer in (data_layer(3), list_layer(3, source="list.txt", root="")):
        samples, labels = first_batch(tazza, layer)
        assert numpy.array_equal(samples, PICTURES)
        assert labels == [0, 1, 2]
    tazza(*READERS[2], "--output", "z.npy")
    assert numpy.array_equal(numpy.load("z.npy"), PICTURES)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "'list.txt' lists no pictures"),
        (b"\xef\xbb\xbf \r\n\t\n", "'list.txt' lists no pictures"),
        (PLAIN.encode("utf-16"), "if it is UTF-16, save it as UTF-8"),
        (PLAIN.encode("utf-16-be"), "'list.txt' is not text in UTF-8"),
        (b"absent.png 0\n", "cannot open 'absent.png'"),
    ],
)
@pytest.mark.parametrize("reader", READERS)
def test_a_list_that_gives_nothing_is_an_error(tazza, contents, words, reader):
    Path("list.txt").write_bytes(contents)
    assert words in tazza.fails(*reader)
    assert not list(Path().glob("db*"))


def test_skipping_every_picture_makes_no_database(tazza):
    Path("list.txt").write_text("absent.png 0\n")
    assert "nothing to put into 'db'" in tazza.fails(*READERS[0], "--skip_unreadable")
    assert not list(Path().glob("db*"))


@pytest.mark.parametrize("line", ["1.png", "1.png,3", "1.png 1.5", "1.png cat", "1.png 99999999"])
@pytest.mark.parametrize("reader", READERS[:2])
def test_a_label_must_be_a_whole_number(tazza, line, reader):
    Path("list.txt").write_bytes(f"{PLAIN}\n图片/{line}\n".encode())
    assert "list.txt:5: " in tazza.fails(*reader)


def test_arguments_may_have_backslashes(tazza):
    Path("图片/list.txt").write_text("new\\a b.png 0\n")
    tazza("data", "import", ".\\图片\\", "图片\\list.txt", "库\\train\\db")
    tazza("data", "mean", "库\\train\\db", "库\\mean.binaryproto")
    flags = ["--mean", "库\\mean.binaryproto", "--output", "x=库\\y.npy"]
    tazza("run", ".\\input", "--input", "x=图片\\1.png", "图片\\new", *flags)
    assert numpy.array_equal(numpy.load("库/y.npy"), PICTURES[[2, 0]].astype(int) - PICTURES[0])


def test_a_name_may_really_hold_a_backslash_or_an_equals_sign(tazza):
    write_picture("rate=1/a\\b.png", PICTURES[0])
    for given in ("rate=1", "rate=1/a\\b.png", "x=rate=1/a\\b.png"):
        tazza("run", "input", "--input", given, "--output", "rate=1/y.npy")
        assert numpy.array_equal(numpy.load("rate=1/y.npy"), PICTURES[:1])
        tazza("run", "input", "--input", NAMES[1], "--output", "x=rate=1/y.npy")
        assert numpy.array_equal(numpy.load("rate=1/y.npy"), PICTURES[1:2])
        Path("rate=1/y.npy").unlink()


@pytest.mark.parametrize(
    ("typed", "folder"),
    [
        ("图片/new", "图片/new"),
        (r"图片\new", "图片/new"),
        (r"图片\\new", "图片/new"),
        (r"\345\233\276\347\211\207/new", "图片/new"),
        (r".\data\2017\x64", "data/2017/x64"),
        (r"data\300", "data/300"),
        (r"data\图片", "data/图片"),
    ],
)
def test_a_prototxt_may_have_backslashes(tazza, typed, folder):
    write_picture(f"{folder}/0.png", PICTURES[0])
    Path(folder, "list").write_text("0.png 0\n")
    tazza("data", "import", folder, f"{folder}/list", f"{folder}/train")
    tazza("data", "mean", f"{folder}/train", f"{folder}/mean")
    mean = f'mean_file: "{typed}/mean"'
    listed = list_layer(1, transform=mean, source=f"{typed}/list", root=typed)
    for layer in (listed, data_layer(1, transform=mean, source=rf"{typed}\train")):
        if "\\\\" in typed or typed.startswith("\\3"):  # a string has escapes or it has none
            layer = layer.replace(r"\train", r"\\train")
        assert not first_batch(tazza, layer)[0].any()
