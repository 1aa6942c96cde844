"""Whole random graphs, with branches and shared and unread values, against the CPU provider."""

import os
from collections import Counter

import onnxruntime as ort
import pytest
from graphs import assert_close, gaussian, plugin_options, start
from random_graphs import RandomGraph
from sessions import count_nodes

CASES = int(os.environ.get("PADLESS_TEST_CASES", 300))
LEVELS = [ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL]


def check(seed: int, declaration: str, taken: Counter[str], left: Counter[str]) -> bool:
    """Whether the model could be loaded."""
    graph = RandomGraph(seed, stale=declaration == "stale")
    feeds = {x.name: gaussian(*x.shape, seed=i) for i, x in enumerate(graph.inputs)}
    options, plain_options = plugin_options(), ort.SessionOptions()
    options.intra_op_num_threads, plain_options.intra_op_num_threads = 2, 1
    # ONNX Runtime's own optimizers and reuse of memory believe declared shapes.
    options.graph_optimization_level = LEVELS[seed % 2 if declaration != "stale" else 0]
    options.enable_mem_reuse = declaration != "stale"
    plain_options.graph_optimization_level = LEVELS[0]
    try:
        expected = start(graph.model("fixed"), plain_options).run(None, feeds)
        ours = start(graph.model(declaration), options)
    except Exception as error:
        # ONNX's own inference trips over some sound models, and over sizes that contradict weights.
        if "ShapeInferenceError" not in str(error):
            raise
        return False
    assert_close(ours.run(None, feeds), expected)
    taken.update(count_nodes(ours, claimed=True))
    left.update(count_nodes(ours, claimed=False))
    return True


@pytest.mark.parametrize("declaration", ["fixed", "symbolic", "stale"])
def test_random_graphs_agree_with_the_cpu_provider(declaration: str) -> None:
    taken: Counter[str] = Counter()
    left: Counter[str] = Counter()
    failures, loaded = [], 0
    for seed in range(CASES):
        try:
            loaded += check(seed, declaration, taken, left)
        except Exception as error:
            failures.append(f"seed {seed}: {' '.join(str(error).split())[-260:]}")
    assert not failures, f"{len(failures)} failures:\n" + "\n".join(failures[:8])
    print(f"{loaded} of {CASES} models load")
    assert loaded >= 0.8 * CASES
    assert taken.total() > 5 * left.total() > 0, left
