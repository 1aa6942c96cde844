"""Whole networks, and the example script."""

import subprocess
import sys

import numpy as np
import onnx
import onnx_compare
import pytest
from graphs import compare, gaussian
from huggingface_hub import hf_hub_download
from networks import NETWORKS, resnet
from onnx_compare import count_nodes, open_session
from safetensors.numpy import load_file
from skimage import data, transform


@pytest.mark.parametrize("name", NETWORKS)
def test_every_convolution_of_a_network_is_claimed(name):
    model = NETWORKS[name]()
    size = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    ran = compare(model.SerializeToString(), {"input": gaussian(1, 3, size, size)})
    for op in ("Conv", "Pad", "Resize", "MaxPool", "Clip"):
        assert ran[op] == sum(n.op_type == op for n in model.graph.node), op


def test_pretrained_resnet18_ranks_a_photograph_alike():
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    model = resnet((2, 2, 2, 2), bottleneck=False, pretrained=weights).SerializeToString()
    cat = transform.resize(data.chelsea()[:, 75:375], (224, 224))
    image = (cat - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    feeds = {"input": image.transpose(2, 0, 1)[None].astype(np.float32)}

    plain, ours = (open_session(model, 2, use_plugin) for use_plugin in (False, True))
    assert count_nodes(ours, claimed=True)["Conv"] == 20
    expected, actual = (list(np.argsort(-s.run(None, feeds)[0][0])[:5]) for s in (plain, ours))
    assert actual == expected
    assert actual[0] in range(281, 286)  # ImageNet's domestic cats.


def test_the_example_script(plugin, tmp_path):
    onnx.save(NETWORKS["mobilenet_v2"](), tmp_path / "model.onnx")
    command = [
        sys.executable,
        onnx_compare.__file__,
        tmp_path / "model.onnx",
        "--plugin",
        plugin,
        "--rounds",
        "1",
    ]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "52 Conv" in report
    assert "largest difference" in report
