"""Training without a solver file."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.caffemodel import write_weights
from support.files import (
    CLASSIFIER,
    DATA_LAYER,
    FIXTURES,
    input_layer,
    read_weights,
    write_idx,
    write_solver,
)
from support.onnx_files import node, write_model
from support.pictures import write_picture
from support.tuning import NAMES, guesses, last, scalars, truths, write_classes, write_onnx

RUNS = numpy.load(FIXTURES / "adamw/runs.npz")
TRAIN = ["train", "--threads", 1, "--data", "train", "--val", "val", "--batch", 6]
QUICK = [*TRAIN, "--lr", 0.01]


def dense(name, bottom, outputs):
    return f"""layer {{ name: "{name}" type: "InnerProduct" bottom: "{bottom}" top: "{name}"
      inner_product_param {{ num_output: {outputs} }} }}\n"""


CONVOLUTIONAL = """layer { name: "stem" type: "Convolution" bottom: "x" top: "stem"
  convolution_param { num_output: 6 kernel_size: 3 } }
layer { name: "norm" type: "BatchNorm" bottom: "stem" top: "stem" }
layer { name: "RELU" type: "ReLU" bottom: "stem" top: "stem" }
layer { name: "a \\"head\\"" type: "Convolution" bottom: "stem" top: "1"
  convolution_param { num_output: 5 kernel_size: 1 } }
layer { name: "pool" type: "Pooling" bottom: "1" top: "pool"
  pooling_param { pool: AVE global_pooling: true } }
"""
SOFTMAX = 'layer { name: "prob" type: "Softmax" bottom: "pool" top: "prob" }\n'


@pytest.fixture(autouse=True)
def files(tazza):
    write_classes("train", 8)
    write_onnx()
    return write_classes("val", 3, seed=1)


def write_caffe():
    random = numpy.random.default_rng(2)
    Path("net.prototxt").write_text(input_layer(10, 3, 8, 8) + CONVOLUTIONAL + SOFTMAX)
    layers = {
        "stem": [random.normal(0, 0.3, (6, 3, 3, 3)), numpy.zeros(6)],
        "norm": [numpy.full(6, 900.0), numpy.full(6, 2000.0), [1000.0]],
        'a "head"': [random.normal(0, 0.3, (5, 6, 1, 1)), numpy.zeros(5)],
    }
    write_weights("net.caffemodel", layers)
    return {(k, i): numpy.float32(x).ravel() for k in layers for i, x in enumerate(layers[k])}


def output_of(tazza, model, blob):
    numpy.save("x.npy", numpy.random.default_rng(3).normal(size=(2, 3, 8, 8)))
    tazza("run", model, "--input", "x.npy", "--output", f"{blob}=y.npy")
    return numpy.load("y.npy")


@pytest.mark.parametrize("case", ["cross_entropy", "cross_entropy_faint", "squared", "sigmoid"])
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_adamw_and_the_cosine_schedule_match_pytorch(tazza, case, device):
    write_idx("images", RUNS["pixels"])
    write_idx("labels", RUNS["labels"])
    tazza("data", "import", "images", "labels", "db")
    tanh = 'layer { name: "tanh" type: "TanH" bottom: "hidden" top: "hidden" }\n'
    layers = dense("hidden", "x", 5) + tanh + dense("head", "hidden", 3)
    Path("net").write_text(input_layer(1, 1, 4, 4) + layers)
    write_weights("start", {k: [RUNS[f"{k}0"], RUNS[f"{k}1"]] for k in ("hidden", "head")})
    flags = "--holdout 0 --epochs 12 --warmup 3 --lr 0.02 --weight_decay 0.3 -o out".split()
    flags += ["--scale", RUNS[f"{case}.scale"], "--loss", case.removesuffix("_faint")]
    tazza("train", "net", "start", "--data", "db", "--device", device, *flags)
    log = scalars("out.csv")
    assert_allclose(list(log["train/rate"].values()), RUNS[f"{case}.rates"], 1e-6)
    assert_allclose(list(log["train/loss"].values()), RUNS[f"{case}.losses"], 1e-5)
    for (layer, index), values in read_weights("out.caffemodel").items():
        assert_allclose(values, RUNS[f"{case}.{layer}{index}"].ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "rate"), [([], 3e-4), (["--freeze=norm"], 1e-4), (["--head_only"], 1e-3)]
)
def test_the_default_rate_suits_what_is_trained(tazza, flags, rate):
    tazza(*TRAIN, "net.onnx", "--epochs=1", "-o=out", *flags)
    assert scalars("out.csv")["train/rate"][0] == pytest.approx(rate)


def test_the_step_schedule_drops_after_its_warm_up(tazza):
    tazza(*QUICK, "net.onnx", "--epochs=3", "--step=1", "--gamma=0.5", "--warmup=0.5", "-o=out")
    expected = [1 / 3, 2 / 3, 1, 1] + [0.5] * 4 + [0.25] * 4
    assert_allclose(list(scalars("out.csv")["train/rate"].values()), numpy.array(expected) / 100)


TRANSPOSED = [node("MatMul", "features fc.weight", "p"), node("Add", "fc.bias p", "y")]
SOFTENED = [node("Gemm", "features fc.weight fc.bias", "p"), node("Softmax", "p", "y")]


NORMALISED = [SOFTENED[0], node("BatchNormalization", "p last.g last.b last.m last.v", "y")]
VIEWED = [
    SOFTENED[0],
    node("Constant", "", "rows", value=numpy.array([-1, 7])),
    node("Reshape", "p rows", "y"),
]


@pytest.mark.parametrize("head", [None, TRANSPOSED, SOFTENED, NORMALISED, VIEWED])
def test_an_onnx_model_gets_a_head_for_the_folders_and_runs_without_flags(tazza, files, head):
    write_onnx(head=head)
    before = Path("net.onnx").read_bytes()
    log = tazza(*QUICK, "net.onnx").stderr
    assert "a new head of 3 scores for its 7" in log
    assert "RGB, mean 123.675,116.28,103.53, std 58.395,57.12,57.375" in log
    assert re.search(r"epoch 10/10: loss \S+; validation loss \S+, accuracy 1.0000", log)
    assert guesses(tazza, ["net-trained.onnx"], files) == truths(files)
    assert Path("net.onnx").read_bytes() == before


@pytest.mark.parametrize("optimiser", ["adam", "sgd", "nesterov", "rmsprop", "adagrad"])
def test_each_optimiser_learns(tazza, optimiser):
    tazza(*QUICK, "net.onnx", "--optimizer", optimiser, "-o", "out")
    assert last("out.csv", "test/accuracy") == 1
    assert last("out.csv", "test/loss") < 0.6


def test_validation_counts_each_sample_once_as_run_prepares_it(tazza, files):
    flags = ["--short_side=11", "--crop=9", "--mean=9,80,200", "--std=50", "--augment=both"]
    tazza(*TRAIN, "net.onnx", "--epochs=1", *flags, "-o", "out")
    tazza("run", "out.onnx", "--input", *files, "--output", "y.npy")
    scores, labels = numpy.load("y.npy"), [NAMES.index(name) for name in truths(files)]
    costs = numpy.log(numpy.exp(scores).sum(1)) - scores[range(len(files)), labels]
    assert last("out.csv", "test/loss") == pytest.approx(costs.mean(), 1e-5)
    assert last("out.csv", "test/accuracy") == pytest.approx((scores.argmax(1) == labels).mean())


def test_validation_data_that_lacks_a_class_keeps_the_others_numbers(tazza):
    shutil.rmtree(f"val/{NAMES[0]}")
    tazza(*QUICK, "net.onnx", "-o=out")
    assert last("out.csv", "test/accuracy") == 1
    tazza("data", "import", "val", "db")
    assert "label 0 is 'blue sky'" in tazza.fails(*QUICK, "net.onnx", "--val=db")


def test_a_model_that_scales_its_pixels_gets_them_as_they_are(tazza):
    first = 'layer { type: "Power" bottom: "x" top: "x" power_param { shift: -0.5 scale: 0.004 } }'
    Path("net.prototxt").write_text(input_layer(10, 3, 8, 8) + first + CONVOLUTIONAL)
    tazza(*QUICK, "net.prototxt", "--epochs=1")
    pictures = json.loads(Path("net-trained.tazza.json").read_text())["pictures"]
    assert pictures["mean"] == [0, 0, 0]
    assert {pictures["scale"], *pictures["std"]} <= {0, 1}


def test_a_mean_and_a_deviation_in_an_onnx_model_are_not_trained(tazza):
    nodes = [node("Sub", "x mean", "centred"), node("Div", "centred std", "planes")]
    nodes += [node("Flatten", "planes", "row"), node("MatMul", "row w", "y")]
    colours = numpy.float32([0.4, 0.5, 0.6]).reshape(3, 1, 1)
    weights = numpy.zeros((192, 3), "f4")
    write_model("m.onnx", nodes, [1, 3, 8, 8], mean=colours, std=colours, w=weights)
    tazza(*QUICK, "m.onnx", "--epochs=1", "-o=out")
    assert_allclose(*(output_of(tazza, m, "planes") for m in ("out.onnx", "m.onnx")), atol=1e-6)


def test_a_channels_last_model_learns_as_its_twin_does(tazza):
    first = node("Transpose", "x", "planes", perm=[0, 3, 1, 2])
    write_onnx("last.onnx", first=first, shape=[1, 8, 8, 3])
    for name in "net", "last":
        tazza(*QUICK, f"{name}.onnx", "--epochs=2")
    losses = [last(f"{name}-trained.csv", "test/loss") for name in ("net", "last")]
    assert losses[0] == pytest.approx(losses[1], 1e-4)


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ([], []),
        (["--freeze", "stem"], ["stem"]),
        (["--freeze", "stem.*, norm"], ["stem", "norm"]),
        (["--freeze_until", "positive"], ["stem", "norm"]),
        (["--head_only"], ["stem", "norm"]),
    ],
)
def test_frozen_layers_keep_their_weights_and_statistics(tazza, flags, kept):
    tazza(*QUICK, "net.onnx", "--epochs=2", "-o=out.onnx", *flags)
    for blob in "stem", "norm":
        before, after = (output_of(tazza, model, blob) for model in ("net.onnx", "out.onnx"))
        assert numpy.allclose(before, after, atol=1e-6) == (blob in kept)


def test_a_caffe_model_is_saved_as_one_or_as_onnx(tazza, files):
    write_caffe()
    tazza(*QUICK, "net.prototxt", "net.caffemodel", "-o", "out/tuned.caffemodel")
    tazza(*QUICK, "net.prototxt", "net.caffemodel", "-o", "out", "--onnx")
    assert last("out/tuned.csv", "test/accuracy") == 1
    for model in ["out/tuned.prototxt", "out/tuned.caffemodel"], ["out/net-trained.onnx"]:
        assert guesses(tazza, model, files) == truths(files)
    text = Path("out/tuned.prototxt").read_text()
    assert all(x in text for x in ['name: "RELU"', 'top: "1"', "pool: AVE", "num_output: 3"])


def test_a_frozen_caffe_batch_norm_keeps_its_statistics(tazza):
    before = write_caffe()
    tazza(*QUICK, "net.prototxt", "net.caffemodel", "--head_only", "--epochs=1", "-o=out")
    after = read_weights("out.caffemodel")
    for key in before:
        assert numpy.array_equal(before[key], after[key]) == ("head" not in key[0])


def test_a_deployed_prototxt_learns_from_scratch(tazza, files):
    write_caffe()
    assert "from scratch" in tazza(*QUICK, "net.prototxt", "-o=out").stderr
    assert guesses(tazza, ["out.prototxt", "out.caffemodel"], files) == truths(files)


def test_a_training_prototxt_keeps_its_loss_and_its_way_with_pictures(tazza, files):
    tazza("data", "import", "train", "db")
    tazza("data", "mean", "db", "mean.binaryproto")
    data = DATA_LAYER.replace('"db"', '"gone"').replace(
        "0.01", '0.01 crop_size: 6 mean_file: "mean.binaryproto"'
    )
    auxiliary = dense("side", "data", 4) + (
        'layer { name: "hinge" type: "HingeLoss" bottom: ["side", "label"] top: "hinge" }\n'
    )
    auxiliary += """layer { name: "top4" type: "Accuracy" bottom: ["side", "label"] top: "top4"
      accuracy_param { top_k: 4 } }
    layer { name: "norm" type: "batchnorm" bottom: "data" top: "data"
      batch_norm_param { use_global_stats: false } }"""
    Path("net").write_text(data + auxiliary + CLASSIFIER)
    log = tazza(*QUICK, "net", "--data=db", "-o=out").stderr
    assert "size 8x8, random crop 6x6" in log
    assert "BGR, mean image, scale 0.01 (as its data layer has it)" in log
    total, hinge = (scalars("out.csv")[name][0] for name in ("train/loss", "train/hinge"))
    assert 0 < hinge < total
    Path("mean.binaryproto").unlink()
    assert guesses(tazza, ["out.prototxt", "out.caffemodel"], files) == truths(files)
    assert re.findall(r'type: "([A-Z]\w+)"', Path("out.prototxt").read_text()) == [
        "Input",
        "BatchNorm",
        "InnerProduct",
        "Softmax",
    ]
    assert "use_global_stats" not in Path("out.prototxt").read_text()
    assert "--mean gives another" in tazza.fails(*QUICK, "net")


def test_one_score_is_fitted_to_numbers(tazza):
    for i in range(20):
        write_picture(f"greys/{i}.png", numpy.full((1, 2, 2), 10 * i))
    Path("list.txt").write_text("".join(f"greys/{i}.png {i}\n" for i in range(20)))
    Path("net").write_text(input_layer(1, 4) + dense("y", "x", 1))
    log = tazza("train", "net", "--data=list.txt", "--lr=2", "--epochs=300", "-o=out").stderr
    assert "18 samples in batches of 18, and 2 held out" in log
    assert "loss:      squared" in log
    assert last("out.csv", "test/loss") < 0.1


def test_the_seed_decides_the_result(tazza):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        tazza(*QUICK, "net.onnx", "--epochs=1", "--seed", seed, "-o", name)
    a, b, c = (Path(f"{name}.onnx").read_bytes() for name in "abc")
    assert a == b != c


def test_ctrl_c_saves_and_the_run_resumes_to_the_same_bits(tazza):
    flags = [*QUICK, "net.onnx", "--schedule=constant", "--warmup=0", "--augment=both"]
    command = [tazza.binary, *map(str, flags), "--epochs=100000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("epoch 2/") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            log = process.stderr.read()
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert "--snapshot net-trained.solverstate" in log
    flags += ["--epochs", int(re.search(r"stopped at iteration (\d+)", log)[1]) // 4 + 2]
    tazza(*flags, "--snapshot", "net-trained.solverstate")
    tazza(*flags, "-o", "whole")
    assert Path("net-trained.onnx").read_bytes() == Path("whole.onnx").read_bytes()
    assert scalars("net-trained.csv") == scalars("whole.csv")
    assert len(Path("net-trained.csv").read_text().split()) == len(
        Path("whole.csv").read_text().split()
    )
    for change in "--batch=5", "--head_only", "--optimiser=sgd", "--seed=3", "--mean=7":
        assert "another run" in tazza.fails(*flags, change, "--snapshot=whole.solverstate")


def test_no_source_and_no_earlier_result_is_overwritten(tazza):
    write_caffe()
    Path("link.onnx").symlink_to("net.onnx")
    before = {path: path.read_bytes() for path in Path().glob("net.*")}
    for arguments in (
        ["net.onnx", "-o=net.onnx"],
        ["link.onnx", "-o=val/../net"],
        ["net.prototxt", "net.caffemodel", "-o=net"],
        ["net.prototxt", "net.caffemodel", "-o=net.onnx"],
    ):
        assert "give it another name" in tazza.fails(*QUICK, *arguments)
    assert "left alone" in tazza.fails(*QUICK, "net.onnx", "--csv=net.prototxt")
    assert before == {path: path.read_bytes() for path in Path().glob("net.*")}
    for _ in range(2):
        tazza(*QUICK, "net.onnx", "--epochs=1")
    assert {path.name for path in Path().glob("*-*.onnx")} == {
        "net-trained.onnx",
        "net-trained-2.onnx",
    }
    assert not list(Path().glob("*partial*"))


def test_a_result_is_trained_further_with_its_own_preparation(tazza):
    tazza(*QUICK, "net.onnx", "--epochs=1", "--bgr", "--scale=0.01", "-o=a")
    text = json.dumps(json.loads(Path("a.tazza.json").read_text()), indent="\t")
    Path("a.tazza.json").write_text(text, "utf-8-sig", newline="\r\n")
    log = tazza(*QUICK, "a.onnx", "--epochs=1").stderr
    assert "BGR, scale 0.01 (from a.tazza.json)" in log
    assert "new head" not in log
    for folder in "train", "val":
        Path(folder, NAMES[0]).rename(Path(folder, "sea"))
    assert "new head of 3" in tazza(*QUICK, "a.onnx", "--epochs=1").stderr
    for old, new, message in ('"scale"', '"Scale"', "Scale"), (": 1,", ": 2,", "a later Tazza"):
        Path("a.tazza.json").write_text(text.replace(old, new))
        assert message in tazza.fails("inspect", "a.onnx")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--freeze=stm", "did you mean 'stem'"),
        ("--freeze=positive", "has no weights to freeze"),
        ("--freeze=*", "cannot be frozen"),
        ("--classes=2", "the data has 3 classes"),
        ("--loss=own", "no loss of its own"),
        ("--loss=ctc", "cannot compare the scores of 'y'"),
        ("--optimiser=adamv", "did you mean 'adam"),
        ("--schedule=cosine --step=2", "step schedule only"),
        ("--holdout=0.2", "does not go with validation data"),
        ("--warmup=10", "shorter than the 10 epochs"),
        ("--border=2", "border"),
        ("-o=x.params", "a name for MXNet"),
        ("--lr=1e30 --optimiser=sgd", "--lr"),
    ],
)
def test_mistakes_are_named(tazza, flags, message):
    assert message in tazza.fails(*TRAIN, "net.onnx", *flags.split())
    assert not list(Path().glob("*trained.onnx"))


def test_a_solver_file_logs_scalars_and_takes_no_flag_that_it_decides(tazza, database):
    write_solver(max_iter=6, display=1, snapshot=3, test_iter=1, test_interval=3)
    log = tazza("train", "--solver=solver", "--csv=logs/run.csv").stderr
    whole = scalars("logs/run.csv")
    printed = [float(x) for x in re.findall(r"iters\), loss = (\S+)", log)]
    assert_allclose(list(whole["train/loss"].values()), printed, 1e-5)
    assert_array_equal(list(whole["test/accuracy"]), [0, 3, 6])
    lines = len(Path("logs/run.csv").read_text().split())
    tazza("train", "--solver=solver", "--csv=logs/run.csv", "--snapshot=out_iter_3.solverstate")
    assert scalars("logs/run.csv") == whole
    assert len(Path("logs/run.csv").read_text().split()) == lines
    assert "--epochs is for" in tazza.fails("train", "--solver=solver", "--epochs=3", status=2)


STEPS = """layer { name: "permute" type: "Permute" bottom: "x" top: "steps"
  permute_param { order: [3, 0, 1, 2] } }
layer { name: "scores" type: "InnerProduct" bottom: "steps" top: "scores"
  inner_product_param { num_output: 4 axis: 2 } }
"""
DECODED = (
    input_layer(1, 1, 4, 9)
    + STEPS
    + 'layer { name: "text" type: "CtcDecoder" bottom: "scores" top: "text" }'
)
WITH_CTC = f"""layer {{ name: "data" type: "Data" top: ["x", "labels", "widths"]
  transform_param {{ scale: 0.004 pad_width: true }}
  data_param {{ source: "gone" batch_size: 2 }} }}
{STEPS}layer {{ name: "loss" type: "CtcLoss" bottom: ["scores", "labels"] top: "loss" }}"""


@pytest.mark.parametrize(("net", "flags"), [(DECODED, ["--size=x4"]), (WITH_CTC, [])])
def test_transcripts_of_any_width_are_learnt_by_ctc(tazza, net, flags):
    texts = ["ab", "c", "aab", "bcab", "cc"]
    for text in texts:
        rows = [row for x in text for row in ("_abc".index(x), 0)]
        write_picture(f"lines/{text}.png", 250 * numpy.eye(4)[:, rows][None])
    Path("list").write_text("".join(f"{text}.png {text}\n" for text in texts))
    Path("alphabet").write_text("<blank>\na\nb\nc\n")
    tazza("data", "import", "lines", "list", "db", "--gray", "--alphabet", "alphabet")
    Path("net").write_text(net)
    tazza("train", "net", "--data=db", "--val=db", "--lr=0.3", "--epochs=60", "-o=out", *flags)
    assert last("out.csv", "test/accuracy") == 1
    flags = ["--blank=0", "--labels=alphabet"] if net == WITH_CTC else ["--labels=alphabet"]
    assert "bcab" in tazza(
        "run", "out.prototxt", "out.caffemodel", "--json", *flags, "--input", "lines/bcab.png"
    ).stdout.replace("bcab.png", "")
