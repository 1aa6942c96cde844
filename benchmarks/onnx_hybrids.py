"""Networks that timm lacks, which have attention between their convolutions."""

import torch
import torch.nn.functional as F
from onnx_architectures import Residual
from torch import Tensor, nn


class SelfAttention(nn.Module):
    """Over [batch, tokens, width]."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.all_three = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor) -> Tensor:
        batch, tokens, _ = x.shape
        by_head = self.all_three(x).view(batch, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        queries, keys, values = by_head.unbind()
        mixed = F.scaled_dot_product_attention(queries, keys, values)
        return mixed.transpose(1, 2).reshape(batch, tokens, -1)


class Turn(nn.Module):
    """Between [batch, tokens, width] and [batch, width, tokens]."""

    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


def normed_branch(width: int, *layers: nn.Module) -> nn.Module:
    return Residual(nn.LayerNorm(width), *layers)


def attention(width: int, heads: int) -> nn.Module:
    return normed_branch(width, SelfAttention(width, heads), nn.Linear(width, width))


def perceptron(width: int) -> nn.Module:
    return normed_branch(width, nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width))


def conformer() -> nn.Module:
    """A speech encoder of four blocks, on [batch, frames, 80]."""
    width = 256
    layers = [Turn(), nn.Conv1d(80, width, 3, 2, 1), nn.SiLU(), nn.Conv1d(width, width, 3, 2, 1)]
    layers.append(Turn())
    for _ in range(4):
        gate = [nn.Conv1d(width, 2 * width, 1), nn.GLU(1)]
        depthwise = [nn.Conv1d(width, width, 31, padding=15, groups=width), nn.BatchNorm1d(width)]
        mix = [nn.SiLU(), nn.Conv1d(width, width, 1)]
        convolutions = normed_branch(width, Turn(), *gate, *depthwise, *mix, Turn())
        layers += [perceptron(width), attention(width, 4), convolutions, perceptron(width)]
        layers.append(nn.LayerNorm(width))
    return nn.Sequential(*layers)


def denoising_level(inputs: int, width: int, size: int) -> list[nn.Module]:
    """On a map of size x size, of which all but the smallest have attention over their pixels."""

    def half() -> list[nn.Module]:
        return [nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)]

    layers = [nn.Conv2d(inputs, width, 3, padding=1), Residual(*half(), *half())]
    if size > 8:
        layers += [nn.Flatten(2), Turn(), attention(width, 8), perceptron(width)]
        layers += [Turn(), nn.Unflatten(2, (size, size))]
    return layers


class Skipped(nn.Sequential):
    """Runs its layers at half the size, and puts their result behind its input's channels."""

    def forward(self, x: Tensor) -> Tensor:
        coarse = super().forward(F.avg_pool2d(x, 2))
        return torch.cat([x, F.interpolate(coarse, scale_factor=2.0)], 1)


def diffusion_unet() -> nn.Module:
    """A small denoiser of 32x32 latents."""
    bottom = Skipped(*denoising_level(256, 512, 8))
    middle = Skipped(*denoising_level(128, 256, 16), bottom, *denoising_level(768, 256, 16))
    return nn.Sequential(
        *denoising_level(4, 128, 32),
        middle,
        *denoising_level(384, 128, 32),
        nn.Conv2d(128, 4, 3, padding=1),
    )


def speech_transformer() -> nn.Module:
    """Whisper's smallest encoder in shape: two convolutions, then a plain transformer."""
    width = 384
    layers = [nn.Conv1d(80, width, 3, 1, 1), nn.GELU(), nn.Conv1d(width, width, 3, 2, 1), nn.GELU()]
    layers.append(Turn())
    for _ in range(4):
        layers += [attention(width, 6), perceptron(width)]
    return nn.Sequential(*layers, nn.LayerNorm(width))
