"""Draw the pictures of the two CTC examples, and list them with their transcripts.

make_transcribed.py digits FOLDER
make_transcribed.py strips FOLDER FASHION_MNIST_FOLDER
"""

import gzip
import random
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

Sample = tuple[list[bytes], str]  # rows of grey pixels, and the transcript

FRAMES_PER_DIGIT = 20
SIDE = 28
CLOTHES = "TPVDCSHNBA"  # one letter for each class of Fashion-MNIST


def png(rows: list[bytes]) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 0, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + pixels) + chunk(b"IEND")


def write(folder: Path, name: str, samples: Iterable[Sample]) -> None:
    (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.txt").open("w") as listing:
        for index, (rows, transcript) in enumerate(samples):
            (folder / name / f"{index}.png").write_bytes(png(rows))
            print(f"{name}/{index}.png", transcript, file=listing)


def one_hot(number: int) -> Sample:
    text = f"{number:04}"
    rows = [
        b"".join(bytes([255 * (int(digit) == row)]) * FRAMES_PER_DIGIT for digit in text)
        for row in range(10)
    ]
    return rows, text


def strips(source: Path, prefix: str, count: int, rng: random.Random) -> Iterator[Sample]:
    pixels = gzip.decompress((source / f"{prefix}-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((source / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())[8:]
    for _ in range(count):
        items = rng.sample(range(len(labels)), rng.randint(2, 6))
        placed = [(bytes(rng.randint(0, 6)), item * SIDE * SIDE) for item in items]
        rows = [
            b"".join(gap + pixels[at + y * SIDE : at + (y + 1) * SIDE] for gap, at in placed)
            for y in range(SIDE)
        ]
        yield rows, "".join(CLOTHES[labels[item]] for item in items)


def main() -> None:
    rng = random.Random(1)
    match sys.argv[1:]:
        case ["digits", folder]:
            numbers = rng.sample(range(10_000), 10_000)  # so none is in both sets
            write(Path(folder), "train", map(one_hot, numbers[1000:]))
            write(Path(folder), "test", map(one_hot, numbers[:1000]))
        case ["strips", folder, source]:
            write(Path(folder), "train", strips(Path(source), "train", 30_000, rng))
            write(Path(folder), "test", strips(Path(source), "t10k", 2000, rng))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
