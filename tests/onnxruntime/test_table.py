"""The versions that the plugin's table of operators names, against ONNX's own list."""

import re
from pathlib import Path

from onnx import defs

SOURCES = Path(__file__).parents[2] / "src/bindings/onnxruntime"
NEWEST_OPSET = 28  # The last that the newest ONNX Runtime of the tests loads.


def test_each_row_names_versions_that_exist_up_to_the_newest() -> None:
    text = "".join(path.read_text() for path in SOURCES.glob("translate_*.cc"))
    rows = re.findall(r'\{"(\w+)", (\d+), (\d+),', text)
    assert len(rows) > 80
    for name, first, last in rows:
        assert defs.get_schema(name, int(first)).since_version == int(first), name
        assert defs.get_schema(name, NEWEST_OPSET).since_version == int(last), name
