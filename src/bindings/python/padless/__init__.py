"""Fast CPU convolution and pooling on tensors of [batch, spatial..., channels].

NumPy arrays and CPU DLPack tensors go in, and NumPy arrays come out. Bad input raises ValueError,
and input past a limit NotImplementedError. See also padless.onnxruntime and padless.torch.
"""

import contextlib
import ctypes
import importlib
import os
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

# The compiled module loads OpenMP, which under OMP_PROC_BIND pins the thread that loads it. The
# plugin for ONNX Runtime needs neither, so that module is imported when a name is first used.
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


def _load_if_openmp_is_loaded() -> None:
    """A child cannot use its parent's OpenMP threads, and the compiled module sees to that."""
    with contextlib.suppress(OSError):
        ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD)
        importlib.import_module("padless._core")


os.register_at_fork(before=_load_if_openmp_is_loaded)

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
