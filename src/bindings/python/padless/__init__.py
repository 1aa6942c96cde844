"""Fast CPU convolution and pooling on tensors of [batch, spatial..., channels].

NumPy arrays and CPU DLPack tensors go in, and NumPy arrays come out. Bad input raises ValueError,
and input past a limit NotImplementedError. See also padless.onnxruntime and padless.torch.
"""

import importlib
from typing import TYPE_CHECKING

from padless._options import (
    ConvOptions,
    ConvQuantization,
    PadOptions,
    PoolOptions,
    PoolQuantization,
    Quantization,
    ResizeOptions,
    Window,
)

# The plugins do not need the compiled module, so it is imported when a name is first used.
if TYPE_CHECKING:
    from padless._core import (
        AxisPlan,
        AxisRun,
        Graph,
        GraphBuilder,
        GraphSize,
        GraphValue,
        Operator,
        TapSpan,
        __version__,
        conv,
        conv_transpose,
        make_conv,
        make_conv_transpose,
        make_pad,
        make_pool,
        make_resize,
        pad,
        plan_axes,
        pool,
        resize,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'padless' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module("padless._core"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AxisPlan",
    "AxisRun",
    "ConvOptions",
    "ConvQuantization",
    "Graph",
    "GraphBuilder",
    "GraphSize",
    "GraphValue",
    "Operator",
    "PadOptions",
    "PoolOptions",
    "PoolQuantization",
    "Quantization",
    "ResizeOptions",
    "TapSpan",
    "Window",
    "__version__",
    "conv",
    "conv_transpose",
    "make_conv",
    "make_conv_transpose",
    "make_pad",
    "make_pool",
    "make_resize",
    "pad",
    "plan_axes",
    "pool",
    "resize",
]
