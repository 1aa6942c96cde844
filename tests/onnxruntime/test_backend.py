"""ONNX's own cases for the operators, with their weights turned into initializers."""

import importlib
import warnings

import numpy as np
import onnx
from graphs import assert_close
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases
from onnx_compare import count_nodes, open_session

OPERATORS = [
    "Conv",
    "ConvTranspose",
    "MaxPool",
    "AveragePool",
    "LpPool",
    "GlobalAveragePool",
    "GlobalMaxPool",
]


def backend_cases():
    # Importing a module generates its cases; collect_testcases would import all of them.
    with warnings.catch_warnings(action="ignore"):
        for operator in OPERATORS:
            importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
    return [
        case for case in node_cases._NodeTestCases if case.model.graph.node[0].op_type in OPERATORS
    ]


def meets(actual, expected, case):
    return all(
        got.shape == wanted.shape and np.allclose(got, wanted, rtol=case.rtol, atol=1e-6)
        for got, wanted in zip(actual, expected, strict=True)
    )


def test_backend_cases_pass_and_most_are_claimed():
    claimed, declined, unreachable = [], [], []
    for case in backend_cases():
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        ((inputs, expected),) = case.data_sets
        for value, array in zip(model.graph.input[1:], inputs[1:], strict=True):
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
        del model.graph.input[1:]
        model.ir_version = max(model.ir_version, 4)  # Before 4, an initializer must be an input.

        session = open_session(model.SerializeToString(), 1, use_plugin=True)
        ran = model.graph.node[0].op_type in count_nodes(session, claimed=True)
        feeds = {model.graph.input[0].name: inputs[0]}
        actual = session.run(None, feeds)
        plain = open_session(model.SerializeToString(), 1, use_plugin=False).run(None, feeds)
        assert_close(actual, plain)
        # The plugin may not change an answer, so it cannot pass a case that the CPU provider fails.
        if meets(plain, expected, case):
            assert meets(actual, expected, case), case.name
            if inputs[0].dtype == np.float32:
                (claimed if ran else declined).append(case.name)
        else:
            unreachable.append(case.name)

    print(f"{len(claimed)} float cases claimed; declined: {declined}")
    print(f"the CPU provider itself fails: {unreachable}")
    assert len(claimed) >= 60
    assert len(claimed) >= 0.9 * (len(claimed) + len(declined)), declined
