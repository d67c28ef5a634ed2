"""Reading prototxts."""

import random
import re
from pathlib import Path

import numpy
import pytest

from support.files import FIXTURES, input_layer

INPUT = input_layer(2, 4, 9, 9)
CONV = """layer {
  name: "conv" type: "Convolution"
  bottom: "x" top: "y"
  convolution_param { num_output: 6 kernel_size: 3 weight_filler { type: "xavier" } }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"Convolution"', '"Convolutoin"', "net:2: layer 'conv': .* did you mean 'Convolution'"),
        ('"Convolution"', '"DeformableConvolution"', "'DeformableConvolution' is not supported$"),
        ("kernel_size", "kernal_size", "net:5: layer 'conv': .* did you mean 'kernel_size'"),
        ("bottom:", "botom:", "net:4: layer 'conv': .* did you mean 'bottom'"),
        ('bottom: "x"', 'bottom: "X"', "has a top 'X'; did you mean 'x'"),
        ('"xavier"', '"xaveir"', "net:5: .* did you mean 'xavier'"),
        ('"xavier"', '"gaussian" std: -1', "net:5: .* std or its range is negative"),
        ('"xavier"', '"uniform" min: 2', "net:5: .* std or its range is negative"),
        ("kernel_size: 3", "kernel_size: 3 ceil_mode: false", "unknown field 'ceil_mode'"),
        ("kernel_size: 3", "kernel_size: 11", "net:2: layer 'conv': the kernel spans 11"),
        ("kernel_size: 3", "kernel_size: 3 group: 4", "group 4 must divide"),
        ("kernel_size: 3", "kernel_size: 3 stride: 0", "'stride' must be .* at least 1"),
        ("kernel_size: 3", "kernel_size: 3 pad: 1000000", "limit of 2147483647 elements"),
        ("num_output: 6", "num_output: 2000000000", "limit of 2147483647 elements"),
        ('top: "y"', 'top: "y" param {} param {} param {}', "3 param blocks for 2 blobs"),
        ('top: "y"', 'top: "y" include { phase: TSET }', "did you mean 'TEST'"),
        ("layer {", "layers {", "or the older 'layers', but not both"),
    ],
)
def test_mistakes_name_the_file_line_layer_and_cause(tazza, old, new, words):
    Path("net").write_text(INPUT + CONV.replace(old, new))
    assert re.search(words, tazza.fails("inspect", "net"), re.MULTILINE)


def test_all_problems_are_listed_and_earlier_blobs_still_run(tazza):
    tail = """layer { name: "a" type: "Python" bottom: "y" top: "a"
        python_param { module: "m" layer: "L" } }
      layer { name: "after" type: "ReLU" bottom: "a" top: "a" }
      layer { name: "b" type: "Magic" bottom: "a" top: "b" }"""
    Path("net").write_text(INPUT + CONV + tail)
    error = tazza.fails("inspect", "net")
    assert re.findall(r"layer '(\w+)'", error) == ["a", "b"]
    numpy.save("x.npy", numpy.ones((1, 4, 5, 5)))
    tazza("run", "net", "--input", "x.npy", "--output", "y=y.npy")
    assert numpy.load("y.npy").shape == (1, 6, 3, 3)
    assert "'m.L'" in tazza.fails("run", "net", "--input", "x.npy", "--output", "a=y.npy")


def test_inspect_counts_parameters_and_flops_however_the_file_was_saved(tazza):
    Path("net").write_text(INPUT + CONV)
    printed = tazza("inspect", "net").stdout
    assert re.search(r"conv +Convolution +2x6x7x7 +222 +42.3 K", printed)
    untidy = CONV.replace("Convolution", "CONVOLUTION").replace("xavier", "Xavier")
    untidy = "\ufeff" + INPUT + "\n\n" + untidy.replace(" ", "\t")
    Path("my net.PROTOTXT").write_bytes(untidy.replace("\n", " \r\n").encode())
    assert tazza("inspect", "my net.PROTOTXT").stdout == printed


def test_damaged_files_never_crash(tazza):
    folder, chance = FIXTURES / "cases/forward/batchnorm_1", random.Random(0)
    for _ in range(60):
        files = {
            name: bytearray((folder / name).read_bytes())
            for name in ("net.prototxt", "net.caffemodel", "x.npy")
        }
        victim = chance.choice(list(files.values()))
        at = chance.randrange(min(len(victim), 520))
        victim[at : at + chance.choice([1, 1, 9, 99999])] = [chance.choice(b'09{}":-\x80\xff')]
        for name, contents in files.items():
            Path(name).write_bytes(contents)
        done = tazza.attempt("run", "net.prototxt", "net.caffemodel", "--input", "x.npy")
        assert done.returncode == 0 or done.stderr.startswith("tazza: "), done.stderr
        assert "Sanitizer" not in done.stderr
