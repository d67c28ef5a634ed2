import gzip
import os
import resource
import shutil
from pathlib import Path

import numpy
import pytest

from support.files import write_idx

IMPORT = ["data", "import", "images", "labels", "new"]


def write_net(source, count=50):
    Path("net").write_text(f"""layer {{ name: "data" type: "Data" top: "data" top: "label"
      data_param {{ source: "{source}" batch_size: {count} }} }}""")


def read_all(tazza, source, count=50):
    write_net(source, count)
    tazza("run", "net", "--output", "data=x.npy", "--output", "label=y.npy")
    return numpy.load("x.npy")[:, 0], numpy.load("y.npy")


def test_a_gzipped_set_larger_than_the_first_map_round_trips(tazza):
    chance = numpy.random.default_rng(1)
    pixels, labels = chance.integers(0, 256, (3000, 60, 70)), chance.integers(0, 256, 3000)
    write_idx("images", pixels)
    write_idx("labels", labels)
    Path("labels").write_bytes(gzip.compress(Path("labels").read_bytes()))
    tazza("data", "import", "images", "labels", "deep/new sét/")
    got_pixels, got_labels = read_all(tazza, "deep/new sét", 3000)
    assert (got_pixels == pixels).all()
    assert (got_labels == labels).all()
    assert Path("deep/new sét/data.mdb").stat().st_size < 2.2 * pixels.size


def test_reading_changes_nothing_and_takes_the_data_file_too(tazza, database):
    before = Path("db/data.mdb").read_bytes()
    for source in ("db", "db/data.mdb"):
        assert (read_all(tazza, source)[0] == database[0]).all()
    assert os.listdir("db") == ["data.mdb"]
    assert Path("db/data.mdb").read_bytes() == before


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda _: shutil.rmtree("db"), "cannot open 'db': No such file"),
        (lambda file: file.unlink(), "the folder 'db' is no LMDB or LevelDB database"),
        (lambda file: file.write_bytes(b""), "is an empty file"),
        (lambda file: file.write_bytes(b"x" * 9000), "is not an LMDB database"),
        (lambda file: os.truncate(file, 12288), "is cut short"),
        (lambda _: Path("db/CURRENT").touch(), "cannot read the database 'db'"),
    ],
)
def test_a_database_that_will_not_open_says_why(tazza, damage, words):
    damage(Path("db/data.mdb"))
    write_net("db")
    error = tazza.fails("run", "net")
    assert "net:2: layer 'data'" in error
    assert words in error


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data[:-1], "'images' is cut short"),
        (lambda data: data + b"x", "longer than its header says"),
        (lambda data: gzip.compress(data)[:-3], "cannot read images"),
        (lambda _: b"<html>", "is not an IDX file"),
        (lambda _: Path("labels").read_bytes(), "images come first"),
        (lambda data: data[:7] + b"\x31" + data[8:], "has 49 images"),
    ],
)
def test_a_failed_import_leaves_nothing(tazza, change, words):
    Path("images").write_bytes(change(Path("images").read_bytes()))
    assert words in tazza.fails(*IMPORT)
    assert not list(Path().glob("new*"))


@pytest.mark.usefixtures("database")
def test_an_import_neither_overwrites_nor_hides_a_full_disk(tazza):
    assert "exists already" in tazza.fails(*IMPORT[:-1], "db")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    assert "cannot write the database 'new'" in tazza.fails(*IMPORT, preexec_fn=limit_files)
    assert not list(Path().glob("new*"))
