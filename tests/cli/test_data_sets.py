"""The databases of Caffe2 and MXNet."""

import os
import resource
import shutil
import struct
from pathlib import Path

import numpy
import pytest

from support.databases import data_layer, first_batch, list_layer, read_lmdb, write_leveldb
from support.files import CLASSIFIER, FIXTURES, split_message, write_idx, write_solver
from support.pictures import noise, png_of, write_listed, write_picture

RECORDED = FIXTURES / "data_sets"
PICTURES = noise(7, 3, 5, 6)
TARGETS = {
    "x.rec": [],
    "x.minidb": [],
    "planes.minidb": ["--channel_first"],
    "files.minidb": ["--encoded"],
    "lmdb": ["--caffe2"],
    "leveldb": ["--caffe2", "--backend=leveldb"],
    "unmarked": ["--backend=recordio"],
}
each_target = pytest.mark.parametrize("target", TARGETS)


def copy(name, *endings):
    for ending in endings:
        shutil.copy(RECORDED / f"{name}.{ending}", f"x.{ending}")


def import_pictures(tazza, target):
    write_listed(PICTURES)
    tazza("data", "import", "pictures", "list", target, *TARGETS[target])


def all_tops(tazza, source, count, batch=7):
    tops = [f"t{i}" for i in range(count)]
    Path("net").write_text(data_layer(batch, source=source).replace('["data", "label"]', str(tops)))
    tazza("run", "net", *[f"--output={top}={top}.npy" for top in tops])
    return [numpy.load(f"{top}.npy") for top in tops]


def minidb_records(path):
    rest, records = Path(path).read_bytes(), {}
    while rest:
        key, value = struct.unpack_from("<ii", rest)
        records[rest[8 : 8 + key].decode()] = rest[8 + key : 8 + key + value]
        rest = rest[8 + key + value :]
    return records


def info(tazza, path):
    return [" ".join(line.split()) for line in tazza("data", "info", path).stdout.splitlines()]


@pytest.mark.parametrize("store", ["minidb", "leveldb"])
@pytest.mark.parametrize("name", ["types", "planes", "pixels"])
def test_tensors_are_those_that_caffe2_reads(tazza, name, store):
    source = RECORDED / f"{name}.minidb"
    if store == "leveldb":
        write_leveldb("db", dict(enumerate(minidb_records(source).values())))
        source = "db"
    expected = [x.astype("f4") for x in numpy.load(RECORDED / f"{name}.npz").values()]
    if name == "pixels":
        expected[0] = expected[0].transpose(0, 3, 1, 2)
    for got, wanted in zip(all_tops(tazza, source, len(expected)), expected, strict=True):
        numpy.testing.assert_array_equal(got, wanted)
        assert got.shape == wanted.shape


@pytest.mark.parametrize("endings", [["rec"], ["rec", "idx"]])
@pytest.mark.parametrize("name", ["single", "parts"])
def test_pictures_are_those_that_mxnet_reads(tazza, name, endings):
    copy(name, *endings)
    expected = numpy.load(RECORDED / f"{name}.npz")
    samples, labels = all_tops(tazza, "x.rec", 2)
    assert numpy.array_equal(samples[:, ::-1], expected["t0"])
    assert numpy.array_equal(labels, expected["t1"])


@pytest.mark.parametrize("endings", [["rec"], ["rec", "idx"]])
def test_a_set_of_faces_gives_only_its_pictures(tazza, endings):
    copy("faces", *endings)
    samples, labels = all_tops(tazza, "x.rec", 2, batch=5)
    pictures = numpy.load(RECORDED / "single.npz")["t0"][:, ::-1]
    assert numpy.array_equal(samples, pictures[[1, 2, 3, 4, 1]])
    assert labels.tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize(("name", "first"), [("single", 10), ("parts", 0)])
def test_recordio_is_written_as_mxnet_writes_it(tazza, name, first):
    recorded, lines = numpy.load(RECORDED / f"{name}.npz"), []
    for i in range(5):
        write_picture(f"a b/{i}.png", recorded["t0"][i, ::-1])
        labels = [f"{x:.9g}" for x in recorded["t1"][i].flat]
        lines.append("\t".join([str(first + i), *labels, f"a b/{i}.png\n"]))
    Path("given.lst").write_text("".join(lines))
    tazza("data", "import", "given.lst", "x.rec")
    for ending in ["rec", "idx"]:
        assert Path(f"x.{ending}").read_bytes() == (RECORDED / f"{name}.{ending}").read_bytes()
    assert Path("x.lst").read_text() == "".join(lines)


def test_tensor_protos_are_laid_out_as_by_caffe2s_tools(tazza):
    def tensors(record):
        return [split_message(x) for x in split_message(record)[1]]

    for target in ["lmdb", "planes.minidb", "files.minidb"]:
        import_pictures(tazza, target)
    pixels = PICTURES[2].transpose(1, 2, 0).tobytes()
    assert tensors(read_lmdb("lmdb")["00000002_2.png"]) == [
        {1: [5, 6, 3], 2: [3], 5: [pixels]},
        {2: [2], 4: [2]},
    ]
    planes = tensors(minidb_records("planes.minidb")["00000002_2.png"])[0]
    assert planes == {1: [3, 5, 6], 2: [3], 5: [PICTURES[2].tobytes()]}
    file = tensors(minidb_records("files.minidb")["00000002_2.png"])[0]
    assert file == {1: [1], 2: [4], 6: [png_of(PICTURES[2])]}


@each_target
def test_what_is_imported_comes_back(tazza, target):
    import_pictures(tazza, target)
    samples, labels = first_batch(tazza, data_layer(9, source=target))
    assert labels == [*range(7), 0, 1]
    assert numpy.array_equal(samples[:7], PICTURES)
    samples, labels = first_batch(tazza, data_layer(14, "shuffle: true", source=target))
    assert sorted(labels[:7]) == sorted(labels[7:]) == list(range(7))
    assert labels[:7] != labels[7:]
    assert numpy.array_equal(samples, PICTURES[numpy.int_(labels)])
    tazza("data", "mean", target, "mean.npy")
    numpy.testing.assert_allclose(numpy.load("mean.npy")[0], PICTURES.mean(0), rtol=1e-6)
    assert "Labels 0 to 6" in info(tazza, target)


@pytest.mark.parametrize("target", ["x.rec", "x.minidb"])
def test_idx_and_cifar_files_keep_their_pixels(tazza, target):
    write_idx("images", PICTURES[:, 0])
    write_idx("labels", numpy.arange(7))
    tazza("data", "import", "images", "labels", target)
    samples, labels = first_batch(tazza, data_layer(7, source=target))
    assert numpy.array_equal(samples, PICTURES[:, :1])
    assert labels == list(range(7))
    red_first = noise(3, 32, 32)
    Path("one.bin").write_bytes(b"\x04" + red_first.tobytes())
    tazza("data", "import", "one.bin", f"c{target}")
    samples, labels = first_batch(tazza, data_layer(1, source=f"c{target}"))
    assert numpy.array_equal(samples[0, ::-1], red_first)
    assert labels == [4]


@pytest.mark.parametrize("shuffle", ["", "shuffle: true"])
@pytest.mark.parametrize("target", ["x.rec", "x.minidb"])
def test_training_resumes_exactly(tazza, target, shuffle):
    import_pictures(tazza, target)
    layer = data_layer(3, shuffle, "scale: 0.002 crop_size: 4 mirror: true", target)
    write_solver(layer + CLASSIFIER.replace("output: 4", "output: 7"), max_iter=9, snapshot=4)
    tazza("train", "--solver", "solver")
    straight = Path("out_iter_9.caffemodel").read_bytes()
    os.remove("out_iter_9.caffemodel")
    tazza("train", "--solver", "solver", "--snapshot", "out_iter_4.solverstate")
    assert Path("out_iter_9.caffemodel").read_bytes() == straight


def test_info_describes_other_records(tazza):
    assert info(tazza, RECORDED / "types.minidb")[:6] == [
        "Kind minidb",
        "Format Caffe2's TensorProtos",
        "Records 5, in 0.0 MB",
        "Tensors 10",
        "Size 2x2",
        "Stored 5 as floats",
    ]
    lines = info(tazza, RECORDED / "parts.rec")
    assert lines[:2] == ["Kind RecordIO", "Format MXNet's image records"]
    assert lines[-1].endswith(" to 9, 3 in the first record")


@pytest.mark.parametrize("endings", [["rec"], ["rec", "idx"]])
def test_recordio_that_is_cut_short_is_refused(tazza, endings):
    copy("parts", *endings)
    whole = Path("x.rec").read_bytes()
    offsets = [int(x) for x in (RECORDED / "parts.idx").read_text().split()[1::2]]
    for size in [*range(offsets[2] + 1, offsets[2] + 60, 3), offsets[3] - 1]:
        Path("x.rec").write_bytes(whole[:size])
        error = tazza.fails("data", "info", "x.rec")
        assert f"record '2' at byte {offsets[2]} of 'x.rec': it is cut short" in error


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows[:-1], "record '13' at byte {3} of 'x.rec': it ends at byte {4}"),
        (lambda rows: rows[:1] + rows[2:], "record '10' at byte 0 of 'x.rec': it ends at byte {1}"),
        (lambda rows: rows[1:], "lacks the record at byte 0"),
        (lambda rows: [*rows, (15, 10**6)], "record '14' at byte {4} of 'x.rec': it ends at"),
        (lambda rows: [*rows[:4], (14, rows[4][1] + 4)], "no record starts there"),
        (lambda rows: [*rows, (15, rows[2][1])], "at byte {2} of 'x.rec': it ends at byte {3}"),
    ],
)
def test_a_stale_index_is_refused(tazza, change, words):
    copy("single", "rec", "idx")
    rows = numpy.loadtxt("x.idx", int).tolist()
    numpy.savetxt("x.idx", change(rows), "%d", "\t")
    error = tazza.fails("data", "info", "x.rec")
    assert words.format(*[offset for _, offset in rows]) in error
    assert "'x.idx'" in error
    assert "stale, delete it" in error


def test_an_index_may_be_in_any_order_and_saved_on_windows(tazza):
    copy("single", "rec", "idx")
    lines = Path("x.idx").read_text().splitlines()
    Path("x.idx").write_bytes(("\ufeff" + "\r\n\r\n".join(lines[::-1])).encode())
    assert all_tops(tazza, "x.rec", 2)[1].tolist() == [0, 3, 6, 9, 12, 0, 3]
    Path("x.idx").write_text("10\t0\n11\n")
    assert "x.idx:2: '11' is not" in tazza.fails("data", "info", "x.rec")


def test_a_minidb_that_is_cut_short_is_refused(tazza):
    whole = (RECORDED / "planes.minidb").read_bytes()
    second = 8 + sum(struct.unpack_from("<ii", whole))
    for extra in [1, 8, 40]:
        Path("x").write_bytes(whole[: second + extra])
        error = tazza.fails("data", "info", "x")
        assert f"'x', after 1 records: the record at byte {second} is cut short" in error


@pytest.mark.parametrize("name", ["types.minidb", "pixels.minidb", "parts.rec"])
def test_damage_anywhere_is_an_error_or_harmless(tazza, name):
    whole, random = (RECORDED / name).read_bytes(), numpy.random.default_rng(1)
    Path("net").write_text(data_layer(5, source="x"))
    statuses = set()
    for place in random.integers(0, 420, 40):
        Path("x").write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        done = tazza.attempt("run", "net", "--output=data=x.npy", "--output=label=y.npy")
        assert "Sanitizer" not in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_records_must_be_alike(tazza):
    types, planes = (
        list(minidb_records(RECORDED / f"{x}.minidb").values()) for x in ["types", "planes"]
    )
    write_leveldb("db", {0: types[0], 1: planes[0]})
    Path("net").write_text(data_layer(2))
    run = ["run", "net", "--output=data=x.npy"]
    assert "record '00000001' of 'db': only one of it and the first" in tazza.fails(*run)
    write_leveldb("db", {1: types[1] + planes[0]})
    assert "it has 12 tensors, but the first record has 10" in tazza.fails(*run)
    write_leveldb("db", {0: b"\x0a\x01w\x12\x06Tensor"})
    assert "is the database a checkpoint?" in tazza.fails(*run)
    write_listed(PICTURES)
    Path("x.lst").write_text("0\t1\t2\t0.png\n1\t1\t1.png\n")
    Path("net").write_text(list_layer(2, source="x.lst"))
    assert "x.lst:2: the shape of its label is scalar, but in the" in tazza.fails(*run)


@pytest.mark.parametrize(
    "text",
    [
        "7\t1.000000\t0.500000\t2 b.png\n3\t2.000000\t-4.000000\ta.png\n",
        "\ufeff7\t1\t5e-1\t2 b.png \r\n\r\n3  2  -4  a.png\t\r\n",
    ],
)
def test_mxnets_lists_are_read(tazza, text):
    write_picture("set/2 b.png", PICTURES[0])
    write_picture("set/a.png", PICTURES[1])
    Path("set/x.lst").write_bytes(text.encode())
    tazza("data", "import", "set/x.lst", "set/x.rec")
    assert Path("set/x.lst").read_bytes() == text.encode()
    assert Path("set/x.idx").read_text().split()[::2] == ["7", "3"]
    tazza("data", "import", "set", "set/x.lst", "x.minidb")
    listed = list_layer(2, source="set/x.lst", root="set/")
    for layer in [data_layer(2, source="set/x.rec"), data_layer(2, source="x.minidb"), listed]:
        samples, labels = first_batch(tazza, layer)
        assert numpy.array_equal(samples, PICTURES[:2])
        assert labels == [[1, 0.5], [2, -4]]
    tazza("run", "net", "--input", "set/x.lst", "--output", "data=run.npy")
    assert numpy.array_equal(numpy.load("run.npy"), PICTURES[:2])
    assert "a Datum holds one whole label" in tazza.fails("data", "import", "set/x.lst", "db")


@pytest.mark.parametrize("taken", ["x.rec", "x.idx", "x.lst", "x.labels.txt"])
def test_an_import_replaces_no_file(tazza, taken):
    write_picture("set/cat/a.png", PICTURES[0])
    write_picture("set/ant/a.png", PICTURES[1])
    Path(taken).write_text("mine")
    assert f"'{taken}' exists already" in tazza.fails("data", "import", "set", "x.rec")
    assert [x.read_text() for x in Path().glob("x*")] == ["mine"]
    os.remove(taken)
    tazza("data", "import", "set", "x.rec", "--shuffle=false")
    assert Path("x.labels.txt").read_text() == "ant\ncat\n"
    assert Path("x.lst").read_text() == "0\t0\tant/a.png\n1\t1\tcat/a.png\n"
    assert len(list(Path().glob("x*"))) == 4


@pytest.mark.parametrize("target", ["x.rec", "x.minidb"])
def test_a_full_disk_leaves_no_file(tazza, target):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    write_listed(PICTURES)
    error = tazza.fails("data", "import", "pictures", "list", target, preexec_fn=limit_files)
    assert f"cannot write '{target}'" in error
    assert not list(Path().glob("x*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x.rec --transcripts", "can hold transcripts"),
        ("x.rec --caffe2", "not Caffe2's"),
        ("db --channel_first", "only Caffe2's records"),
        ("x.minidb --channel_first --encoded", "only raw pixels"),
        ("x.minidb --channel_first --resize_width=3", "a width of 3 would be taken"),
        ("x.idx --backend=recordio", "the name of the index too"),
    ],
)
def test_settings_that_do_not_go_together(tazza, arguments, words):
    write_listed(PICTURES)
    assert words in tazza.fails("data", "import", "pictures", "list", *arguments.split())


def test_pictures_are_divided_by_their_std(tazza):
    write_listed(PICTURES)
    Path("net").write_text(list_layer(1))
    run = ["run", "net", "--input", "pictures/0.png", "--rgb", "--mean=10,20,30", "--std=2,4,8"]
    tazza(*run, "--output=data=x.npy")
    colour = numpy.array([1, 2, 3])[:, None, None]
    assert numpy.array_equal(numpy.load("x.npy")[0], (PICTURES[0, ::-1] - 10 * colour) / 2**colour)
    tazza(*run, "--output=data=back.png")
    tazza("run", "net", "--input=back.png", "--output=data=x.npy")
    assert numpy.array_equal(numpy.load("x.npy")[0], PICTURES[0])
    error = tazza.fails(*run, "--mean=0.5", "--std=0.2", status=2)
    assert "--mean 127.5,127.5,127.5 --std 51,51,51" in error
