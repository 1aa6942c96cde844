"""Splits Dynamo's graph into partitions for padless and nodes for PyTorch.

A node that PyTorch runs may write into any tensor or change any setting, so nothing moves past
one. The nodes between two such form a stretch, and each partition lies within one stretch.
"""

import contextlib
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from padless._core import choose_partitions
from padless._options import Precision
from padless.torch import _translate_math, _translate_moves, _translate_windows  # noqa: F401
from padless.torch._facts import Facts, GraphCopy, name_of
from padless.torch._kernel import Kernel, log
from padless.torch._scope import DECLINED, Kind, Scope, is_setting, require, row_of

# As in HostCosts: entering a partition, starting one of PyTorch's nodes, and an element that it
# would write in a pass of its own. They are estimates.
_COSTS = (25000, 4000, 1.0)


class _SideEffect(Exception):
    pass


class _RefuseSideEffects(TorchDispatchMode):
    def __torch_dispatch__(
        self, op: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        # A norm's schema does not say that it updates its running statistics.
        updates = "_norm" in op.name() and any(map(torch.is_tensor, args[3:4]))
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        if op._schema.is_mutable or updates or is_random:
            raise _SideEffect
        return op(*args, **kwargs or {})


def _is_pure(node: fx.Node) -> bool:
    """Tries the node on Dynamo's examples, which have no elements."""
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), lambda n: n.meta["example_value"])
    call = getattr(torch.Tensor, node.target) if node.op == "call_method" else node.target
    fake_mode = next(filter(torch.is_tensor, tree_leaves(node.meta["example_value"]))).fake_mode
    with contextlib.suppress(_SideEffect, RuntimeError), fake_mode, _RefuseSideEffects():
        call(*args, **kwargs)
        return not name_of(node).endswith("_")  # requires_grad_ reaches no operator.
    return False


class Splitter:
    def __init__(
        self, module: fx.GraphModule, inputs: Sequence[Any], claims_all: bool, precision: Precision
    ) -> None:
        self._module, self._claims_all, self._precision = module, claims_all, precision
        self._facts = Facts(module.graph)
        self._places = {node: i for i, node in enumerate(module.graph.nodes)}
        self._aliases: dict[int, list[fx.Node]] = defaultdict(list)  # By storage, so far.
        placeholders = module.graph.find_nodes(op="placeholder", sort=True)
        self._copy = GraphCopy(self._facts, placeholders)

        # Dynamo tags the tensors that it finds in modules.
        held = module.graph.find_nodes(op="get_attr") + [
            node
            for node, x in zip(placeholders, inputs, strict=True)
            if isinstance(x, nn.Parameter) or hasattr(x, "_dynamo_static_input_type")
        ]
        self._weights = {node for node in held if self._is_static(node)}
        self._start_stretch()

    def split(self) -> fx.GraphModule:
        for node in self._module.graph.nodes:
            if node.op not in ("placeholder", "get_attr") and not self._facts.is_formula(node):
                self._place(node)
            for tensor in self._facts.tensors(node):
                self._aliases[tensor.storage].append(node)
        module = fx.GraphModule(self._module, self._copy.graph)
        # If Inductor's freezing is on, the weights are attributes. This is the fast way to those.
        vars(module).update(module._parameters | module._buffers)
        return module

    def _start_stretch(self) -> None:
        self._ours: dict[fx.Node, None] = {}  # These two are sets that keep their order.
        self._aside: dict[fx.Node, None] = {}  # Pure nodes that read only weights and sizes.
        self._constant = set(self._weights)  # Those of them that stay as long as the weights do.

    def _is_static(self, node: fx.Node) -> bool:
        shapes = [tensor.shape for tensor in self._facts.tensors(node)]
        return bool(shapes) and all(isinstance(size, int) for shape in shapes for size in shape)

    def _place(self, node: fx.Node) -> None:
        facts = self._facts
        reads = [n for n in node.all_input_nodes if not is_setting(facts[n])]
        is_aside = all(n in self._weights or n in self._aside or facts.is_formula(n) for n in reads)
        if is_aside and facts.tensors(node) and name_of(node) and _is_pure(node):
            self._aside[node] = None
            if self._constant.issuperset(reads) and self._is_static(node):
                self._constant.add(node)
            return
        try:
            Scope(facts, self._constant, facts.traced).translate(node)
            self._admit(node)
            self._ours[node] = None
        except DECLINED as reason:
            self._end_stretch()
            self._leave(node, str(reason))

    def _admit(self, node: fx.Node) -> None:
        """Checks what the node alone does not show. After a write in place, the later readers of
        the tensor are made to read the node."""
        for source in node.all_input_nodes:
            is_list = isinstance(self._facts[source], tuple) and not self._facts.is_formula(source)
            require(not is_list or source in self._ours, "PyTorch makes the list that it reads")
        if self._is_view(node):
            return
        result = self._facts.tensors(node)[0]
        if not (aliases := self._aliases[result.storage]):
            return
        # It writes in place. That is a new value like any other, if no one could tell.
        target = node.all_input_nodes[0]
        require(aliases[0] in self._ours, "it writes into a tensor that PyTorch holds")
        is_whole = result.is_dense and result.elements == self._elements(aliases[:1])
        require(is_whole, "it writes into a part of a tensor")
        for alias in aliases:
            is_read = any(self._places[user] >= self._places[node] for user in self._readers(alias))
            require(alias is target or not is_read, "it writes into a tensor that has other views")
        target.replace_all_uses_with(node, lambda user: self._places[user] > self._places[node])

    def _readers(self, node: fx.Node) -> list[fx.Node]:
        return [user for user in node.users if not self._facts.is_formula(user)]

    def _is_view(self, node: fx.Node) -> bool:
        first = self._aliases[self._facts.tensors(node)[0].storage][:1]
        return row_of(node).kind is Kind.VIEW and first not in ([], [node])

    def _leave(self, node: fx.Node, reason: str) -> None:
        if node.op != "output":
            what = getattr(node.target, "__name__", node.target)
            log.info('leaves %s "%s": %s', what, node.name, reason)
        self._copy(node)

    def _end_stretch(self) -> None:
        partitions, left = self._choose_partitions()
        stretch = self._aside | self._ours
        # PyTorch makes each view that is read outside, so that it shares memory as it should.
        exported = set()
        for node in sorted(stretch, key=self._places.__getitem__, reverse=True):
            if node in left or all(n in stretch and n not in left for n in self._readers(node)):
                continue
            if node in self._aside:
                left[node] = "it reads only weights and sizes"
            elif self._is_view(node):
                left[node] = "it is a view that PyTorch reads"
            else:
                exported.add(node)
        for nodes in partitions:
            if outputs := [node for node in nodes if node in exported]:
                self._take(nodes, outputs)
        for node in sorted(left, key=self._places.__getitem__):
            self._leave(node, left[node])
        self._start_stretch()

    def _choose_partitions(self) -> tuple[list[list[fx.Node]], dict[fx.Node, str]]:
        """Also gives the nodes that are in none, with the reason."""
        ours = list(self._ours)
        reads = {
            node: [n for n in node.all_input_nodes if n not in self._constant] for node in ours
        }
        numbers = {
            n: i
            for i, n in enumerate({**self._ours, **{n: None for r in reads.values() for n in r}})
        }
        values = [
            (
                i if node in self._ours else None,
                self._elements([node]),
                not self._ours.keys() >= set(self._readers(node)),
            )
            for node, i in numbers.items()
        ]
        nodes = [([numbers[n] for n in reads[node]], self._saving(node)) for node in ours]
        partitions, obstacles = choose_partitions(
            nodes, values, None if self._claims_all else _COSTS
        )
        left = {node: obstacle for node, obstacle in zip(ours, obstacles, strict=True) if obstacle}
        return [[ours[i] for i in partition] for partition in partitions], left

    def _elements(self, nodes: Sequence[fx.Node]) -> int:
        return sum(tensor.elements for node in nodes for tensor in self._facts.tensors(node))

    def _saving(self, node: fx.Node) -> float:
        if row_of(node).kind is Kind.OPERATOR:  # Enough for a partition of its own.
            return _COSTS[0] + self._elements([node, *node.all_input_nodes])
        return 0 if self._is_view(node) else self._elements([node])

    def _take(self, nodes: list[fx.Node], outputs: list[fx.Node]) -> None:
        log.info('takes %d nodes from "%s"', len(nodes), nodes[0].name)
        kernel = Kernel(self._facts, self._constant, nodes, outputs, self._precision)
        graph = self._copy.graph
        call = graph.call_function(kernel.run, tuple(map(self._copy, kernel.arguments)))
        for i, node in enumerate(outputs):
            self._copy.copies[node] = graph.call_function(operator.getitem, (call, i))
