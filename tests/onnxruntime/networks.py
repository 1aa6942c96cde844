"""Networks shaped as PyTorch exports them: batch normalization folded, weights random unless they
are given."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[np.float32]]


class Builder:
    """Appends nodes to a graph whose input is "input"; methods return their output's name."""

    def __init__(self, pretrained: Weights | None = None) -> None:
        self.pretrained = pretrained
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.channels = {"input": 3}
        self.generator = np.random.default_rng(0)

    def constant(self, values: Any, dtype: type[np.generic] = np.float32) -> str:
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def node(self, op: str, x: str, *more: str, **attributes: Any) -> str:
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, [x, *more], [name], name, **attributes))
        self.channels[name] = self.channels[x]
        return name

    def parameters(self, shape: tuple[int, ...], layer: str, norm: str = "") -> tuple[str, str]:
        """Weights and bias; `layer` and `norm` are names among the pretrained weights."""
        if self.pretrained is None:
            weights = self.generator.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
            return self.constant(weights), self.constant(self.generator.normal(0, 0.1, shape[0]))
        given = self.pretrained
        if not norm:
            return self.constant(given[f"{layer}.weight"]), self.constant(given[f"{layer}.bias"])
        scale = given[f"{norm}.weight"] / np.sqrt(given[f"{norm}.running_var"] + 1e-5)
        bias = given[f"{norm}.bias"] - given[f"{norm}.running_mean"] * scale
        folded = given[f"{layer}.weight"] * scale[:, None, None, None]
        return self.constant(folded), self.constant(bias)

    def conv(
        self,
        x: str,
        outputs: int,
        kernel: int,
        stride: int = 1,
        *,
        groups: int = 1,
        padded: bool = True,
        names: tuple[str, str] = ("", ""),
    ) -> str:
        shape = (outputs, self.channels[x] // groups, kernel, kernel)
        pads = [kernel // 2 if padded else 0] * 4
        y = self.node(
            "Conv",
            x,
            *self.parameters(shape, *names),
            strides=[stride] * 2,
            pads=pads,
            group=groups,
        )
        self.channels[y] = outputs
        return y

    def classify(self, x: str) -> str:
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        return self.node("Gemm", x, *self.parameters((1000, self.channels[x]), "fc"), transB=1)

    def model(self, output: str, size: int) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, size, size])
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [image], [result], self.initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def vgg16() -> onnx.ModelProto:
    """Without its classifier."""
    b, x = Builder(), "input"
    for channels, repeats in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(repeats):
            x = b.node("Relu", b.conv(x, channels, 3))
        x = b.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    return b.model(x, 224)


def resnet(
    depths: tuple[int, ...], bottleneck: bool, pretrained: Weights | None = None
) -> onnx.ModelProto:
    b = Builder(pretrained)
    x = b.node("Relu", b.conv("input", 64, 7, 2, names=("conv1", "bn1")))
    x = b.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name, width = f"layer{stage + 1}.{block}", 64 << stage
            stride = 2 if stage > 0 and block == 0 else 1
            basic = [(width, 3, stride), (width, 3, 1)]
            convs = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)] if bottleneck else basic
            y = x
            for i, conv in enumerate(convs, 1):
                y = b.conv(
                    y if i == 1 else b.node("Relu", y),
                    *conv,
                    names=(f"{name}.conv{i}", f"{name}.bn{i}"),
                )
            if b.channels[x] != b.channels[y]:
                x = b.conv(
                    x,
                    b.channels[y],
                    1,
                    stride,
                    names=(f"{name}.downsample.0", f"{name}.downsample.1"),
                )
            x = b.node("Relu", b.node("Add", y, x))
    return b.model(b.classify(x), 224)


def mobilenet_v2() -> onnx.ModelProto:
    b = Builder()

    def relu6(x: str) -> str:
        return b.node("Clip", x, b.constant(0), b.constant(6))

    x = relu6(b.conv("input", 32, 3, 2))
    stages = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for channels, repeats, stride in stages:
        for block in range(repeats):
            y = x if channels == 16 else relu6(b.conv(x, 6 * b.channels[x], 1))
            y = relu6(b.conv(y, b.channels[y], 3, 1 if block else stride, groups=b.channels[y]))
            y = b.conv(y, channels, 1)
            x = b.node("Add", x, y) if block else y
    return b.model(b.classify(relu6(b.conv(x, 1280, 1))), 224)


def style_transfer() -> onnx.ModelProto:
    """Reflect borders, instance normalization and resize-convolution, at 256x256."""
    b = Builder()

    def conv(x: str, outputs: int, kernel: int, stride: int = 1) -> str:
        pads = b.constant([0, 0, kernel // 2, kernel // 2] * 2, np.int64)
        return b.conv(b.node("Pad", x, pads, mode="reflect"), outputs, kernel, stride, padded=False)

    def norm(x: str) -> str:
        ones = np.ones(b.channels[x])
        return b.node("InstanceNormalization", x, b.constant(ones), b.constant(0 * ones))

    x = "input"
    for layer in ((32, 9, 1), (64, 3, 2), (128, 3, 2)):
        x = b.node("Relu", norm(conv(x, *layer)))
    for _ in range(5):
        x = b.node("Add", norm(conv(b.node("Relu", norm(conv(x, 128, 3))), 128, 3)), x)
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for channels in (64, 32):
        x = b.node("Resize", x, "", b.constant([1, 1, 2, 2]), **nearest)
        x = b.node("Relu", norm(conv(x, channels, 3)))
    return b.model(conv(x, 3, 9), 256)


NETWORKS: dict[str, Callable[[], onnx.ModelProto]] = {
    "vgg16": vgg16,
    "style_transfer": style_transfer,
    "resnet18": lambda: resnet((2, 2, 2, 2), bottleneck=False),
    "resnet50": lambda: resnet((3, 4, 6, 3), bottleneck=True),
    "mobilenet_v2": mobilenet_v2,
}
