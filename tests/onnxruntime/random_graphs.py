"""Seeded random graphs of the nodes that the plugin takes, among some that it leaves."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from graphs import Shapes, gaussian, make_model, node, runtime_version
from onnx import TensorProto

UNARY = [
    *("Abs", "Elu", "Erf", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Neg"),
    *("Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "Sin", "Cos"),
]
COORDINATES = ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners"]
# Before 1.27, the CPU provider's rounding errors decide a tie, and not always as ONNX specifies.
ROUNDINGS = (
    ["round_prefer_floor", "round_prefer_ceil", "floor"]
    if runtime_version() >= 27
    else ["floor"] * 3
)


class Value(NamedTuple):
    name: str
    shape: list[int]  # Always [batch, channels, spatial...].


class RandomGraph:
    """Each step reads a value, most often the latest, and returns a new one of the same rank."""

    def __init__(self, seed: int, stale: bool = False) -> None:
        """A `stale` graph has no constants of a spatial size, which would contradict it."""
        self.stale = stale
        self.dice = dice = random.Random(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Any] = {}
        self.rank = dice.choice([1, 2, 2, 2, 3])
        shape = [dice.randint(1, 2), dice.choice([1, 3, 4, 8, 12, 18]), *self.each(2, 9)]
        self.inputs = [Value(name, shape) for name in "xz"[: dice.randint(1, 2)]]
        self.values = list(self.inputs)
        steps: list[Callable[[Value], Value]] = [
            *[self.conv, self.unary, self.binary] * 3,
            *(self.conv_transpose, self.pool, self.pad, self.resize, self.resize_like),
            *(self.concat, self.split, self.slice, self.transpose, self.shuffle, self.spread),
            *(self.norm, self.spelled_group_norm, self.reduce, self.softmax),
            *(self.attention, self.computed_conv, self.choice, self.expand, self.gather_blocks),
            *(self.gated, self.positive, self.foreign, self.foreign),
        ]
        steps += [] if stale else [self.product, self.flattened]
        for _ in range(dice.randint(2, 12)):
            x = self.values[-1] if dice.random() < 0.7 else dice.choice(self.values)
            y = dice.choice(steps if math.prod(x.shape) < 20000 else [self.pool, self.slice])(x)
            self.values.append(y)
        made = self.values[len(self.inputs) :]
        self.outputs = sorted({made[-1].name, *(v.name for v in made if dice.random() < 0.25)})

    def model(self, declaration: str) -> bytes:
        """`declaration` is fixed, symbolic, or stale: symbolic with wrong inner sizes."""
        free = ["n", self.inputs[0].shape[1], *"dhw"[: self.rank]]
        inputs: Shapes = {x.name: x.shape if declaration == "fixed" else free for x in self.inputs}
        stale = {
            v.name: [*v.shape[:2], *(2 * size - 1 for size in v.shape[2:])]
            for v in self.values[len(self.inputs) :]
            if declaration == "stale" and v.name not in self.outputs
        }
        return make_model(self.nodes, inputs, self.constants, self.outputs, 21, stale)

    def each(self, low: int, high: int) -> list[int]:
        return [self.dice.randint(low, high) for _ in range(self.rank)]

    def divisor(self, number: int) -> int:
        return self.dice.choice([d for d in range(1, number + 1) if number % d == 0])

    def constant(self, values: Any, dtype: type[np.generic] = np.int64) -> str:
        name = f"k{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def noise(self, *shape: int, scale: float = 1, mean: float = 0) -> str:
        return self.constant(gaussian(*shape, seed=len(self.constants)) * scale + mean, np.float32)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(node(op, inputs, [name], **attributes))
        return name

    def sizes(self, x: Value, start: int, end: int) -> str:
        """Part of a shape, in one of the ways that exporters spell it."""
        way = self.dice.randrange(3)
        if way == 0:
            return self.add("Shape", x.name, start=start, end=end)
        shape = self.add("Shape", x.name)
        if way == 1:
            narrow = self.add("Cast", shape, to=TensorProto.INT32)
            part = self.add("Slice", narrow, self.constant([start]), self.constant([end]))
            return self.add("Cast", part, to=TensorProto.INT64)
        scalars = [self.add("Gather", shape, self.constant(i)) for i in range(start, end)]
        lists = [self.add("Unsqueeze", scalar, self.constant([0])) for scalar in scalars]
        return self.add("Concat", *lists, axis=0)

    def conv(self, x: Value) -> Value:
        groups = self.dice.choice([1, 1, self.divisor(x.shape[1]), x.shape[1]])
        outputs = self.dice.choice([x.shape[1], groups * self.dice.randint(1, 8 // groups + 1)])
        kernel = [2 * half + 1 for half in self.each(0, 1)]
        strides = self.each(1, self.dice.choice([1, 1, 2]))
        taps = [x.shape[1] // groups, *kernel]
        terms = [self.noise(outputs, *taps, scale=math.prod(taps) ** -0.5), self.noise(outputs)]
        pads = [k // 2 for k in kernel] * 2
        terms = terms[: self.dice.randint(1, 2)]
        y = self.add("Conv", x.name, *terms, group=groups, strides=strides, pads=pads)
        size = [-(-n // s) for n, s in zip(x.shape[2:], strides, strict=True)]
        return Value(y, [x.shape[0], outputs, *size])

    def conv_transpose(self, x: Value) -> Value:
        strides, outputs = self.each(1, 2), self.dice.randint(1, 9)
        weights = self.noise(x.shape[1], outputs, *strides, scale=x.shape[1] ** -0.5)
        y = self.add("ConvTranspose", x.name, weights, self.noise(outputs), strides=strides)
        size = [n * s for n, s in zip(x.shape[2:], strides, strict=True)]
        return Value(y, [x.shape[0], outputs, *size])

    def pool(self, x: Value) -> Value:
        op = self.dice.choice(["MaxPool", "AveragePool"])
        if self.dice.random() < 0.3:
            return Value(self.add(f"Global{op}", x.name), [*x.shape[:2], *[1] * self.rank])
        kernel = [min(n, k) for n, k in zip(x.shape[2:], self.each(1, 3), strict=True)]
        size = [n // k for n, k in zip(x.shape[2:], kernel, strict=True)]
        return Value(self.add(op, x.name, kernel_shape=kernel, strides=kernel), x.shape[:2] + size)

    def pad(self, x: Value) -> Value:
        mode = self.dice.choice(["constant", "reflect", "edge", "wrap"])
        axes = self.dice.sample(range(1, len(x.shape)), self.dice.randint(1, self.rank))
        pads = [self.dice.randint(0, min(2, x.shape[axis] - 1)) for axis in axes * 2]
        shape = list(x.shape)
        for axis, amount in zip(axes * 2, pads, strict=True):
            shape[axis] += amount
        terms = self.constant(pads), self.noise(), self.constant(axes)
        return Value(self.add("Pad", x.name, *terms, mode=mode), shape)

    def resizing(self) -> dict[str, str]:
        return {
            "mode": self.dice.choice(["nearest", "linear"]),
            "coordinate_transformation_mode": self.dice.choice([*COORDINATES, "asymmetric"]),
            "nearest_mode": self.dice.choice(ROUNDINGS),
        }

    def resize(self, x: Value) -> Value:
        scales = [1, 1, *(self.dice.choice([1, 2, 2, 0.5 + (n < 2), 1.5]) for n in x.shape[2:])]
        y = self.add("Resize", x.name, "", self.constant(scales, np.float32), **self.resizing())
        return Value(y, [int(n * s) for n, s in zip(x.shape, scales, strict=True)])

    def resize_like(self, x: Value) -> Value:
        other = self.dice.choice(self.values)
        size = self.add("Add", self.sizes(other, 2, self.rank + 2), self.constant(1))
        sizes = self.add("Concat", self.sizes(x, 0, 2), size, axis=0)
        y = self.add("Resize", x.name, "", "", sizes, **self.resizing())
        return Value(y, x.shape[:2] + [n + 1 for n in other.shape[2:]])

    def unary(self, x: Value) -> Value:
        op = self.dice.choice([*UNARY, "Clip", "Clip"])
        bounds = [self.constant(bound, np.float32) for bound in (-0.5, 2) if op == "Clip"]
        return Value(self.add(op, x.name, *bounds), x.shape)

    def positive(self, x: Value) -> Value:
        y = self.add("Add", self.add("Sigmoid", x.name), self.constant(0.5, np.float32))
        op = self.dice.choice(["Sqrt", "Log", "Exp", "Reciprocal", "Pow", "Div"])
        inputs = {"Pow": [y, self.constant(3, np.float32)], "Div": [x.name, y]}.get(op, [y])
        return Value(self.add(op, *inputs), x.shape)

    def gated(self, x: Value) -> Value:
        if self.dice.random() < 0.5:
            gate = self.add("Sigmoid", x.name)
        else:
            gate = self.add("HardSigmoid", x.name, alpha=self.dice.choice([1 / 6, 0.2]))
        return Value(self.add("Mul", x.name, gate), x.shape)

    def binary(self, x: Value) -> Value:
        op = self.dice.choice(["Add", "Add", "Sub", "Mul", "Mul", "Min", "Max", "Sum", "PRelu"])
        fitting = [
            v.name
            for v in self.values
            if all(n in (1, m) for n, m in zip(v.shape, x.shape, strict=True))
        ]
        part = [self.dice.choice([1, n]) for n in x.shape[self.dice.randint(0, len(x.shape)) :]]
        part = [] if self.stale else part
        channels = [x.shape[1], *[1] * self.rank]
        other = self.dice.choice([*fitting * 2, self.noise(*part), self.noise(*channels)])
        swapped = op != "PRelu" and self.dice.random() < 0.5
        return Value(self.add(op, *([other, x.name] if swapped else [x.name, other])), x.shape)

    def concat(self, x: Value) -> Value:
        axis = self.dice.choice([1, 1, self.dice.randrange(len(x.shape))])

        def rest(value: Value) -> list[int]:
            return value.shape[:axis] + value.shape[axis + 1 :]

        fitting = [v for v in self.values if rest(v) == rest(x)]
        parts = [x, *self.dice.choices(fitting, k=self.dice.randint(1, 2))]
        self.dice.shuffle(parts)
        shape = list(x.shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return Value(self.add("Concat", *(part.name for part in parts), axis=axis), shape)

    def split(self, x: Value) -> Value:
        axis = self.dice.choice([1, -1])
        if x.shape[axis] < 2:
            return self.unary(x)
        first = self.dice.randrange(1, x.shape[axis])
        lengths = [first, x.shape[axis] - first]
        parts = [Value(f"v{len(self.nodes)}_{i}", list(x.shape)) for i in range(2)]
        for part, length in zip(parts, lengths, strict=True):
            part.shape[axis] = length
        names = [part.name for part in parts]
        self.nodes.append(node("Split", [x.name, self.constant(lengths)], names, axis=axis))
        self.values.append(parts[0])
        return parts[1]

    def slice(self, x: Value) -> Value:
        axis, step = self.dice.randrange(1, len(x.shape)), self.dice.randint(1, 2)
        size, shape = x.shape[axis], list(x.shape)
        if self.dice.random() < 0.5:
            begin, start = (
                size // 2,
                self.add("Div", self.sizes(x, axis, axis + 1), self.constant(2)),
            )
        else:
            begin = self.dice.randrange(-size, size)
            start = self.constant([begin])
        shape[axis] = len(range(size)[begin::step])
        terms = [self.constant([term]) for term in (2**63 - 1, axis, step)]
        return Value(self.add("Slice", x.name, start, *terms), shape)

    def transpose(self, x: Value) -> Value:
        order = self.dice.sample(range(len(x.shape)), len(x.shape))
        return Value(self.add("Transpose", x.name, perm=order), [x.shape[i] for i in order])

    def shuffle(self, x: Value) -> Value:
        groups = self.divisor(x.shape[1])
        y = self.add("Reshape", x.name, self.constant([0, groups, -1, *x.shape[2:]]))
        y = self.add("Transpose", y, perm=[0, 2, 1, *range(3, self.rank + 3)])
        return Value(self.add("Reshape", y, self.constant([0, -1, *x.shape[2:]])), x.shape)

    def spread(self, x: Value) -> Value:
        if self.rank != 2 or x.shape[1] % 4 != 0:
            return self.conv(x)
        y = self.add("DepthToSpace", x.name, blocksize=2, mode=self.dice.choice(["DCR", "CRD"]))
        return Value(y, [x.shape[0], x.shape[1] // 4, 2 * x.shape[2], 2 * x.shape[3]])

    def norm(self, x: Value) -> Value:
        """A large epsilon, or a small variance would magnify the rounding before it."""
        kind = self.dice.choice(["Batch", "Instance", "Group", "Layer"])
        shape = [x.shape[1]]
        attributes: dict[str, float] = {"epsilon": 0.1}
        if kind == "Layer":
            axis = attributes["axis"] = self.dice.randrange(1, len(x.shape))
            shape = x.shape[axis:]
        if kind == "Group":
            attributes["num_groups"] = self.divisor(x.shape[1])
        terms = [self.noise(*shape), self.noise(*shape)]
        if kind == "Batch":
            terms += [self.noise(*shape), self.noise(*shape, scale=0.1, mean=1)]
        return Value(self.add(f"{kind}Normalization", x.name, *terms, **attributes), x.shape)

    def spelled_group_norm(self, x: Value) -> Value:
        groups = self.divisor(self.dice.choice([x.shape[1], x.shape[1] * x.shape[2]]))
        y = self.add("Reshape", x.name, self.constant([0, groups, -1]))
        terms = [self.constant([term] * groups, np.float32) for term in (1, 0)]
        y = self.add("InstanceNormalization", y, *terms, epsilon=0.1)
        return Value(self.add("Reshape", y, self.add("Shape", x.name)), x.shape)

    def reduce(self, x: Value) -> Value:
        op = self.dice.choice(["ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2"])
        axes = self.dice.sample(range(len(x.shape)), self.dice.randint(1, 2))
        keeps = self.dice.randint(0, 1)
        y = self.add(op, x.name, self.constant(axes), keepdims=keeps)
        y = y if keeps else self.add("Unsqueeze", y, self.constant(axes))
        return Value(y, [1 if axis in axes else n for axis, n in enumerate(x.shape)])

    def softmax(self, x: Value) -> Value:
        return Value(self.add("Softmax", x.name, axis=self.dice.randrange(len(x.shape))), x.shape)

    def product(self, x: Value) -> Value:
        outputs = self.dice.randint(1, 9)
        y = self.add("MatMul", x.name, self.noise(x.shape[-1], outputs, scale=x.shape[-1] ** -0.5))
        return Value(self.add("Add", y, self.noise(outputs)), [*x.shape[:-1], outputs])

    def flattened(self, x: Value) -> Value:
        inputs, outputs = math.prod(x.shape[1:]), self.dice.randint(1, 9)
        terms = self.noise(outputs, inputs, scale=inputs**-0.5), self.noise(outputs)
        y = self.add("Gemm", self.add("Flatten", x.name), *terms, transB=1)
        y = self.add("Unsqueeze", y, self.constant(range(2, self.rank + 2)))
        return Value(y, [x.shape[0], outputs, *[1] * self.rank])

    def attention(self, x: Value) -> Value:
        """Over the last two axes."""
        keys, values = (
            self.dice.choice([v for v in self.values if v.shape == x.shape]) for _ in "kv"
        )
        swap = [*range(self.rank), self.rank + 1, self.rank]
        queries = self.add("Tanh", x.name)
        scores = self.add(
            "MatMul", queries, self.add("Transpose", self.add("Tanh", keys.name), perm=swap)
        )
        if self.dice.random() < 0.5:
            width = self.add(
                "Cast", self.sizes(x, self.rank + 1, self.rank + 2), to=TensorProto.FLOAT
            )
            scores = self.add("Div", scores, self.add("Sqrt", width))
        return Value(self.add("MatMul", self.add("Softmax", scores, axis=-1), values.name), x.shape)

    def computed_conv(self, x: Value) -> Value:
        """Its weights are scaled by a statistic of its input, as in StyleGAN."""
        op, groups = self.dice.choice(["Conv", "ConvTranspose"]), self.divisor(x.shape[1])
        taps = [x.shape[1] // groups, *(2 * half + 1 for half in self.each(0, 1))]
        style = self.add("Sigmoid", self.add("ReduceMean", x.name))
        weights = self.add(
            "Mul", self.noise(x.shape[1], *taps, scale=math.prod(taps) ** -0.5), style
        )
        terms = [weights, self.noise(x.shape[1])][: self.dice.randint(1, 2)]
        pads = [k // 2 for k in taps[1:]] * 2
        return Value(self.add(op, x.name, *terms, group=groups, pads=pads), x.shape)

    def choice(self, x: Value) -> Value:
        """It compares the input, since a rounding error before it could change the choice."""
        first = self.inputs[0]
        if x.shape != first.shape:
            return self.unary(x)
        ops = ["Less", "LessOrEqual", "Equal", "GreaterOrEqual", "Greater"]
        tests = [self.add(op, first.name, self.noise()) for op in self.dice.sample(ops, 2)]
        op = self.dice.choice(["And", "Or", "Not"])
        truth = self.add(op, *tests[: 1 if op == "Not" else 2])
        if self.dice.random() < 0.3:
            return Value(
                self.add("Mul", x.name, self.add("Cast", truth, to=TensorProto.FLOAT)), x.shape
            )
        return Value(self.add("Where", truth, x.name, self.noise()), x.shape)

    def expand(self, x: Value) -> Value:
        mean = self.add("ReduceMean", x.name, self.constant([self.dice.randrange(len(x.shape))]))
        return Value(self.add("Expand", mean, self.sizes(x, 0, self.rank + 2)), x.shape)

    def gather_blocks(self, x: Value) -> Value:
        if self.rank != 2 or x.shape[2] % 2 or x.shape[3] % 2 or self.stale:
            return self.conv(x)
        y = self.add("SpaceToDepth", x.name, blocksize=2)
        return Value(y, [x.shape[0], 4 * x.shape[1], x.shape[2] // 2, x.shape[3] // 2])

    def foreign(self, x: Value) -> Value:
        """A node that the plugin leaves, and which may read sizes."""
        if self.dice.random() < 0.5:
            return Value(self.add("Atan", x.name), x.shape)
        zeros = self.add("ConstantOfShape", self.sizes(x, 0, self.rank + 2))
        return Value(self.add("Add", x.name, zeros), x.shape)
