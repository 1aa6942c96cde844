"""Random nodes. Each function adds one to an image x, and returns its output."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from models import options_of

SAME, VALID = 0, 1
NODES = {}


def for_types(*dtypes):
    def register(function):
        NODES[function.__name__] = (function, dtypes or (np.float32, np.int8, np.uint8))
        return function

    return register


def foreign(m, x):
    """A node that the delegate leaves."""
    return m.node("REVERSE_V2", [x, m.ints([1])])


def activation(m):
    return {"fusedActivationFunction": m.between(0, 3)}


def sparse(m, values, block):
    """Compressed along its last axis, in blocks of that length."""
    blocks = values.reshape(-1, values.shape[-1] // block, block)
    kept = m.random.random(blocks.shape[:2]) < 0.2
    kept[0, 0] = True
    index = m.constant(blocks[kept])
    lists = (np.concatenate([[0], kept.sum(1).cumsum()]), kept.nonzero()[1])
    segments, indices = (schema.Int32VectorT(x.astype(np.int32)) for x in lists)
    levels = [schema.DimensionMetadataT(0, size) for size in values.shape[:-1]]
    levels.append(schema.DimensionMetadataT(1, 0, 1, segments, 1, indices))
    if block > 1:
        levels.append(schema.DimensionMetadataT(0, block))
    tensor = m.graph.tensors[index]
    tensor.shape = list(values.shape)
    blocked = [values.ndim - 1] * (block > 1)
    tensor.sparsity = schema.SparsityParametersT(list(range(len(levels))), blocked, levels)
    dense = m.tensor(values.shape, values.dtype)
    m.add("DENSIFY", [index], [dense], options_of("Densify"))
    return dense


def float_weights(m, shape, spread):
    """In one of the forms that MediaPipe's models have."""
    values = m.values(shape, m.pick(np.float32, np.float16), spread)
    block = m.pick(1, 2) if shape[-1] % 2 == 0 else 1
    index = sparse(m, values, block) if m.pick(0, 0, 1) else m.constant(values)
    if values.dtype == np.float32:
        return index
    widened = m.tensor(shape, np.float32)
    m.add("DEQUANTIZE", [index], [widened], version=3)
    return widened


def filter_for(m, x, shape, axis=0):
    """The weights, the bias, and steps for the output."""
    outputs = shape[axis]
    spread = (np.prod(shape) / outputs) ** -0.5
    if m.dtype.kind == "f":
        return float_weights(m, shape, spread), m.constant(m.values([outputs])), None
    count = m.pick(1, outputs) if m.dtype == np.int8 else 1
    scales = (m.random.uniform(0.5, 1, count) * spread / 100).astype(np.float32)
    zeros = [m.between(110, 140) if m.dtype == np.uint8 else 0] * count
    weights = m.constant(m.values(shape), (scales, zeros), axis)
    units = (scales * np.float32(m.steps_of(x)[0][0]), [0] * count)
    bias = m.constant(m.random.integers(-3000, 3000, outputs, np.int32), units)
    return weights, bias, m.draw_steps()


def window(m, x, dilates=True):
    """A kernel that fits x, and its options."""
    options = {"padding": m.pick(SAME, SAME, VALID)}
    kernel = []
    for size, axis in zip(m.shape_of(x)[1:3], "HW", strict=True):
        dilation = m.pick(1, 1, 2) if dilates else 1
        kernel.append(min(m.pick(1, 1, 2, 3, 3, 5), (size - 1) // dilation + 1))
        options[f"stride{axis}"] = m.pick(1, 1, 2)
        if dilates:
            options[f"dilation{axis}Factor"] = dilation
    return kernel, options | activation(m)


@for_types()
def conv(m, x):
    kernel, options = window(m, x)
    channels = m.shape_of(x)[3]
    groups = m.pick(1, 1, 2) if channels % 2 == 0 else 1
    shape = [groups * m.pick(1, 5, 16, 40), *kernel, channels // groups]
    weights, bias, steps = filter_for(m, x, shape)
    return m.node("CONV_2D", [x, weights, bias], options_of("Conv2D", **options), steps)


@for_types()
def depthwise(m, x):
    kernel, options = window(m, x)
    multiplier = m.pick(1, 1, 2)
    weights, bias, steps = filter_for(m, x, [1, *kernel, m.shape_of(x)[3] * multiplier], 3)
    options = options_of("DepthwiseConv2D", depthMultiplier=multiplier, **options)
    return m.node("DEPTHWISE_CONV_2D", [x, weights, bias], options, steps)


def spread_sizes(m, sizes, kernel, strides, padding):
    """Those from which a forward convolution would come to `sizes`."""
    return [
        (size - 1) * stride + (taps if padding == VALID else 1) + m.between(0, stride - 1)
        for size, taps, stride in zip(sizes, kernel, strides, strict=True)
    ]


@for_types()
def transposed(m, x):
    batch, *sizes, channels = m.shape_of(x)
    kernel, strides = ([m.between(1, most) for _ in sizes] for most in (4, 2))
    padding, outputs = m.pick(SAME, VALID), m.pick(1, 3, 16)
    weights, bias, steps = filter_for(m, x, [outputs, *kernel, channels])
    shape = m.ints([batch, *spread_sizes(m, sizes, kernel, strides, padding), outputs])
    options = options_of(
        "TransposeConv", padding=padding, strideH=strides[0], strideW=strides[1], **activation(m)
    )
    inputs = [shape, weights, x, bias][: m.between(3, 4)]
    return m.node("TRANSPOSE_CONV", inputs, options, steps, version=4)


@for_types(np.float32)
def conv_3d(m, x):
    batch, *sizes, channels = m.shape_of(x)
    sizes = [batch, *sizes]
    x = m.node("RESHAPE", [x, m.ints([1, *sizes, channels])])
    kernel, strides = [m.between(1, min(n, 3)) for n in sizes], [m.between(1, 2) for _ in sizes]
    padding, outputs = m.pick(SAME, VALID), m.pick(2, 9)
    steps = {f"stride{axis}": stride for axis, stride in zip("DHW", strides, strict=True)}
    options = options_of("Conv3D", padding=padding, **steps, **activation(m))
    bias = m.constant(m.values([outputs]))
    if m.pick(0, 1):
        weights = m.constant(m.values([*kernel, channels, outputs], spread=0.2))
        y = m.node("CONV_3D", [x, weights, bias], options)
    else:
        weights = m.constant(m.values([*kernel, outputs, channels], spread=0.2))
        shape = m.ints([1, *spread_sizes(m, sizes, kernel, strides, padding), outputs])
        y = m.node("CONV_3D_TRANSPOSE", [shape, weights, x, bias], options)
    return m.node("SQUEEZE", [y], options_of("Squeeze", squeezeDims=[0]))


@for_types()
def fully_connected(m, x):
    weights, bias, steps = filter_for(m, x, [m.pick(1, 7, 32), m.shape_of(x)[3]])
    keeps = m.pick(False, True)
    options = options_of("FullyConnected", keepNumDims=keeps, **activation(m))
    y = m.node("FULLY_CONNECTED", [x, weights, m.pick(bias, -1)], options, steps, version=5)
    return y if keeps else m.node("RESHAPE", [y, m.ints([*m.shape_of(x)[:3], -1])])


@for_types(np.float32)
def computed_conv(m, x):
    kernel, options = window(m, x)
    channels = m.shape_of(x)[3]
    if m.pick(0, 1):
        weights = m.input(1, *kernel, channels)
        options = options_of("DepthwiseConv2D", depthMultiplier=1, **options)
        return m.node("DEPTHWISE_CONV_2D", [x, weights, m.constant(m.values([channels]))], options)
    inputs = [x, m.input(5, *kernel, channels), m.constant(m.values([5]))]
    return m.node("CONV_2D", inputs, options_of("Conv2D", **options))


@for_types(np.float32)
def attention(m, x):
    def product(a, b, **options):
        return m.node("BATCH_MATMUL", [a, b], options_of("BatchMatMul", **options))

    x = m.node("TANH", [x])
    if m.pick(0, 1):
        x = product(
            x, m.constant(m.values([m.shape_of(x)[3]] * 2, spread=0.1)), adjY=m.pick(False, True)
        )
    shares = m.node("SOFTMAX", [product(x, x, adjY=True)], options_of("Softmax", beta=0.25))
    return product(shares, x, adjX=m.pick(False, True))


@for_types(np.float32)
def choice(m, x):
    """It compares an input, since a rounding error before it could change the choice."""
    name = m.pick("LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER_EQUAL", "GREATER")
    compared = m.input(*m.shape_of(x))
    truth = m.node(name, [compared, operand(m, compared)], dtype=bool)
    y = m.tensor(m.shape_of(x))
    if m.pick(0, 1):
        m.add("SELECT_V2", [truth, x, operand(m, x)], [y])
    else:
        m.add("SELECT", [truth, m.node(m.pick("SIN", "COS"), [x]), x], [y])
    return y


@for_types()
def blocks(m, x):
    batch, height, width, channels = m.shape_of(x)
    if height % 2 == 0 and width % 2 == 0:
        return m.node("SPACE_TO_DEPTH", [x], options_of("SpaceToDepth", blockSize=2))
    row = m.node("SLICE", [x, m.ints([0, 0, 0, 0]), m.ints([-1, 1, -1, -1])])
    return m.node("BROADCAST_TO", [row, m.ints([batch, 3, width, channels])], version=2)


@for_types()
def pool(m, x):
    (height, width), options = window(m, x, dilates=False)
    options = options_of("Pool2D", filterHeight=height, filterWidth=width, **options)
    return m.node(m.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), [x], options)


@for_types()
def resize(m, x):
    name, kind = m.pick(
        ("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
    )
    rule = m.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
    sizes = [m.pick(2 * size, m.between(1, 20)) for size in m.shape_of(x)[1:3]]
    if name == "RESIZE_BILINEAR" and m.dtype == np.int8:  # Other sizes are left to LiteRT.
        sizes = [m.pick(2, 8, 16) + ("alignCorners" in rule) for _ in sizes]
    return m.node(name, [x, m.ints(sizes)], options_of(kind, **rule))


@for_types()
def pad(m, x):
    name = m.pick("PAD", "PADV2", "MIRROR_PAD")
    most = [min(3, n - 1) if name == "MIRROR_PAD" else 3 for n in m.shape_of(x)[1:]]
    inputs = [x, m.ints([[0, 0]] + [[m.between(0, n), m.between(0, n)] for n in most])]
    if name == "PADV2":
        inputs.append(m.constant(m.values([]), m.steps_of(x)))
    options = options_of("MirrorPad", mode=m.between(0, 1)) if name == "MIRROR_PAD" else None
    return m.node(name, inputs, options)


def operand(m, x):
    shape = m.pick(m.shape_of(x), m.shape_of(x)[3:], m.shape_of(x)[3:], [1])
    return m.constant(m.values(shape), m.draw_steps(0.01)) if m.pick(0, 1, 1) else x


@for_types()
def arithmetic(m, x):
    name = m.pick("Add", "Sub", "Mul")
    inputs = [x, operand(m, x)][:: m.pick(1, -1)]
    return m.node(name.upper(), inputs, options_of(name, **activation(m)), m.draw_steps())


@for_types()
def prelu(m, x):
    slopes = m.constant(m.values([1, 1, m.shape_of(x)[3]]), m.draw_steps(0.004))
    return m.node("PRELU", [x, slopes], steps=m.draw_steps())


@for_types()
def curve(m, x):
    name = m.pick(
        "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "LEAKY_RELU", "GELU"
    )
    options = {
        "LEAKY_RELU": options_of("LeakyRelu", alpha=0.2),
        "GELU": options_of("Gelu", approximate=m.pick(False, True)),
    }
    return m.node(name, [x], options.get(name), m.draw_steps())


@for_types(np.float32, np.int8)
def signed_curve(m, x):
    return m.node(m.pick("ABS", "ELU", "EXP"), [m.node("RELU_N1_TO_1", [x])], steps=m.draw_steps())


@for_types()
def bounded_curve(m, x):
    name = m.pick("LOGISTIC", "TANH", "SOFTMAX")
    lowest = -128 * (m.dtype == np.int8)
    steps = ([1 / 128], [lowest + 128]) if name == "TANH" else ([1 / 256], [lowest])
    options = options_of("Softmax", beta=m.pick(1, 0.5)) if name == "SOFTMAX" else None
    return m.node(name, [x], options, m.steps_of(x) and steps)


@for_types(np.float32)
def float_function(m, x):
    name = m.pick("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "NEG", "DIV", "LOG", "SQRT", "RSQRT")
    if name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        return m.node(name, [x, operand(m, x)])
    one = m.constant(np.ones(1, np.float32))
    positive = m.node("ADD", [m.node("SQUARE", [x]), one], options_of("Add"))
    return (
        m.node(name, [x, positive], options_of("Div"))
        if name == "DIV"
        else m.node(name, [positive])
    )


@for_types()
def reduce(m, x):
    name = m.pick("MEAN", "SUM", "REDUCE_MAX") if m.dtype.kind == "f" else "MEAN"
    axes, keeps = m.pick([1, 2], [-1], [2, 1], [2]), m.pick(False, True)
    y = m.node(name, [x, m.ints(axes)], options_of("Reducer", keepDims=keeps), m.draw_steps())
    while len(m.shape_of(y)) < 4:
        y = m.node("EXPAND_DIMS", [y, m.ints(m.pick(1, -2))])
    return y


@for_types()
def concatenation(m, x):
    other = m.constant(m.values(m.shape_of(x)), m.steps_of(x))
    options = options_of("Concatenation", axis=m.pick(1, 3, -1))
    return m.node("CONCATENATION", [x, m.pick(x, other), x][: m.between(2, 3)], options)


@for_types()
def move(m, x):
    shape = m.shape_of(x)
    begins = [m.between(0, n - 1) for n in shape]
    kind = m.between(0, 3)
    if kind == 0:
        return m.node("TRANSPOSE", [x, m.ints([0, *m.random.permutation([1, 2, 3])])])
    if kind == 1:
        sizes = [m.pick(-1, m.between(1, n - b)) for n, b in zip(shape, begins, strict=True)]
        return m.node("SLICE", [x, m.ints(begins), m.ints(sizes)])
    if kind == 2 or shape[3] % 4 != 0:
        bounds = ([b - m.pick(0, n) for b, n in zip(begins, shape, strict=True)], [99] * 4)
        lists = [*bounds, [m.pick(1, 1, 2) for _ in shape]]
        shrinks = m.pick(0, 2)
        masks = {"beginMask": m.pick(0, 9), "endMask": m.pick(0, 4), "shrinkAxisMask": shrinks}
        y = m.node("STRIDED_SLICE", [x, *map(m.ints, lists)], options_of("StridedSlice", **masks))
        return m.node("EXPAND_DIMS", [y, m.ints(1)]) if shrinks else y
    return m.node("DEPTH_TO_SPACE", [x], options_of("DepthToSpace", blockSize=2))


@for_types()
def split(m, x):
    x = m.node("CONCATENATION", [x, x], options_of("Concatenation", axis=3))
    *pixels, channels = m.shape_of(x)
    first = m.pick(channels // 2, 1)
    parts = [m.tensor([*pixels, n], steps=m.steps_of(x)) for n in (first, channels - first)]
    if 2 * first == channels:
        m.add("SPLIT", [m.ints(-1), x], parts, options_of("Split", numSplits=2))
    else:
        m.add("SPLIT_V", [x, m.ints([1, -1]), m.ints(3)], parts, options_of("SplitV", numSplits=2))
    return m.pick(*parts)


@for_types(np.int8, np.uint8)
def convert(m, x):
    if m.pick(0, 1):
        x = m.node("DEQUANTIZE", [x], dtype=np.float32)
    return m.node("QUANTIZE", [x], steps=m.draw_steps())
