"""Making databases from pictures and from CIFAR's files, and looking into them."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy
import pytest

from support.databases import (
    contents_of,
    data_layer,
    datum_of,
    first_batch,
    read_lmdb,
    write_leveldb,
)
from support.files import split_message
from support.pictures import (
    IMAGES,
    noise,
    png_of,
    recorded,
    with_orientation,
    write_listed,
    write_picture,
)

PICTURES = noise(12, 3, 5, 7)
IMPORT = ["data", "import", "pictures", "list", "db"]
each_backend = pytest.mark.parametrize("backend", ["--backend=lmdb", "--backend=leveldb"])


@pytest.fixture(autouse=True)
def files(tazza):
    write_listed(PICTURES)


def list_recorded(*names):
    for name in names:
        shutil.copy(IMAGES / name, "pictures")
    Path("list").write_text("".join(f"{name} 0\n" for name in names))


def stored():
    return [contents_of(record) for record in read_lmdb("db").values()]


def test_a_list_gives_the_keys_and_records_of_convert_imageset(tazza):
    assert tazza(*IMPORT).stdout == "Wrote 12 records to db\n"
    assert read_lmdb("db") == {f"{i:08}_{i}.png": datum_of(x, i) for i, x in enumerate(PICTURES)}


@each_backend
@pytest.mark.parametrize("flags", [[], ["--encoded"], ["-check_size", "--gray=0", "--shuffle=No"]])
def test_pictures_come_back_as_they_were(tazza, backend, flags):
    tazza(*IMPORT, backend, *flags)
    assert Path("db/CURRENT").exists() == ("leveldb" in backend)
    samples, labels = first_batch(tazza, data_layer(12))
    assert numpy.array_equal(samples, PICTURES)
    assert labels == list(range(12))


def test_a_list_needs_no_folder_and_takes_absolute_paths(tazza):
    Path("list").write_text(f"pictures/3.png -1\n{Path('pictures/4.png').resolve()} 2.0\n")
    tazza("data", "import", "list", "db")
    samples, labels = first_batch(tazza, data_layer(2))
    assert numpy.array_equal(samples, PICTURES[3:5])
    assert labels == [-1, 2]


def test_shuffling_keeps_each_picture_with_its_label(tazza):
    tazza(*IMPORT, "--shuffle")
    samples, labels = map(list, zip(*stored(), strict=True))
    assert labels != sorted(labels) == list(range(12))
    assert numpy.array_equal(samples, PICTURES[labels])


@pytest.mark.parametrize("flags", [["--gray"], ["--gray=True", "--encode_type=png"]])
def test_grey_is_opencvs(tazza, flags):
    list_recorded("colour.png", "colour.jpg")
    tazza(*IMPORT, *flags)
    expected = [recorded("colour.png:1"), recorded("colour.jpg:1")]
    assert numpy.array_equal(first_batch(tazza, data_layer(2))[0], expected)


def test_resizing_is_opencvs_and_one_side_keeps_the_proportions(tazza):
    list_recorded("colour.png")
    tazza(*IMPORT, "--resize_height=20", "--resize_width=9")
    assert numpy.array_equal(stored()[0][0], recorded("resized"))
    for flag, shape in [("--resize_height=22", (3, 22, 28)), ("--resize_width=42", (3, 33, 42))]:
        shutil.rmtree("db")
        tazza(*IMPORT, flag)
        assert stored()[0][0].shape == shape


@pytest.mark.parametrize(
    ("flag", "kept", "start"),
    [
        ("--encoded", [True, True], b""),
        ("--encode_type=jpg", [True, False], b"\xff\xd8"),
        ("--encode_type=png", [False, True], b"\x89PNG"),
    ],
)
def test_a_file_is_encoded_again_only_if_it_must_be(tazza, flag, kept, start):
    names = ["colour.jpg", "colour.png"]
    list_recorded(*names)
    tazza(*IMPORT, flag)
    for (file, _), name, same in zip(stored(), names, kept, strict=True):
        assert file.startswith(start)
        assert (file == (IMAGES / name).read_bytes()) == same


@pytest.mark.parametrize("flags", [[], ["--encoded"]])
def test_a_picture_is_stored_upright(tazza, flags):
    Path("pictures/0.png").write_bytes(with_orientation(png_of(PICTURES[0]), 2))
    tazza(*IMPORT, *flags)
    assert numpy.array_equal(first_batch(tazza, data_layer(1))[0], PICTURES[:1, ..., ::-1])


def test_other_sizes_are_noted_or_refused(tazza):
    write_picture("pictures/8.png", noise(3, 6, 7))
    error = tazza.fails(*IMPORT, "--check_size")
    assert "list:9: '8.png' is 7x6, but the pictures before it are 7x5" in error
    assert "differ in size" in tazza(*IMPORT).stderr


@pytest.mark.parametrize("threads", [1, 4])
def test_unreadable_pictures_are_refused_or_left_out(tazza, threads):
    os.truncate("pictures/5.png", 90)
    os.remove("pictures/6.png")
    assert "list:6: pictures/5.png: cannot decode" in tazza.fails(*IMPORT, "--threads", threads)
    assert not list(Path().glob("db*"))
    notes = tazza(*IMPORT, "--threads", threads, "--skip_unreadable").stderr
    assert notes.count("left out") == 2
    assert [label for _, label in stored()] == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]


def test_threads_do_not_change_a_database(tazza):
    for threads in "15":
        tazza(*IMPORT[:-1], threads, "--shuffle", "--encode_type=jpg", "--threads", threads)
    assert read_lmdb("1") == read_lmdb("5")


@pytest.fixture
def classes():
    names = ["bee/0.png", "bee/deep/1.PNG", "ant hill/2.png", "猫/3.png", "猫/.4.png"]
    for name, planes in zip(names, PICTURES, strict=False):
        write_picture(f"classes/{name}", planes)
    Path("classes/bee/Thumbs.db").touch()
    Path("classes/bare").mkdir()
    return ["data", "import", "classes", "db"]


def labels_by_picture():
    return {
        next(i for i, x in enumerate(PICTURES) if (x == planes).all()): label
        for planes, label in stored()
    }


def test_class_folders_are_labelled_in_order(tazza, classes):
    notes = tazza(*classes).stderr
    assert "'classes/bare' has no pictures" in notes
    assert "'bee/Thumbs.db'" in notes
    assert Path("db/labels.txt").read_bytes() == "ant hill\nbee\n猫\n".encode()
    assert labels_by_picture() == {0: 1, 1: 1, 2: 0, 3: 2}


def test_class_folders_are_shuffled_unless_told_otherwise(tazza):
    for i, planes in enumerate(PICTURES):
        write_picture(f"classes/{i:02}/x.png", planes)
    tazza("data", "import", "classes", "db")
    assert list(labels_by_picture()) != list(range(12))
    shutil.rmtree("db")
    tazza("data", "import", "classes", "db", "--shuffle=false")
    assert list(labels_by_picture()) == list(range(12))


def test_a_file_of_classes_gives_the_labels(tazza, classes):
    for text, words in [("bee\n猫", "'ant hill' in"), ("bee\nbee", "names:2: 'bee' is on")]:
        Path("names").write_bytes(text.encode())
        assert words in tazza.fails(*classes, "--labels", "names")
    Path("names").write_bytes("\ufeff猫 \r\nunseen\r\nbee\t\r\nant hill".encode())
    tazza(*classes, "--labels", "names")
    assert labels_by_picture() == {0: 2, 1: 2, 2: 3, 3: 0}


def test_a_picture_needs_a_class(tazza):
    assert "'pictures/0.png' has no class" in tazza.fails("data", "import", "pictures", "db")


def write_cifar(path, labels, pictures):
    Path(path).write_bytes(
        b"".join(bytes(x) + y.tobytes() for x, y in zip(labels, pictures, strict=True))
    )


@each_backend
@pytest.mark.parametrize(
    ("labels", "flags", "expected"),
    [
        ([[9], [0], [4]], [], [9, 0, 4]),
        ([[19, 99], [0, 3], [2, 40]], [], [99, 3, 40]),
        ([[19, 99], [0, 3], [2, 40]], ["--coarse"], [19, 0, 2]),
    ],
)
def test_cifar_files_are_joined(tazza, backend, labels, flags, expected):
    pictures = noise(3, 3, 32, 32)
    write_cifar("b.bin", labels[:2], pictures[:2])
    write_cifar("a.bin", labels[2:], pictures[2:])
    tazza("data", "import", "b.bin", "a.bin", "db", backend, *flags)
    samples, got = first_batch(tazza, data_layer(3))
    assert numpy.array_equal(samples, pictures)
    assert got == expected


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("cut.bin", 1, "is cut short"),
        ("10.bin 100.bin", 1, "only one of '100.bin'"),
        ("10.bin --coarse", 1, "no coarse labels"),
        ("10.bin --gray", 2, "--gray is for lists of pictures"),
    ],
)
def test_mistakes_with_cifar(tazza, arguments, status, words):
    write_cifar("10.bin", [[1]], noise(1, 3072))
    write_cifar("100.bin", [[1, 2]], noise(1, 3072))
    write_cifar("cut.bin", [[1]], noise(1, 3000))
    assert words in tazza.fails("data", "import", *arguments.split(), "db", status=status)
    assert not list(Path().glob("db*"))


def write_large_cifar():
    """Nine megabytes, which is several of LMDB's first map."""
    pictures = noise(3000, 3, 32, 32)
    write_cifar("large.bin", [[i % 10] for i in range(3000)], pictures)
    return pictures


@each_backend
def test_a_database_grows_with_its_data(tazza, backend):
    pictures = write_large_cifar()
    tazza("data", "import", "large.bin", "db", backend)
    assert pictures.size < sum(x.stat().st_size for x in Path("db").iterdir()) < 2 * pictures.size
    assert numpy.array_equal(first_batch(tazza, data_layer(3000))[0], pictures)


@each_backend
@pytest.mark.parametrize("room", [0, 20_000, 9_200_000])
def test_a_full_disk_leaves_nothing(tazza, backend, room):
    write_large_cifar()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    error = tazza.fails("data", "import", "large.bin", "db", backend, preexec_fn=limit_files)
    assert "the database 'db'" in error
    assert "File too large" in error or "is the disk full?" in error
    assert not list(Path().glob("db*"))


@each_backend
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_import_leaves_no_database(tazza, backend, ending):
    os.remove("pictures/10.png")
    os.mkfifo("pictures/10.png")  # which holds the import there, after it has written records
    command = [tazza.binary, *IMPORT, backend, "--threads=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with open("pictures/10.png", "wb") as pipe:
            pipe.write(png_of(PICTURES[10]))
            pipe.flush()
            process.send_signal(ending)
        error = process.communicate()[1]
    left = [path.name for path in Path().glob("db*")]
    if ending == signal.SIGKILL:
        assert left == [f"db.partial-{process.pid}-0"]
        assert "did not finish" in tazza.fails("data", "info", left[0])
    else:
        assert (process.returncode, left) == (1, [])
        assert "stopped, and nothing was written" in error
    os.remove("pictures/10.png")
    write_listed(PICTURES)
    assert tazza(*IMPORT, backend).stdout == "Wrote 12 records to db\n"


def printed_means(done):
    return [float(line.removeprefix("mean_value: ")) for line in done.stdout.splitlines()]


@each_backend
@pytest.mark.parametrize("flags", [[], ["--encoded"]])
def test_the_mean_is_printed_and_written(tazza, backend, flags):
    tazza(*IMPORT, backend, *flags)
    expected = PICTURES.mean(0).astype("f4")
    printed = printed_means(tazza("data", "mean", "db", "mean", backend, "--threads=3"))
    assert printed == pytest.approx(expected.mean((1, 2)), abs=1e-3)  # six digits
    assert b"".join(split_message(Path("mean").read_bytes())[5]) == expected.tobytes()
    tazza("data", "mean", "db", "mean.npy", "--threads=1")
    assert numpy.array_equal(numpy.load("mean.npy"), [expected])
    samples, _ = first_batch(tazza, data_layer(12, transform='mean_file: "mean"'))
    assert numpy.array_equal(samples, PICTURES - expected)


@pytest.mark.parametrize("count", [255, 256, 513])
def test_the_mean_of_floats_counts_each_record_once(tazza, count):
    write_leveldb("db", {i: datum_of(numpy.full((1, 1, 1), i / 2)) for i in range(count)})
    assert printed_means(tazza("data", "mean", "db")) == [(count - 1) / 4]


def test_records_of_several_sizes_have_only_a_mean_of_each_channel(tazza):
    write_listed([numpy.full((3, 1, 1), 10), numpy.full((3, 1, 3), 50)])
    tazza(*IMPORT)
    assert printed_means(tazza("data", "mean", "db")) == [40, 40, 40]
    assert "no mean image" in tazza.fails("data", "mean", "db", "mean")
    assert not Path("mean").exists()


def test_info_counts_sizes_forms_and_labels(tazza):
    def info(path):
        return [" ".join(line.split()) for line in tazza("data", "info", path).stdout.splitlines()]

    tazza(*IMPORT)
    head = ["Kind LMDB", "Format Caffe's Datum", "Records 12, in 0.0 MB", "Size 3x5x7"]
    labels = ["Labels 0 to 11", *[f"{i} 1" for i in range(12)]]
    assert info("db") == [*head, "Stored 12 as bytes", *labels]
    contents = [PICTURES[0], numpy.zeros((1, 2, 2)), png_of(PICTURES[0])]
    write_leveldb("mixed", {i: datum_of(x, [7, 2, 7][i]) for i, x in enumerate(contents)})
    assert info("mixed") == [
        "Kind LevelDB",
        "Format Caffe's Datum",
        "Records 3, in 0.0 MB",
        "Size 3x5x7 for the first, and another for 1",
        "Stored 1 as bytes",
        "Stored 1 as floats",
        "Stored 1 as JPEG or PNG",
        "Labels 2 to 7",
        "2 1",
        "7 2",
    ]
    write_leveldb("mixed", {3: b"text"})
    assert "record '00000003' of 'mixed'" in tazza.fails("data", "info", "mixed")
