"""The value of one rank in each window."""

import math
from typing import Any

import numpy as np

from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import TUNED_SIZE, as_contiguous
from vkops._kernels.filters.fold import corner_fields
from vkops._kernels.filters.stencil import Stencil, tiles_for
from vkops._kernels.sort.radix import Order
from vkops._layout import Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of
from vkops._runtime.launch import Scalar

# The most taps that rank_tiles.comp sorts. NVIDIA's driver takes nearly a minute to compile 49.
MAX_SORTED = 32
# The most taps that rank_any.comp reads for a window in one launch.
MAX_READS = 1 << 18


def can_sort(device: Device, shape: Shape, dtype: DType, stencil: Stencil) -> bool:
    """Whether to use RANK, which has a pipeline for each number of taps and each rank."""
    taps = int(np.count_nonzero(stencil.present()))
    worthwhile = taps <= (MAX_SORTED if math.prod(shape) >= TUNED_SIZE else 9)
    return worthwhile and tiles_for(device, shape, stencil, dtype.itemsize, True) is not None


def _key_fields(dtype: DType) -> dict[str, Any]:
    order = Order().fields(dtype)
    return {
        "SIZE": dtype.itemsize,
        "RESULT_SIZE": dtype.itemsize,
        "SIGN": order["sign"],
        "INFINITE": order["infinity"],
    }


def _ranked(device: Device, x: View, fill: Scalar, stencil: Stencil, rank: int) -> View:
    return fresh(x.shape, x.dtype)


def _ranked_padded(device: Device, padded: View, offsets: View, shape: Shape, rank: int) -> View:
    return fresh(shape, padded.dtype)


def _rank(plan: Plan, x: View, fill: Scalar, stencil: Stencil, rank: int) -> View:
    result = plan.allocate(_ranked(plan.device, x, fill, stencil, rank))
    tiles = tiles_for(plan.device, x.shape, stencil, x.dtype.itemsize, True)
    assert tiles is not None
    present = stencil.present().reshape([axis.taps for axis in tiles.slides])
    plane = tiles.staged_rows // len(present) * tiles.pitch
    offsets = np.argwhere(present) @ (plane, tiles.pitch, tiles.channels)
    plan.launch(
        "filters/rank_tiles",
        tiles.total,
        links={"widen": "to_key"},
        work=x.size * len(offsets) * 2,
        TAPS=len(offsets),
        RANK=rank,
        x=as_contiguous(plan, x),
        result=result,
        fill=fill,
        taps={"offset": offsets.tolist()},
        **tiles.fields(stencil.mode),
        **_key_fields(x.dtype),
    )
    return result


def _rank_padded(plan: Plan, padded: View, offsets: View, shape: Shape, rank: int) -> View:
    result = plan.allocate(_ranked_padded(plan.device, padded, offsets, shape, rank))
    corners = corner_fields(plan, padded, shape)
    bits = 2 * (MAX_READS // offsets.size)
    for high in range(8 * padded.dtype.itemsize, 0, -bits):
        plan.launch(
            "filters/rank_any",
            ceil_div(result.size, workgroup_of("filters/rank_any", plan.device)),
            work=result.size * offsets.size * min(bits, high),
            offsets=offsets,
            result=result,
            taps=offsets.size,
            rank=rank,
            high=high,
            low=max(high - bits, 0),
            **corners,
            **_key_fields(padded.dtype),
        )
    return result


RANK = Primitive("ndimage_rank", _rank, infer=_ranked, vjp=None)
RANK_PADDED = Primitive("ndimage_rank_padded", _rank_padded, infer=_ranked_padded, vjp=None)
