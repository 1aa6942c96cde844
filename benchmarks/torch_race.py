"""Times models in eager PyTorch, in channels-last, beside padless.torch.convert's copies."""

import statistics
import time

import torch
import torchvision
from torch import nn

import padless.torch


def layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, padding_mode="reflect")
    return [conv, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU()]


class Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def style_transfer() -> nn.Module:
    """The network of Johnson, Alahi and Fei-Fei, with instance norms and resize-convolutions."""
    layers = layer(3, 32, 9) + layer(32, 64, 3, 2) + layer(64, 128, 3, 2)
    layers += [Residual(*layer(128, 128, 3), *layer(128, 128, 3)[:2]) for _ in range(5)]
    for channels in (128, 64):
        layers += [nn.Upsample(scale_factor=2), *layer(channels, channels // 2, 3)]
    return nn.Sequential(*layers, layer(32, 3, 9)[0])


def race(model: nn.Module, x: torch.Tensor) -> tuple[float, float]:
    """padless's median milliseconds, and the median of PyTorch's time over it."""
    sides = [model, padless.torch.convert(model)]
    times: list[list[float]] = [[], []]
    with torch.inference_mode():
        torch.testing.assert_close(sides[1](x), sides[0](x), rtol=1e-3, atol=1e-3)
        for _ in range(21):
            for side, own in zip(sides, times, strict=True):
                start = time.perf_counter()
                side(x)
                own.append(time.perf_counter() - start)
    ratio = statistics.median(theirs / ours for theirs, ours in zip(*times, strict=True))
    return 1000 * statistics.median(times[1]), ratio


def main() -> None:
    models = {
        "resnet18": (torchvision.models.resnet18(), 224),
        "resnet50": (torchvision.models.resnet50(), 224),
        "mobilenet_v2": (torchvision.models.mobilenet_v2(), 224),
        "style_transfer": (style_transfer(), 256),
    }
    print(f"PyTorch {torch.__version__}; the ratio is its time over padless's")
    for threads in (1, 2):
        torch.set_num_threads(threads)
        for name, (model, size) in models.items():
            x = torch.randn(1, 3, size, size).contiguous(memory_format=torch.channels_last)
            milliseconds, ratio = race(model.eval().to(memory_format=torch.channels_last), x)
            print(f"{name:16}{threads} thread(s){milliseconds:9.1f} ms{ratio:7.2f}")


if __name__ == "__main__":
    main()
