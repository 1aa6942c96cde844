"""The keyword options. Each has the meaning and the default that it has in C++."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike, DTypeLike

# One value for all spatial axes, or one for each.
Ints = int | Sequence[int]
Pads = Sequence[int | tuple[int, int]]
Border = Literal["constant", "reflect", "symmetric", "edge", "wrap"]
Isa = Literal[
    "auto", "portable", "sse2", "avx2", "avx_vnni", "avx512", "avx512_vnni", "neon", "neon_dot"
]
Precision = Literal["default", "f32", "bf16"]
WeightLayout = Literal["OHWI", "HWIO", "OIHW", "HWIM", "1HWO", "IOHW", "HWOI"]
Activation = (
    Literal["relu", "relu6", "sigmoid", "silu", "hard_swish", "gelu"]
    | tuple[Literal["clamp"], float, float]
    | tuple[Literal["leaky_relu"], float]
)


class Window(TypedDict, total=False):
    """How a window moves, and what it finds outside the input.

    strides, dilations: 1 by default.
    padding: "valid" by default; a number for all sides; or a number or pair for each axis.
    border: what the padding holds; "constant" by default.
    """

    strides: Ints
    dilations: Ints
    padding: Literal["valid", "same", "same_lower"] | int | Pads
    border: Border | Sequence[Border]


class Quantization(TypedDict, total=False):
    """An 8-bit value q stands for scale * (q - zero_point). The defaults are int8, 1 and 0."""

    dtype: DTypeLike
    scale: float
    zero_point: int


class ConvQuantization(TypedDict, total=False):
    """Makes a convolution 8-bit, with an int32 bias. The output may also be float32 or int32.

    weight_scales, weight_zero_points: one, or one for each output channel.
    """

    input: Quantization
    output: Quantization
    weight_scales: ArrayLike
    weight_zero_points: ArrayLike
    rounding: Literal["fp32", "tflite_double"]


class ConvOptions(Window, total=False):
    """The options of Window, and these.

    groups: 1 by default; the number of input channels for a depthwise layer.
    activation: a name, ("clamp", min, max) or ("leaky_relu", slope).
    border_value: what a constant border holds.
    upsample: repeats each sample so often before padding.
    output_padding: outputs that a transposed convolution adds at the end.
    algorithm: "direct" rules out Winograd's transforms.
    input_size_hint, batch_hint: the likely input, which guides the choice of algorithm.
    precision: "bf16" allows rounding inputs and weights to bfloat16 where that is faster.
    max_isa: caps the instruction set.
    """

    groups: int
    activation: Activation | None
    border_value: float
    upsample: Ints
    output_padding: Ints
    quantization: ConvQuantization | None
    algorithm: Literal["auto", "direct", "winograd"]
    input_size_hint: Ints
    batch_hint: int
    precision: Precision
    max_isa: Isa


class PoolQuantization(TypedDict, total=False):
    """Gives an 8-bit pool's output a scale and a zero point of its own."""

    input_scale: float
    output_scale: float
    output_zero_point: int


class PoolOptions(Window, total=False):
    """The options of Window, and these. Give one of kernel, adaptive_size and global_pool.

    kind: "max" by default.
    kernel, adaptive_size: the window's size, or the output's, on each spatial axis.
    ceil_mode: rounds the number of windows up.
    count_padding: an average divides by the taps on padding too.
    p: the exponent of "lp"; 2 by default.
    zero_point: an 8-bit input's.
    """

    kind: Literal["max", "average", "lp"]
    kernel: Sequence[int]
    adaptive_size: Sequence[int]
    global_pool: bool
    ceil_mode: bool
    count_padding: bool
    p: float
    zero_point: int
    quantization: PoolQuantization | None
    max_isa: Isa


class PadOptions(TypedDict, total=False):
    """One border, or one for each dimension; and the value of a constant one, 0 by default."""

    border: Border | Sequence[Border]
    value: complex
    max_isa: Isa


class ResizeOptions(TypedDict, total=False):
    """As in ONNX's Resize. The defaults are "nearest", "half_pixel" and "half_down"."""

    mode: Literal["nearest", "linear"]
    scales: float | Sequence[float]
    coordinates: Literal[
        "half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"
    ]
    rounding: Literal["half_down", "half_up", "floor", "ceil"]
    max_isa: Isa
