"""From a list of pictures and transcripts to a net that reads them."""

from pathlib import Path

import numpy
import pytest

from support.databases import read_lmdb, write_leveldb
from support.files import FIXTURES, write_png, write_solver

SYMBOLS = ["<blank>", "a", "b", "é", "<space>"]
TEXTS = ["ab", "b é", "aab", "é", "ba ab", "ébé"]
IMPORT = ["data", "import", "pictures", "list", "db", "--gray"]
ALPHABET = ["--alphabet", "alphabet"]

DATA = """layer { name: "data" type: "Data" top: ["x", "labels", "widths"]
  transform_param { scale: 0.01 pad_width: true } data_param { source: "db" batch_size: 6 } }
"""
READER = """layer { name: "permute" type: "Permute" bottom: "x" top: "steps"
  permute_param { order: [3, 0, 1, 2] } }
layer { name: "lstm" type: "LSTM" bottom: "steps" top: "h"
  recurrent_param { num_output: 12 bidirectional: true weight_filler { type: "xavier" } } }
layer { name: "scores" type: "InnerProduct" bottom: "h" top: "scores"
  inner_product_param { num_output: 5 axis: 2 weight_filler { type: "xavier" } } }
"""
LOSS = 'layer { name: "loss" type: "CtcLoss" bottom: ["scores", "labels"] top: "loss" }\n'
DECODER = 'layer { name: "text" type: "CtcDecoder" bottom: "scores" top: "text" }\n'


def labels_of(text):
    return [SYMBOLS.index("<space>" if character == " " else character) for character in text]


def picture_of(text):
    """A symbol is two columns in which its own row is bright, and a dark one follows."""
    rows = [row for label in labels_of(text) for row in (label, label, 0)]
    return 200 * numpy.eye(5)[1:, rows]


def write(path, lines):
    Path(path).write_bytes("".join(f"{line}\n" for line in lines).encode())


@pytest.fixture(autouse=True)
def files(tazza):
    Path("pictures").mkdir()
    for i, text in enumerate(TEXTS):
        write_png(f"pictures/{i}.png", picture_of(text))
    write("list", [f"{i}.png {text}" for i, text in enumerate(TEXTS)])
    write("alphabet", SYMBOLS)


def records(tazza):
    Path("net").write_text(DATA)
    blobs = ["x", "labels", "widths"]
    tazza("run", "net", *[f"--output={blob}={blob}.npy" for blob in blobs])
    return [
        (list(labels[labels >= 0]), (100 * x[0, :, : int(width)]).round().tolist())
        for x, labels, width in zip(*[numpy.load(f"{blob}.npy") for blob in blobs], strict=True)
    ]


RECORDS = [(labels_of(text), picture_of(text).tolist()) for text in TEXTS]


def test_text_and_pictures_round_trip(tazza):
    assert tazza(*IMPORT, *ALPHABET).stdout == "Wrote 6 records to db\n"
    assert records(tazza) == RECORDS


def test_numbers_round_trip_and_shuffling_keeps_the_pairs(tazza):
    write("list", [f"{i}.png {' '.join(map(str, labels_of(t)))}" for i, t in enumerate(TEXTS)])
    tazza(*IMPORT, "--transcripts", "--shuffle")
    got = records(tazza)
    assert got != RECORDS
    assert sorted(got) == sorted(RECORDS)


STORED = (FIXTURES / "transcript_v1" / "record").read_bytes()


def test_version_1_of_the_record_is_written(tazza):
    write_png("pictures/0.png", numpy.array([[10, 20, 30]]))
    write("list", ["0.png 3 300 3"])
    tazza(*IMPORT, "--transcripts")
    assert list(read_lmdb("db").values()) == [STORED]


def test_version_1_of_the_record_is_read_and_a_later_one_refused(tazza):
    write_leveldb("db", {0: STORED})
    assert records(tazza)[0] == ([3, 300, 3], [[10, 20, 30]])
    write_leveldb("db", {1: STORED.replace(b"\x09\x08\x01", b"\x09\x08\x02")})
    assert "a later Tazza wrote its transcript, in format 2" in tazza.fails("run", "net")


def test_the_files_are_read_however_they_were_saved(tazza):
    Path("pictures/1.png").rename("pictures/scan no 1.PNG")
    for path in map(Path, ["list", "alphabet"]):
        text = path.read_bytes().decode().replace("1.png", "scan no 1.PNG").replace("g ", "g\t")
        path.write_bytes(("\ufeff" + text.replace("\n", " \r\n") + "\r\n").encode())
    tazza(*IMPORT, *ALPHABET)
    assert records(tazza) == RECORDS


def test_the_longest_symbol_wins_and_a_transcript_may_be_empty(tazza):
    write("alphabet", ["<blank>", "c", "ch", "h"])
    write("list", ["0.png chc h", "1.png"])
    tazza(*IMPORT, *ALPHABET)
    assert [labels for labels, _ in records(tazza)[:2]] == [[2, 1, 3], []]


def test_a_reader_can_be_timed_on_made_up_transcripts(tazza):
    tazza(*IMPORT, *ALPHABET)
    Path("net").write_text(DATA + READER + LOSS)
    assert "A step takes" in tazza("time", "--model", "net", "--iterations", "1").stdout


def test_a_trained_reader_prints_the_text(tazza):
    tazza(*IMPORT, *ALPHABET)
    write_solver(DATA + READER + LOSS, base_lr=0.02, momentum=0.9, clip_gradients=5, max_iter=300)
    tazza("train", "--solver", "solver")
    run = ["run", "net", "out_iter_300.caffemodel", "--labels", "alphabet"]
    paths = [f"pictures/{i}.png" for i in range(6)]
    Path("net").write_text(DATA + READER + DECODER)
    expected = [f"text, sample {i}: {text}" for i, text in enumerate(TEXTS)]
    assert [x for x in tazza(*run).stdout.splitlines() if x.startswith("text")] == expected
    Path("net").write_text(DATA.replace(', "labels", "widths"', "") + READER + DECODER)
    expected = [f"{path}: text: {text}" for path, text in zip(paths, TEXTS, strict=True)]
    assert tazza(*run, "--input", *paths).stdout.splitlines() == expected
    Path("net").write_text(DATA.replace(', "labels", "widths"', "") + READER)
    printed = tazza(*run, "--input", paths[4], "--blank", 0, "--beam", 8).stdout
    assert printed == "pictures/4.png: ba ab\n"


@pytest.mark.parametrize(
    ("line", "flags", "words"),
    [
        ("1.png añb", ALPHABET, "list:3: 'ñ' is not in the alphabet 'alphabet'"),
        ("1.png a<blank>", ALPHABET, "list:3: '<' is not in the alphabet"),
        ("9.png ab", ALPHABET, "list:3: cannot open 'pictures/9.png'"),
        ("tall.png ab", ALPHABET, "list:3: 'tall.png' is 9 pixels high"),
        ("1.png 1 -2", ["--transcripts"], "list:3: '-2' is not a label"),
        ("1.png ab", ["--transcripts"], "for text, give an alphabet"),
    ],
)
def test_a_bad_line_is_named_and_leaves_no_database(tazza, line, flags, words):
    write_png("pictures/tall.png", numpy.zeros((9, 4)))
    write("list", ["0.png", "", line])
    assert words in tazza.fails(*IMPORT, *flags)
    assert not list(Path().glob("db*"))


def test_an_alphabet_is_needed_and_has_each_symbol_once(tazza):
    assert "'0.png ab' is not a path, a space and a whole number" in tazza.fails(*IMPORT)
    write("alphabet", [*SYMBOLS, "a"])
    assert "alphabet:6: 'a' is on line 2 too" in tazza.fails(*IMPORT, *ALPHABET)
    write("alphabet", ["<blank>", " ", "a"])
    assert "alphabet:2: write <space>" in tazza.fails(*IMPORT, *ALPHABET)


@pytest.mark.parametrize(("label", "words"), [(0, "the blank"), (5, "0 to 4")])
def test_training_refuses_a_label_that_is_the_blank_or_no_class(tazza, label, words):
    write("list", [f"0.png 1 {label}"])
    tazza(*IMPORT, "--transcripts")
    write_solver(DATA + READER + LOSS)
    error = tazza.fails("train", "--solver", "solver")
    assert "layer 'loss'" in error
    assert words in error


def test_training_counts_transcripts_that_cannot_fit(tazza):
    write("list", ["0.png ab", "3.png aaa"])
    tazza(*IMPORT, *ALPHABET)
    write_solver(DATA + READER + LOSS, max_iter=4)
    assert "12 samples had too few steps" in tazza("train", "--solver", "solver").stderr
