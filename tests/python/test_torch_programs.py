"""Random programs through the back end, against eager PyTorch."""

import os
import random

import pytest
import torch
from torch_checks import assert_alike
from torch_programs import Program

pytestmark = pytest.mark.filterwarnings("ignore")
FIRST = int(os.environ.get("PADLESS_TEST_SEED", 0))


def inputs_for(program, r):
    """Its example, and then other sizes in the same layout."""
    x = program.example
    yield x
    for _ in range(r.choice([0, 0, 4])):
        other = torch.randn(r.randint(1, 3), x.shape[1], *(r.randint(2, 13) for _ in x.shape[2:]))
        yield other if x.is_contiguous() else other.movedim(1, -1).contiguous().movedim(-1, 1)


@pytest.mark.parametrize(
    "seed", range(FIRST, FIRST + int(os.environ.get("PADLESS_TEST_CASES", 40)))
)
@torch.no_grad()
def test_random_program(seed):
    torch.compiler.reset()
    r, program = random.Random(seed), Program(seed)
    options = {"claim": r.choice(["auto", "all"])}
    fast = torch.compile(
        program, backend="padless", options=options, dynamic=r.choice([None, None, True])
    )
    for x in inputs_for(program, r):
        try:
            expected = program(x.clone())
        except (RuntimeError, ValueError, IndexError):
            with pytest.raises((RuntimeError, ValueError, IndexError)) as caught:
                fast(x.clone())
            assert not isinstance(caught.value, torch._dynamo.exc.BackendCompilerFailed)
        else:
            assert_alike(fast(x.clone()), expected)
