"""Reading Caffe2's files. Its operators are checked in formats/test_caffe2.c."""

import re
import struct
from pathlib import Path

import numpy
import pytest

from support import recorded
from support.caffemodel import field
from support.databases import write_leveldb

ROOT = Path(__file__).parents[2]
SAVED = recorded.load(ROOT / "tests/fixtures/caffe2/files.tar.gz")


def op(kind, inputs, outputs, **arguments):
    """In text."""
    text = "".join(f'input: "{name}" ' for name in inputs.split())
    text += "".join(f'output: "{name}" ' for name in outputs.split()) + f'type: "{kind}"'
    for name, value in arguments.items():
        if isinstance(value, list):
            value = f"{'floats' if isinstance(value[0], float) else 'ints'}: {value}"
        elif not isinstance(value, str):
            value = f"{'f' if isinstance(value, float) else 'i'}: {value}"
        text += f' arg {{ name: "{name}" {value} }}'
    return f"op {{ {text} }}\n"


def given(name, array):
    array = numpy.asarray(array, float)
    return op("GivenTensorFill", "", name, shape=list(array.shape), values=array.ravel().tolist())


def run(tazza, *files, output="y", flags=(), **inputs):
    for name, array in inputs.items():
        numpy.save(f"{name}.npy", array)
    bindings = [f"{name}={name}.npy" for name in inputs]
    tazza("run", *files, "--input", *bindings, "--output", f"{output}=out.npy", *flags)
    return numpy.load("out.npy")


def write(**files):
    for name, contents in files.items():
        Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return list(files)


def records_of(minidb):
    records = []
    while minidb:
        key, value = struct.unpack_from("<ii", minidb)
        records.append((minidb[8 : 8 + key], minidb[8 + key : 8 + key + value]))
        minidb = minidb[8 + key + value :]
    return records


def minidb_of(records):
    return b"".join(
        struct.pack("<ii", len(key), len(value)) + key + value for key, value in records
    )


def check_saved(tazza, *files):
    case = SAVED["binary"]
    found = run(tazza, *files, output="prob", **case["input"])
    numpy.testing.assert_allclose(found, case["output"]["prob"], rtol=2e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"# layer { it's\n\n" + text.replace(b"  ", b"\t"),
        lambda text: text.replace(b"op {", b"OP: {").replace(b'name: "small"', b'name: "a {"'),
    ],
)
def test_text_may_be_saved_and_typed_in_any_way(tazza, change):
    case = SAVED["text"]
    check_saved(tazza, *write(net=change(case["model"]), init=change(case["weights"])))


def test_a_misspelt_field_is_named_with_its_line(tazza):
    write(net=op("Relu", "x", "y") + 'op { input: "y" ouput: "z" type: "Relu" }')
    assert re.search("net:2: .*'ouput'.*did you mean 'output'", tazza.fails("inspect", "net"))


def test_chunks_may_come_in_any_order_and_in_leveldb(tazza):
    case = SAVED["checkpoint"]
    records = records_of(case["weights"])
    numpy.random.default_rng(0).shuffle(order := list(range(len(records))))
    write(net=case["model"], shuffled=minidb_of(records[i] for i in order))
    check_saved(tazza, "net", "shuffled")
    write_leveldb("checkpoint", {number: records[i][1] for number, i in enumerate(order)})
    check_saved(tazza, "net", "checkpoint")
    write_leveldb("both", dict(enumerate(v for _, v in records_of(SAVED["predictor"]["model"]))))
    check_saved(tazza, "both")


def test_a_missing_chunk_is_an_error(tazza):
    case = SAVED["checkpoint"]
    records = [record for record in records_of(case["weights"]) if record[0] != b"fc_w#%1"]
    files = write(net=case["model"], weights=minidb_of(records))
    assert "fc_w: 50 of its values are missing" in tazza.fails("inspect", *files)


def test_the_wrong_files_are_called_what_they_are(tazza):
    write(net=SAVED["binary"]["model"], init=SAVED["binary"]["weights"], other=given("w", [1]))
    write(checkpoint=SAVED["checkpoint"]["weights"], cut=SAVED["binary"]["weights"][:-9])
    write(data=minidb_of([(b"0", field(1, field(1, 1)))]))
    assert "give the predict net first" in tazza.fails("inspect", "init", "net")
    assert "give the predict net first" in tazza.fails("inspect", "checkpoint")
    assert "none of the weights of net, such as 'conv_w'" in tazza.fails("inspect", "net", "other")
    assert "cut short" in tazza.fails("inspect", "net", "cut")
    assert "data set" in tazza.fails("inspect", "net", "data")
    write(other=op("GivenTensorFill", "", "fc_b", shape=[3], values=[1.0]))
    assert "'fc_b': 1 values do not make a tensor of 3" in tazza.fails("inspect", "net", "other")


def test_damaged_files_are_refused_or_run(tazza):
    random = numpy.random.default_rng(0)
    numpy.save("x.npy", SAVED["binary"]["input"]["data"])
    for trial in range(60):
        case = SAVED[["binary", "checkpoint", "predictor"][trial % 3]]
        files = {name: bytearray(case[name]) for name in ("model", "weights") if name in case}
        damaged = files[random.choice(list(files))]
        damaged[random.integers(len(damaged))] = random.integers(128)
        done = tazza.attempt("run", *write(**files), "--input", "x.npy")
        assert done.returncode in (0, 1), (trial, done.stderr)
        assert "Sanitizer" not in done.stderr


def test_an_init_net_may_hold_more_values_than_a_tree_has_fields(tazza):
    side = 2900
    values = numpy.zeros(side * side, [("key", "u1"), ("value", "<f4")])
    values["key"], values["value"][:: side + 1] = 5 << 3 | 5, 2
    fill = field(2, "w") + field(4, "GivenTensorFill")
    fill += field(5, field(1, "shape") + field(6, side) * 2)
    fill += field(5, field(1, "values") + values.tobytes())
    x = numpy.arange(side, dtype="f4")[None]
    assert (
        run(tazza, *write(net=op("MatMul", "x w", "y"), init=field(2, fill)), x=x) == 2 * x
    ).all()


@pytest.mark.parametrize("filled", [[[0]], [0], numpy.zeros((4, 2)), [[5, 6]]])
def test_what_an_init_net_has_for_an_input_is_no_weight(tazza, filled):
    net = op("Sub", "x mean", "a") + op("FC", "a w b", "y") + 'external_input: "unread"'
    init = given("x", filled) + given("mean", [1, 2]) + given("w", [[3, 4]]) + given("b", [0])
    found = run(tazza, *write(net=net, init=init), x=[[2.0, 4]] * 3, unread=[0.0])
    assert found.tolist() == [[11]] * 3


@pytest.mark.parametrize(
    ("filler", "arguments", "mean", "deviation"),
    [
        ("XavierFill", {}, 0, 200**-0.5),
        ("MSRAFill", {}, 0, (2 / 50) ** 0.5),
        ("GaussianFill", {"mean": 1.0, "std": 0.5}, 1, 0.5),
        ("UniformFill", {"min": 1.0, "max": 4.0}, 2.5, 3 / 12**0.5),
    ],
)
def test_fillers_draw_as_in_caffe2(tazza, filler, arguments, mean, deviation):
    init = op(filler, "", "w", shape=[50, 200], **arguments) + op(
        "ConstantFill", "", "b", shape=[50]
    )
    drawn = run(tazza, *write(net=op("FC", "x w b", "y"), init=init), x=numpy.eye(200))
    assert abs(drawn.mean() - mean) < 0.05 * deviation
    assert drawn.std() == pytest.approx(deviation, rel=0.05)


def test_inspect_lists_all_that_is_unsupported_without_any_weights(tazza):
    net = op("Conv", "x w", "a", kernel=3) + op("Relu", "a", "a")
    tazza("inspect", *write(net=net))
    write(net=net + op("Int8Relu", "a", "b") + op("Relu", "b", "c", odd=1) + op("LC", "c v", "d"))
    done = tazza.attempt("inspect", "net")
    assert done.returncode == 1
    assert all(name in done.stdout + done.stderr for name in ("'Int8Relu'", "'odd'", "'LC'"))


def test_what_control_flow_writes_is_never_given_as_it_was_before(tazza):
    branch = f"n {{ {op('Sigmoid', 'x', 'y')} }}"
    write(net=op("Relu", "x", "a") + op("Copy", "a", "y") + op("If", "x", "", then_net=branch))
    assert run(tazza, "net", output="a", x=[[-1.0, 2]]).tolist() == [[0, 2]]
    assert "'If'" in tazza.fails("run", "net", "--input", "x.npy", "--output", "y=y.npy")


def test_a_test_net_takes_its_records_as_inputs(tazza):
    net = op("TensorProtosDBInput", "reader", "x label", batch_size=8) + op("Print", "x", "")
    write(net=net + op("Accuracy", "x label", "y"))
    assert run(tazza, "net", x=numpy.eye(4), label=[0, 1, 2, 0]) == 0.75


def test_a_detector_may_find_nothing(tazza):
    net = op("GenerateProposals", "scores deltas im_info anchors", "rois probs", min_size=99.0)
    net += op("RoIAlign", "deltas rois", "pooled") + op("Flatten", "pooled", "flat")
    net += op("Slice", "flat", "two", starts=[0, 0], ends=[-1, 2])
    net += op("BBoxTransform", "rois flat im_info", "boxes")
    net += op("BoxWithNMSLimit", "two boxes", "s y c", cls_agnostic_bbox_reg=1)
    files = write(net=net, init=given("anchors", [[0, 0, 9, 9]]))
    inputs = {"scores": numpy.ones((1, 1, 2, 2)), "deltas": numpy.ones((1, 4, 2, 2))}
    assert run(tazza, *files, **inputs, im_info=[[32, 32, 1]]).shape == (0, 4)


def test_the_style_nets_noise_has_its_period_and_deviation(tazza):
    net = op("PackedInt8BGRANHWCToNCHWCStylizerPreprocess", "x mean", "y", noise_std=5.0)
    files = write(net=net, init=given("mean", [7, 7, 7]))
    noise = run(tazza, *files, x=numpy.full((1, 20, 20, 4), 7)).transpose(0, 2, 3, 1).ravel()
    assert (noise[491:] == noise[:-491]).all()
    assert noise.std() == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("name", ["pyramid", "detections"])
def test_a_detector_converts_to_onnx(tazza, name):
    case = recorded.load(ROOT / "tests/fixtures/caffe2/detection.tar.gz")[name]
    files = write(**{part: case[part] for part in ("model", "weights") if part in case})
    shapes = ",".join(f"{k}={'x'.join(map(str, x.shape))}" for k, x in case["input"].items())
    tazza("convert", *files, "--shape", shapes, "-o", "m.onnx")
    found = run(tazza, "m.onnx", output="b", **case["input"])
    numpy.testing.assert_allclose(found, case["output"]["b"], atol=1e-4)


def test_a_trained_model_is_written_with_the_types_that_caffe2_demands(tazza, database):
    net = op("Reshape", "x shape", "flat old") + op("Scale", "flat", "half", scale=0.5)
    net += op("FC", "half w b", "scores", axis=1) + op("Softmax", "scores", "y")
    init = op("GivenTensorInt64Fill", "", "shape", shape=[2], values=[0, -1])
    init += op("XavierFill", "", "w", shape=[4, 64]) + op("ConstantFill", "", "b", shape=[4])
    tazza(
        "train", *write(net=net, init=init), "--data", "db", "--epochs", 60, "--lr", 0.05, "-o", "t"
    )
    saved = ["t_predict_net.pb", "t_init_net.pb"]
    pixels, labels = database
    assert (run(tazza, *saved, x=pixels[:, None] / 255).argmax(1) == labels).all()
    net, init = (Path(name).read_bytes() for name in saved)
    assert field(5, field(1, "scale") + bytes([2 << 3 | 5]) + struct.pack("<f", 0.5)) in net
    assert field(5, field(1, "axis") + field(3, 1)) in net
    assert field(7, "x") + field(7, "shape") in net
    assert field(2, "shape") + field(4, "GivenTensorInt64Fill") in init
    assert field(1, "values") + field(6, 0) + field(6, 2**64 - 1) in init


def test_the_docs_list_the_operators():
    table = (ROOT / "src/formats/caffe2/operators/table.c").read_text()
    names = re.findall(r'[({]"(\w+)"[,)]', table) + ["PackedInt8BGRANHWCToNCHWCStylizerPreprocess"]
    assert ", ".join(sorted(names)) in " ".join((ROOT / "docs/caffe2.md").read_text().split())
