"""Times timm's networks with padless.torch.convert, in eager PyTorch, and under Inductor.

The peers get their fastest documented settings: channels-last tensors, and frozen weights for
Inductor. padless gets a plain contiguous image.
"""

import argparse
import copy
import os
import statistics
import tempfile
import time
from collections.abc import Callable

import timm
import torch
from random_weights import randomize
from turns import in_turns

import padless.torch

# Inductor's first call for the first model also has what it sets up once.
MODELS = "resnet50 resnet18 mobilenetv2_100 efficientnet_b0 convnext_atto densenet121"


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(name: str) -> list[float]:
    """Prints and returns the ratios to eager PyTorch and to Inductor."""
    torch.manual_seed(0)
    torch.compiler.reset()
    x = torch.randn(1, 3, 224, 224)
    model = randomize(timm.create_model(name), x.shape)
    last = x.contiguous(memory_format=torch.channels_last)
    eager = copy.deepcopy(model).to(memory_format=torch.channels_last)
    ours, inductor = padless.torch.convert(model), torch.compile(copy.deepcopy(eager))
    first_calls = [seconds_of(lambda: ours(x))]
    with torch._inductor.config.patch(freezing=True), tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        first_calls.append(seconds_of(lambda: inductor(last)))
    expected = model(x)
    torch.testing.assert_close(ours(x), expected, rtol=0, atol=1e-4 * expected.abs().max())
    sides = {
        "padless": lambda: ours(x),
        "eager": lambda: eager(last),
        "inductor": lambda: inductor(last),
    }
    seconds, ratios = in_turns(sides, seconds=5, pause=0)
    gains = [ratios["eager"], ratios["inductor"]]
    print(f"{name:20}" + "".join(f"{v:10.2f}" for v in [1000 * seconds, *gains, *first_calls]))
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS.split(), help="names from timm")
    models = parser.parse_args().models
    torch.set_grad_enabled(False)
    print(f"PyTorch {torch.__version__}. The columns are padless's milliseconds, eager's and")
    print("Inductor's times over that, and the seconds of padless's and Inductor's first calls.")
    for threads in (1, 2):
        torch.set_num_threads(threads)
        print(f"== {threads} thread(s)", flush=True)
        means = map(statistics.geometric_mean, zip(*map(race, models), strict=True))
        print(f"{'geometric mean':30}" + "".join(f"{mean:10.2f}" for mean in means), flush=True)


if __name__ == "__main__":
    main()
