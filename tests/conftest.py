import os
import subprocess
from pathlib import Path

import numpy
import pytest

from support.files import write_idx


class Tazza:
    """Runs the command in the test's own folder."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = os.environ.get("TAZZA", str(Path(__file__).parents[1] / "build" / "tazza"))

    def attempt(self, *arguments, env=None, **options):
        return subprocess.run(
            [self.binary, *map(str, arguments)],
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
            **options,
        )

    def __call__(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done

    def fails(self, *arguments, status=1, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == status, done.stderr
        assert "tazza: " in done.stderr
        assert "Sanitizer" not in done.stderr
        return done.stderr

    def instruction_sets(self):
        line = next(x for x in self("doctor").stdout.splitlines() if x.startswith("Instruction"))
        return line.removeprefix("Instruction sets").replace(",", " ").split()


@pytest.fixture
def tazza(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tazza(tmp_path)


@pytest.fixture
def database(tazza):
    """The database "db": 50 noisy pictures of 8x8, in which the label says which row is bright."""
    labels = numpy.arange(50) % 4
    pixels = numpy.random.default_rng(0).integers(0, 60, (50, 8, 8))
    pixels[numpy.arange(50), 2 + labels] += 180
    write_idx("images", pixels)
    write_idx("labels", labels)
    tazza("data", "import", "images", "labels", "db")
    return pixels, labels
