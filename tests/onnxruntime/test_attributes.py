"""Random attributes, opsets and shapes: whatever the CPU provider runs, the plugin runs alike."""

import os
import random

import onnxruntime as ort
import pytest
from graphs import assert_close, gaussian, make_model, node, plugin_options, start
from sessions import Feeds, count_nodes, open_session

CASES = int(os.environ.get("PADLESS_TEST_CASES", 300))


def random_model(op, dice):
    rank = dice.choice([1, 2, 2, 3])
    opset = dice.choice([7, 10, 11, 13, 18, 19, 21, 22])

    def each(low, high):
        return [dice.randint(low, high) for _ in range(rank)]

    kernel, groups = each(1, 4), dice.choice([1, 1, 2, 3])
    shape = [dice.randint(1, 2), groups * dice.randint(1, 5), *each(1, 9)]
    attributes, constants = {}, {}
    if "Lp" in op:
        attributes["p"] = dice.randint(1, 3)
    if not op.startswith("Global"):
        attributes |= {"kernel_shape": kernel, "strides": each(1, dice.choice([1, 2, 4]))}
        if dice.random() < 0.4:
            attributes["auto_pad"] = dice.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])
        else:
            attributes["pads"] = [dice.randint(0, k - ("Pool" in op)) for k in kernel * 2]
        dilated_since = {"MaxPool": 10, "AveragePool": 19, "LpPool": 18}.get(op, 0)
        if opset >= dilated_since and dice.random() < 0.3:
            attributes["dilations"] = each(1, 3)
        if "Pool" in op and opset >= (18 if op == "LpPool" else 10):
            attributes["ceil_mode"] = dice.randint(0, 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = dice.randint(0, 1)
    if "Conv" in op:
        attributes["group"], outputs = groups, dice.randint(1, 5)
        channels = (groups * outputs, shape[1] // groups) if op == "Conv" else (shape[1], outputs)
        constants = {"w": gaussian(*channels, *kernel, seed=1), "b": gaussian(groups * outputs)}
    if op == "ConvTranspose":
        strides = attributes["strides"]
        attributes["output_padding"] = [dice.randrange(s) for s in strides]
        if dice.random() < 0.3:
            # Beyond this size the CPU provider reads memory that it never wrote.
            sizes = zip(shape[2:], strides, kernel, strict=True)
            attributes["output_shape"] = [n * s + k - dice.randint(1, 4) for n, s, k in sizes]

    declared = dice.choice([shape, shape, ["n", shape[1], *[None] * rank], None])
    nodes = [node(op, ["x", *constants], ["y"], **attributes)]
    story = f"{op} {attributes}, opset {opset}, {shape} declared as {declared}"
    return make_model(nodes, {"x": declared}, constants, opset=opset), gaussian(*shape), story


def unblocked(model: bytes, options: ort.SessionOptions) -> ort.InferenceSession:
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.intra_op_num_threads = 1
    return start(model, options)


def kills_the_cpu_provider(op: str, model: bytes, feeds: Feeds) -> bool:
    """Its pools on blocks of channels divide by zero if the output is empty, even without us."""
    blocked = "Pool" in op and feeds["x"].shape[1] % 4 == 0
    return blocked and unblocked(model, ort.SessionOptions()).run(None, feeds)[0].size == 0


@pytest.mark.parametrize(
    "op",
    [
        "Conv",
        "ConvTranspose",
        "MaxPool",
        "AveragePool",
        "LpPool",
        "GlobalAveragePool",
        "GlobalMaxPool",
        "GlobalLpPool",
    ],
)
def test_agrees_with_the_cpu_provider(op):
    claimed, failures = 0, []
    for seed in range(CASES // 4 if op.startswith("Global") else CASES):
        model, x, story = random_model(op, random.Random(seed))
        try:
            fatal = kills_the_cpu_provider(op, model, {"x": x})
            plain = (
                unblocked(model, ort.SessionOptions()) if fatal else open_session(model, 1, False)
            )
            expected = plain.run(None, {"x": x})
        except Exception:
            continue  # Not a model that ONNX Runtime can run.
        try:
            ours = (
                unblocked(model, plugin_options()) if fatal else open_session(model, 2, True, "all")
            )
            assert_close(ours.run(None, {"x": x}), expected)
            claimed += op in count_nodes(ours, claimed=True)
        except Exception as error:
            failures.append(f"seed {seed}: {story}: {' '.join(str(error).split())[:200]}")
    assert not failures, f"{len(failures)} failures:\n" + "\n".join(failures[:8])
    assert claimed >= CASES // 10
