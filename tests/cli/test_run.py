import json
from pathlib import Path

import numpy
import pytest

from support.files import CLASSIFIER, DATA_LAYER, FIXTURES, input_layer, write_png, write_solver

IMAGES = FIXTURES / "images"
OPENCV = numpy.load(IMAGES / "opencv.npz")


def through(tazza, declared, *arguments):
    """What the input of a net of this shape becomes."""
    Path("net").write_text(input_layer(*declared))
    tazza("run", "net", "--input", *arguments, "--output", "x=y.npy")
    return numpy.load("y.npy")


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "u4", "i8", "f2", "f4", ">f4", "f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_of_any_type_override_the_shape(tazza, dtype, order):
    array = numpy.asarray(numpy.linspace(-40, 90, 24).reshape(2, 3, 4), order=order)
    array = (abs(array) if dtype[0] == "u" else array).astype(dtype)
    numpy.save("x.npy", array)
    assert (through(tazza, (1, 1, 1), "x.npy") == array.astype("f4")).all()


@pytest.mark.parametrize("key", [key for key in OPENCV.files if ":" in key])
def test_pictures_decode_as_opencv_decodes_them(tazza, key):
    name, channels = key.split(":")
    got = through(tazza, (1, channels, 11, 14), IMAGES / name)
    assert (got[0] == OPENCV[key].transpose(2, 0, 1)).all()


def test_a_picture_gets_the_mean_and_scale_of_the_data_layer(tazza, database):
    pixels = database[0][0]
    write_png("x.png", pixels)
    Path("net").write_text(DATA_LAYER.replace("scale: 0.01", "scale: 0.25 mean_value: 10"))
    run = ["run", "net", "--input", "x.png", "--output", "data=y.npy"]
    tazza(*run)
    assert (numpy.load("y.npy") == (pixels - 10) / 4).all()
    tazza(*run, "--scale", 2)
    assert (numpy.load("y.npy") == (pixels - 10) * 2).all()


def test_pictures_are_resized_stacked_and_transformed(tazza):
    picture = IMAGES / "colour.png"
    resized = through(tazza, (1, 3, 20, 9), picture)
    assert (resized[0] == OPENCV["resized"].transpose(2, 0, 1)).all()
    flags = ["--size", "own", "--rgb", "--mean", "1,2,3", "--scale", "1/4"]
    both = through(tazza, (1, 3, 20, 9), picture, picture, *flags)
    expected = (OPENCV["colour.png:3"][..., ::-1] - numpy.array([1, 2, 3])) / 4
    assert both.shape == (2, 3, 11, 14)
    assert (both == expected.transpose(2, 0, 1)).all()


@pytest.mark.parametrize("name", ["colour.jpg", "colour.png", "array"])
def test_a_file_that_is_cut_short_is_refused(tazza, name):
    numpy.save("whole.npy", numpy.zeros((1, 3, 11, 14)))
    whole = Path("whole.npy") if name == "array" else IMAGES / name
    Path("cut").write_bytes(whole.read_bytes()[:-40])
    Path("net").write_text(input_layer(1, 3, 11, 14))
    assert "tazza: cut: " in tazza.fails("run", "net", "--input", "cut")


def test_the_best_classes_are_printed_with_their_names(tazza):
    Path("net").write_text(input_layer(1, 3))
    Path("my labels").write_bytes("\ufeffant\r\nbee hive \r\n\r\ncat\r\n".encode())
    numpy.save("x.npy", [0.25, 0.5, 0.125])
    printed = tazza("run", "net", "--input", "x.npy", "--labels", "my labels", "--top", 2).stdout
    assert printed.split() == "x.npy: x 0.5000 bee hive (1) 0.2500 ant (0)".split()


@pytest.mark.usefixtures("database")
def test_a_layer_missing_from_the_weights_is_an_error_only_if_it_runs(tazza):
    write_solver()
    tazza("train", "--solver", "solver")
    more = """layer { name: "more" type: "InnerProduct" bottom: "score" top: "more"
      inner_product_param { num_output: 2 } }"""
    Path("net").write_text(DATA_LAYER + CLASSIFIER + more)
    model = ["net", "out_iter_20.caffemodel"]
    assert "more[0], more[1]" in tazza.fails("run", *model)
    tazza("run", *model, "--output", "score=y.npy")
    assert numpy.load("y.npy").shape == (8, 4)
    assert "did you mean 'score'?" in tazza.fails("run", *model, "--output", "scroe=y.npy")
    assert "not in the weights" in tazza("inspect", *model).stdout.splitlines()[-2]


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize("phase", ["TRAIN", "TEST"])
def test_time_ends_with_json(tazza, phase):
    write_solver()
    printed = tazza("time", "--model", "net", "--phase", phase, "--iterations=3", "--json").stdout
    result = json.loads(printed.splitlines()[-1])
    assert result.keys() == {"step_ms", "iterations", "peak_rss_mb"}
    assert result["iterations"] == 3
    assert "Gemm+bias" in printed
    assert ("backward" in printed) == (phase == "TRAIN")


@pytest.mark.parametrize(
    "command",
    ["train", "test", "time", "run", "inspect", "data import", "data mean", "data info", "doctor"],
)
def test_every_command_has_help(tazza, command):
    assert command in tazza("--help").stdout
    assert tazza(*command.split(), "--help").stdout.startswith(f"Usage: tazza {command}")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("trian", 2, "did you mean 'train'?"),
        ("train --sovler s", 2, "did you mean '--solver'?"),
        ("train --solver", 2, "--solver needs a value"),
        ("train --solver s --threads many", 2, "--threads must be a whole number"),
        ("train --solver s --weights a --snapshot b", 2, "not both"),
        ("train --solver s --gpu 0", 1, "--gpu cannot be met"),
        ("time --model m --device refrence", 1, "did you mean 'reference'?"),
        ("run m.caffemodel", 1, ".prototxt is needed too"),
    ],
)
def test_mistakes_on_the_command_line(tazza, arguments, status, words):
    assert words in tazza.fails(*arguments.split(), status=status)


def test_an_instruction_set_can_be_forced(tazza):
    assert "cpu (portable)" in tazza("doctor", env={"TAZZA_ISA": "portable"}).stdout
    assert "TAZZA_ISA" in tazza.fails("doctor", env={"TAZZA_ISA": "mmx"})
