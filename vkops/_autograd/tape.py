"""The tape: the interpreter that records calls for reverse-mode differentiation."""

from collections.abc import Mapping, Sequence
from typing import Any

from vkops._array import Array
from vkops._array.history import History, Source, share_history, source_of
from vkops._autograd.graph import Link, Node, Passage, SavingNode, link_of
from vkops._autograd.leaves import Leaf
from vkops._autograd.totals import Total
from vkops._core.interpreter import Interpreter, Operand, Params
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._core.vjp import is_complex
from vkops._dtypes import is_inexact
from vkops._kernels.elementwise.pointwise import ASSIGN, COPY, PointwisePrimitive
from vkops._layout import View, contiguous, joined_offset
from vkops._runtime.device import Device
from vkops._tracing import state


class PrimitiveNode(SavingNode):
    """A call of a primitive. If that writes, the result is the target's new values."""

    __slots__ = ("_params", "_rule", "_views")

    def __init__(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        results: Sequence[Array],
    ) -> None:
        links = [link_of(operand) for operand in operands]
        self._rule = primitive.vjp and primitive.vjp.chosen_for(operands)
        self._params = params
        self._views = [x._view if isinstance(x, Array) else None for x in operands]
        values = (*operands, *results)
        kept = self._rule.demand(tuple(map(bool, links))).kept if self._rule else ()
        super().__init__(primitive.name, links, {place: values[place] for place in kept})

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        rule = self._rule
        demand = rule and rule.demand(tuple(needs))
        if not (rule and demand and demand.covered and demand.seeded.issuperset(gradients)):
            return super().vjp(gradients, needs)
        if not rule.takes_complex and any(map(is_complex, (*self._views, *gradients.values()))):
            raise RuntimeError(
                f"backward: {self.name} is not differentiable on complex arrays; "
                "detach its operands"
            )
        return rule(gradients, demand, self.restored(), self._views, self._params)


class Write(Node):
    """A root after a write to a part of it. The links are the root before, and the new values."""

    __slots__ = ("_part", "_root")

    def __init__(self, before: Source | None, values: Source, root: View, part: View) -> None:
        whole = contiguous(part.shape, part.dtype)
        super().__init__(
            "a write", [before and Link(before, root, root), Link(values, whole, whole)]
        )
        self._root, self._part = root, part

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        total = Total(self._root, gradients[0])
        part = total.part(self._part)
        inside = COPY(part)
        part[...] = 0
        return [total.value, inside]


class Tape(Interpreter):
    """Makes each call the source of what it gives and changes, if an operand requires gradients."""

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        for operand in operands:
            history = operand._history if isinstance(operand, Array) else None
            if history and history.source and state.grad_enabled:
                return self._record(primitive, operands, params, device)
        return self.below.apply(primitive, operands, params, device)

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        result = self.below.view(primitive, x, params)
        share_history(x, result)
        return result

    def moved(self, x: Array, copy: Array) -> None:
        if (link := link_of(x)) and state.grad_enabled:
            Passage("to_device", [link], x.device).attach([copy])

    def _record(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        targets = [x for x in operands[: primitive.writes] if isinstance(x, Array)]
        for target in targets:
            _check_writable(primitive.name, target)
        twin = primitive.out_of_place if isinstance(primitive, PointwisePrimitive) else None
        if twin and primitive is not ASSIGN:
            memory, inputs = targets[0]._buffer, operands[1:]
            if _needs_no_copy(twin, targets[0], inputs, params):
                self.below.apply(primitive, operands, params, device)
                _record_write(targets[0], Source(PrimitiveNode(twin, inputs, params, targets)))
                return []
            # The op's rule may need the values that the write is about to replace.
            inputs = [
                COPY(x) if isinstance(x, Array) and x._buffer is memory else x for x in inputs
            ]
            return ASSIGN.results(targets[0], *self.apply(twin, inputs, params, device))

        results = self.below.apply(primitive, operands, params, device)
        if any(is_inexact(each._view.dtype) for each in (*results, *targets)):
            node = PrimitiveNode(primitive, operands, params, results)
            node.attach(results)
            for output, target in enumerate(targets, len(results)):
                if is_inexact(target.dtype):
                    _record_write(target, Source(node, output))
        return results


def _needs_no_copy(op: Primitive, target: Array, inputs: Sequence[Operand], params: Params) -> bool:
    """Whether the target, a whole root, can be the op's result, and its rule needs none of it."""
    rule, history = op.vjp, target._history
    if not rule or not history or not history.has_root(target):
        return False
    kept = rule.chosen_for(inputs).demand(tuple(link_of(x) is not None for x in inputs)).kept
    saved = (x for place, x in enumerate(inputs) if place in kept and isinstance(x, Array))
    same_dtype = dict(params).get("dtype") is target.dtype
    return same_dtype and all(x._buffer is not target._buffer for x in saved)


def _check_writable(op: str, target: Array) -> None:
    source = source_of(target)
    if source and isinstance(source.node, Leaf):
        raise RuntimeError(
            f"{op}: a leaf that requires gradients can be changed only under vkops.no_grad()"
        )
    if target._history and target._history.view.is_broadcast:
        raise ValueError(f"{op}: a broadcast view is read-only")


def _record_write(target: Array, values: Source) -> None:
    history = target._history = target._history or History(target)
    root = joined_offset(history.base, history.view)
    part = joined_offset(target._base, target._view)
    history.source = values if part == root else Source(Write(history.source, values, root, part))
