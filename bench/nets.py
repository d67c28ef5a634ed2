"""The nets that are timed: seven well-known ones, and seven of awkward shapes."""

from builder import Net


def lenet() -> Net:
    n = Net(64, [1, 28, 28])
    x = n.pool(n.conv("data", 20, 5, pad=0), "MAX", 2, 2)
    x = n.pool(n.conv(x, 50, 5, pad=0), "MAX", 2, 2)
    n.dense(n.relu(n.dense(x, 500)), 10)
    return n


def cifar_quick() -> Net:
    n = Net(100, [3, 32, 32])
    x = n.relu(n.pool(n.conv("data", 32, 5), "MAX", 3, 2))
    for filters in (32, 64):
        x = n.pool(n.relu(n.conv(x, filters, 5)), "AVE", 3, 2)
    n.dense(n.dense(x, 64), 10)
    return n


def lstm_ctc() -> Net:
    n = Net(32, [10], steps=80)
    n.dense(n.add("LSTM", n.add("LSTM", "data", num_output=100), num_output=100), 11)
    return n


def residual_stages(
    n: Net, x: str, width: int, depths: list[int], expansion: float = 1, groups: int = 1
) -> str:
    """Basic blocks, or bottlenecks if they expand."""
    for stage, depth in enumerate(depths):
        inner = width << stage
        outer = int(inner * expansion)
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            projects = block == 0 and (stage > 0 or expansion > 1)
            shortcut = n.conv_norm(x, outer, 1, stride) if projects else x
            if expansion > 1:
                x = n.conv_norm_relu(x, inner, 1)
            x = n.conv_norm_relu(x, inner, 3, stride, group=groups)
            x = n.conv_norm(x, outer, 1 if expansion > 1 else 3)
            x = n.relu(n.add("Eltwise", x, shortcut))
    return x


def resnet20() -> Net:
    n = Net(128, [3, 32, 32])
    return n.classify(residual_stages(n, n.conv_norm_relu("data", 16, 3), 16, [3, 3, 3]), 10)


def resnet(depths: list[int], expansion: int) -> Net:
    n = Net(16, [3, 224, 224])
    x = n.pool(n.conv_norm_relu("data", 64, 7, 2), "MAX", 3, 2)
    return n.classify(residual_stages(n, x, 64, depths, expansion), 1000)


def mobilenet_v2() -> Net:
    n = Net(16, [3, 224, 224])
    x = n.conv_norm_relu(n.conv_norm_relu("data", 32, 3, 2), 32, 3, group=32)
    x, channels = n.conv_norm(x, 16, 1), 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outer, blocks, stride in stages:
        for block in range(blocks):
            wide = 6 * channels
            y = n.conv_norm_relu(x, wide, 1)
            y = n.conv_norm(
                n.conv_norm_relu(y, wide, 3, 1 if block else stride, group=wide), outer, 1
            )
            x, channels = n.add("Eltwise", x, y) if block else y, outer
    return n.classify(n.conv_norm_relu(x, 1280, 1), 1000)


def plain(batch: int, side: int, widths: list[int], kernel: int) -> Net:
    n, x = Net(batch, [3, side, side]), "data"
    for width in widths:
        x = n.pool(n.relu(n.conv(n.relu(n.conv(x, width, kernel)), width, 3)), "MAX", 2, 2)
    n.dense(n.add("Dropout", n.relu(n.dense(x, 300))), 37)
    return n


def dilated(batch: int, side: int, width: int, dilations: list[int]) -> Net:
    n = Net(batch, [3, side, side])
    x = n.conv_norm_relu("data", width, 5, 2)
    for dilation in dilations:
        x = n.relu(n.add("Eltwise", x, n.conv_norm(x, width, 3, dilation=dilation)))
    return n.classify(x, 21)


def grouped(batch: int, side: int, width: int, groups: int) -> Net:
    n = Net(batch, [3, side, side])
    x = n.conv_norm_relu("data", width // 2, 3, 2)
    return n.classify(residual_stages(n, x, width, [2, 2, 2], 2, groups), 100)


def separable(batch: int, side: int, widths: list[int], kernel: int) -> Net:
    n = Net(batch, [3, side, side])
    x = n.conv_norm_relu("data", widths[0], 3, 2)
    for before, after in zip(widths, widths[1:], strict=False):
        x = n.conv_norm_relu(x, before, kernel, 1 if after == before else 2, group=before)
        x = n.conv_norm_relu(x, after, 1)
    return n.classify(x, 200)


def densely_connected(batch: int, side: int, growth: int, depth: int) -> Net:
    n = Net(batch, [3, side, side])
    x = n.conv("data", 2 * growth, 3)
    for stage in range(3):
        if stage > 0:
            x = n.pool(n.conv(n.relu(n.norm(x)), (depth + stage) * growth // 2, 1), "AVE", 2, 2)
        for _ in range(depth):
            y = n.conv_norm_relu(n.relu(n.norm(x)), 4 * growth, 1)
            x = n.add("Concat", x, n.conv(y, growth, 3))
    return n.classify(n.relu(n.norm(x)), 10)


def inception(batch: int, side: int, widths: list[int]) -> Net:
    n = Net(batch, [3, side, side])
    x = n.add("LRN", n.relu(n.conv("data", 4 * widths[0], 7, 2)), local_size=5)
    for width in widths:
        x = n.pool(x, "MAX", 3, 2)
        for _ in range(2):
            branches = [
                n.conv(x, 3 * width, 1),
                n.conv(n.relu(n.conv(x, 4 * width, 1)), 6 * width, 3),
                n.conv(n.relu(n.conv(x, width, 1)), 2 * width, 5),
                n.conv(n.pool(x, "MAX", 3, 1, 1), 2 * width, 1),
            ]
            x = n.add("Concat", *map(n.relu, branches))
    return n.classify(x, 50)


def perceptron(batch: int, widths: list[int]) -> Net:
    n, x = Net(batch, widths[:1]), "data"
    for width in widths[1:-1]:
        x = n.relu(n.dense(x, width))
    n.dense(x, widths[-1])
    return n


KNOWN = {
    "lenet": lenet(),
    "cifar_quick": cifar_quick(),
    "lstm_ctc": lstm_ctc(),
    "resnet20": resnet20(),
    "resnet18": resnet([2, 2, 2, 2], 1),
    "mobilenet_v2": mobilenet_v2(),
    "resnet50": resnet([3, 4, 6, 3], 4),
}

# These show how the kernels do on shapes that they were not tuned on, so do not tune on them.
AWKWARD = {
    "plain": plain(23, 61, [27, 53, 91], 5),
    "dilated": dilated(6, 115, 56, [1, 2, 3, 6, 2]),
    "grouped": grouped(12, 90, 72, 6),
    "separable": separable(20, 150, [22, 44, 44, 88, 88, 180, 180, 180, 360], 5),
    "dense": densely_connected(28, 36, 14, 5),
    "inception": inception(10, 171, [13, 22, 35]),
    "perceptron": perceptron(96, [601, 900, 450, 225, 17]),
}
