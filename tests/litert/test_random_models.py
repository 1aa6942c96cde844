"""Random nodes and networks, against LiteRT's reference kernels."""

import numpy as np
import pytest
from models import CASES, FIRST_SEED, Model, compare
from nodes import NODES, conv, foreign, prelu, resize


def image(m):
    return m.input(m.pick(1, 1, 2), m.between(1, 12), m.between(1, 12), m.pick(1, 3, 8, 20, 48))


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name, (_, dtypes) in NODES.items() for dtype in dtypes]
)
def test_a_node_is_taken_and_right(name, dtype):
    for seed in range(FIRST_SEED, FIRST_SEED + CASES):
        print(f"PADLESS_TEST_SEED={seed}")
        m = Model(seed, dtype)
        content = m.finish(NODES[name][0](m, image(m)))
        taken, left = compare(content, m.feeds())
        assert (len(taken), left) == (1, {})


@pytest.mark.parametrize("claim", ["all", "auto"])
def test_a_network_is_right(claim):
    makers = [make for make, dtypes in NODES.values() if np.float32 in dtypes]
    makers += [conv] * 8 + [prelu, resize, foreign] * 2
    for seed in range(FIRST_SEED, FIRST_SEED + 3 * CASES):
        print(f"PADLESS_TEST_SEED={seed}")
        m = Model(seed)
        tensors = [image(m)]
        while len(tensors) < 8 and np.prod(m.shape_of(tensors[-1])) < 50000:
            tensors.append(m.pick(*makers)(m, m.pick(*tensors[-2:], tensors[-1])))
        content = m.finish(*dict.fromkeys([tensors[-1], m.pick(*tensors[1:])]))
        _, left = compare(content, m.feeds(), claim=claim)
        assert claim == "auto" or "CONV_2D" not in left or "nothing reads" in left["CONV_2D"]
