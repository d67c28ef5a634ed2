"""What training writes, read by ONNX Runtime and TensorBoard."""

import json
from pathlib import Path

import numpy
import onnx
import onnxruntime
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.pictures import noise, write_picture
from support.tuning import NAMES, last, scalars, write_classes, write_onnx

TRAIN = ["train", "net.onnx", "--data", "train", "--batch", 6, "--lr", 0.01, "-o", "out"]


@pytest.fixture(autouse=True)
def files(tazza):
    write_classes("train", 8)
    write_onnx()


def test_onnx_runtime_gets_the_accuracy_that_training_reported(tazza):
    pictures, labels = noise(20, 3, 8, 8), numpy.arange(20) % 3
    for i, planes in enumerate(pictures):
        write_picture(f"val/{NAMES[labels[i]]}/{i}.png", planes)
    tazza(*TRAIN, "--val", "val")
    onnx.checker.check_model("out.onnx", full_check=True)
    way = json.loads(Path("out.tazza.json").read_text())["pictures"]
    mean, std = (numpy.reshape(way[key], (3, 1, 1)) for key in ("mean", "std"))
    x = ((pictures[:, ::-1] if way["rgb"] else pictures) - mean) * way["scale"] / std
    (scores,) = onnxruntime.InferenceSession("out.onnx").run(None, {"x": x.astype("f4")})
    costs = numpy.log(numpy.exp(scores).sum(1)) - scores[range(20), labels]
    assert last("out.csv", "test/loss") == pytest.approx(costs.mean(), 1e-5)
    assert last("out.csv", "test/accuracy") == pytest.approx((scores.argmax(1) == labels).mean())


def test_tensorboard_reads_the_scalars_of_a_run_that_went_back(tazza):
    tazza(*TRAIN, "--epochs=2")
    Path("early").write_bytes(Path("out.solverstate").read_bytes())
    tazza(*TRAIN, "--epochs=5", "--snapshot=early")
    tazza(*TRAIN, "--epochs=3", "--snapshot=early")
    events = EventAccumulator("out.tensorboard").Reload()
    rows = scalars("out.csv")
    assert set(events.Tags()["scalars"]) == set(rows)
    assert list(rows["train/loss"]) == list(range(12))
    for name, values in rows.items():
        read = [(event.step, event.value) for event in events.Scalars(name)]
        assert read == [(step, numpy.float32(value)) for step, value in values.items()]
