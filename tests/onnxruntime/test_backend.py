"""ONNX's own cases for the operators, with their weights turned into initializers."""

import importlib
import pkgutil
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import pytest
from graphs import assert_close
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases
from onnx.backend.test.case.test_case import TestCase as Case
from sessions import count_nodes, open_session

WINDOWS = "Conv ConvTranspose MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool"
OTHERS = """Abs Add Attention BatchNormalization Clip Concat Cos DepthToSpace Div Elu Erf Exp Expand
    Flatten Floor Gelu Gemm Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity
    InstanceNormalization IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log MatMul Max Mean
    Min Mish Mul Neg PRelu Pad Reciprocal ReduceL2 ReduceMax ReduceMean ReduceSum ReduceSumSquare
    Relu Reshape Resize Round Selu Shape Sigmoid Sin Slice Softmax Softplus Softsign SpaceToDepth
    Split Sqrt Squeeze Sub Sum Tanh Transpose Unsqueeze Upsample"""
# Their cases are all of kinds that the plugin leaves: other types, lists of indices, any power.
NEVER_CLAIMED = "Cast Gather Pow"


def backend_cases(operators: list[str]) -> list[Case]:
    # Importing a module generates its cases; collect_testcases would import all of them.
    wanted = {operator.lower() for operator in operators} | {
        "batchnorm",
        "instancenorm",
        "greaterequal",
        "lessequal",
    }
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(node_cases.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{node_cases.__name__}.{module.name}")
    return [
        case
        for case in node_cases._NodeTestCases
        if len(case.model.graph.node) == 1
        and case.model.graph.node[0].op_type in operators
        and getattr(case.data_sets[0][0][0], "dtype", None) == np.float32
    ]


def meets(actual: Sequence[Any], expected: Sequence[Any], case: Case) -> bool:
    return all(
        got.shape == wanted.shape
        and np.allclose(got, wanted, rtol=case.rtol, atol=1e-6, equal_nan=True)
        for got, wanted in zip(actual, expected, strict=True)
    )


def with_constant_weights(case: Case) -> bytes:
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for value, array in zip(model.graph.input[1:], case.data_sets[0][0][1:], strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
    del model.graph.input[1:]
    if model.graph.node[0].op_type == "Shape":  # Or ONNX Runtime folds it.
        for size in model.graph.input[0].type.tensor_type.shape.dim:
            size.Clear()
    if model.graph.node[0].op_type == "LayerNormalization":  # Statistics are for training.
        del model.graph.output[1:], model.graph.node[0].output[1:]
    # Before IR 4, an initializer must be an input. ONNX Runtime 1.24 reads up to opset 25, and the
    # later ones only add types to these operators.
    model.ir_version = min(max(model.ir_version, 4), 13)
    model.opset_import[0].version = min(model.opset_import[0].version, 25)
    return model.SerializeToString()


def run_cases(operators: str) -> tuple[Counter[str], list[str]]:
    """How many cases of each operator the plugin ran, and the names of those that it left."""
    claimed: Counter[str] = Counter()
    declined, unreachable = [], []
    for case in backend_cases(operators.split()):
        model, operator = with_constant_weights(case), case.model.graph.node[0].op_type
        ((inputs, expected),) = case.data_sets
        feeds = {case.model.graph.input[0].name: np.asarray(inputs[0])}
        try:
            plain = open_session(model, 1, use_plugin=False).run(None, feeds)
        except Exception:
            unreachable.append(case.name)
            continue
        session = open_session(model, 1, use_plugin=True, claim="all")
        actual, expected = session.run(None, feeds), expected[: len(plain)]
        try:
            assert_close(actual, plain)
        except AssertionError as error:
            pytest.fail(f"{case.name}: {error}")
        # The plugin may not change an answer, so it cannot pass a case that the CPU provider fails.
        if not meets(plain, expected, case):
            unreachable.append(case.name)
            continue
        assert meets(actual, expected, case), case.name
        if count_nodes(session, claimed=True):
            claimed[operator] += 1
        else:
            declined.append(case.name)
    print(f"{claimed.total()} float cases claimed; declined: {declined}")
    print(f"the CPU provider itself fails: {unreachable}")
    return claimed, declined


def test_backend_cases_pass_and_most_are_claimed() -> None:
    claimed, declined = run_cases(WINDOWS)
    assert claimed.total() >= 60
    assert claimed.total() >= 0.9 * (claimed.total() + len(declined)), declined


def test_backend_cases_of_the_other_nodes_pass() -> None:
    claimed, _ = run_cases(f"{OTHERS} {NEVER_CLAIMED}")
    assert set(OTHERS.split()) - set(claimed) == set()
