import numpy as np
import pytest


@pytest.fixture
def model(tmp_path):
    import onnx.parser  # The environments for PyTorch's tests lack it.

    proto = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        net (float[N, 16, H, W] x) => (float[N, 16, H, W] y) {
            c = Conv<pads = [1, 1, 1, 1]>(x, w)
            y = Atan(c)
        }""")
    weights = np.random.default_rng(0).standard_normal((16, 16, 3, 3), np.float32) / 12
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(proto, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"
