"""Training MXNet's and Caffe2's models without a solver file."""

import json
from pathlib import Path

import numpy
import pytest

from support.tuning import guesses, last, scalars, truths, write_classes

TRAIN = ["train", "--threads=1", "--data=train", "--val=val", "--batch=6", "--lr=0.02"]


@pytest.fixture(autouse=True)
def files(tazza):
    write_classes("train", 8)
    return write_classes("val", 3, seed=1)


def write_symbol(ending):
    nodes = [{"op": "null", "name": "data", "inputs": []}]

    def add(kind, name, variables="", **attributes):
        before = len(nodes) - 1
        nodes.extend({"op": "null", "name": f"{name}_{x}", "inputs": []} for x in variables.split())
        inputs = [[i, 0, 0] for i in range(before, len(nodes))]
        attributes = {key: str(value) for key, value in attributes.items()}
        nodes.append({"op": kind, "name": name, "attrs": attributes, "inputs": inputs})

    add("Convolution", "stem", "weight bias", kernel=(3, 3), num_filter=6)
    add("BatchNorm", "norm", "gamma beta moving_mean moving_var", fix_gamma=False)
    add("Pooling", "pool", kernel=(1, 1), global_pool=True, pool_type="avg")
    add("FullyConnected", "fc", "weight bias", num_hidden=5)
    add("Reshape", "rows", shape=(-1, 5))
    add(ending, "softmax", "label" if ending == "SoftmaxOutput" else "")
    symbol = {"nodes": nodes, "heads": [[len(nodes) - 1, 0, 0]]}
    symbol["arg_nodes"] = [i for i, node in enumerate(nodes) if node["op"] == "null"]
    symbol["attrs"] = {"mxnet_version": ["int", 10500]}
    Path("net-symbol.json").write_text(json.dumps(symbol))
    return ["net-symbol.json"], ["{}-symbol.json", "{}-0000.params"], "norm_output"


def write_netdef(ending):
    def op(kind, inputs, outputs, **arguments):
        settings = "".join(
            f'arg {{ name: "{k}" {"ints" if isinstance(v, list) else "i"}: {v} }} '
            for k, v in arguments.items()
        )
        return (
            f'op {{ type: "{kind}" input: {inputs.split()} output: {outputs.split()} {settings}}}\n'
        )

    net = op("Conv", "data w b", "stem", kernel=3)
    net += op("SpatialBN", "stem gain bias mean variance", "norm", is_test=int(ending == "Softmax"))
    net += op("AveragePool", "norm", "pool", global_pooling=1) + op("FC", "pool fc_w fc_b", "fc")
    if ending == "Softmax":
        net += op(ending, "fc", "prob")
    else:
        net += op(ending, "fc label", "prob loss") + op("Accuracy", "prob label", "right")
    start = op("XavierFill", "", "w", shape=[6, 3, 3, 3])
    start += op("XavierFill", "", "fc_w", shape=[5, 6]) + op("ConstantFill", "", "fc_b", shape=[5])
    for name in "b", "bias", "mean", "gain", "variance":
        value = f'arg {{ name: "value" f: {int(name in ("gain", "variance"))} }} }}'
        start += op("ConstantFill", "", name, shape=[6])[:-2] + value
    Path("net.pbtxt").write_text(net)
    Path("start.pbtxt").write_text(start)
    return ["net.pbtxt", "start.pbtxt"], ["{}_predict_net.pb", "{}_init_net.pb"], "norm"


@pytest.mark.parametrize(
    ("write", "ending"),
    [
        (write_symbol, "SoftmaxOutput"),
        (write_symbol, "softmax"),
        (write_netdef, "SoftmaxWithLoss"),
        (write_netdef, "Softmax"),
    ],
)
def test_a_model_is_trained_saved_in_its_format_and_given_another_head(tazza, files, write, ending):
    model, patterns, hidden = write(ending)
    first, second = ([x.format(name) for x in patterns] for name in ("first", "second"))
    log = tazza(*TRAIN, *model, "-o=first").stderr
    assert "from scratch, with a new head of 3 scores for its 5" in log
    assert ("the model's own" in log) == (ending.lower() != "softmax")
    assert last("first.csv", "test/accuracy") == 1
    assert guesses(tazza, first, files) == truths(files)

    tazza(*TRAIN, *first, "--classes=4", "--head_only", "-o=second")
    tazza(*TRAIN, *first, "--classes=4", "--head_only", "-o=third.onnx")
    assert guesses(tazza, second, files) == guesses(tazza, ["third.onnx"], files) == truths(files)
    for name, saved in ("first", first), ("second", second):
        tazza("run", *saved, "--input", *files, "--output", f"{hidden}={name}.npy")
    assert numpy.array_equal(numpy.load("first.npy"), numpy.load("second.npy"))


@pytest.mark.parametrize(
    ("write", "ending"), [(write_symbol, "SoftmaxOutput"), (write_netdef, "SoftmaxWithLoss")]
)
def test_the_models_own_loss_takes_the_steps_of_a_mean(tazza, write, ending):
    model = write(ending)[0]
    for loss in "own", "cross_entropy":
        tazza(*TRAIN, *model, "--optimiser=sgd", "--epochs=2", "--loss", loss, "-o", loss)
    own, mean = (scalars(f"{loss}.csv")["train/loss"] for loss in ("own", "cross_entropy"))
    assert own == pytest.approx(mean, 1e-4)
