"""The builder that PyTorch's nodes are translated onto, and the table of translations."""

import ctypes
import enum
import inspect
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import sympy
import torch
from numpy.typing import NDArray
from torch import fx

from padless._core import FrontEnd, GraphSize, GraphValue
from padless._options import Precision
from padless.torch._facts import Facts, Size, Symbols, Tensor, evaluate, name_of
from padless.torch._weights import address_of

# What a translation or the builder raises for a node that padless cannot take.
DECLINED = (NotImplementedError, TypeError, ValueError)

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Kind(enum.Enum):
    VIEW = enum.auto()  # In PyTorch its result may share its input's memory.
    TEST = enum.auto()  # As the next, but it gives truth values.
    PASS = enum.auto()  # It gains by fusion alone. If it shares that memory, it writes in place.
    OPERATOR = enum.auto()  # It gains by itself.


class Row(NamedTuple):
    kind: Kind
    translate: Callable[..., Any]


_ROWS: dict[str, Row] = {}


def takes(names: str, kind: Kind = Kind.PASS) -> Callable[[_Function], _Function]:
    """Enters a translation for PyTorch's functions and methods of these names.

    It has their parameters after the scope, so a call with any other is declined. A PASS also
    serves the name with a trailing underscore.
    """

    def enter(translate: _Function) -> _Function:
        for name in names.split():
            _ROWS[name] = Row(kind, translate)
            if kind is Kind.PASS:
                _ROWS[name + "_"] = _ROWS[name]
        return translate

    return enter


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NotImplementedError(reason)


def row_of(node: fx.Node) -> Row:
    require(name_of(node) in _ROWS, "padless has no such node")
    return _ROWS[name_of(node)]


def is_setting(formula: Any) -> bool:
    """Whether it follows from floats alone, such as an epsilon, and from no size."""
    return isinstance(formula, sympy.Basic) and not any(s.is_integer for s in formula.free_symbols)


class Scope(FrontEnd):
    """Records nodes for these values of the symbols, and notes for which others that holds.

    `weights` has the values of the `constant` nodes that are read. A trial does without.
    """

    def __init__(
        self,
        facts: Facts,
        constant: Container[fx.Node],
        symbols: Symbols,
        weights: Mapping[fx.Node, torch.Tensor] | None = None,
        precision: Precision = "default",
    ) -> None:
        super().__init__(precision)
        self._facts, self._constant = facts, constant
        self._symbols, self._weights = symbols, weights
        self._values: dict[fx.Node, Any] = {}
        self.result: Any = None  # The facts of the node that is being translated.

        self.inputs: list[Tensor] = []
        self.arrays: dict[fx.Node, NDArray[np.float32]] = {}
        self.sizes: dict[Size, GraphSize] = {}  # The graph's size inputs.
        self.assumed: dict[Size, Any] = {}  # The graph serves where these have these values.
        self.least: dict[Size, int] = {}  # PyTorch is needed where one of these is less.

    def translate(self, node: fx.Node) -> None:
        row, results = row_of(node), self._facts.tensors(node)
        require(results, "its result is not a tensor of known sizes")
        for result in results:
            self._check(result, torch.bool if row.kind is Kind.TEST else torch.float32)
            for size in result.shape:
                self.at_least(size, 1)
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), self._argument)
        numpy_names = {"axis": "dim", "keepdims": "keepdim"}
        kwargs = {numpy_names.get(name, name): value for name, value in kwargs.items()}
        try:
            inspect.signature(row.translate).bind(self, *args, **kwargs)
        except TypeError as error:
            raise NotImplementedError(f"its arguments are unknown: {error}") from None
        self.result = self._facts[node]
        self._values[node] = row.translate(self, *args, **kwargs)

    def _argument(self, node: fx.Node) -> Any:
        fact = self._facts[node]
        require(fact is not None, "an argument's type or sizes are not known")
        return self.number(fact) if is_setting(fact) else fact

    @staticmethod
    def _check(tensor: Tensor, dtype: torch.dtype | None = torch.float32) -> None:
        require(isinstance(tensor, Tensor), "an argument is not a tensor")
        require(
            tensor.dtype is dtype, f"a tensor is not {str(dtype).removeprefix('torch.')} on the CPU"
        )
        require(tensor.elements > 0, "a tensor is empty")

    # ---- Tensors

    def value(self, x: Tensor | float, dtype: torch.dtype | None = torch.float32) -> GraphValue:
        if isinstance(x, int | float):
            return self.scalar(x)
        self._check(x, dtype)
        if x.node not in self._values:
            require(self._facts[x.node] is x, "it is a part of another node's result")
            # Only a scale or a shift gains from being folded. A larger buffer may be a state.
            is_list = sum(size != 1 for size in x.shape) <= 1
            if x.node in self._constant and is_list and dtype is torch.float32:
                self._values[x.node] = self.lend(self.floats(x))
            else:
                self.inputs.append(x)
                inverse = [x.order.index(axis) for axis in range(x.rank)]
                stored = self.input(x.rank, "uint8" if dtype is torch.bool else "float32")
                self._values[x.node] = self.transpose(stored, inverse)
        value: GraphValue = self._values[x.node]
        return value

    def part(self, parts: Sequence[Tensor], index: int) -> GraphValue:
        """Of a node that gives several tensors."""
        if parts[0].node not in self._values:  # A trial looks at one node alone.
            return self.input(parts[index].rank)
        value: GraphValue = self._values[parts[0].node][index]
        return value

    def truth(self, x: Tensor) -> GraphValue:
        require(isinstance(x, Tensor), "a condition is not a tensor")
        return self.value(x, torch.bool)

    def are_arrays(self, *tensors: Tensor | None) -> bool:
        """Whether each that is there is constant, or else one of the graph's own inputs."""
        return all(
            (x.node in self._constant or x.node.op == "placeholder")
            and all(isinstance(size, int) for size in x.shape)
            for x in tensors
            if x is not None
        )

    def array(self, x: Tensor) -> NDArray[np.float32]:
        """Weights that are packed before a run."""
        self._check(x)
        require(self.are_arrays(x), "its weights are not constant")
        if x.node in self.arrays:
            return self.arrays[x.node]
        if self._weights is None:
            self.arrays[x.node] = np.zeros(x.shape, np.float32)
        else:
            memory = (ctypes.c_float * x.elements).from_address(address_of(self._weights[x.node]))
            self.arrays[x.node] = np.ctypeslib.as_array(memory).reshape(x.shape)
        return self.arrays[x.node]

    def floats(self, x: Tensor) -> tuple[int, Sequence[int]]:
        return self.array(x).ctypes.data, x.shape

    # ---- Numbers

    def size(self, size: Size) -> int | GraphSize:
        if isinstance(size, int):
            return size
        if size not in self.sizes:
            self.sizes[size] = self.size_input()
        return self.sizes[size]

    def shape(self, sizes: Sequence[Size]) -> list[int | GraphSize]:
        return [self.size(size) for size in sizes]

    def like_result(self, x: GraphValue) -> GraphValue:
        return self.reshape(x, self.shape(self.result.shape))

    def number(self, formula: Any) -> Any:
        """Its value, for an option. Each new value costs a build, which packs nothing again."""
        if isinstance(formula, sympy.Basic):
            return self.assumed.setdefault(formula, self.likely(formula))
        return formula

    def likely(self, formula: Any) -> Any:
        """Its value, where only speed depends on that."""
        return evaluate(formula, self._symbols)

    def at_least(self, size: Size, least: int) -> None:
        """For sizes that PyTorch refuses, or treats in a way of its own."""
        if isinstance(size, int):
            require(size >= least, "its sizes are a special case")
        else:
            self.least[size] = max(least, self.least.get(size, least))
