"""MXNet's files as the command reads them. formats/test_mxnet.c has the operators' results."""

import json
import re
import struct
from pathlib import Path

import numpy
import pytest

from support import recorded

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures" / "mxnet"
MATRIX = numpy.float32([[0, 7, 0, 0], [0, 0, 0, 0], [7, 0, 0, 7]])
V1, V2 = 0xF993FAC8, 0xF993FAC9


def node(op, name, *inputs, **attributes):
    edges = [[i, 0, 0] if isinstance(i, int) else i for i in inputs]
    return {"op": op, "name": name, "inputs": edges, "attrs": attributes}


def write_symbol(*nodes, heads=None, version=10901):
    symbol = {"nodes": nodes, "heads": [[i, 0, 0] for i in heads or [len(nodes) - 1]]}
    if version:
        symbol["attrs"] = {"mxnet_version": ["int", version]}
    Path("symbol.json").write_text(json.dumps(symbol, indent=2))


def array_bytes(array, magic):
    shape = struct.pack(f"<I{array.ndim}{'q' if magic else 'I'}", array.ndim, *array.shape)
    start = {None: b"", V1: struct.pack("<I", V1), V2: struct.pack("<Ii", V2, 0)}[magic]
    return start + shape + struct.pack("<3i", 1, 0, 0) + numpy.float32(array).tobytes()


def write_params(arrays, magic=V2, named=True):
    names = [struct.pack("<Q", len(name)) + name.encode() for name in arrays if named]
    Path("params").write_bytes(
        struct.pack("<3Q", 0x112, 0, len(arrays))
        + b"".join(array_bytes(array, magic) for array in arrays.values())
        + struct.pack("<Q", len(names))
        + b"".join(names)
    )


def run(tazza, output, *files, **inputs):
    for name, value in inputs.items():
        numpy.save(name, value)
    given = [f"--input={name}={name}.npy" for name in inputs]
    tazza("run", "symbol.json", *files, *given, f"--output={output}=out.npy")
    return numpy.load("out.npy")


def write_sum_with(name):
    write_symbol(node("null", "data"), node("null", name), node("broadcast_add", "sum", 0, 1))


def stored(tazza, path, name):
    write_sum_with(name)
    return run(tazza, "sum_output", path, data=numpy.zeros((1, 1)))


def test_a_batch_of_sequences_is_not_taken_for_one_image(tazza):
    write_symbol(node("null", "data"), node("sum", "steps", 0, axis="1"))
    x = numpy.arange(24.0).reshape(2, 3, 4)
    numpy.testing.assert_array_equal(run(tazza, "steps_output", data=x), x.sum(1))


def write_dense(**attributes):
    variables = [node("null", name) for name in ["data", "fc_weight", "fc_bias"]]
    write_symbol(*variables, node("FullyConnected", "fc", 0, 1, 2, num_hidden="3", **attributes))


@pytest.mark.parametrize(
    "name", "float32 float64 float16 uint8 int32 int8 int64 bool row_sparse csr".split()
)
def test_each_type_and_storage_that_mxnet_wrote_is_read(tazza, name):
    expected = MATRIX > 0 if name == "bool" else MATRIX
    assert (stored(tazza, FIXTURES / "version_2.params", name) == expected).all()


def test_arrays_without_elements_or_axes_are_read(tazza):
    assert (stored(tazza, FIXTURES / "version_2.params", "nothing_stored") == 0 * MATRIX).all()
    assert stored(tazza, FIXTURES / "version_3.params", "scalar") == 3
    assert (stored(tazza, FIXTURES / "version_3.params", "matrix") == MATRIX).all()


@pytest.mark.parametrize("magic", [None, V1])
def test_the_oldest_versions_are_read(tazza, magic):
    write_params({"arg:other": numpy.ones(3), "arg:w": MATRIX}, magic)
    assert (stored(tazza, "params", "w") == MATRIX).all()


def test_the_archive_of_mxnet_2_is_read(tazza):
    numpy.savez("params.npz", **{"arg:other": numpy.ones(3), "arg:dense0.weight": MATRIX})
    assert (stored(tazza, "params.npz", "dense0.weight") == MATRIX).all()


def test_damaged_parameters_never_crash(tazza):
    write_sum_with("csr")
    numpy.savez("whole.npz", csr=MATRIX)
    rng = numpy.random.default_rng(0)
    for whole in [(FIXTURES / "version_2.params").read_bytes(), Path("whole.npz").read_bytes()]:
        for _ in range(6):
            Path("params").write_bytes(whole[: rng.integers(8, len(whole))])
            assert "cut short" in tazza.fails("inspect", "symbol.json", "params")
        for _ in range(40):
            damaged = bytearray(whole)
            damaged[rng.integers(len(whole))] = rng.choice([0, 1, 9, 255])
            Path("params").write_bytes(damaged)
            done = tazza.attempt("inspect", "symbol.json", "params", "--shape=data=1x1")
            assert done.returncode in (0, 1)
            assert "Sanitizer" not in done.stderr


def test_parameters_that_are_not_the_symbol_s_are_explained(tazza):
    write_dense()
    command = ["run", "symbol.json", "params", "--input=x.npy"]
    numpy.save("x", numpy.ones((1, 4)))
    write_params({"features.0.weight": MATRIX})
    assert "save_parameters" in tazza.fails(*command)
    write_params({"fc_weight": MATRIX}, named=False)
    assert "have no names" in tazza.fails(*command)
    write_params({"arg:fc_weight": MATRIX})
    assert "fc_bias" in tazza.fails(*command)
    write_params({"arg:fc_weight": MATRIX[:2], "arg:fc_bias": numpy.ones(3)})
    assert "'fc_weight' is 2x4, where 3x4 is needed" in tazza.fails(*command)


def test_version_0_8_has_two_kinds_of_attributes_and_no_statistics(tazza):
    def old(op, name, *inputs, **param):
        edges = [[i, 0] for i in inputs]
        return {"op": op, "name": name, "inputs": edges, "param": param, "attr": {"lr_mult": "2"}}

    variables = [old("null", name) for name in ["data", "bn_gamma", "bn_beta"]]
    layers = [old("BatchNorm", "bn", 0, 1, 2, eps="0.25"), old("_Plus", "sum", 3, 0)]
    write_symbol(*variables, *layers, old("argmax", "best", 4, axis="-1"), version=None)
    names = ["arg:bn_gamma", "arg:bn_beta", "aux:bn_moving_mean", "aux:bn_moving_var"]
    write_params(
        {name: numpy.full(4, x) for name, x in zip(names, [9, 1, 2, 3.75], strict=True)}, None
    )
    expected = (MATRIX - 2) / 2 + 1 + MATRIX
    assert run(tazza, "sum_output", "params", data=MATRIX) == pytest.approx(expected)
    assert run(tazza, "best_output", "params", data=MATRIX).tolist() == [1]


@pytest.mark.parametrize("shape", ["(2,-1)", "[2, -1]", "(2L, -1L)", " ( 2 , -1, ) "])
def test_tuples_are_read_as_any_python_prints_them(tazza, shape):
    write_symbol(node("null", "data"), node("Reshape", "r", 0, shape=shape, target_shape="None"))
    assert run(tazza, "r_output", data=MATRIX).shape == (2, 6)


def test_a_symbol_saved_on_windows_is_the_same(tazza):
    write_symbol(node("null", "data"), node("negative", "minus", 0))
    text = Path("symbol.json").read_bytes()
    Path("symbol.json").write_bytes(b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b"\r\n"))
    assert (run(tazza, "minus_output", data=MATRIX) == -MATRIX).all()


def test_nodes_of_one_name_stay_apart_and_those_behind_no_head_are_dropped(tazza):
    twice = [node("_mul_scalar", "same", 0, scalar=x) for x in "23"]
    write_symbol(
        node("null", "data"),
        *twice,
        node("elemwise_add", "sum", 1, 2),
        node("Odd", "odd", 3),
        heads=[3],
    )
    assert (run(tazza, "sum_output", data=MATRIX) == 5 * MATRIX).all()
    assert (run(tazza, "same_output_2", data=MATRIX) == 3 * MATRIX).all()


def test_all_that_is_unsupported_is_named_at_once(tazza):
    write_symbol(
        node("null", "data"),
        node("Custom", "first", 0, op_type="proposal"),
        node("Correlation", "second", 1, 0),
        node("RNN", "third", 2, 0, 0, projection_size="4"),
    )
    done = tazza.attempt("inspect", "symbol.json")
    for words in ["'Custom (proposal)'", "'Correlation'", "'projection_size'"]:
        assert words in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"nodes": [\n{"op": "null",}]}', "symbol.json:2: "),
        ('{"layers": []}', "no MXNet symbol"),
        (
            '{"nodes": [{"op": "relu", "name": "a", "inputs": [[0, 0]]}], "heads": [[0, 0]]}',
            "earlier node",
        ),
        ('{"nodes": [{"op": "null", "name": "a"}], "heads": [[1, 0]]}', "heads: entry 0"),
        (
            '{"nodes": [{"op": "_ones", "name": "a", "attrs": {"shape": 2}}], "heads": [[0, 0]]}',
            "'shape' must be a string",
        ),
    ],
)
def test_a_broken_symbol_is_explained(tazza, text, words):
    Path("symbol.json").write_text(text)
    assert words in tazza.fails("inspect", "symbol.json")


def test_odd_settings_never_crash(tazza):
    rng = numpy.random.default_rng(0)
    odd = ["0", "-1", "7", "(0, 0)", "(9,)", "(1, 2, 3)", "2147483647", "1e30", "nan", "None", "x"]
    for case in recorded.load(FIXTURES / "operators.tar.gz").values():
        symbol = json.loads(case["model"])
        changed = rng.choice([n for n in symbol["nodes"] if n["op"] != "null"])
        if changed.get("attrs") and rng.random() < 0.8:
            changed["attrs"][rng.choice(list(changed["attrs"]))] = rng.choice(odd)
        else:
            changed["inputs"] = changed["inputs"][:-1]
        Path("symbol.json").write_text(json.dumps(symbol))
        shapes = [f"{name}={'x'.join(map(str, x.shape))}" for name, x in case["input"].items()]
        done = tazza.attempt("inspect", "symbol.json", "--shape", ",".join(shapes))
        assert done.returncode in (0, 1), changed
        assert not re.search("Sanitizer|runtime error", done.stderr), changed


@pytest.mark.parametrize("name", ["classifier", "detector"])
def test_a_symbol_alone_can_be_timed_in_training(tazza, name):
    Path("symbol.json").write_bytes(recorded.load(FIXTURES / "training.tar.gz")[name]["model"])
    done = tazza("time", "--model=symbol.json", "--shape=data=2x2x6x6", "--iterations=1", "--all")
    assert "backward" in done.stdout


def test_gluon_s_recurrent_weights_get_their_shapes_from_the_input(tazza):
    model = recorded.load(FIXTURES / "operators.tar.gz")["gluon_lstm"]["model"]
    Path("symbol.json").write_bytes(model.replace(b'"(8, 2)"', b'"(8, 0)"'))
    parameters = 2 * 8 * (7 + 2 + 2) + 2 * 8 * (4 + 2 + 2)
    assert f"{parameters} parameters" in tazza("inspect", "symbol.json", "--shape=x=5x1x7").stdout


def test_every_operator_is_recorded_and_documented():
    table = (ROOT / "src/formats/mxnet/operators/table.c").read_text()
    rows, aliases = table.split("OTHER_NAMES", 1)
    operators = set(re.findall(r'^    (?:\{|[A-Z_]+\()"(\w+)"', rows, re.MULTILINE))
    own_names = {}
    for row in re.findall(r'^    \{(".*")\}', aliases, re.MULTILINE):
        own, *others = json.loads(f"[{row}]")
        own_names |= dict.fromkeys(others, own)
    assert set(own_names.values()) <= operators
    cases = recorded.load(FIXTURES / "operators.tar.gz").values()
    used = {n["op"] for case in cases for n in json.loads(case["model"])["nodes"]}
    assert operators - {own_names.get(name, name) for name in used} == set()
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/mxnet.md").read_text()))
    assert operators - documented == set()
