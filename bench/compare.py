"""Times Tazza beside its peers, in turn, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from nets import AWKWARD, KNOWN
from report import Result, chart, table

NETS = KNOWN | AWKWARD
PEER_SCRIPT = str(Path(__file__).with_name("peer.py"))
# Each job has its title, its batch (or the net's own) and its peers.
JOBS = {
    "train": ("Training", None, ["torch", "torch-nchw", "torch-compile"]),
    "infer": ("Inference, batch 1", 1, ["torch", "onnxruntime", "openvino"]),
    "infer16": ("Inference, batch 16", 16, ["torch", "onnxruntime", "openvino"]),
}
# Without these, PyTorch's steps would include giving memory to the system and taking it back.
PEER_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(1 << 31), "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}


def output_of(command: list[str], environment: dict[str, str]) -> str:
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def measure(options: argparse.Namespace, name: str, job: str, folder: Path) -> Result:
    _, batch, peers = JOBS[job]
    batch = batch or NETS[name].batch
    model = folder / "net.prototxt"
    model.write_text(NETS[name].prototxt(batch))
    phase = "TRAIN" if job == "train" else "TEST"
    flags = ["--model", str(model), "--phase", phase, "--precision", options.precision, "--json"]
    arguments = [name, str(batch), job, options.precision, str(folder / "net.onnx")]
    commands = {"tazza": [options.tazza, "time", *flags]}
    for peer in peers:
        if peer not in options.without and (options.precision, peer) != ("bf16", "onnxruntime"):
            commands[peer] = [sys.executable, PEER_SCRIPT, peer, *arguments]
    if job != "train":
        output_of([sys.executable, PEER_SCRIPT, "export", *arguments], {})
    result = Result(name, batch, {}, {})
    for _ in range(options.rounds):
        for who, command in commands.items():
            printed = output_of(command, {} if who == "tazza" else PEER_ENVIRONMENT)
            timing = json.loads(printed.splitlines()[-1])
            result.times[who] = min(timing["step_ms"], result.times.get(who, timing["step_ms"]))
            result.megabytes[who] = timing["peak_rss_mb"]
    print(f"{job} {name}: {result.ratio:.2f}x", file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--nets", nargs="+", choices=NETS, default=list(KNOWN))
    parser.add_argument("--awkward", dest="nets", action="store_const", const=list(AWKWARD))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--without", nargs="+", default=[], metavar="PEER")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--rounds", type=int, default=2, help="the best of them counts")
    parser.add_argument("--tazza", default="build/tazza")
    parser.add_argument("--chart", type=Path, default="build/speed.svg")
    options = parser.parse_args()
    sections = {}
    with tempfile.TemporaryDirectory() as folder:
        for job in options.jobs:
            title = JOBS[job][0]
            sections[title] = [measure(options, name, job, Path(folder)) for name in options.nets]
            print(f"### {title}\n\n{table(sections[title])}\n", flush=True)
    options.chart.write_text(chart(sections))
    print(f"The chart is {options.chart}", file=sys.stderr)


if __name__ == "__main__":
    main()
