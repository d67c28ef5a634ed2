"""`tazza run` on pictures: how they become inputs, and how results become text and pictures."""

import json
from pathlib import Path

import numpy
import pytest

from support.files import input_layer
from support.pictures import IMAGES, noise, recorded, with_orientation, write_picture

PICTURE = recorded("colour.png:3")
COLOUR = IMAGES / "colour.png"
OWN = ["--size", "own"]


def fed(tazza, *arguments, shape=(1, 3, 4, 4)):
    Path("input").write_text(input_layer(*shape))
    tazza("run", "input", "--input", *arguments, "--output", "y.npy")
    return numpy.load("y.npy")


@pytest.mark.parametrize("orientation", range(10))
def test_pictures_are_turned_upright(tazza, orientation):
    for name, order, fill in [("jpg", "<", b""), ("jpg", ">", b"\xff"), ("png", ">", b"")]:
        file = (IMAGES / f"colour.{name}").read_bytes()
        Path("turned").write_bytes(with_orientation(file, orientation, order, fill))
        stored = recorded(f"colour.{name}:3")
        mirrored = stored[..., ::-1] if orientation in (2, 4, 5, 7) else stored
        turns = {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}.get(orientation, 0)
        assert numpy.array_equal(
            fed(tazza, "turned", *OWN)[0], numpy.rot90(mirrored, turns, (1, 2))
        )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--size 9x20", recorded("resized")),
        ("--size 9x20 --crop 4x7", recorded("resized")[:, 6:13, 2:6]),
        ("--size x11", PICTURE),
        ("--short_side 11 --crop 8", PICTURE[:, 1:9, 3:11]),
        ("--size own --border 2", numpy.pad(PICTURE, [(0, 0), (2, 2), (2, 2)], "edge")),
        ("--size own --rgb --mean 7 --scale 0.5", (PICTURE[::-1] - 7.0) / 2),
    ],
)
def test_flags_shape_the_picture(tazza, flags, expected):
    assert numpy.array_equal(fed(tazza, COLOUR, *flags.split())[0], expected)


@pytest.mark.parametrize(("flag", "size"), [("--short_side=33", (33, 42)), ("--size=6", (6, 6))])
def test_one_number_gives_both_sides(tazza, flag, size):
    assert fed(tazza, COLOUR, flag).shape == (1, 3, *size)


@pytest.mark.parametrize("mean", ["mean.npy", "mean.binaryproto"])
def test_a_mean_image_is_subtracted_whole_or_as_its_colour(tazza, mean):
    average = noise(3, 8, 8)
    write_picture("classes/a/0.png", average)
    tazza("data", "import", "classes", "db")
    tazza("data", "mean", "db", mean)
    expected = fed(tazza, COLOUR, "--size=8") - average
    got = fed(tazza, COLOUR, "--size=8", "--crop=4", "--mean", mean)
    assert numpy.array_equal(got, expected[..., 2:6, 2:6])
    colour = average.mean((1, 2), keepdims=True)
    assert numpy.array_equal(fed(tazza, COLOUR, *OWN, "--mean", mean)[0], PICTURE - colour)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--size 3x", 2, "--size must be"),
        ("--size 5 --short_side 5", 2, "either --size or --short_side"),
        ("--mean 1,2", 2, "--mean takes one number, or three"),
        ("--mean rows.npy", 1, "the mean is 4x4x3"),
        ("--scale 1/0", 2, "--scale must be a number"),
        ("--crop 5", 1, "smaller than the crop of 5"),
        ("--crop 2 --border 1", 1, "a crop or a border"),
        ("--draw out.png", 1, "a net that gives detections"),
        ("--json --output y.npy", 2, "not for --output"),
        ("--output y.txt", 2, "--output takes"),
    ],
)
def test_mistakes_with_pictures(tazza, flags, status, words):
    numpy.save("rows.npy", numpy.zeros((4, 4, 3)))
    Path("net").write_text(input_layer(1, 3, 4, 4))
    assert words in tazza.fails("run", "net", "--input", COLOUR, *flags.split(), status=status)


@pytest.mark.parametrize("channels", [1, 3])
def test_an_output_picture_undoes_the_mean_the_scale_and_the_order(tazza, channels):
    shape = (1, channels, 11, 14)
    double = """layer { name: "y" type: "Power" bottom: "x" top: "y" power_param { scale: 2 } }"""
    Path("net").write_text(input_layer(*shape) + double)
    flags = ["--rgb", "--mean=100", "--scale=1/255", "--output=out.png"]
    tazza("run", "net", "--input", COLOUR, *flags)
    expected = (2.0 * recorded(f"colour.png:{channels}") - 100).clip(0, 255)
    assert numpy.array_equal(fed(tazza, "out.png", shape=shape)[0], expected)


@pytest.fixture
def colours(tazza):
    """Pictures of one colour each, and a net whose three classes are the channels."""
    for channel, name in enumerate(["a.png", "b/c.png", "d.PNG"]):
        write_picture(f"all/{name}", numpy.eye(3)[channel].reshape(3, 1, 1) * 9)
    Path("all/notes.md").touch()
    Path("labels").write_text("blue\ngreen\nred\n")
    half = 'layer { name: "half" type: "Power" bottom: "x" top: "half" power_param { scale: 0.5 } }'
    Path("net").write_text(input_layer(1, 3, 1, 1) + half)
    return ["run", "net", "--labels=labels", "--top=1", "--json"]


def test_folders_and_lists_give_a_result_for_each_picture(tazza, colours):
    Path("all/list.txt").write_text("a.png 0\nall/b/c.png\nd.PNG red\n")
    names = [("all/a.png", "blue"), ("all/b/c.png", "green"), ("all/d.PNG", "red")]
    expected = [
        {
            "input": x,
            "output": "half",
            "sample": 0,
            "classes": [{"class": i, "name": y, "score": 4.5}],
            "values": [4.5 * (i == c) for c in range(3)],
        }
        for i, (x, y) in enumerate(names)
    ]
    for given in ("all", "all/", "all/list.txt"):
        assert json.loads(tazza(*colours, "--input", given).stdout) == expected


def test_any_blob_can_be_shown(tazza, colours):
    results = json.loads(tazza(*colours, "--input=all/a.png", "--show=x", "--show=half").stdout)
    assert [(x["output"], x["classes"][0]["score"]) for x in results] == [("x", 9), ("half", 4.5)]


def test_an_unreadable_picture_fails_the_run_but_not_the_others(tazza, colours):
    Path("all/b/c.png").write_text("<html>")
    done = tazza.attempt(*colours, "--input", "all")
    assert done.returncode == 1
    assert "'all/b/c.png' is not" in done.stderr
    assert [x["input"] for x in json.loads(done.stdout)] == ["all/a.png", "all/d.PNG"]


def test_labels_of_another_net_are_not_used(tazza, colours):
    Path("labels").write_text("background\nblue\ngreen\nred\n")
    done = tazza(*colours, "--input", "all/a.png")
    assert "the 4 labels do not apply" in done.stderr
    assert "name" not in done.stdout


# One box, the middle half of the input each way. Its score is the green of the picture.
DETECTOR = """
layer { name: "scores" type: "Pooling" bottom: "x" top: "scores"
  pooling_param { pool: MAX global_pooling: true } }
layer { name: "flat" type: "Flatten" bottom: "scores" top: "flat" }
layer { name: "shifts" type: "DummyData" top: "shifts" dummy_data_param { shape { dim: [1, 4] } } }
layer { name: "priors" type: "PriorBox" bottom: ["scores", "x"] top: "priors"
  prior_box_param { min_size: 8 } }
layer { name: "found" type: "DetectionOutput" bottom: ["shifts", "flat", "priors"] top: "found"
  detection_output_param { num_classes: 3 confidence_threshold: 0.01 } }
"""


@pytest.fixture
def detect(tazza):
    write_picture("green.png", numpy.zeros((3, 80, 160)) + [[[0]], [[96]], [[0]]])
    Path("net").write_text(input_layer(1, 3, 16, 16) + DETECTOR)
    return ["run", "net", "--scale=1/128", "--input", "green.png"]


@pytest.mark.parametrize(
    ("flags", "box"),
    [
        ("", [40, 20, 120, 60]),
        ("--short_side 20 --crop 16", [64, 24, 96, 56]),
        ("--size 8x8 --border 12", [0, 0, 160, 80]),
        ("--size 10x10 --border 3", [16, 8, 144, 72]),
    ],
)
def test_boxes_are_in_the_pixels_of_the_picture(tazza, detect, flags, box):
    (result,) = json.loads(tazza(*detect, "--json", *flags.split()).stdout)
    assert result["boxes"] == [{"class": 1, "score": 0.75, "box": pytest.approx(box, abs=1e-4)}]


def test_the_threshold_leaves_boxes_out(tazza, detect):
    assert "class 1  from 40,20 to 120,60" in tazza(*detect, "--threshold=0.75").stdout
    assert "the best score is 0.7500" in tazza(*detect, "--threshold=0.8").stdout


@pytest.mark.parametrize(
    "text",
    [
        "background\nplate\n",
        'item {\n  name: "x1"\n  label: 1\n  display_name: "plate"\n}\nitem { name: "none" }',
        '\ufeff# The classes\r\nitem\r\n{\r\n name: "plate" label: 1\r\n}\r\n \r\n',
    ],
)
def test_boxes_get_names_from_lines_or_a_label_map(tazza, detect, text):
    Path("labels").write_bytes(text.encode())
    assert "0.7500  plate (1)  from" in tazza(*detect, "--labels=labels").stdout


def test_boxes_are_drawn_with_a_caption_above(tazza, detect):
    tazza(*detect, "--draw=drawn.png")
    changed = (fed(tazza, "drawn.png", *OWN) != fed(tazza, "green.png", *OWN)).any((0, 1))
    expected = numpy.zeros((80, 160), bool)
    expected[20:60, 40:120] = True
    expected[22:58, 42:118] = False
    expected[6:20, 40 : 42 + 8 * len("1 0.75")] = True
    assert numpy.array_equal(changed, expected)


def test_several_pictures_are_drawn_into_a_folder(tazza, detect):
    write_picture("other/green.png", noise(3, 9, 9))
    assert "must name a folder" in tazza.fails(*detect, "other", "--draw=drawn.png")
    tazza(*detect, "other", COLOUR.with_suffix(".jpg"), "--draw=drawn")
    names = {"green_boxes.png", "green_boxes_2.png", "colour_boxes.jpg"}
    assert {path.name for path in Path("drawn").iterdir()} == names
