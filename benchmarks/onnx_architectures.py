"""Networks that torchvision lacks, in the shapes of their published namesakes."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def block(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, curve: type[nn.Module] = nn.SiLU
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        curve(),
    )


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class UNet(nn.Module):
    """Concatenated skips and bilinear upsampling."""

    def __init__(self) -> None:
        super().__init__()

        def pair(*widths: int) -> nn.Module:
            return nn.Sequential(*(block(i, o, 3, curve=nn.ReLU) for i, o in pairwise(widths)))

        self.down = nn.ModuleList(
            pair(i, o, o) for i, o in [(3, 16), (16, 32), (32, 64), (64, 128), (128, 128)]
        )
        self.up = nn.ModuleList(
            pair(2 * width, width, max(width // 2, 16)) for width in (128, 64, 32, 16)
        )
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.down:
            x = down(F.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for up, skip in zip(self.up, skips[-2::-1], strict=True):
            x = up(
                torch.cat(
                    [skip, F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)], 1
                )
            )
        return self.head(x)


class SplitStage(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, depth: int = 1, kind: type[nn.Sequential] = nn.Sequential
    ) -> None:
        super().__init__()
        self.width = outputs // 2
        self.first, self.last = block(inputs, outputs), block((2 + depth) * self.width, outputs)
        self.steps = nn.ModuleList(
            kind(*(block(self.width, self.width, 3) for _ in range(2))) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).split((self.width, self.width), 1))
        for step in self.steps:
            parts.append(step(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Detector(nn.Module):
    """YOLOv8n's widths and depths: splits, concatenations, a pyramid of pools, a softmax head."""

    def __init__(self) -> None:
        super().__init__()

        def stage(width: int, depth: int) -> list[nn.Module]:
            return [block(width // 2, width, 3, 2), SplitStage(width, width, depth, Residual)]

        def heads(width: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(
                    block(c, width, 3), block(width, width, 3), nn.Conv2d(width, width, 1)
                )
                for c in (64, 128, 256)
            )

        self.fine = nn.Sequential(block(3, 16, 3, 2), *stage(32, 1), *stage(64, 2))
        self.middle = nn.Sequential(*stage(128, 2))
        self.coarse = nn.Sequential(*stage(256, 1), block(256, 128))
        self.pyramid = block(512, 256)
        self.merge = nn.ModuleList(
            SplitStage(i, o) for i, o in [(384, 128), (192, 64), (192, 128), (384, 256)]
        )
        self.shrink = nn.ModuleList(block(c, c, 3, 2) for c in (64, 128))
        self.boxes, self.classes = heads(64), heads(80)
        self.register_buffer("bins", torch.arange(16.0).view(1, 16, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        pools = [self.coarse(middle)]
        for _ in range(3):
            pools.append(F.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.pyramid(torch.cat(pools, 1))
        middle = self.merge[0](torch.cat([F.interpolate(coarse, scale_factor=2.0), middle], 1))
        fine = self.merge[1](torch.cat([F.interpolate(middle, scale_factor=2.0), fine], 1))
        middle = self.merge[2](torch.cat([self.shrink[0](fine), middle], 1))
        coarse = self.merge[3](torch.cat([self.shrink[1](middle), coarse], 1))
        levels = zip((fine, middle, coarse), self.boxes, self.classes, strict=True)
        boxes, classes = torch.cat(
            [torch.cat([b(t), c(t)], 1).flatten(2) for t, b, c in levels], 2
        ).split((64, 80), 1)
        boxes = F.conv2d(boxes.unflatten(1, (4, 16)).transpose(2, 1).softmax(1), self.bins).flatten(
            1, 2
        )
        return torch.cat([boxes, classes.sigmoid()], 1)


class DenseBlock(nn.ModuleList):
    def __init__(self) -> None:
        super().__init__(nn.Conv2d(64 + 32 * i, 32 if i < 4 else 64, 3, 1, 1) for i in range(5))

    def forward(self, x: Tensor) -> Tensor:
        parts = [x]
        for i in range(4):
            parts.append(F.leaky_relu(self[i](torch.cat(parts, 1) if i else x), 0.2))
        return self[4](torch.cat(parts, 1)) * 0.2 + x


class SuperResolution(nn.Sequential):
    """ESRGAN's dense blocks, then pixel shuffles."""

    def __init__(self) -> None:
        doublings = [
            m
            for _ in range(2)
            for m in (nn.Conv2d(64, 256, 3, 1, 1), nn.PixelShuffle(2), nn.LeakyReLU(0.2))
        ]
        super().__init__(
            nn.Conv2d(3, 64, 3, 1, 1),
            Residual(*(DenseBlock() for _ in range(6)), nn.Conv2d(64, 64, 3, 1, 1)),
            *doublings,
            nn.Conv2d(64, 3, 3, 1, 1),
        )


def vae_decoder() -> nn.Module:
    """A diffusion model's image decoder at a quarter of its width, without attention."""

    def normed(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, 1, 1)]

    layers = [nn.Conv2d(4, 128, 3, 1, 1)]
    for width, following in [(128, 128), (128, 64), (64, 32), (32, 0)]:
        layers += [Residual(*normed(width, width), *normed(width, width)) for _ in range(2)]
        if following:
            layers += [nn.Upsample(scale_factor=2.0), nn.Conv2d(width, following, 3, 1, 1)]
    return nn.Sequential(*layers, *normed(32, 3))


def wav2vec2_features() -> nn.Module:
    layers = [nn.Conv1d(1, 512, 10, 5, bias=False), nn.GroupNorm(512, 512), nn.GELU()]
    for kernel in (3, 3, 3, 3, 2, 2):
        layers += [nn.Conv1d(512, 512, kernel, 2, bias=False), nn.GELU()]
        nn.init.kaiming_normal_(layers[-2].weight)
    return nn.Sequential(*layers)


class Mean(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        first, *others = (branch(x) for branch in self)
        return sum(others, first) / len(self)


def hifigan() -> nn.Module:
    """The V1 vocoder: dilated kernels of 3, 7 and 11 between transposed convolutions."""

    def conv(width: int, kernel: int, dilation: int) -> list[nn.Module]:
        return [
            nn.LeakyReLU(0.1),
            nn.Conv1d(width, width, kernel, 1, kernel // 2 * dilation, dilation),
        ]

    layers = [nn.Conv1d(80, 512, 7, 1, 3)]
    for width, rate in [(256, 8), (128, 8), (64, 2), (32, 2)]:
        branches = (
            nn.Sequential(*(Residual(*conv(width, k, d), *conv(width, k, 1)) for d in (1, 3, 5)))
            for k in (3, 7, 11)
        )
        layers += [
            nn.LeakyReLU(0.1),
            nn.ConvTranspose1d(2 * width, width, 2 * rate, rate, rate // 2),
            Mean(branches),
        ]
    return nn.Sequential(*layers, nn.LeakyReLU(), nn.Conv1d(32, 1, 7, 1, 3), nn.Tanh())
