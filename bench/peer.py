"""Times one peer on one net, and prints what `tazza time --json` would.

usage: peer.py PEER NET BATCH train|infer PRECISION ONNX_FILE
The peer "export" writes the ONNX file, so that PyTorch's memory is not counted for its readers.
"""

import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable

import numpy

from nets import AWKWARD, KNOWN

THREADS = len(os.sched_getaffinity(0))
WARM_UP_STEPS, FEWEST_STEPS, TIMED_SECONDS = 3, 5, 2


def step_of(
    peer: str, name: str, batch: int, job: str, precision: str, onnx: str
) -> Callable[[], object]:
    net = (KNOWN | AWKWARD)[name]
    data = numpy.random.default_rng(0).standard_normal(net.data_shape(batch), numpy.float32)
    if peer == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = THREADS, 3
        session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        return lambda: session.run(None, {"data": data})
    if peer == "openvino":
        import openvino

        hints = {"INFERENCE_PRECISION_HINT": precision.replace("fp", "f")}
        request = openvino.Core().compile_model(onnx, "CPU", hints).create_infer_request()
        request.get_input_tensor().data[:] = data
        return lambda: request.infer(share_outputs=True)

    import torch_net

    if peer == "export":
        torch_net.export(net, batch, onnx)
        sys.exit(0)
    return torch_net.step_of(net, batch, peer, job == "train", precision == "bf16", THREADS)


def main() -> None:
    peer, name, batch, *rest = sys.argv[1:]
    step = step_of(peer, name, int(batch), *rest)
    for _ in range(WARM_UP_STEPS):
        step()
    times: list[float] = []
    end = time.perf_counter() + TIMED_SECONDS
    while len(times) < FEWEST_STEPS or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"step_ms": 1e3 * statistics.median(times), "peak_rss_mb": megabytes}))


if __name__ == "__main__":
    main()
