"""Packs the elements along an axis into the bits of bytes, and unpacks them."""

import math
from typing import Any

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._layout import View, ceil_div, check_limits
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of


def _infer(device: Device, x: View, axis: int, length: int, big_endian: bool) -> View:
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    check_limits(shape)
    return fresh(shape, _dtypes.uint8)


def _pack(plan: Plan, x: View, axis: int, length: int, big_endian: bool) -> View:
    """`length` is that of the result's axis: a byte for every eight elements, or part of eight."""
    packed = plan.allocate(_infer(plan.device, x, axis, length, big_endian))
    source = as_contiguous(plan, x if x.dtype.itemsize == 1 else cast(x, _dtypes.bool_))
    fields = {"source": source, "target": packed, "big_endian": big_endian}
    _launch(plan, "pack", packed, axis, x.shape[axis], fields)
    return packed


def _unpack(plan: Plan, x: View, axis: int, length: int, big_endian: bool) -> View:
    """The first `length` bits along the axis. Those past the last byte are 0."""
    result = plan.allocate(_infer(plan.device, x, axis, length, big_endian))
    if length > 8 * x.shape[axis]:
        assign(plan, [result], [result.dtype.type(0)])
    packed = as_contiguous(plan, x.sliced(axis, 0, min(x.shape[axis], ceil_div(length, 8))))
    fields = {"source": packed, "target": result, "big_endian": big_endian}
    _launch(plan, "unpack", packed, axis, length, fields)
    return result


def _launch(
    plan: Plan, move: str, packed: View, axis: int, bits: int, fields: dict[str, Any]
) -> None:
    if packed.size:
        plan.launch(
            "indexing/bits",
            ceil_div(packed.size, workgroup_of("indexing/bits", plan.device)),
            links={"move": move},
            work=8 * packed.size,
            inner=divisor(math.prod(packed.shape[axis + 1 :])),
            bytes=divisor(packed.shape[axis]),
            count=packed.size,
            bits=bits,
            **fields,
        )


PACK_BITS = Primitive("packbits", _pack, infer=_infer, vjp=None)
UNPACK_BITS = Primitive("unpackbits", _unpack, infer=_infer, vjp=None)
