"""Finds a mask's true elements by stream compaction.

It takes two steps, between which the host learns their number.
"""

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.reduce.scan import scan
from vkops._layout import ALIGNMENT, Shape, View, ceil_div
from vkops._runtime.device import Device
from vkops._runtime.kernel import workgroup_of

# Of shaders/indexing/nonzero.comp: an invocation's elements, and the tiles that a workgroup counts.
LANES = 16
TILES_COUNTED = 4


def _infer_counts(device: Device, x: View) -> tuple[View, View]:
    tile = LANES * workgroup_of("indexing/nonzero", device)
    tiles = ceil_div(x.size, tile)
    return fresh((tiles * tile // 8,), _dtypes.uint8), fresh((tiles,), _dtypes.uint32)


def count_tiles(plan: Plan, x: View) -> tuple[View, View]:
    """A bit for each element of a non-empty array, and how many are set up to each tile's end."""
    mask = as_contiguous(plan, cast(x, _dtypes.bool_), ALIGNMENT)
    bits, counts = map(plan.allocate, _infer_counts(plan.device, x))
    plan.launch(
        "indexing/nonzero",
        ceil_div(counts.size, TILES_COUNTED),
        links={"visit": "count"},
        mask=mask,
        tile_ends=None,
        target=counts,
        bits=bits,
        axes=None,
        size=mask.size,
        tiles=counts.size,
        found=0,
    )
    return bits, scan(plan, "add", counts, 0)


def _infer_list(
    device: Device, bits: View, tile_ends: View, found: int, shape: Shape, dtype: DType
) -> View:
    return fresh((len(shape), found), dtype)


def list_true(
    plan: Plan, bits: View, tile_ends: View, found: int, shape: Shape, dtype: DType
) -> View:
    """[len(shape), found]: the coordinates in `shape` of what `count_tiles` counted."""
    result = plan.allocate(_infer_list(plan.device, bits, tile_ends, found, shape, dtype))
    if found:
        plan.launch(
            "indexing/nonzero",
            tile_ends.size,
            links={"visit": "list"},
            SIZE=dtype.itemsize,
            mask=bits,
            tile_ends=tile_ends,
            target=result,
            bits=None,
            axes=axes_table(shape, tuple(axis * found for axis in range(len(shape))), merge=False),
            size=0,
            tiles=tile_ends.size,
            found=found,
        )
    return result


COUNT_TILES = Primitive("nonzero", count_tiles, infer=_infer_counts, vjp=None)
LIST_TRUE = Primitive("nonzero", list_true, infer=_infer_list, vjp=None)
