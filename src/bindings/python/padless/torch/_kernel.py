"""Building and running one partition."""

import ctypes
import functools
import logging
import weakref
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import fx

from padless._core import ForeignThreads, HostedGraph, HostedPlan
from padless._options import Precision
from padless.torch._facts import (
    Facts,
    GraphCopy,
    Order,
    Size,
    Symbols,
    dense_strides,
    evaluate,
    order_of,
)
from padless.torch._scope import DECLINED, Scope, is_setting, require
from padless.torch._weights import Watch, address_of, identity_of

log = logging.getLogger("padless.torch")

_MAX_PLANS = 16  # For each set of weights.
_MAX_STATES = 128  # Sets of weights. One piece of code may serve every block of a network.
# Weights that are new in so many calls in a row are not packed until they are seen again.
_MAX_CHANGES = 4

# PyTorch's idle threads spin, so padless runs on those if it can.
_GOMP_PARALLEL = ctypes.cast(
    getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", 0), ctypes.c_void_p
).value


def _threads() -> int | ForeignThreads:
    count: int = torch.get_num_threads()
    return ForeignThreads(count, _GOMP_PARALLEL) if count > 1 and _GOMP_PARALLEL else count


def is_watched() -> bool:
    """Whether a tracer or a transform needs to see PyTorch's own operators."""
    return bool(
        torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


_Form = tuple[Sequence[int], torch.dtype | None]


def _form_of(x: torch.Tensor) -> _Form:
    return x.shape, x.dtype if x.is_cpu else None


@dataclass(eq=False)
class _Build:
    """The last three are those of the Scope that recorded it."""

    graph: HostedGraph
    precision: Precision
    storages: frozenset[int]
    output_orders: list[Order]
    sizes: tuple[Size, ...]
    assumed: dict[Size, Any]
    least: dict[Size, int]


# Dynamo traces a model several times, and each trace has kernels of its own. A new build takes
# the packed weights of those that were made from the same tensors.
_builds: weakref.WeakSet[_Build] = weakref.WeakSet()


class _Call(NamedTuple):
    plan: HostedPlan
    input_forms: list[_Form]
    output_layouts: list[tuple[tuple[int, ...], tuple[int, ...]]]  # Shapes and strides.


@dataclass
class _State:
    """All that rests on one set of weights."""

    watch: Watch
    builds: list[_Build] = field(default_factory=list)
    calls: dict[tuple[Any, ...], _Call | None] = field(default_factory=dict)  # By the symbols.


class Kernel:
    """`run` takes the values of `arguments`, and returns those of the outputs."""

    def __init__(
        self,
        facts: Facts,
        constant: Container[fx.Node],
        nodes: Sequence[fx.Node],
        outputs: Sequence[fx.Node],
        precision: Precision,
    ) -> None:
        self._facts, self._constant, self._precision = facts, constant, precision
        self._nodes, self._outputs = nodes, [facts[node] for node in outputs]
        self._states: dict[tuple[object, ...], _State] = {}
        self._changes = 0
        self._output_orders: dict[tuple[bool, ...], list[Order]] = {}

        trial = self._record(facts.traced)
        self._inputs, self._arrays, self._sizes = (
            trial.inputs,
            list(trial.arrays),
            list(trial.least),
        )
        symbols, inputs = list(facts.sources.values()), [x.node for x in self._inputs]
        weights = self._leaves_of(self._arrays)
        known = {*nodes, *inputs, *self._arrays}
        # Only PyTorch reads these, as it does the other tensor of view_as.
        others = [
            n for node in nodes for n in node.all_input_nodes if n not in known and facts.tensors(n)
        ]
        self.arguments = [*symbols, *inputs, *others, *weights]
        self._symbol_places = slice(len(symbols))
        self._input_places = slice(len(symbols), len(symbols) + len(inputs))
        self._weight_places = slice(len(self.arguments) - len(weights), None)

        self._compute_arrays = GraphCopy(facts, self.arguments).function([], self._arrays)
        self._run_in_pytorch = GraphCopy(facts, self.arguments).function(nodes, outputs)

    def run(self, *arguments: Any) -> Sequence[torch.Tensor]:
        call = None if is_watched() else self._call_for(arguments)
        inputs = arguments[self._input_places]
        # An operator of someone else's may not give what it promised Dynamo.
        if call is None or list(map(_form_of, inputs)) != call.input_forms:
            return self._run_in_pytorch(*arguments)
        dense = [
            x.permute(fact.order).contiguous() for x, fact in zip(inputs, self._inputs, strict=True)
        ]
        outputs = [
            torch.empty_strided(*layout, dtype=y.dtype, device="cpu")
            for layout, y in zip(call.output_layouts, self._outputs, strict=True)
        ]
        call.plan.run([*map(address_of, dense), *map(address_of, outputs)], _threads())
        return outputs

    def _leaves_of(self, constants: Iterable[fx.Node]) -> list[fx.Node]:
        """The weights that these are, or are computed from."""
        found = list(constants)
        for node in found:  # It grows on the way.
            found += [n for n in node.all_input_nodes if n not in found and self._facts.tensors(n)]
        return [node for node in found if node.op in ("placeholder", "get_attr")]

    def _call_for(self, arguments: tuple[Any, ...]) -> _Call | None:
        values, weights = arguments[self._symbol_places], arguments[self._weight_places]
        identity, states = identity_of(weights), self._states
        state = outdated = states.get(identity)
        if state is not None and state.watch.finds_unchanged(weights):
            self._changes = 0
        else:
            state = states[identity] = _State(Watch(weights, lambda _: states.pop(identity, None)))
            if len(states) > _MAX_STATES:
                states.pop(next(iter(states)), None)
            self._changes += 1
            if self._changes > _MAX_CHANGES:
                return None
        calls = state.calls
        if values not in calls:
            try:
                call: _Call | None = self._prepare(state, arguments)
            except DECLINED as reason:
                log.info('leaves the nodes from "%s" at these sizes: %s', self._nodes[0], reason)
                call = None
            # Another thread may be reading the old one.
            calls = state.calls = dict([*calls.items(), (values, call)][-_MAX_PLANS:])
        del outdated  # Until here, a new build could take the packed weights that had not changed.
        return calls[values]

    def _prepare(self, state: _State, arguments: tuple[Any, ...]) -> _Call:
        symbols = dict(zip(self._facts.sources, arguments[self._symbol_places], strict=True))
        at: Callable[[Any], Any] = functools.cache(lambda formula: evaluate(formula, symbols))
        orders = self._learn_output_orders(tuple(at(size) == 1 for size in self._sizes), arguments)
        for build in state.builds:
            if build.output_orders == orders and all(at(f) == v for f, v in build.assumed.items()):
                break
        else:
            build = self._build(symbols, orders, arguments)
            state.builds = [build, *state.builds][:_MAX_PLANS]
        require(all(at(size) >= n for size, n in build.least.items()), "they are a special case")
        input_shapes = [[at(x.shape[axis]) for axis in x.order] for x in self._inputs]
        plan = build.graph.plan(input_shapes, list(map(at, build.sizes)))
        layouts = []
        for y, order, ours in zip(self._outputs, orders, plan.output_shapes(), strict=True):
            shape = tuple(map(at, y.shape))
            require(ours == tuple(shape[axis] for axis in order), "an output has another shape")
            layouts.append((shape, dense_strides(shape, order)))
        if log.isEnabledFor(logging.DEBUG):
            log.debug("plan\n%s", plan.describe())
        return _Call(plan, [(tuple(map(at, x.shape)), x.dtype) for x in self._inputs], layouts)

    def _learn_output_orders(self, ones: tuple[bool, ...], arguments: Sequence[Any]) -> list[Order]:
        """Dynamo's guess at whether the channels come last is sometimes wrong, so PyTorch shows us
        once, and raises any error that follows. Its choice depends on the sizes only by which of
        them are 1."""
        if ones not in self._output_orders:
            outputs = self._run_in_pytorch(*arguments)
            self._output_orders[ones] = [order_of(y.shape, y.stride()) for y in outputs]
        return self._output_orders[ones]

    def _build(self, symbols: Symbols, orders: list[Order], arguments: Sequence[Any]) -> _Build:
        with torch.no_grad():
            computed = (x.contiguous() for x in self._compute_arrays(*arguments))
            arrays = dict(zip(self._arrays, computed, strict=True))
        for node, x in arrays.items():
            expected = self._facts[node].shape, torch.float32
            require(_form_of(x) == expected, "its weights have changed form")
        scope = self._record(symbols, arrays)
        for y, order in zip(self._outputs, orders, strict=True):
            scope.output(scope.transpose(scope.value(y, y.dtype), order))
        # The arrays may have been computed with any of the settings.
        assumed = scope.assumed | {
            name: value for name, value in symbols.items() if is_setting(name)
        }
        storages = frozenset(id(x.untyped_storage()) for x in arguments[self._weight_places])
        related = [
            b for b in list(_builds) if b.precision == self._precision and b.storages & storages
        ]
        graph = scope.host([build.graph for build in related])
        build = _Build(
            graph, self._precision, storages, orders, tuple(scope.sizes), assumed, scope.least
        )
        _builds.add(build)
        return build

    def _record(self, symbols: Symbols, arrays: dict[fx.Node, torch.Tensor] | None = None) -> Scope:
        scope = Scope(self._facts, self._constant, symbols, arrays, self._precision)
        for node in self._nodes:
            scope.translate(node)
        return scope
