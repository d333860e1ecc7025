"""The interpreter that turns ops on symbolic shapes into ops on padded arrays.

It lies between the tape and the trace. So autograd and every op see only true lengths, and the
trace only static ones.
"""

from collections.abc import Sequence
from typing import Any, cast

import vkops as vk
from vkops._array import Array, array_on
from vkops._core.interpreter import Interpreter, Operand, Params
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._dtypes import as_dtype
from vkops._jit.dynamic.buckets import bucketed, settled
from vkops._jit.dynamic.padding import Padding
from vkops._jit.dynamic.rules import PaddedCall, has_symbols, rule_for, unsupported
from vkops._kernels.elementwise.assembly import ASSEMBLE
from vkops._kernels.elementwise.pointwise import COPY, PointwisePrimitive
from vkops._layout import Shape, check_limits, is_dynamic, split_offset
from vkops._promotion import type_of
from vkops._runtime.device import Device, default_device
from vkops._runtime.launch import Scalar
from vkops._symbolic import is_symbolic
from vkops._tracing import TracedMemory, watch


class Bounded(Interpreter):
    """Passes on ops of static shape. Each primitive's `infer` gives the true shapes of the rest."""

    def __init__(self, below: Interpreter) -> None:
        super().__init__(below)
        self._padding = Padding()

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        was_dynamic, view = is_dynamic(x._view), primitive.infer(x._view, **params)
        if not (was_dynamic or is_dynamic(view)):
            return self.below.view(primitive, x, params)
        if not was_dynamic:
            watch(x)
            self._padding.allow(x)
        view = settled(view)
        check_limits(view.shape)
        shift, view = (0, view) if is_dynamic(view) else split_offset(view)
        return array_on(x._device, x._buffer, x._base + shift, view)

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        arrays = [x for x in operands if isinstance(x, Array)]
        if not (any(is_dynamic(x._view) for x in arrays) or has_symbols(params)):
            return self.below.apply(primitive, operands, params, device)
        device = device or (arrays[0].device if arrays else default_device())
        described = [
            x._view.in_slot(i) if isinstance(x, Array) else Scalar(as_dtype(type_of(x)), i)
            for i, x in enumerate(operands)
        ]
        inferred = primitive.inferred(device, described, params)
        shapes = [tuple(map(bucketed, view.shape)) for view in inferred]
        if primitive is ASSEMBLE:
            return [self._assembled(operands, device, **dict(params))]
        if isinstance(primitive, PointwisePrimitive) and primitive.out_of_place:
            (value,) = self.apply(primitive.out_of_place, _detached(operands[1:]), params, device)
            self._padding.write(arrays[0], value)
            return []

        has_lengths = any(is_symbolic(x.shape) for x in arrays) or has_symbols(params)
        rule = rule_for(primitive) if has_lengths else PaddedCall.run
        given = list(operands)
        targets = {i: x for i, x in enumerate(arrays[: primitive.writes]) if is_dynamic(x._view)}
        for place, target in targets.items():
            given[place] = self.apply(COPY, [target], (), device)[0]
        call = PaddedCall(primitive, given, dict(params), device, self._padding, self.below)
        results = rule(call)
        for place, target in targets.items():
            self._padding.write(target, cast(Array, given[place]))
        return [self._shown(x, shape) for x, shape in zip(results, shapes, strict=True)]

    def _shown(self, padded: Array, shape: Shape) -> Array:
        """A new result, with its true lengths."""
        if not all(length <= size for length, size in zip(shape, padded.shape, strict=True)):
            raise unsupported("a result that outgrows its padding")
        self._padding.allow(padded)
        cast(TracedMemory, padded._buffer).is_padded = is_symbolic(shape)
        return array_on(
            padded.device, padded._buffer, padded._base, padded._view._replace(shape=shape)
        )

    def _assembled(self, pieces: Sequence[Operand], device: Device, **params: Any) -> Array:
        result = vk.empty(params["shape"], params["dtype"], device=device)
        for piece, box in zip(_detached(pieces), params["boxes"], strict=True):
            result[tuple(slice(start, start + length) for start, length in box)] = piece
        return result.detach()


def _detached(operands: Sequence[Operand]) -> list[Operand]:
    """The tape has seen the op already, and must not see its parts."""
    return [x.detach() if isinstance(x, Array) else x for x in operands]
