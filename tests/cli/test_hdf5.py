"""The HDF5Data layer."""

from pathlib import Path

import numpy
import pytest

from support.files import CLASSIFIER, hdf5_layer, write_hdf5, write_solver

ROWS = numpy.random.default_rng(0).normal(size=(12, 3)).astype("f4")
PARTS = {"a.h5": range(5), "b.h5": range(5, 6), "c.h5": range(6, 12)}


@pytest.fixture(autouse=True)
def files(tazza):
    for name, rows in PARTS.items():
        write_hdf5(name, data=ROWS[rows], label=numpy.array(rows) % 4, number=rows)
    Path("list").write_text("\n".join(PARTS))


def read(tazza, count, settings=""):
    Path("net").write_text(hdf5_layer(count, "data", "number", settings=settings))
    tazza("run", "net", "--output", "data=data.npy", "--output", "number=number.npy")
    numbers = numpy.load("number.npy").astype(int)
    assert (numpy.load("data.npy") == ROWS[numbers]).all()
    return list(numbers)


def test_rows_come_in_order_across_files_and_epochs(tazza):
    assert read(tazza, 30) == [i % 12 for i in range(30)]


def test_each_shuffled_epoch_has_every_row_in_a_new_order(tazza):
    epochs = numpy.reshape(read(tazza, 36, "shuffle: true"), (3, 12))
    assert (numpy.sort(epochs) == numpy.arange(12)).all()
    assert len(set(map(tuple, epochs))) == 3


@pytest.mark.parametrize("stop", [2, 7, 12])
def test_resuming_a_shuffled_run_gives_the_same_bits(tazza, stop):
    layers = hdf5_layer(5, "data", "label", settings="shuffle: true") + CLASSIFIER
    write_solver(layers, momentum=0.9, snapshot=stop)
    tazza("train", "--solver", "solver")
    Path("out_iter_20.caffemodel").rename("whole")
    tazza("train", "--solver", "solver", "--snapshot", f"out_iter_{stop}.solverstate")
    assert Path("out_iter_20.caffemodel").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa.h5\r\n\r\n  b.h5\t\r\nc.h5 \r\n",
        "a.h5 b.h5  c.h5\n",
        "a.h5\tb.h5\tc.h5\n",
        "a.h5\nb.h5\nmy sét.h5\n",
    ],
)
def test_the_list_is_read_however_it_was_saved(tazza, text):
    Path("my sét.h5").write_bytes(Path("c.h5").read_bytes())
    Path("list").write_bytes(text.encode())
    assert read(tazza, 12) == list(range(12))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: Path("b.h5").unlink(), "cannot open 'b.h5'"),
        (lambda: Path("b.h5").write_text("text"), "'b.h5' is not an HDF5 file"),
        (lambda: write_hdf5("b.h5", data=ROWS), "no data set 'label' (it has 'data')"),
        (lambda: write_hdf5("b.h5", data=ROWS, label=[1]), "'label' of 'b.h5' is 1, and"),
        (lambda: write_hdf5("b.h5", data=[[1]], label=[1]), "it must be 1x3"),
        (lambda: Path("list").write_text("\n"), "'list' lists no files"),
    ],
)
def test_a_file_that_does_not_fit_is_named(tazza, damage, words):
    damage()
    Path("net").write_text(hdf5_layer(2, "data", "label"))
    assert words in tazza.fails("run", "net")
