"""Random small PyTorch programs, of nodes that padless takes and nodes that it leaves."""

import operator
import random

import torch
import torch.nn.functional as F
from torch import nn

MODES = ["zeros", "reflect", "replicate", "circular"]
LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


def layer(name, x):
    return getattr(nn, f"{name}{x.ndim - 2}d")


def per_axis(r, x, choices):
    return tuple(r.choice(choices) for _ in x.shape[2:])


def conv(r, x):
    groups = r.choice([g for g in (1, 1, 2, x.shape[1]) if x.shape[1] % g == 0])
    sides = x.shape[1], groups * r.choice([1, 2, 3, 8]), per_axis(r, x, [1, 2, 3, 3])
    options = {"groups": groups, "bias": r.random() < 0.7, "dilation": per_axis(r, x, [1, 1, 2])}
    window = {"stride": per_axis(r, x, [1, 1, 2]), "padding": per_axis(r, x, [0, 1, 2])}
    if r.random() < 0.2:
        extra = per_axis(r, x, [0, 0, 1])
        return layer("ConvTranspose", x)(*sides, output_padding=extra, **window, **options)
    window = {"padding": r.choice(["same", "valid"])} if r.random() < 0.2 else window
    return layer("Conv", x)(*sides, padding_mode=r.choice(MODES), **window, **options)


def pool(r, x):
    window = per_axis(r, x, [1, 2, 3]), per_axis(r, x, [1, 2, 3]), per_axis(r, x, [0, 0, 1])
    ceil, size = r.random() < 0.4, per_axis(r, x, [1, 1, 3, 5])
    return r.choice(
        [
            layer("MaxPool", x)(*window, dilation=r.choice([1, 1, 2]), ceil_mode=ceil),
            layer("AvgPool", x)(*window, ceil_mode=ceil, count_include_pad=r.random() < 0.5),
            layer("LPPool", x)(r.choice([2, 2, 1]), 2),
            layer("AdaptiveAvgPool", x)(size),
            layer("AdaptiveMaxPool", x)(size),
        ]
    )


def resize(r, x):
    mode = r.choice(["nearest", "nearest-exact", "area", LINEAR[x.ndim - 2]])
    options = {"align_corners": r.random() < 0.5} if "linear" in mode else {}
    if r.random() < 0.4:
        return nn.Upsample(per_axis(r, x, [1, 4, 7, 12]), mode=mode, **options)
    scale = r.choice([2, 2, 3, 0.5, 1.5, 0.7, 1.05, 2.1])
    return nn.Upsample(None, scale, mode, recompute_scale_factor=r.random() < 0.2, **options)


def pad(r, x):
    mode = r.choice(["constant", *MODES[1:]])
    pads = [r.choice([-1, 0, 1, 1, 2, 3]) for _ in range(2 * (x.ndim - 2))]
    value = r.choice([0, 1.5]) if mode == "constant" else None
    return lambda x: F.pad(x, pads, mode, value)


def norm(r, x):
    channels, affine = x.shape[1], r.random() < 0.7
    return r.choice(
        [
            layer("BatchNorm", x)(channels, affine=affine),
            layer("InstanceNorm", x)(channels, 0.1, affine=affine, track_running_stats=not affine),
            nn.GroupNorm(r.choice([1, 2]) if channels % 2 == 0 else 1, channels, 0.1, affine),
            ChannelsLast(nn.LayerNorm(channels, 0.1, affine)),
            ChannelsLast(nn.Linear(channels, r.choice([4, 9]), affine)),
            nn.PReLU(r.choice([1, channels])),
        ]
    )


class ChannelsLast(nn.Sequential):
    def forward(self, x):
        return self[0](x.movedim(1, -1)).movedim(-1, 1)


def activation(r, x):
    names = "ReLU ReLU6 SiLU Hardswish Hardsigmoid Hardtanh LeakyReLU ELU SELU Mish Dropout CELU"
    others = [nn.GELU(), nn.GELU("tanh"), nn.Softplus(2), nn.Softsign(), nn.Tanh(), nn.Softmax(1)]
    return r.choice([getattr(nn, r.choice(names.split()))(inplace=r.random() < 0.5)] * 12 + others)


UNARY = [
    lambda x: x.sigmoid_(),
    lambda x: x.mul_(0.5).add_(1),
    lambda x: 2 - x / 3,
    lambda x: -x.clamp(min=-0.5),
    lambda x: torch.clamp(x, 0.5, -0.5),
    lambda x: (x**2 + 1).rsqrt(),
    lambda x: (x.abs() + 1).log().sqrt(),
    lambda x: x.mean(list(range(2, x.ndim)), keepdim=True),
    lambda x: x.amax(1).unsqueeze(1),
    lambda x: x.sum(-1, keepdim=True).expand_as(x),
    lambda x: F.normalize(x, eps=0.1),
    lambda x: x.chunk(2, 1)[0],
    lambda x: torch.split(x, 2, dim=-1)[-1],
    lambda x: x[:, 1:],
    lambda x: x[..., ::2],
    lambda x: x[..., : x.shape[-1] // 2 + 1],
    lambda x: x[:, None, -1],
    lambda x: x.narrow(2, 1, 2),
    lambda x: x.transpose(1, -1),
    lambda x: x.transpose(-1, 2).contiguous(),
    lambda x: x.flatten(2),
    lambda x: x.view(x.size(0), -1, x.size(-1)),
    lambda x: x.reshape(x.shape[0], 2, -1, *x.shape[2:]).transpose(1, 2).reshape(x.shape),
    lambda x: x.unsqueeze(2),
    lambda x: x.clone(),
    lambda x: x.contiguous(memory_format=torch.channels_last),
    lambda x: x.to(torch.float32),
    lambda x: x.double().float(),
    lambda x: F.glu(x, 1),
    lambda x: F.pixel_shuffle(x, 2),
    lambda x: F.pixel_unshuffle(x, 2),
    lambda x: F.channel_shuffle(x, 2),
    lambda x: F.avg_pool2d(x, x.shape[2:]),
    lambda x: F.max_pool1d(x[0], 2)[None],
    lambda x: F.pad(x, [0, x.shape[-1] % 2]),
    lambda x: x * (1 / x.shape[-1]),
    lambda x: torch.sin(x),
    lambda x: x.cos_(),
    lambda x: x.flip(1),
    lambda x: x.atan(),
    lambda x: torch.stack(x.unbind(1), -1),
    lambda x: F.scaled_dot_product_attention(x.tanh(), x.tanh(), x),
    lambda x: (x.tanh() @ x.tanh().transpose(-1, -2)).softmax(-1) @ x,
    lambda x: F.conv2d(x, x[:1, :, :2, :2] * 0.5, padding=1),
    lambda x: x.clone().unsqueeze_(2),
    lambda x: x[:, :1].zero_(),
    lambda x: x + torch.arange(x.shape[-1], dtype=torch.float32),
]
BINARY = [
    operator.add,
    operator.iadd,
    operator.imul,
    torch.maximum,
    lambda a, b: a.sub(b, alpha=0.5),
    lambda a, b: a * b.mean(list(range(2, b.ndim)), keepdim=True).sigmoid(),
    lambda a, b: torch.cat([a, b], 1),
    lambda a, b: torch.cat((a, b, a), dim=-1),
    lambda a, b: torch.stack([a, b], 2),
    lambda a, b: F.interpolate(a, size=b.shape[2:]),
    lambda a, b: a.reshape_as(b),
    lambda a, b: torch.addcmul(a, a, b, value=0.5),
]
MAKERS = [conv] * 5 + [activation] * 3 + [norm] * 2 + [pool, resize, pad]
MAKERS += [lambda r, x: r.choice(UNARY)] * 6


def draw_input(r, shape):
    x = torch.randn(shape)
    return r.choice([x, x, x.movedim(1, -1).contiguous().movedim(-1, 1)])


class Program(nn.Module):
    """Each step reads earlier values. It returns some of them, and its input."""

    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        r = random.Random(seed)
        spatial = [r.choice([2, 5, 8, 12]) for _ in range(r.choice([1, 2, 2, 2, 3]))]
        self.example = draw_input(r, [r.choice([1, 2, 3]), r.choice([1, 3, 4, 8]), *spatial])
        self.layers, self.steps = nn.ModuleList(), []
        values = [self.example.clone()]
        for _ in range(r.randint(3, 16)):
            reads = [max(len(values) - r.choice([1, 1, 1, 1, 2, 3]), 0)]
            step = r.choice(MAKERS)(r, values[reads[0]])
            if r.random() < 0.25:
                reads.append(r.randrange(len(values)))
                step = r.choice(BINARY)
            if isinstance(step, nn.Module):
                for tensor in step.eval().state_dict().values():
                    tensor.copy_(tensor + 0.2 * torch.rand(tensor.shape))
            try:
                y = step(*(values[i] for i in reads))
            except (RuntimeError, ValueError, IndexError, TypeError):
                continue
            if 3 <= y.ndim <= 5 and 0 < y.numel() < 50000:
                values.append(y)
                self.steps.append((step, tuple(reads)))
                self.layers.append(step if isinstance(step, nn.Module) else nn.Identity())
        self.returned = (0, r.randrange(len(values)), len(values) - 1)
        if r.random() < 0.2:
            for weight in (p for p in self.parameters() if p.ndim == 4):
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, x):
        values = [x]
        for step, reads in self.steps:
            values.append(step(*[values[i] for i in reads]))
        return [values[i] for i in self.returned]
