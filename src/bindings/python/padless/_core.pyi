from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, Unpack

from numpy.typing import ArrayLike, DTypeLike, NDArray

from padless._options import (
    Activation,
    ConvOptions,
    ConvQuantization,
    Isa,
    PadOptions,
    Pads,
    PoolOptions,
    Precision,
    Quantization,
    ResizeOptions,
    WeightLayout,
    Window,
)

__version__: str

class _DLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...

_Tensor: TypeAlias = ArrayLike | _DLPack
_Size: TypeAlias = int | GraphSize
_Binary: TypeAlias = Literal["add", "subtract", "multiply", "divide", "minimum", "maximum", "prelu"]
_Unary: TypeAlias = Literal[
    "abs", "sqrt", "exp", "log", "erf", "tanh", "softplus", "mish", "gelu_tanh", "sin", "cos"
]

class ForeignThreads:
    def __init__(self, count: int, gomp_parallel: int, /) -> None: ...

class Operator:
    def __call__(
        self,
        x: _Tensor,
        *,
        output_size: Sequence[int] | None = None,
        residual: _Tensor | None = None,
        threads: int | ForeignThreads = 0,
    ) -> NDArray[Any]: ...
    def describe(
        self, input_shape: Sequence[int], *, output_size: Sequence[int] | None = None
    ) -> str: ...
    @property
    def isa(self) -> Isa: ...
    @property
    def packed_bytes(self) -> int: ...

def make_conv(
    weights: _Tensor,
    bias: _Tensor | None = None,
    *,
    weight_layout: WeightLayout,
    **options: Unpack[ConvOptions],
) -> Operator: ...
def make_conv_transpose(
    weights: _Tensor,
    bias: _Tensor | None = None,
    *,
    weight_layout: WeightLayout,
    **options: Unpack[ConvOptions],
) -> Operator: ...
def make_pool(*, dtype: DTypeLike = "float32", **options: Unpack[PoolOptions]) -> Operator: ...
def make_pad(
    pads: Pads, *, dtype: DTypeLike = "float32", **options: Unpack[PadOptions]
) -> Operator: ...
def make_resize(*, dtype: DTypeLike = "float32", **options: Unpack[ResizeOptions]) -> Operator: ...
def conv(
    x: _Tensor,
    weights: _Tensor,
    bias: _Tensor | None = None,
    *,
    weight_layout: WeightLayout,
    output_size: Sequence[int] | None = None,
    residual: _Tensor | None = None,
    threads: int = 0,
    **options: Unpack[ConvOptions],
) -> NDArray[Any]: ...
def conv_transpose(
    x: _Tensor,
    weights: _Tensor,
    bias: _Tensor | None = None,
    *,
    weight_layout: WeightLayout,
    output_size: Sequence[int] | None = None,
    residual: _Tensor | None = None,
    threads: int = 0,
    **options: Unpack[ConvOptions],
) -> NDArray[Any]: ...
def pool(x: _Tensor, *, threads: int = 0, **options: Unpack[PoolOptions]) -> NDArray[Any]: ...
def pad(
    x: _Tensor, pads: Pads, *, threads: int = 0, **options: Unpack[PadOptions]
) -> NDArray[Any]: ...
def resize(
    x: _Tensor,
    *,
    output_size: Sequence[int] | None = None,
    threads: int = 0,
    **options: Unpack[ResizeOptions],
) -> NDArray[Any]: ...

class TapSpan:
    first_tap: int
    count: int
    tap_step: int
    first_input: int
    input_step: int

class AxisRun:
    first_output: int
    count: int
    output_step: int
    input_step: int
    taps: list[TapSpan]
    padded_taps: int

class AxisPlan:
    output_size: int
    pads: tuple[int, int]
    runs: list[AxisRun]

def plan_axes(
    input_size: Sequence[int],
    kernel: Sequence[int],
    *,
    ceil_mode: bool = False,
    **window: Unpack[Window],
) -> list[AxisPlan]: ...

class GraphValue: ...

class GraphSize:
    def __init__(self, value: int, /) -> None: ...

class Graph:
    def __call__(
        self, *inputs: _Tensor, threads: int | ForeignThreads = 0
    ) -> list[NDArray[Any]]: ...
    def describe(self, input_shapes: Sequence[Sequence[int]]) -> str: ...

class GraphBuilder:
    def __init__(self, *, max_isa: Isa = "auto", precision: Precision = "default") -> None: ...
    def input(self, rank: int, dtype: DTypeLike = "float32") -> GraphValue: ...
    def constant(self, tensor: _Tensor) -> GraphValue: ...
    def scalar(self, value: float) -> GraphValue: ...
    def output(self, x: GraphValue) -> None: ...
    def build(self) -> Graph: ...
    def conv(
        self,
        x: GraphValue,
        weights: _Tensor,
        bias: _Tensor | None = None,
        *,
        weight_layout: WeightLayout,
        **options: Unpack[ConvOptions],
    ) -> GraphValue: ...
    def conv_transpose(
        self,
        x: GraphValue,
        weights: _Tensor,
        bias: _Tensor | None = None,
        *,
        weight_layout: WeightLayout,
        output_size: Sequence[_Size] = (),
        **options: Unpack[ConvOptions],
    ) -> GraphValue: ...
    def pool(self, x: GraphValue, **options: Unpack[PoolOptions]) -> GraphValue: ...
    def pad(self, x: GraphValue, pads: Pads, **options: Unpack[PadOptions]) -> GraphValue: ...
    def resize(
        self, x: GraphValue, *, output_size: Sequence[_Size] = (), **options: Unpack[ResizeOptions]
    ) -> GraphValue: ...
    def matmul(
        self,
        x: GraphValue,
        weights: _Tensor,
        bias: _Tensor | None = None,
        *,
        quantization: ConvQuantization | None = None,
    ) -> GraphValue: ...
    def batch_matmul(self, a: GraphValue, b: GraphValue) -> GraphValue: ...
    def cast(self, x: GraphValue, dtype: DTypeLike) -> GraphValue: ...
    def quantize(self, x: GraphValue, **quantization: Unpack[Quantization]) -> GraphValue: ...
    def dequantize(self, x: GraphValue, **quantization: Unpack[Quantization]) -> GraphValue: ...
    def binary(self, op: _Binary, a: GraphValue, b: GraphValue) -> GraphValue: ...
    def unary(self, op: _Unary, x: GraphValue) -> GraphValue: ...
    def activate(self, x: GraphValue, activation: Activation) -> GraphValue: ...
    def hard_sigmoid(self, x: GraphValue, slope: float, offset: float) -> GraphValue: ...
    def elu(self, x: GraphValue, alpha: float) -> GraphValue: ...
    def reduce(
        self, op: Literal["sum", "mean", "max"], x: GraphValue, axes: Sequence[int]
    ) -> GraphValue: ...
    def softmax(self, x: GraphValue, axis: int) -> GraphValue: ...
    def normalize(self, x: GraphValue, axes: Sequence[int], epsilon: float) -> GraphValue: ...
    def group_norm(self, x: GraphValue, groups: int, epsilon: float) -> GraphValue: ...
    def batch_norm(
        self, x: GraphValue, mean: _Tensor, variance: _Tensor, epsilon: float
    ) -> GraphValue: ...
    def transpose(self, x: GraphValue, order: Sequence[int]) -> GraphValue: ...
    def to_channels_last(self, x: GraphValue) -> GraphValue: ...
    def to_channels_first(self, x: GraphValue) -> GraphValue: ...
    def reshape(self, x: GraphValue, shape: Sequence[_Size]) -> GraphValue: ...
    def concat(self, parts: Sequence[GraphValue], axis: int) -> GraphValue: ...
    def slice(
        self, x: GraphValue, axis: int, begin: _Size, end: _Size, step: int = 1
    ) -> GraphValue: ...
    def split(self, x: GraphValue, axis: int, lengths: Sequence[_Size]) -> list[GraphValue]: ...
    def shuffle_channels(self, x: GraphValue, groups: int) -> GraphValue: ...
    def depth_to_space(
        self, x: GraphValue, block: int, order: Literal["block_major", "channel_major"]
    ) -> GraphValue: ...
    def size_of(self, x: GraphValue, axis: int) -> GraphSize: ...
    def combine_sizes(self, op: _Binary, a: _Size, b: _Size) -> GraphSize: ...

# ---- For padless.torch; see hosting.cc.

_Floats: TypeAlias = tuple[int, Sequence[int]]

class FrontEnd(GraphBuilder):
    def __init__(self, precision: Precision, /) -> None: ...
    def convolve(
        self,
        x: GraphValue,
        weights: _Floats,
        bias: Sequence[float],
        transposed: bool,
        /,
        **options: Any,
    ) -> GraphValue: ...
    def multiply_by_matrix(
        self, x: GraphValue, matrix: _Floats, bias: Sequence[float], transposed: bool, /
    ) -> GraphValue: ...
    def convolve_by_value(
        self, x: GraphValue, weights: GraphValue, transposed: bool, /, **options: Any
    ) -> GraphValue: ...
    def multiply_values(self, a: GraphValue, b: GraphValue, /) -> GraphValue: ...
    def attend(
        self,
        queries: GraphValue,
        keys: GraphValue,
        values: GraphValue,
        groups_heads: bool,
        scale: GraphValue | None,
        mask: GraphValue | None,
    ) -> GraphValue: ...
    def compare(self, comparison: int, a: GraphValue, b: GraphValue, /) -> GraphValue: ...
    def where(self, truth: GraphValue, yes: GraphValue, no: GraphValue, /) -> GraphValue: ...
    def resize_by_steps(
        self,
        x: GraphValue,
        steps: Sequence[float],
        size: Sequence[_Size],
        /,
        **options: Unpack[ResizeOptions],
    ) -> GraphValue: ...
    def lend(self, tensor: _Floats, /) -> GraphValue: ...
    def broadcast(self, x: GraphValue, shape: Sequence[_Size], /) -> GraphValue: ...
    def size_input(self) -> GraphSize: ...
    def host(self, earlier: Sequence[HostedGraph], /) -> HostedGraph: ...

class HostedGraph:
    def plan(self, shapes: Sequence[Sequence[int]], sizes: Sequence[int], /) -> HostedPlan: ...

class HostedPlan:
    def run(self, addresses: Sequence[int], threads: int | ForeignThreads, /) -> None: ...
    def output_shapes(self) -> list[tuple[int, ...]]: ...
    def describe(self) -> str: ...

def choose_partitions(
    nodes: Sequence[tuple[Sequence[int], float]],
    values: Sequence[tuple[int | None, float, bool]],
    costs: tuple[float, float, float] | None,
    /,
) -> tuple[list[list[int]], list[str]]: ...
def digest(address: int, size: int, /) -> int: ...
def digest_samples(ranges: Sequence[tuple[int, int]], /) -> int: ...
