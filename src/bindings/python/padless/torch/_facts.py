"""What Dynamo knows of each node of a graph, as plain data.

A size that varies is a SymPy expression in the graph's symbols. PyTorch's own SymInt is never kept,
since each test of one would add a guard.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
import torch
from torch import fx, nn

Size: TypeAlias = int | sympy.Expr
Order: TypeAlias = tuple[int, ...]  # Of a tensor's axes, from the outermost in memory.
Symbols: TypeAlias = Mapping[sympy.Symbol, Any]  # A value for each.

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
# Whether these copy depends on the strides, which Dynamo's examples sometimes get wrong. Those also
# show a copy for a dropout that returns its input.
_MAY_ALIAS = ("contiguous", "flatten", "float", "ravel", "reshape", "reshape_as", "to")
_NAMESPACES = (operator, torch, nn.functional, torch._C._nn, torch.linalg, torch.Tensor)


def evaluate(formula: Any, symbols: Symbols) -> Any:
    """The number that a formula comes to, or a tuple of those for a tuple."""
    if isinstance(formula, tuple):
        return type(formula)(evaluate(part, symbols) for part in formula)
    if not isinstance(formula, sympy.Basic):
        return formula
    value = formula.xreplace({name: sympy.sympify(symbols[name]) for name in formula.free_symbols})
    return int(value) if value.is_Integer else bool(value) if value.is_Boolean else float(value)


def order_of(shape: Sequence[int], strides: Sequence[int]) -> Order:
    """dense_strides gives those strides back, even on axes of one element."""
    return tuple(sorted(range(len(shape)), key=lambda axis: (-strides[axis], shape[axis] == 1)))


def dense_strides(shape: Sequence[int], order: Order) -> tuple[int, ...]:
    inner = (order[order.index(axis) + 1 :] for axis in range(len(shape)))
    return tuple(math.prod(shape[axis] for axis in axes) for axes in inner)


def name_of(node: fx.Node) -> str:
    """The name of the method or of PyTorch's function that a node calls, or nothing."""
    name: str = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
    is_known = any(getattr(space, name, None) is node.target for space in _NAMESPACES)
    return name if node.op == "call_method" or is_known else ""


@dataclass(frozen=True)
class Tensor:
    node: fx.Node
    shape: tuple[Size, ...]
    order: Order  # As a rule. PyTorch's real kernels sometimes choose another.
    is_dense: bool
    elements: int  # In the call that was traced.
    storage: int  # Whatever may be a view has that of its base.
    dtype: torch.dtype | None  # None unless it is a plain tensor on the CPU.

    @property
    def rank(self) -> int:
        return len(self.shape)


class Facts:
    """`facts[node]` is what the node gives: a Tensor or a tuple of them, a formula for a number, a
    tuple of formulas for a shape, or None for anything else."""

    def __init__(self, graph: fx.Graph) -> None:
        self.sources: dict[sympy.Symbol, fx.Node] = {}  # The node that gives each symbol's value.
        self.traced: dict[sympy.Symbol, Any] = {}  # Its value in the call that was traced.
        for node in graph.nodes:
            value = node.meta.get("example_value")
            is_given = all(source.op == "placeholder" for source in node.all_input_nodes)
            is_symbol = isinstance(value, _SYMBOLIC) and value.node.expr.is_Symbol
            if is_symbol and is_given and value.node.hint is not None:
                self.sources.setdefault(value.node.expr, node)
                self.traced[value.node.expr] = value.node.hint
        self._at_trace = functools.cache(lambda formula: evaluate(formula, self.traced))
        # An example shows only the last shape of a tensor that is reshaped in place.
        self._reshaped = {id(n.meta.get("example_value")) for n in graph.nodes if _reshapes(n)}
        self._bases: dict[int, int] = {}  # For each storage that may really be another.
        self._facts = {n: self._read(n, n.meta.get("example_value")) for n in graph.nodes}

    def __getitem__(self, node: fx.Node) -> Any:
        return self._facts[node]

    def tensors(self, node: fx.Node) -> list[Tensor]:
        """Its result, or the parts of that."""
        parts = self[node] if isinstance(self[node], tuple) else [self[node]]
        return [part for part in parts if isinstance(part, Tensor)]

    def is_formula(self, node: fx.Node) -> bool:
        """Whether the node gives numbers that follow from the symbols."""
        return self[node] is not None and not self.tensors(node)

    def _read(self, node: fx.Node, value: Any) -> Any:
        if isinstance(value, _SYMBOLIC):
            formula = value.node.expr
            if not formula.free_symbols <= self.sources.keys():
                return None
            return formula if formula.free_symbols else evaluate(formula, {})
        if isinstance(value, list | tuple):
            parts = tuple(p if type(p) is int else self._read(node, p) for p in value)
            are_numbers = all(isinstance(part, int | sympy.Basic) for part in parts)
            is_shape = are_numbers and isinstance(value, torch.Size)
            return parts if is_shape or {type(part) for part in parts} == {Tensor} else None
        is_plain = torch.is_tensor(value) and value.layout == torch.strided and not value.is_nested
        if not is_plain or id(value) in self._reshaped:
            return None
        shape, strides = self._read(node, value.shape), self._read(node, torch.Size(value.stride()))
        if shape is None or strides is None:
            return None
        sizes, steps = self._at_trace(shape), self._at_trace(strides)
        order, elements = order_of(sizes, steps), math.prod(sizes)
        span = 1 + sum((size - 1) * step for size, step in zip(sizes, steps, strict=True))
        dtype = value.dtype if value.is_cpu and not value.is_neg() else None
        storage = value.untyped_storage()._cdata
        if name_of(node) in _MAY_ALIAS or "dropout" in name_of(node):
            source = node.all_input_nodes[0].meta["example_value"].untyped_storage()._cdata
            self._bases[storage] = self._bases.get(source, source)
        storage = self._bases.get(storage, storage)
        return Tensor(node, shape, order, span == elements, elements, storage, dtype)


def _reshapes(node: fx.Node) -> bool:
    name = name_of(node)
    if not name.endswith("_") or name.startswith("_") or not hasattr(torch.ops.aten, name):
        return False
    packet = getattr(torch.ops.aten, name)
    return any(torch.Tag.inplace_view in getattr(packet, o).tags for o in packet.overloads())


class GraphCopy:
    """A new graph, into which nodes are copied together with whatever they still lack.

    A formula is worked out from the symbols, so the tensor that it measured need not exist.
    """

    def __init__(self, facts: Facts, inputs: Iterable[fx.Node]) -> None:
        self._facts = facts
        self.graph = fx.Graph()
        self.copies = {node: self.graph.placeholder(f"input_{i}") for i, node in enumerate(inputs)}

    def __call__(self, node: fx.Node) -> fx.Node:
        if node in self.copies:
            return self.copies[node]
        sources = self._facts.sources
        if self._facts.is_formula(node) and node not in sources.values():
            formula = _as_function(node, self._facts)
            copy = self.graph.call_function(formula, tuple(map(self, sources.values())))
        else:
            copy = self.graph.node_copy(node, self)
        self.copies[node] = copy
        return copy

    def function(
        self, nodes: Iterable[fx.Node], results: Iterable[fx.Node]
    ) -> Callable[..., Sequence[torch.Tensor]]:
        """It runs the nodes in their order, and then whatever else the results need."""
        for node in nodes:
            self(node)
        self.graph.output(tuple(map(self, results)))
        forward: Callable[..., Any] = fx.GraphModule(nn.Module(), self.graph).forward
        return forward


def _as_function(node: fx.Node, facts: Facts) -> Callable[..., Any]:
    """From the values of all the symbols to that of a formula."""
    example = node.meta["example_value"]
    kind = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}.get(type(example))

    @functools.lru_cache(64)
    def formula(*values: Any) -> Any:
        symbols = dict(zip(facts.sources, values, strict=True))
        return (kind or type(example))(evaluate(facts[node], symbols))

    return formula
