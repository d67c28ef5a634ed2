"""Reading leaves a database as it is, and gives all of its records or an error."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy
import pytest

from support.databases import data_layer, datum_of, first_batch, write_leveldb
from support.pictures import noise, png_of, write_listed

PICTURES = noise(40, 3, 30, 30)  # half of them fill more than a block of LevelDB's log


@pytest.fixture(autouse=True)
def temporary(tazza, monkeypatch):
    """Whatever a test does, no temporary folder is left."""
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("tmp").resolve()))
    yield
    assert os.listdir("tmp") == []


def write_both_halves():
    """One ends up in a table, and the other in the log."""
    for half in (range(20), range(20, 40)):
        write_leveldb("db", {i: datum_of(PICTURES[i], i) for i in half})


def the(pattern):
    (path,) = Path("db").glob(pattern)
    return path


def state():
    return {
        path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns, path.is_dir() or path.read_bytes())
        for path in [Path("db"), *Path("db").iterdir()]
    }


def obey_permissions():
    """Root does not, unless it gives up that right."""
    drop_capability, override_permissions = 24, 1
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)


@pytest.mark.parametrize("kind", ["lmdb", "leveldb", "leveldb with a log"])
@pytest.mark.parametrize("read_only", [False, True])
def test_reading_changes_no_byte_and_no_time(tazza, kind, read_only):
    if kind == "leveldb with a log":
        write_both_halves()
    else:
        write_listed(PICTURES)
        tazza("data", "import", "pictures", "list", "db", "--backend", kind)
    for path in state() if read_only else []:
        path.chmod(0o555)
    before = state()
    samples, _ = first_batch(tazza, data_layer(80), preexec_fn=obey_permissions)
    assert numpy.array_equal(samples, [*PICTURES, *PICTURES])
    for command in ("info", "mean"):
        tazza("data", command, "db", preexec_fn=obey_permissions)
    assert state() == before


def test_a_leveldb_has_several_readers_at_once(tazza):
    write_both_halves()
    second = data_layer(40).replace('"data"', '"other"').replace('"label"', '"number"')
    Path("held").write_text(data_layer(40) + second)
    os.mkfifo("pipe.npy")  # at which the first process waits, with both its readers open
    outputs = ["--output=label=pipe.npy", "--output=number=more.npy"]
    os.mkfifo("more.npy")
    with subprocess.Popen([tazza.binary, "run", "held", *outputs]) as process:
        written = [Path("pipe.npy").read_bytes()]
        try:
            assert len(os.listdir("tmp")) == 2
            assert first_batch(tazza, data_layer(40))[1] == list(range(40))
        finally:
            written.append(Path("more.npy").read_bytes())
    assert process.returncode == 0
    assert written == 2 * [Path("y.npy").read_bytes()]


def test_the_next_reader_removes_the_folder_of_one_that_was_killed(tazza):
    write_both_halves()
    Path("net").write_text(data_layer(1))
    for pipe in ("first.npy", "second.npy"):
        os.mkfifo(pipe)
    outputs = ["--output=label=first.npy", "--output=data=second.npy"]
    with subprocess.Popen([tazza.binary, "run", "net", *outputs]) as process:
        Path("first.npy").read_bytes()
        process.kill()
    assert len(os.listdir("tmp")) == 1
    Path("tmp/tazza-private-link").symlink_to("../db")
    before = state()
    tazza("data", "info", "db")
    assert os.listdir("tmp") == ["tazza-private-link"]
    assert state() == before
    Path("tmp/tazza-private-link").unlink()


def test_an_lmdb_that_has_lost_records_is_an_error(tazza):
    write_listed(PICTURES[:5, :, :2, :2])
    tazza("data", "import", "pictures", "list", "db", "--threads=5")  # in one transaction
    data = bytearray(Path("db/data.mdb").read_bytes())
    data[-os.sysconf("SC_PAGESIZE") + 12] -= 2  # where the last page's table of records ends
    Path("db/data.mdb").write_bytes(data)
    assert "it gives 4 of its 5 records" in tazza.fails("data", "info", "db")


def test_old_endings_padding_and_strangers_do_no_harm(tazza):
    write_both_halves()
    the("*.ldb").rename(the("*.ldb").with_suffix(".sst"))
    for path in (the("*.log"), the("MANIFEST-*")):
        os.truncate(path, 1 << 16)
    for name in ("import.log", "MANIFEST-000001"):
        Path("db", name).write_text("This is not the database's.")
    assert first_batch(tazza, data_layer(40))[1] == list(range(40))


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


@pytest.mark.parametrize("pattern", ["*.ldb", "*.log", "MANIFEST-*", "CURRENT"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda _: None,
        lambda data: data[:-1],
        lambda data: data[: min(32768, len(data) - 9)],  # in the log, between a record's pieces
        lambda data: data[:3],
        lambda data: flip(data, len(data) // 2),
        lambda data: bytes(9) + data[9:],
        lambda data: data[:-9] + bytes(9),
    ],
)
def test_a_damaged_leveldb_is_an_error(tazza, pattern, damage):
    write_both_halves()
    path = the(pattern)
    contents = damage(path.read_bytes())
    path.unlink()
    if contents is not None:
        path.write_bytes(contents)
    error = tazza.fails("data", "info", "db")
    assert "'db" in error
    assert "tazza-" not in error


def test_a_database_without_records_is_an_error(tazza):
    write_leveldb("db", {})
    assert "has no records" in tazza.fails("data", "mean", "db")


def test_a_damaged_record_is_named(tazza):
    file = png_of(PICTURES[0])
    write_leveldb("db", {0: datum_of(file), 1: datum_of(file[:99])})
    Path("net").write_text(data_layer(2))
    assert "record '00000001' of 'db': cannot decode" in tazza.fails("run", "net")
