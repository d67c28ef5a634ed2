"""What Data and ImageData layers feed, and in which order."""

import re
import shutil
from pathlib import Path

import numpy
import pytest

from support.databases import data_layer, datum_of, first_batch, list_layer, write_leveldb
from support.files import CLASSIFIER, read_weights, write_solver
from support.pictures import IMAGES, noise, png_of, recorded, with_orientation, write_listed

PICTURES = noise(12, 3, 8, 10)
RESIZED = numpy.load(IMAGES / "resized.npz")


@pytest.fixture(params=["list", "lmdb", "leveldb"])
def layer(tazza, request):
    write_listed(PICTURES)
    if request.param == "list":
        return list_layer
    flags = ["--backend=leveldb", "--encoded"] if request.param == "leveldb" else []
    tazza("data", "import", "pictures", "list", "db", *flags)
    return data_layer


# Training needs something to learn, though these tests look only at what it is fed.
LESSON = """layer { name: "p" type: "Parameter" top: "p" parameter_param { shape { dim: 1 } } }
layer { name: "cost" type: "Reduction" bottom: "p" top: "cost" loss_weight: 1 }
"""


def train(tazza, layers, *flags, **fields):
    write_solver(layers + LESSON, **fields)
    return tazza("train", "--solver", "solver", *flags).stderr


def shown(log, blob):
    return [float(x) for x in re.findall(rf"Train net output #\d+: {blob} = (\S+)", log)]


def labels_in_training(tazza, layer, **fields):
    silence = 'layer { name: "quiet" type: "Silence" bottom: "data" }'
    return shown(train(tazza, layer + silence, display=1, **fields), "label")


def test_batches_wrap_around(tazza, layer):
    samples, labels = first_batch(tazza, layer(15, transform="mean_value: [1, 2, 3] scale: 0.5"))
    assert labels == [*range(12), 0, 1, 2]
    assert numpy.array_equal(samples, (PICTURES[[*range(12), 0, 1, 2]] - [[[1]], [[2]], [[3]]]) / 2)


@pytest.mark.parametrize("root", ["pictures/", "pictures", "./pictures/1"])
def test_root_folder_is_a_folder_or_any_start_of_a_path(tazza, root):
    write_listed(PICTURES)
    Path("list").write_text("0.png 5\n")
    expected = PICTURES[10 if root.endswith("1") else 0]
    assert numpy.array_equal(first_batch(tazza, list_layer(1, root=root))[0], [expected])


@pytest.mark.parametrize(
    ("name", "settings", "key"),
    [
        ("colour.png", "new_height: 20 new_width: 9", "resized"),
        ("colour.jpg", "is_color: false", "colour.jpg:1"),
        ("grey.png", "", "grey.png:3"),
    ],
)
def test_listed_pictures_are_opencvs(tazza, name, settings, key):
    shutil.copy(IMAGES / name, name)
    Path("list").write_text(f"{name} 0\n")
    assert numpy.array_equal(
        first_batch(tazza, list_layer(1, settings, root=""))[0], [recorded(key)]
    )


@pytest.mark.parametrize(
    ("names", "transform", "channels"),
    [
        (["colour.jpg", "grey.png"], "", 3),
        (["grey.jpg", "grey.png"], "", 1),
        (["grey.jpg", "colour.png"], "force_color: true", 3),
        (["colour.jpg", "grey.png"], "force_gray: true", 1),
    ],
)
def test_encoded_records_are_opencvs(tazza, names, transform, channels):
    write_leveldb("db", {i: datum_of((IMAGES / x).read_bytes()) for i, x in enumerate(names)})
    samples, _ = first_batch(tazza, data_layer(2, transform=transform))
    assert numpy.array_equal(samples, [recorded(f"{name}:{channels}") for name in names])


def test_an_encoded_record_is_turned_only_if_its_channels_are_forced(tazza):
    write_leveldb("db", {0: datum_of(with_orientation(png_of(PICTURES[0]), 4))})
    assert numpy.array_equal(first_batch(tazza, data_layer(1))[0], PICTURES[:1])
    samples, _ = first_batch(tazza, data_layer(1, "force_encoded_color: true"))
    assert numpy.array_equal(samples, PICTURES[:1, :, ::-1])


@pytest.mark.parametrize("encode", [lambda x: x, lambda x: x.astype("f4"), png_of])
def test_records_may_differ_in_size_at_a_batch_of_one(tazza, encode):
    pictures = [noise(3, *size) for size in [(2, 3), (9, 4), (1, 1)]]
    write_leveldb("db", {i: datum_of(encode(x)) for i, x in enumerate(pictures)})
    total = 'layer { name: "sum" type: "Reduction" bottom: "data" top: "sum" }'
    log = train(tazza, data_layer(1) + total, display=1, max_iter=4)
    assert shown(log, "sum") == [x.sum() for x in [*pictures, pictures[0]]]
    Path("net").write_text(data_layer(2))
    assert "it is 3x9x4, but the first of its batch is 3x2x3" in tazza.fails("run", "net")


def test_shuffling_visits_each_record_once_in_an_epoch(tazza, layer):
    labels = labels_in_training(tazza, layer(9, "shuffle: true"), max_iter=4)
    epochs = numpy.reshape(labels, (3, 12))
    assert (numpy.sort(epochs) == numpy.arange(12)).all()
    assert len({tuple(x) for x in [*epochs, range(12)]}) == 4
    assert labels != labels_in_training(tazza, layer(9, "shuffle: true"), max_iter=4, random_seed=2)


def test_rand_skip_starts_a_list_further_on(tazza):
    write_listed(PICTURES)
    runs = [
        labels_in_training(tazza, list_layer(3, "rand_skip: 3"), max_iter=1, random_seed=seed)
        for seed in range(12)
    ]
    assert set(map(tuple, runs)) == {(0, 1, 2), (1, 2, 3), (2, 3, 4)}


AUGMENTED = """scale: 0.004 mirror: true crop_size: 5 img_rand_resize_lower: 5
  img_rand_resize_upper: 8 horizontal_stretch_lower: 0.8 horizontal_stretch_upper: 1.2"""


@pytest.mark.parametrize("settings", ["rand_skip: 9", "shuffle: true"])
def test_resuming_gives_the_same_bits(tazza, layer, settings):
    net = layer(5, settings, AUGMENTED) + CLASSIFIER.replace("num_output: 4", "num_output: 12")
    train(tazza, net, max_iter=9, snapshot=4)
    train(tazza, net, "--snapshot", "out_iter_4.solverstate", max_iter=9, snapshot_prefix='"on"')
    whole, resumed = (read_weights(f"{prefix}_iter_9.caffemodel") for prefix in ("out", "on"))
    assert whole["score", 0].tobytes() == resumed["score", 0].tobytes()


def test_threads_do_not_change_what_is_fed(tazza, layer):
    total = """layer { name: "sum" type: "Reduction" bottom: "data" top: "sum"
      reduction_param { axis: 3 } }"""
    net = layer(7, "shuffle: true", AUGMENTED) + total
    one, several = (
        shown(train(tazza, net, "--threads", threads, display=1, max_iter=4), "sum")
        for threads in (1, 5)
    )
    assert len(one) == 4 * 7 * 3 * 5
    assert one == several


def test_a_crop_may_be_oblong_and_is_centred_or_anywhere(tazza, layer):
    crop = "crop_h: 5 crop_w: 8"
    assert numpy.array_equal(first_batch(tazza, layer(12, "", crop))[0], PICTURES[..., 1:6, 1:9])
    log = train(tazza, layer(240, "", "crop_h: 7 crop_w: 8 mirror: true"), display=1, max_iter=1)
    samples, labels = numpy.reshape(shown(log, "data"), (240, -1)), shown(log, "label")
    places = {
        PICTURES[i, :, y : y + 7, x : x + 8][..., ::step].tobytes(): (i, y, x, step)
        for i, y, x in numpy.ndindex(12, 2, 3)
        for step in (1, -1)
    }
    found = [places[sample.astype("u1").tobytes()] for sample in samples]
    assert [place[0] for place in found] == labels
    assert len({place[1:] for place in found}) == 2 * 3 * 2


@pytest.mark.parametrize("key", [key for key in RESIZED.files if ":" in key])
def test_each_way_of_resizing_is_opencvs(tazza, key):
    method, expected = key.split(":")[0], RESIZED[key]
    write_listed([RESIZED["picture"]])
    # The crop is the least size that a resize may give.
    transform = f"""crop_h: {expected.shape[1]} crop_w: {expected.shape[2]} allow_upscale: true
      img_rand_resize_lower: 1 img_rand_resize_upper: 1
      interpolation_algo_down: {method} interpolation_algo_up: {method}"""
    got = first_batch(tazza, list_layer(1, transform=transform))[0][0]
    assert abs(got - expected).max() <= (method in ("INTER_CUBIC", "INTER_AREA"))


@pytest.mark.parametrize(
    ("transform", "sizes"),
    [
        (
            "img_rand_resize_lower: 10 img_rand_resize_upper: 12",
            {(10, 20), (11, 22), (12, 24)},
        ),
        ("img_rand_resize_lower: 30 img_rand_resize_upper: 30", {(20, 40)}),
        ("img_rand_resize_lower: 30 img_rand_resize_upper: 30 allow_upscale: true", {(30, 60)}),
        ("img_rand_resize_lower: 2 img_rand_resize_upper: 2", {(8, 8)}),
        (
            "rand_resize_ratio_lower: 1.2 rand_resize_ratio_upper: 1.3",
            {(20, 24), (20, 25), (20, 26)},
        ),
        ("vertical_stretch_lower: 0.5 vertical_stretch_upper: 0.55", {(10, 40), (11, 40)}),
        ("horizontal_stretch_lower: 0.5 horizontal_stretch_upper: 0.5", {(20, 20)}),
    ],
)
@pytest.mark.parametrize("encode", [lambda x: x, png_of])
def test_random_sizes_are_nvcaffes(tazza, transform, sizes, encode):
    rows, columns = numpy.indices((20, 40))
    write_leveldb("db", {0: datum_of(encode(numpy.array([12 * rows, 6 * columns, rows], "u1")))})
    linear = " interpolation_algo_down: INTER_LINEAR interpolation_algo_up: INTER_LINEAR"
    samples, _ = first_batch(tazza, data_layer(200, transform=f"crop_size: 8 {transform}{linear}"))
    # A ramp of 240 rises by 7 steps across the crop, which tells the size that it was given.
    rises = {(x[0, 7, 0] - x[0, 0, 0], x[1, 0, 7] - x[1, 0, 0]) for x in samples}
    expected = [(7 * 240 / height, 7 * 240 / width) for height, width in sizes]
    assert numpy.array(sorted(rises)) == pytest.approx(numpy.array(sorted(expected)), abs=1)
