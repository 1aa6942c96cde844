"""Whole networks, and the example script."""

import numpy as np
import pytest
from graphs import compare, gaussian
from huggingface_hub import hf_hub_download
from networks import NETWORKS, resnet
from onnxruntime import quantization
from safetensors.numpy import load_file
from sessions import count_nodes, open_session
from skimage import data, transform


@pytest.mark.parametrize("name", NETWORKS)
def test_every_convolution_of_a_network_is_claimed(name):
    model = NETWORKS[name]()
    size = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    ran = compare(model.SerializeToString(), {"input": gaussian(1, 3, size, size)})
    for op in ("Conv", "Pad", "Resize", "MaxPool", "Clip"):
        assert ran[op] == sum(n.op_type == op for n in model.graph.node), op


@pytest.fixture(scope="module")
def resnet18():
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    return resnet((2, 2, 2, 2), bottleneck=False, pretrained=weights).SerializeToString()


def as_feeds(photograph):
    """The square in its middle, as ImageNet's classifiers take it."""
    margin = (photograph.shape[1] - photograph.shape[0]) // 2
    square = transform.resize(photograph[:, margin : margin + photograph.shape[0]], (224, 224))
    image = (square - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"input": image.transpose(2, 0, 1)[None].astype(np.float32)}


def test_pretrained_resnet18_ranks_a_photograph_alike(resnet18):
    model, feeds = resnet18, as_feeds(data.chelsea())
    plain, ours = (open_session(model, 2, use_plugin) for use_plugin in (False, True))
    assert count_nodes(ours, claimed=True)["Conv"] == 20
    expected, actual = (list(np.argsort(-s.run(None, feeds)[0][0])[:5]) for s in (plain, ours))
    assert actual == expected
    assert actual[0] in range(281, 286)  # ImageNet's domestic cats.


@pytest.mark.parametrize(("form", "activations"), [("QDQ", "QInt8"), ("QOperator", "QUInt8")])
def test_quantized_resnet18_gives_the_float_models_class(resnet18, form, activations, tmp_path):
    photographs = [as_feeds(image) for image in (data.chelsea(), data.coffee(), data.rocket())]
    others = (
        as_feeds(image) for image in (data.astronaut(), data.chelsea()[::-1], data.coffee()[::-1])
    )

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(others, None)

    (tmp_path / "float.onnx").write_bytes(resnet18)
    quantization.quantize_static(
        tmp_path / "float.onnx",
        tmp_path / "int8.onnx",
        Reader(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=form == "QDQ",  # In the other form, the tool of 1.24 fails on these weights.
    )
    ours = open_session((tmp_path / "int8.onnx").read_bytes(), 2, use_plugin=True)
    assert not count_nodes(ours, claimed=False)
    plain = open_session(resnet18, 2, use_plugin=False)
    for feeds in photographs:
        assert ours.run(None, feeds)[0].argmax() == plain.run(None, feeds)[0].argmax()
