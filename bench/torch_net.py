"""A net in PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from builder import Layer, Net


def convolution_of(settings: dict[str, Any], channels: int) -> nn.Module:
    return nn.Conv2d(
        channels,
        settings["num_output"],
        settings["kernel_size"],
        settings["stride"],
        settings["pad"],
        settings.get("dilation", 1),
        settings.get("group", 1),
        bias="bias_term" not in settings,
    )


def module_of(layer: Layer, shape: torch.Size) -> nn.Module:
    s: dict[str, Any] = layer.settings
    match layer.kind:
        case "Convolution":
            return convolution_of(s, shape[1])
        case "InnerProduct":
            inputs = shape[s["axis"] :].numel()
            return nn.Sequential(nn.Flatten(s["axis"]), nn.Linear(inputs, s["num_output"]))
        case "Pooling" if "global_pooling" in s:
            return nn.AdaptiveAvgPool2d(1)
        case "Pooling":
            pool = nn.MaxPool2d if s["pool"] == "MAX" else nn.AvgPool2d
            return pool(s["kernel_size"], s["stride"], s["pad"], ceil_mode=True)
        case "BatchNorm":
            return nn.BatchNorm2d(shape[1])
        case "LRN":
            return nn.LocalResponseNorm(s["local_size"])
        case "LSTM":
            return nn.LSTM(shape[2], s["num_output"])
        case "ReLU":
            return nn.ReLU(inplace=True)
        case "Dropout":
            return nn.Dropout()
    return nn.Identity()  # Scale is part of BatchNorm2d, and the rest have no state


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, net: Net, data: torch.Tensor) -> None:
        super().__init__()
        self.layers, self.stages = net.layers, nn.ModuleList()
        with torch.no_grad():
            self.forward(data)

    def forward(self, data: torch.Tensor) -> torch.Tensor:
        blobs = {"data": data}
        last_reads = {name: i for i, layer in enumerate(self.layers) for name in layer.bottoms}
        for i, layer in enumerate(self.layers):
            x = [
                blobs.pop(name) if last_reads[name] == i else blobs[name] for name in layer.bottoms
            ]
            if i == len(self.stages):  # on the first run, which finds the shapes
                self.stages.append(module_of(layer, x[0].shape))
            if layer.kind == "Eltwise":
                y = x[0] + x[1]
            elif layer.kind == "Concat":
                y = torch.cat(x, 1)
            else:
                y = self.stages[i](x[0])
            blobs[layer.top] = y[0] if layer.kind == "LSTM" else y
        return blobs[self.layers[-1].top]


def for_inference(net: Net, data: torch.Tensor) -> nn.Module:
    return nn.Sequential(Network(net, data), nn.Identity() if net.steps else nn.Softmax(1)).eval()


def export(net: Net, batch: int, path: str) -> None:
    data = torch.randn(net.data_shape(batch))
    torch.onnx.export(for_inference(net, data), (data,), path, input_names=["data"], dynamo=False)


def loss_of(net: Net, scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    if not net.steps:
        return functional.cross_entropy(scores, labels)
    batch, length = labels.shape
    logarithms = scores.float().log_softmax(2)
    return functional.ctc_loss(logarithms, labels, [net.steps] * batch, [length] * batch)


def step_of(
    net: Net, batch: int, peer: str, training: bool, bf16: bool, threads: int
) -> Callable[[], None]:
    torch.set_num_threads(threads)
    data = torch.randn(net.data_shape(batch))
    labels = torch.randint(1, 10, net.label_shape(batch))
    model = Network(net, data) if training else for_inference(net, data)
    if data.dim() == 4 and peer != "torch-nchw":
        model = model.to(memory_format=torch.channels_last)
        data = data.to(memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), 1e-4, 0.9, weight_decay=5e-4, fused=True)
    run = torch.compile(model) if peer == "torch-compile" else model

    def step() -> None:
        with torch.set_grad_enabled(training), torch.autocast("cpu", torch.bfloat16, bf16):
            scores = run(data)
            loss = loss_of(net, scores, labels) if training else None
        if loss is not None:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    return step
