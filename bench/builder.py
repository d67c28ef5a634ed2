"""A net as a list of layers, from which both a prototxt and a PyTorch module are made."""

from dataclasses import dataclass, field


@dataclass
class Layer:
    kind: str  # Caffe's type
    top: str
    bottoms: list[str]
    settings: dict[str, int | str]  # the fields of its parameters, as Caffe names them


PARAMETERS = {
    "Convolution": "convolution_param",
    "Deconvolution": "convolution_param",
    "InnerProduct": "inner_product_param",
    "LRN": "lrn_param",
    "LSTM": "recurrent_param",
    "Pooling": "pooling_param",
    "Scale": "scale_param",
}
WEIGHTED = ("Convolution", "Deconvolution", "InnerProduct", "LSTM")
TRAINING = "include { phase: TRAIN }"
LABELS_IN_A_TRANSCRIPT = 4


def text_of(kind: str, top: str, bottoms: list[str], rest: str = "") -> str:
    wires = "".join(f'bottom: "{bottom}" ' for bottom in bottoms)
    name = f"{top}_scale" if kind == "Scale" else top
    return f'layer {{ name: "{name}" type: "{kind}" {wires}top: "{top}" {rest} }}\n'


def input_of(top: str, shape: list[int], rule: str = "") -> str:
    dims = " ".join(f"dim: {dim}" for dim in shape)
    return text_of("Input", top, [], f"input_param {{ shape {{ {dims} }} }} {rule}")


@dataclass
class Net:
    """Each method adds layers after the blob `x`, and gives the name of their result."""

    batch: int  # in training
    sample: list[int]
    steps: int = 0  # if it reads sequences, whose loss is CTC
    layers: list[Layer] = field(default_factory=list)

    def add(self, kind: str, *bottoms: str, **settings: int | str) -> str:
        in_place = kind == "Scale"  # as people write it after BatchNorm
        top = bottoms[0] if in_place else f"{kind.lower()}{len(self.layers) + 1}"
        self.layers.append(Layer(kind, top, list(bottoms), settings))
        return top

    def conv(self, x: str, filters: int, kernel: int, stride: int = 1, **more: int | str) -> str:
        more.setdefault("pad", int(more.get("dilation", 1)) * (kernel // 2))
        return self.add(
            "Convolution", x, num_output=filters, kernel_size=kernel, stride=stride, **more
        )

    def relu(self, x: str) -> str:
        return self.add("ReLU", x)

    def norm(self, x: str) -> str:
        return self.add("Scale", self.add("BatchNorm", x), bias_term="true")

    def conv_norm(self, x: str, filters: int, kernel: int, stride: int = 1, **more: int) -> str:
        return self.norm(self.conv(x, filters, kernel, stride, bias_term="false", **more))

    def conv_norm_relu(
        self, x: str, filters: int, kernel: int, stride: int = 1, **more: int
    ) -> str:
        return self.relu(self.conv_norm(x, filters, kernel, stride, **more))

    def pool(self, x: str, kind: str, kernel: int, stride: int, pad: int = 0) -> str:
        return self.add("Pooling", x, pool=kind, kernel_size=kernel, stride=stride, pad=pad)

    def dense(self, x: str, outputs: int) -> str:
        return self.add("InnerProduct", x, num_output=outputs, axis=2 if self.steps else 1)

    def classify(self, x: str, classes: int) -> "Net":
        self.dense(self.add("Pooling", x, pool="AVE", global_pooling="true"), classes)
        return self

    def data_shape(self, batch: int) -> list[int]:
        return [self.steps, batch, *self.sample] if self.steps else [batch, *self.sample]

    def label_shape(self, batch: int) -> list[int]:
        return [batch, LABELS_IN_A_TRANSCRIPT] if self.steps else [batch]

    def prototxt(self, batch: int) -> str:
        text = input_of("data", self.data_shape(batch))
        text += input_of("label", self.label_shape(batch), TRAINING)
        if self.steps:
            sizes = f"time_step: {self.steps} batch_size: {batch}"
            settings = f"continuation_indicator_param {{ {sizes} }}"
            text += text_of("ContinuationIndicator", "indicator", [], settings)
        for layer in self.layers:
            fields = " ".join(f"{name}: {value}" for name, value in layer.settings.items())
            fields += ' weight_filler { type: "xavier" }' * (layer.kind in WEIGHTED)
            settings = f"{PARAMETERS[layer.kind]} {{ {fields} }}" if fields else ""
            bottoms = layer.bottoms + ["indicator"] * (layer.kind == "LSTM")
            text += text_of(layer.kind, layer.top, bottoms, settings)
        last = self.layers[-1]
        if self.steps:
            classes = last.settings["num_output"]
            sizes = f"blank_label: 0 alphabet_size: {classes} time_step: {self.steps}"
            settings = f"loss_weight: 1 ctc_loss_param {{ {sizes} }} {TRAINING}"
            return text + text_of("CtcLoss", "loss", [last.top, "label"], settings)
        text += text_of("SoftmaxWithLoss", "loss", [last.top, "label"], TRAINING)
        return text + text_of("Softmax", "prob", [last.top], "include { phase: TEST }")
