"""Writing small LiteRT models, and running them with the delegate and on the reference kernels."""

import os
import re
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

from padless._contest import log_of

BUILT = Path(__file__).parents[2] / "build/release/libpadless_litert.so"
LIBRARY = os.environ.get("PADLESS_DELEGATE", str(BUILT))
CASES = int(os.environ.get("PADLESS_TEST_CASES", 60))
FIRST_SEED = int(os.environ.get("PADLESS_TEST_SEED", 1))


def options_of(kind, **fields):
    options = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(options, name), name
        setattr(options, name, value)
    return options


class Model:
    """Tensors are their numbers. Each subgraph gets a signature."""

    def __init__(self, seed=0, dtype=np.float32):
        self.random = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype)
        self.file = schema.ModelT(3, [], [], None, [schema.BufferT()])
        self.file.signatureDefs = []
        self.start_subgraph()

    def start_subgraph(self):
        self.graph = schema.SubGraphT([], [], [], [])
        self.file.subgraphs.append(self.graph)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, least, most):
        return int(self.random.integers(least, most + 1))

    def shape_of(self, tensor):
        return list(self.graph.tensors[tensor].shape)

    def steps_of(self, tensor):
        steps = self.graph.tensors[tensor].quantization
        return steps and (steps.scale, steps.zeroPoint)

    def draw_steps(self, scale=0.03):
        if self.dtype.kind == "f":
            return None
        middle = 128 * (self.dtype == np.uint8)
        return [scale * self.random.uniform(1, 2)], [middle + self.between(-20, 20)]

    def tensor(self, shape, dtype=None, steps=None, axis=0):
        tensor = schema.TensorT(list(shape), name=f"t{len(self.graph.tensors)}")
        tensor.type = getattr(schema.TensorType, np.dtype(dtype or self.dtype).name.upper())
        if steps:
            tensor.quantization = schema.QuantizationParametersT(
                scale=steps[0], zeroPoint=steps[1], quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *shape, steps=None):
        self.graph.inputs.append(self.tensor(shape, steps=steps or self.draw_steps()))
        return self.graph.inputs[-1]

    def constant(self, values, steps=None, axis=0):
        index = self.tensor(values.shape, values.dtype, steps, axis)
        self.graph.tensors[index].buffer = len(self.file.buffers)
        self.file.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def ints(self, values):
        return self.constant(np.array(values, np.int32))

    def values(self, shape, dtype=None, spread=1.0):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            return np.asarray(self.random.standard_normal(shape) * spread, dtype)
        return self.random.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype)

    def add(self, name, inputs, outputs, options=None, version=1):
        code = getattr(schema.BuiltinOperator, name)
        self.file.operatorCodes.append(schema.OperatorCodeT(min(code, 127), None, version, code))
        node = schema.OperatorT(len(self.file.operatorCodes) - 1, inputs, outputs)
        if options is not None:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            node.builtinOptions = options
        self.graph.operators.append(node)

    def node(self, name, inputs, options=None, steps=None, dtype=None, version=1):
        """The output has the first input's steps unless it is given others."""
        output = self.tensor([], dtype, steps or (None if dtype else self.steps_of(inputs[0])))
        self.add(name, inputs, [output], options, version)
        self._measure(output)
        return output

    def _measure(self, tensor):
        """Converters write every shape, and the reference kernels know them."""
        outputs, self.graph.outputs = self.graph.outputs, [tensor]
        subgraphs, self.file.subgraphs = self.file.subgraphs, [self.graph]
        signatures, self.file.signatureDefs = self.file.signatureDefs, []
        interpreter = reference(self.content())
        self.graph.outputs, self.file.subgraphs = outputs, subgraphs
        self.file.signatureDefs = signatures
        interpreter.allocate_tensors()
        self.graph.tensors[tensor].shape = interpreter.get_output_details()[0]["shape"].tolist()

    def finish(self, *outputs):
        self.graph.outputs = list(outputs)
        edges = (
            [schema.TensorMapT(f"{letter}{i}", tensor) for i, tensor in enumerate(edge)]
            for letter, edge in (("x", self.graph.inputs), ("y", outputs))
        )
        index = len(self.file.subgraphs) - 1
        self.file.signatureDefs.append(schema.SignatureDefT(*edges, f"s{index}", index))
        return self.content()

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def feeds(self):
        return [self.values(self.shape_of(tensor)) for tensor in self.graph.inputs]


def delegate(**options):
    return load_delegate(LIBRARY, {"claim": "all"} | options)


def reference(content):
    return Interpreter(
        model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )


def with_delegate(content, rest=OpResolverType.AUTO, **options):
    return Interpreter(None, content, [delegate(**options)], experimental_op_resolver_type=rest)


def run(interpreter, feeds):
    for port, value in zip(interpreter.get_input_details(), feeds, strict=True):
        interpreter.resize_tensor_input(port["index"], value.shape)
    interpreter.allocate_tensors()
    for port, value in zip(interpreter.get_input_details(), feeds, strict=True):
        interpreter.set_tensor(port["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def assert_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        largest = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=1)
        tolerance = 2e-5 * largest if wanted.dtype.kind == "f" else 1
        np.testing.assert_allclose(got.astype(float), wanted, rtol=0, atol=tolerance)


def choice(content, **options):
    """The operators of each partition, and the reason for each one that is left."""
    log = log_of(lambda: with_delegate(content, log=1, **options))
    taken = [line.split() for line in re.findall("padless: takes (.*)", log)]
    return taken, dict(re.findall(r"padless: leaves (\w+) \d+: (.*)", log))


def compare(content, feeds, **options):
    """Asserts equal answers, and returns the delegate's choice. XNNPACK has faults of its own."""
    ours = with_delegate(content, OpResolverType.BUILTIN_REF, threads=2, **options)
    assert_close(run(ours, feeds), run(reference(content), feeds))
    return choice(content, **options)
