"""Weights for networks that are only timed."""

import torch
from timm.layers.grn import GlobalResponseNorm


def randomize(model: torch.nn.Module, shape: tuple[int, ...]) -> torch.nn.Module:
    """Keeps activations near 1: norms get random terms, and batch norms the statistics of noise."""
    norms = [m for m in model.modules() if isinstance(m, torch.nn.modules.batchnorm._BatchNorm)]
    for module in model.modules():
        if module in norms or isinstance(module, torch.nn.GroupNorm | torch.nn.LayerNorm):
            module.weight.uniform_(0.5, 1)
            module.bias.normal_(0, 0.2)
        if isinstance(getattr(module, "layer_scale", None), torch.Tensor):
            module.layer_scale.uniform_(0.1, 0.5)
        if isinstance(module, GlobalResponseNorm):  # Its zeros would be optimized away.
            module.weight.uniform_(0.1, 0.5)
            module.bias.normal_(0, 0.2)
    model.eval()
    for norm in norms:
        norm.train().momentum = 1
    model(torch.randn(2, *shape[1:]))
    for norm in norms:
        norm.running_var += 0.1 * norm.running_var.mean() + 0.01
    return model.eval()
