"""Whole networks through the back end. PADLESS_TEST_MODELS=all runs those that CI leaves out."""

import os

import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch_checks import (
    assert_alike,
    inference,  # noqa: F401
    left_to_pytorch,
)

import padless.torch

pytestmark = [pytest.mark.usefixtures("inference"), pytest.mark.filterwarnings("ignore")]
slow = pytest.mark.skipif(os.environ.get("PADLESS_TEST_MODELS") != "all", reason="it is slow")


def some_of(quick, others):
    return [*quick.split(), *(pytest.param(name, marks=slow) for name in others.split())]


def enliven(model, x):
    """Initial weights hide mistakes: many are 0 or 1, and the activations fade."""
    for parameter in model.parameters():
        if parameter.ndim == 1 or not parameter.any():
            parameter.add_(0.2 * torch.rand_like(parameter))
    norms = [m for m in model.eval().modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)]
    for norm in norms:
        norm.train().momentum = 1
    model(torch.randn(2, *x.shape[1:]))
    for norm in norms:
        norm.running_var += 0.1 * norm.running_var.mean() + 0.01
    return model.eval()


def check(model, *shapes):
    """Returns what was left to PyTorch."""
    inputs = [torch.randn(shape) for shape in shapes]
    fast = padless.torch.convert(enliven(model, inputs[0]))
    for x in inputs:
        assert_alike(fast(x), model(x), tolerance=2e-4)
    fast(x)  # A model that fills a cache is traced once more.
    return left_to_pytorch(fast, x)


@pytest.mark.parametrize(
    "name",
    some_of(
        "resnet18 shufflenet_v2_x0_5",
        "alexnet convnext_tiny densenet121 efficientnet_v2_s googlenet mnasnet0_5 mobilenet_v2 "
        "mobilenet_v3_small regnet_y_400mf resnext50_32x4d squeezenet1_1 vgg11_bn",
    ),
)
def test_torchvision(name):
    assert check(torchvision.models.get_model(name), (1, 3, 96, 80), (2, 3, 67, 128)) == set()


@pytest.mark.parametrize(
    "name",
    some_of(
        "convnextv2_atto nf_resnet26",
        "cspdarknet53 dla34 dpn68 ecaresnet26t efficientnet_b0 ese_vovnet19b_dw ghostnet_100 "
        "hrnet_w18_small inception_v3 mixnet_s mobilenetv4_conv_small mobileone_s0 repvgg_a0 "
        "res2net50_26w_4s resnest14d resnetblur18 resnetv2_50x1_bit rexnet_100 seresnet18 "
        "skresnet18 xception41",
    ),
)
def test_timm(name):
    left = check(timm.create_model(name), (1, 3, 96, 128), (2, 3, 160, 96))
    assert not any("conv" in operator or "pool" in operator for operator in left)


@pytest.mark.parametrize(
    "name",
    some_of(
        "",
        "coatnet_nano_rw_224 efficientvit_b0 levit_128s "
        "tf_efficientnet_lite0 mobilevit_xxs vit_tiny_patch16_224",
    ),
)
def test_timm_at_one_size(name):
    assert not any("conv" in op for op in check(timm.create_model(name), (1, 3, 224, 224)))


@slow
def test_segmenter_and_video_network():
    segmenter = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    assert check(segmenter, (1, 3, 97, 128)) == set()
    assert check(torchvision.models.video.r2plus1d_18(), (1, 3, 4, 48, 48)) == set()


@pytest.mark.parametrize("name", some_of("ssdlite320_mobilenet_v3_large", "retinanet_resnet50_fpn"))
def test_detector(name):
    options = {"weights_backbone": None, "num_classes": 3, "score_thresh": 0.0}
    model, x = torchvision.models.get_model(name, **options), torch.rand(1, 3, 160, 200)
    model.transform.min_size = (160,)
    enliven(model.backbone, x)
    fast = padless.torch.convert(model.eval())
    # Near ties may pick other boxes, so only the best scores are sure to agree.
    assert_alike(fast(x)[0]["scores"][:3], model(x)[0]["scores"][:3], tolerance=1e-3)
    assert not any("conv" in operator for operator in left_to_pytorch(fast, x))


def double_conv(inputs, outputs):
    first, second = (
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.Conv2d(outputs, outputs, 3, padding=1),
    )
    return nn.Sequential(first, nn.BatchNorm2d(outputs), nn.ReLU(True), second, nn.ReLU(True))


class UNet(nn.Module):
    def __init__(self, inputs, width, depth):
        super().__init__()
        self.down, self.up = double_conv(inputs, width), double_conv(2 * width, width)
        self.inner = UNet(width, 2 * width, depth - 1) if depth else double_conv(width, 2 * width)
        self.grow = nn.ConvTranspose2d(2 * width, width, 2, 2)

    def forward(self, x):
        skip = self.down(x)
        y = self.grow(self.inner(F.max_pool2d(skip, 2)))
        rows, columns = skip.size(2) - y.size(2), skip.size(3) - y.size(3)
        y = F.pad(y, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
        return self.up(torch.cat([skip, y], 1))


def test_unet():
    assert check(UNet(3, 8, 1), (1, 3, 32, 32), (1, 3, 45, 38), (1, 3, 50, 67)) == set()


class Vocoder(nn.Module):
    """In the manner of HiFi-GAN."""

    def __init__(self, norm):
        super().__init__()
        self.first, self.last = (
            norm(nn.Conv1d(20, 32, 7, padding=3)),
            norm(nn.Conv1d(8, 1, 7, padding=3)),
        )
        self.ups = nn.ModuleList(norm(nn.ConvTranspose1d(2 * c, c, 8, 4, 2)) for c in (16, 8))
        self.blocks = nn.ModuleList(
            nn.ModuleList(norm(nn.Conv1d(c, c, k, padding="same", dilation=3)) for k in (3, 7))
            for c in (16, 8)
        )

    def forward(self, x):
        x = self.first(x)
        for up, (short, long) in zip(self.ups, self.blocks, strict=True):
            x = up(F.leaky_relu(x, 0.1))
            total = x + short(F.leaky_relu(x, 0.1))
            total += x + long(F.leaky_relu(x, 0.1))
            x = total / 2
        return torch.tanh(self.last(x))


@pytest.mark.parametrize(
    "norm", [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm], ids=["hook", "class"]
)
def test_vocoder_with_weight_norm(norm):
    left = check(Vocoder(norm), (1, 20, 30), (1, 20, 17), (1, 20, 41))
    assert not any("conv" in operator for operator in left)
