import math
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy
import pytest

from support.files import CLASSIFIER, DATA_LAYER, FIXTURES, read_weights, write_solver

pytestmark = pytest.mark.usefixtures("database")

PREFIX = re.compile(r"[IW]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \w+\.c:\d+\] (.*)")

# Everything that is random or keeps state.
BUSY_NET = """layer { name: "data" type: "Data" top: "picture" top: "label"
  transform_param { scale: 0.01 crop_size: 7 mirror: true }
  data_param { source: "db" batch_size: 8 backend: LMDB } }
layer { name: "conv" type: "Convolution" bottom: "picture" top: "data"
  convolution_param { num_output: 5 kernel_size: 3 pad: 1 weight_filler { type: "msra" } } }
layer { name: "norm" type: "BatchNorm" bottom: "data" top: "data" }
layer { name: "drop" type: "Dropout" bottom: "data" top: "data" }
"""


def messages(done):
    return [PREFIX.fullmatch(line).group(1) for line in done.stderr.splitlines()]


def weights_file(iteration):
    return Path(f"out_iter_{iteration}.caffemodel").read_bytes()


def test_the_log_has_caffes_lines_in_caffes_order(tazza):
    write_solver(display=10, test_iter=2, test_interval=20, solver_mode="GPU")
    lines = messages(tazza("train", "-solver=solver"))
    test = [
        "Iteration N, Testing net (#N)",
        "    Test net output #N: accuracy = N",
        "    Test net output #N: loss = N (* N = N loss)",
    ]
    step = [
        "Iteration N (N iter/s, Ns/N iters), loss = N",
        "    Train net output #N: loss = N (* N = N loss)",
        "Iteration N, lr = N",
    ]
    assert "training on the CPU" in lines[1]
    assert [re.sub(r"\d[\d.]*(e[-+]\d+)?(?<!\.)", "N", line) for line in lines[2:]] == [
        "Solving ",
        "Learning Rate Policy: fixed",
        *test,
        *step,
        *step,
        "Snapshotting to binary proto file out_iter_N.caffemodel",
        "Snapshotting solver state to binary proto file out_iter_N.solverstate",
        "Iteration N, loss = N",
        *test,
        "Optimization Done.",
    ]


def test_it_learns_and_the_test_command_agrees(tazza):
    write_solver(max_iter=60, test_iter=5, test_interval=60, test_initialization="false")
    log = tazza("train", "--solver", "solver").stderr
    assert "accuracy = 1\n" in log
    loss = re.search(r"Test net output #1: loss = (\S+)", log).group(1)
    done = tazza("test", "--model", "net", "--weights", "out_iter_60.caffemodel", "--iterations", 5)
    assert messages(done)[-3:] == [
        f"Loss: {loss}",
        "accuracy = 1",
        f"loss = {loss} (* 1 = {loss} loss)",
    ]


@pytest.mark.parametrize(
    ("policy", "factor"),
    [
        ("fixed", lambda _: 1),
        ("step", lambda i: 0.5 ** (i // 3)),
        ("exp", lambda i: 0.5**i),
        ("inv", lambda i: (1 + 0.5 * i) ** -2),
        ("multistep", lambda i: 0.5 ** ((i >= 2) + (i >= 7))),
        ("poly", lambda i: (1 - i / 10) ** 2),
        ("sigmoid", lambda i: 1 / (1 + math.exp(-0.5 * (i - 3)))),
    ],
)
def test_rate_policies(tazza, policy, factor):
    fields = {"gamma": 0.5, "power": 2, "stepsize": 3, "stepvalue": "[2, 7]"}
    write_solver(lr_policy=f'"{policy}"', max_iter=10, display=1, **fields)
    rates = re.findall(r"lr = (\S+)", tazza("train", "--solver", "solver").stderr)
    assert list(map(float, rates)) == pytest.approx([0.05 * factor(i) for i in range(10)], 1e-5)


@pytest.mark.parametrize("iter_size", [1, 3])
def test_resuming_gives_the_same_bits_and_the_same_tests(tazza, iter_size):
    fields = {"momentum": 0.9, "snapshot": 10, "test_iter": 2, "test_interval": 5}
    write_solver(BUSY_NET + CLASSIFIER, random_seed=None, iter_size=iter_size, **fields)
    whole = messages(tazza("train", "--solver", "solver"))
    uninterrupted = weights_file(20)
    Path("moved").mkdir()
    for kind in ("caffemodel", "solverstate"):
        shutil.move(f"out_iter_10.{kind}", "moved")
    resumed = messages(
        tazza("train", "--solver", "solver", "--snapshot", "moved/out_iter_10.solverstate")
    )
    assert weights_file(20) == uninterrupted
    assert resumed[-10:] == whole[-10:]


def test_a_stored_snapshot_of_version_1_resumes(tazza):
    shutil.copytree(FIXTURES / "state_v1", ".", dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "cases/data/lmdb", "lmdb")
    tazza("train", "--solver", "solver.prototxt", "--snapshot", "out_iter_3.solverstate")
    got, expected = read_weights("out_iter_6.caffemodel"), read_weights("expected.caffemodel")
    for key, values in expected.items():
        assert got[key] == pytest.approx(values, abs=1e-5)


def test_the_seed_decides_the_bits(tazza):
    results = []
    for seed in (1, 1, 2, None, None):
        write_solver(BUSY_NET + CLASSIFIER, random_seed=seed)
        tazza("train", "--solver", "solver")
        results.append(weights_file(20))
    assert results[0] == results[1]
    assert len(set(results)) == 4


def test_a_weight_that_no_gradient_reaches_still_decays(tazza):
    aside = """layer { name: "aside" type: "InnerProduct" bottom: "data" top: "aside"
      param { decay_mult: 2 } inner_product_param { num_output: 1 weight_filler { value: 1 } } }"""
    write_solver(DATA_LAYER + CLASSIFIER + aside, weight_decay=0.1)
    tazza("train", "--solver", "solver")
    assert read_weights("out_iter_20.caffemodel")["aside", 0] == pytest.approx(0.99**20, 1e-5)


@pytest.mark.parametrize("forced", [False, True])
def test_force_backward_counts_frozen_weights_in_the_clipped_length(tazza, forced):
    frozen = """layer { name: "frozen" type: "Scale" bottom: "data" top: "scaled"
      param { lr_mult: 0 } scale_param { num_axes: 0 filler { value: 0.1 } } }"""
    head = CLASSIFIER.replace('"data"', '"scaled"').replace('type: "xavier"', 'type: "gaussian"')
    net = f"force_backward: {str(forced).lower()}\n" + DATA_LAYER + frozen + head

    def step(text, **fields):
        for count in (0, 1):
            write_solver(text, base_lr=1, max_iter=count, **fields)
            tazza("train", "--solver", "solver")
        start, end = (read_weights(f"out_iter_{i}.caffemodel") for i in (0, 1))
        return numpy.concatenate([start[key] - end[key] for key in start])

    gradient = step(net.replace("lr_mult: 0", "lr_mult: 1"))
    length = numpy.linalg.norm(gradient if forced else gradient[1:])
    assert abs(gradient[0]) > 0.3 * length
    expected = [0, *gradient[1:] * 0.1 / length]
    assert step(net, clip_gradients=0.1) == pytest.approx(expected, abs=1e-6)


def test_a_snapshots_two_files_cannot_be_mixed_up(tazza):
    write_solver()
    train = ["train", "--solver", "solver"]
    tazza(*train)
    error = tazza.fails(*train, "--weights", "out_iter_20.solverstate")
    assert "out_iter_20.solverstate is a .solverstate, which is resumed from" in error
    error = tazza.fails(*train, "--snapshot", "out_iter_20.caffemodel")
    assert "out_iter_20.caffemodel is not a .solverstate" in error


def test_fillers(tazza):
    fillers = {
        "constant": "value: 3",
        "uniform": "min: -1 max: 3",
        "gaussian": "mean: 1 std: 2 sparse: 100",
        "positive_unitball": "",
        "xavier": "",
        "msra": "variance_norm: FAN_OUT",
        "bilinear": "",
    }
    layers = [
        f"""layer {{ name: "{kind}" type: "Convolution" bottom: "data" top: "{kind}"
          convolution_param {{ num_output: 400 kernel_size: 4
                               weight_filler {{ type: "{kind}" {settings} }} }} }}"""
        for kind, settings in fillers.items()
    ]
    write_solver(DATA_LAYER + CLASSIFIER + "".join(layers), max_iter=0)
    tazza("train", "--solver", "solver")
    w = {name: blob for (name, i), blob in read_weights("out_iter_0.caffemodel").items() if i == 0}
    kept = w["gaussian"][w["gaussian"] != 0]
    tent = numpy.array([1, 3, 3, 1]) / 4
    assert (w["constant"] == 3).all()
    assert (w["uniform"].min(), w["uniform"].max()) == pytest.approx((-1, 3), abs=0.01)
    assert (kept.size / 6400, kept.mean(), kept.std()) == pytest.approx((0.25, 1, 2), rel=0.15)
    assert w["positive_unitball"].reshape(400, 16).sum(1) == pytest.approx(1, 1e-5)
    assert abs(w["xavier"]).max() == pytest.approx(math.sqrt(3 / 16), 0.01)
    assert w["msra"].std() == pytest.approx(math.sqrt(2 / 6400), 0.05)
    assert (w["bilinear"].reshape(400, 4, 4) == numpy.outer(tent, tent)).all()


def test_fine_tuning_reports_fresh_layers_and_lists_misfits(tazza):
    write_solver(BUSY_NET + CLASSIFIER)
    tazza("train", "--solver", "solver")
    flags = ["train", "--solver", "solver", "--weights", "out_iter_20.caffemodel"]
    write_solver(BUSY_NET + CLASSIFIER.replace('name: "score"', 'name: "new"'), max_iter=1)
    assert "start from their fillers: new\n" in tazza(*flags).stderr
    write_solver(BUSY_NET.replace("num_output: 5", "num_output: 6") + CLASSIFIER)
    error = tazza.fails(*flags)
    assert "'conv', blob 0, is 5x1x3x3 in the file and 6x1x3x3 in the net" in error
    assert "'score', blob 0, is 4x245 in the file and 4x294 in the net" in error


def test_divergence_stops_with_the_layer_and_keeps_good_snapshots(tazza):
    write_solver(base_lr=1e3, weight_decay=1e3, snapshot=1, max_iter=50)
    error = tazza.fails("train", "--solver", "solver")
    assert re.search(r"layer 'score' is the first|weights score\[0\] are not finite", error)
    snapshots = list(Path().glob("*.caffemodel"))
    assert snapshots
    for path in snapshots:
        assert all(numpy.isfinite(blob).all() for blob in read_weights(path).values())
    write_solver(base_lr=1e3, weight_decay=1e3, max_iter=50)
    error = tazza.fails("train", "--solver", "solver")
    assert "the loss is NaN: net:3: layer 'score' is the first whose output is not finite" in error


def test_a_label_out_of_range_is_an_error(tazza):
    write_solver(DATA_LAYER + CLASSIFIER.replace("num_output: 4", "num_output: 3"))
    error = tazza.fails("train", "--solver", "solver")
    assert "net:5: layer 'loss': label 3, number 3 of its batch, is outside 0 to 2" in error


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"lr_policy": '"stpe"'}, "did you mean 'step'?"),
        ({"momentun": 0.9}, "solver:7: unknown field 'momentun'; did you mean 'momentum'?"),
        ({"lr_policy": '"step"'}, "needs a stepsize"),
        ({"net": '"elsewhere"'}, "solver:1: cannot open 'elsewhere'"),
        ({"test_iter": 1}, "test_interval must be above 0"),
        ({"snapshot_prefix": '"net/out"'}, "snapshot_prefix: 'net' is not a folder"),
    ],
)
def test_solver_mistakes_are_named(tazza, fields, words):
    write_solver(**fields)
    assert words in tazza.fails("train", "--solver", "solver")


def test_nets_inside_the_solver_with_stages(tazza):
    top2 = """layer { name: "top2" type: "Accuracy" bottom: "score" bottom: "label" top: "top2"
      accuracy_param { top_k: 2 } include { stage: "wide" } }"""
    extra = (
        f'net_param {{ {DATA_LAYER + CLASSIFIER + top2} }} test_state: [{{}}, {{stage: "wide"}}]'
    )
    write_solver(net=None, extra=extra, test_iter="[1, 1]", test_interval=100)
    before, after = tazza("train", "--solver", "solver").stderr.split("Testing net (#1)")
    assert "top2" not in before
    assert "top2" in after


def interrupt(tazza, stream, reader, awaited):
    """Starts an endless run, and presses Ctrl-C once `awaited` has been printed."""
    write_solver(max_iter=2_000_000_000, display=1000, snapshot_after_train="false")
    process = subprocess.Popen([tazza.binary, "train", "--solver", "solver"], stderr=stream)
    os.close(stream)
    printed = b""
    try:
        while awaited not in printed:
            printed += (piece := os.read(reader, 4096))
            assert piece
        process.send_signal(signal.SIGINT)
        while b"stopped" not in printed:
            printed += (piece := os.read(reader, 4096))
            assert piece
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(reader)
    (state,) = Path().glob("out_iter_*.solverstate")
    assert read_weights(state.with_suffix(".caffemodel"))
    return printed.decode()


def test_ctrl_c_writes_a_snapshot(tazza):
    reader, writer = os.pipe()
    assert "Optimization stopped early." in interrupt(tazza, writer, reader, b"lr =")


def test_a_terminal_gets_a_progress_bar(tazza):
    reader, writer = pty.openpty()
    printed = interrupt(tazza, writer, reader, b" left")
    assert re.search(r"\r.* \d+/2000000000  loss \S+  \d+ images/s  [\d:]+ left", printed)
    assert "Iteration" not in printed
