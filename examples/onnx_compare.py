#!/usr/bin/env python3
"""`python -m padless compare` for a checkout: it takes the plugin of build/release."""

import runpy
import sys
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_compare = runpy.run_path(str(_ROOT / "src/bindings/python/padless/_compare.py"))
globals().update({name: value for name, value in _compare.items() if not name.startswith("_")})


def main() -> None:
    plugin = _ROOT / "build/release/libpadless_onnxruntime.so"
    _compare["main"]("onnx_compare.py", sys.argv[1:], lambda: plugin)


if __name__ == "__main__":
    main()
