"""ONNX's own node tests, for every operator that Tazza imports."""

import re
from collections import Counter
from pathlib import Path

import numpy
import onnx
from onnx import TensorProto, numpy_helper

ROOT = Path(__file__).parents[2]
CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
TABLE = (ROOT / "src/formats/onnx/operators/table.c").read_text()
OPERATORS = set(re.findall(r'^    (?:\{|[A-Z]+\()"(\w+)"', TABLE, re.MULTILINE))
TYPES = set(range(TensorProto.FLOAT, TensorProto.UINT64 + 1)) - {TensorProto.STRING}


def tensors(case, kind, count):
    paths = [case / f"test_data_set_0/{kind}_{i}.pb" for i in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def reason_to_leave_out(case, graph):
    if any(node.op_type not in OPERATORS or node.domain for node in graph.node):
        return "other operators"
    if any(v.type.tensor_type.elem_type not in TYPES for v in [*graph.input, *graph.output]):
        return "other types"
    inputs, outputs = (
        tensors(case, "input", len(graph.input)),
        tensors(case, "output", len(graph.output)),
    )
    if any(x.size == 0 for x in [*inputs[:1], *outputs]):
        return "empty tensors"
    if re.fullmatch("test_training_dropout(_default)?(_mask)?", case.name):
        return "NumPy's random numbers"
    return None


def failure_of(tazza, case, graph):
    flags = []
    for i, x in enumerate(tensors(case, "input", len(graph.input))):
        if x.size:
            numpy.save(f"x{i}.npy", x)
            flags += ["--input", f"{graph.input[i].name}=x{i}.npy"]
    for i, output in enumerate(graph.output):
        flags += ["--output", f"{output.name}=y{i}.npy"]
    done = tazza.attempt("run", case / "model.onnx", *flags, "--threads", 1)
    if done.returncode:
        return done.stderr
    for i, expected in enumerate(tensors(case, "output", len(graph.output))):
        found = numpy.load(f"y{i}.npy")
        # The tolerance is that of ONNX's own runner.
        if found.shape != expected.shape or not numpy.allclose(
            found, expected.astype("f8"), 1e-3, 1e-7, equal_nan=True
        ):
            return f"output {i} is {found!r}, not {expected!r}"
    return None


def test_node_tests_pass_and_the_docs_count_them(tazza):
    counts, failures = Counter(), []
    for case in CASES:
        graph = onnx.load(case / "model.onnx").graph
        reason = reason_to_leave_out(case, graph)
        failure = None if reason else failure_of(tazza, case, graph)
        counts[reason or "passed"] += not failure
        if failure:
            failures.append(f"{case.name}: {failure.strip()}")
    assert not failures, "\n".join([*failures, str(counts)])
    docs = (ROOT / "docs/onnx.md").read_text()
    assert f"{counts['passed']} of the {len(CASES)}" in docs, counts
