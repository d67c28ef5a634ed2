"""The update rules against their formulas, NVCaffe's additions, and snapshots of each."""

import random
import re
import signal
import subprocess
from pathlib import Path

import numpy
import pytest

from support.caffemodel import write_weights
from support.files import CLASSIFIER, DATA_LAYER, read_weights, write_solver

START = numpy.random.default_rng(0).normal(size=37)
STEPS, RATE, DECAY = 6, 0.1, 0.01
# The loss is the sum of the squares, so the gradient is twice the weights.
BOWL = """layer { name: "w" type: "Parameter" top: "w" param { lr_mult: 2 decay_mult: 3 }
  parameter_param { shape { dim: 37 } } }
layer { name: "loss" type: "Reduction" bottom: "w" top: "loss" loss_weight: 1
  reduction_param { operation: SUMSQ } }
"""


def descend(tazza, device="cpu", layers=BOWL, **fields):
    write_weights("start", {"w": [START]})
    write_solver(layers, **{"max_iter": STEPS, "base_lr": RATE, "weight_decay": DECAY, **fields})
    log = tazza("train", "--solver", "solver", "--weights", "start", "--device", device).stderr
    return read_weights(f"out_iter_{STEPS}.caffemodel")["w", 0], log


def by_formula(kind, momentum, delta):
    w, h, s, rate = START.copy(), 0, 0, 2 * RATE
    for t in range(1, STEPS + 1):
        g = 2 * w + 3 * DECAY * w
        if kind in ("SGD", "Nesterov"):
            before, h = h, momentum * h + rate * g
            w -= h if kind == "SGD" else (1 + momentum) * h - momentum * before
        elif kind in ("AdaGrad", "RMSProp"):
            h = h + g * g if kind == "AdaGrad" else 0.99 * h + 0.01 * g * g
            w -= rate * g / (numpy.sqrt(h) + delta)
        elif kind == "AdaDelta":
            h = momentum * h + (1 - momentum) * g * g
            step = g * numpy.sqrt((s + delta) / (h + delta))
            s = momentum * s + (1 - momentum) * step * step
            w -= rate * step
        else:
            h, s = momentum * h + (1 - momentum) * g, 0.999 * s + 0.001 * g * g
            w -= rate * numpy.sqrt(1 - 0.999**t) / (1 - momentum**t) * h / (numpy.sqrt(s) + delta)
    return w


MOMENTA = {"SGD": 0.9, "Nesterov": 0.9, "AdaGrad": 0, "RMSProp": 0, "AdaDelta": 0.95, "Adam": 0.9}


@pytest.mark.parametrize("kind", MOMENTA)
def test_each_rule_on_each_device(tazza, kind, monkeypatch):
    expected = by_formula(kind, MOMENTA[kind], 0.01)
    for device in ["reference", *tazza.instruction_sets()]:
        if device != "reference":
            monkeypatch.setenv("TAZZA_ISA", device)
        fields = {"type": f'"{kind}"', "momentum": MOMENTA[kind], "delta": 0.01}
        got, _ = descend(tazza, device if device == "reference" else "cpu", **fields)
        assert got == pytest.approx(expected, abs=2e-5), device


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"type": '"AdaGrad"', "momentum": 0.9}, "AdaGrad solver takes no momentum"),
        ({"type": '"Adam"', "momentum2": 1}, "below 1"),
        ({"type": '"Adam"', "solver_type": "SGD"}, "disagree"),
        ({"type": '"Adam"', "larc": "true"}, "SGD solver only"),
        ({"type": '"Adan"'}, "did you mean 'Adam'"),
    ],
)
def test_settings_that_do_not_go_together(tazza, fields, words):
    write_solver(BOWL, **fields)
    assert words in tazza.fails("train", "--solver", "solver")


def test_warm_up_is_a_parabola_and_poly_ends_at_the_floor(tazza):
    fields = {"lr_policy": '"poly"', "power": 2, "min_lr": 0.02, "display": 1}
    _, log = descend(tazza, rampup_interval=3, rampup_lr=0.01, **fields)
    warming = [max(0.01 + 0.09 * (i / 3) ** 2, 0.02) for i in range(3)]
    falling = [0.02 + 0.08 * (1 - i / STEPS) ** 2 for i in range(3, STEPS)]
    rates = [float(rate) for rate in re.findall(r"lr = (\S+)", log)]
    assert rates == pytest.approx(warming + falling, rel=1e-5)


@pytest.mark.parametrize("policy", ["poly", "opt"])
def test_momentum_and_decay_follow_their_policies(tazza, policy):
    got, _ = descend(
        tazza,
        momentum=0.5,
        momentum_policy=f'"{policy}"',
        max_momentum=0.9,
        momentum_power=2,
        weight_decay_policy='"poly"',
        max_weight_decay=0.2,
    )
    w, h = START.copy(), 0
    for progress in numpy.arange(STEPS) / STEPS:
        momentum = 0.5 + 0.4 * progress**2 if policy == "poly" else (1 - RATE**0.5 / 2) ** 2
        h = momentum * h + 2 * RATE * (2 * w + 3 * (DECAY + (0.2 - DECAY) * progress) * w)
        w -= h
    assert got == pytest.approx(w, abs=1e-5)


@pytest.mark.parametrize(("policy", "eta"), [("scale", 0.5), ("clip", 0.1), ("clip", 5)])
@pytest.mark.parametrize("iter_size", [1, 2])
def test_larc_sets_the_rate_by_the_lengths(tazza, policy, eta, iter_size):
    fields = {"larc_policy": f'"{policy}"', "larc_eta": eta, "iter_size": iter_size}
    got, _ = descend(tazza, larc="true", momentum=0.5, **fields)
    w, h = START.copy(), 0
    for _ in range(STEPS):
        trusted = 0.5 * eta * numpy.linalg.norm(w) / numpy.linalg.norm(2 * w)
        rate = RATE * trusted if policy == "scale" else min(RATE, trusted)
        h = 0.5 * h + rate * (2 * w + 3 * DECAY * w)
        w -= h
    assert got == pytest.approx(w, abs=1e-5)


def test_nvcaffe_is_told_by_its_fields_and_runs_in_fp32(tazza):
    fields = {"type": '"Adam"', "momentum": 0.9, "test_iter": 1, "test_interval": 100}
    _, log = descend(tazza, **fields)
    assert "Iteration 0, Testing" in log
    assert "NVCaffe" not in log
    header = "default_forward_type: FLOAT16 default_backward_math: FLOAT global_grad_scale: 1000\n"
    got, log = descend(tazza, layers=header + BOWL, **fields)
    assert "Testing" not in log
    assert log.count("runs in fp32") == 1
    assert got == pytest.approx(by_formula("Adam", 0.9, 1e-4), abs=2e-5)


def norm_net(settings):
    layer = f"""layer {{ name: "norm" type: "BatchNorm" bottom: "data" top: "norm"
      batch_norm_param {{ moving_average_fraction: 0.9 {settings} }} }}
      layer {{ name: "drop" type: "Dropout" bottom: "norm" top: "norm" }}"""
    return DATA_LAYER + layer + CLASSIFIER.replace('bottom: "data"', 'bottom: "norm"')


def test_nvcaffe_keeps_averages_that_start_at_the_first_batch(tazza, database):
    write_solver(norm_net("scale_bias: true use_global_stats: true"), max_iter=3)
    assert "follows the phase" in tazza("train", "--solver", "solver").stderr
    batches = 0.01 * database[0][:24].reshape(3, -1)
    saved = read_weights("out_iter_3.caffemodel")
    for blob, figures in enumerate([batches.mean(1), batches.var(1)]):
        assert saved["norm", blob] == pytest.approx(figures @ [0.81, 0.09, 0.1], rel=1e-5)
    assert saved["norm", 2] == 1
    assert saved["norm", 3] != 1


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize("kind", MOMENTA)
@pytest.mark.parametrize("suffix", ["", ".h5"])
def test_resuming_gives_the_same_bits(tazza, kind, suffix):
    # The net gets its gain and bias from the weights, and not from its own file.
    write_weights("start", {"norm": [[0], [1], [1], [1.5], [0.1]]})
    fields = {"type": f'"{kind}"', "momentum": MOMENTA[kind], "base_lr": 0.01, "snapshot": 7}
    fields |= {"snapshot_format": "HDF5" if suffix else None, "test_iter": 2, "test_interval": 5}
    write_solver(norm_net(""), **fields)
    results = []
    for start in (["--weights", "start"], ["--snapshot", f"out_iter_7.solverstate{suffix}"]):
        log = tazza("train", "--solver", "solver", *start).stderr
        tazza("run", "net", f"out_iter_20.caffemodel{suffix}", "--output", "score=score.npy")
        results.append((Path("score.npy").read_bytes(), re.findall(r"#1: loss = .*", log)[-3:]))
    assert results[0] == results[1]
    assert len(results[0][1]) == 3


@pytest.mark.usefixtures("database")
def test_hdf5_weights_and_states_are_told_apart(tazza):
    write_solver(snapshot_format="HDF5", max_iter=1)
    assert "Snapshotting to HDF5 file" in tazza("train", "--solver", "solver").stderr
    train = ("train", "--solver", "solver")
    assert "is a .solverstate" in tazza.fails(*train, "--weights", "out_iter_1.solverstate.h5")
    assert "not a .solverstate" in tazza.fails(*train, "--snapshot", "out_iter_1.caffemodel.h5")
    Path("cut").write_bytes(Path("out_iter_1.caffemodel.h5").read_bytes()[:-100])
    assert "cut short" in tazza.fails(*train, "--weights", "cut")


@pytest.mark.usefixtures("database")
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_bits(tazza):
    write_solver(norm_net(""), type='"Adam"', momentum=0.9, max_iter=60, snapshot=1, display=1)
    tazza("train", "--solver", "solver")
    expected = Path("out_iter_60.caffemodel").read_bytes()
    for path in Path().glob("out_*"):
        path.unlink()
    chance, resume = random.Random(0), []
    for _ in range(8):
        command = [tazza.binary, "train", "--solver", "solver", *resume]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            for _ in range(chance.randrange(8, 25)):
                process.stderr.readline()
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
        saved = [int(path.stem.split("_")[2]) for path in Path().glob("*.solverstate")]
        resume = ["--snapshot", f"out_iter_{max(saved)}.solverstate"] if saved else []
    tazza("train", "--solver", "solver", *resume)
    assert Path("out_iter_60.caffemodel").read_bytes() == expected


def test_the_problems_of_all_nets_are_listed_once(tazza):
    lacking = """layer { name: "both" type: "MultiBoxLoss" bottom: "w" top: "a" }
      layer { name: "test" type: "DetectionEvaluate" bottom: "w" top: "b"
              include { phase: TEST } }"""
    write_solver(BOWL + lacking, test_iter=1, test_interval=1, eval_type='"detection"')
    error = tazza.fails("train", "--solver", "solver")
    assert re.findall(r"layer '(\w+)'", error) == ["both", "test"]


def test_a_test_state_can_ask_for_the_training_phase(tazza, database):
    write_solver(test_iter=1, test_interval=10, extra="test_state { phase: TRAIN }")
    log = tazza("train", "--solver", "solver").stderr
    assert "Test net output #0: loss" in log
    assert "accuracy" not in log


def test_resuming_with_another_batch_size_goes_on_at_the_same_record(tazza, database):
    def losses(batch, iterations, *flags):
        layers = DATA_LAYER.replace("batch_size: 8", f"batch_size: {batch}") + CLASSIFIER
        write_solver(layers, max_iter=iterations, base_lr=0, display=1)
        log = tazza("train", "--solver", "solver", *flags).stderr
        return re.findall(r"iters\), loss = (\S+)", log)

    fifth = losses(4, 5)[4]
    losses(8, 2)
    assert losses(4, 3, "--snapshot", "out_iter_2.solverstate") == [fifth]
