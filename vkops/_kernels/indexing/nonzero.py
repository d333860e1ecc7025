"""Finds a mask's true elements, in two steps, between which the host learns their number."""

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import axes_table
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous
from vkops._kernels.reduce.scan import scan
from vkops._layout import ALIGNMENT, Shape, View, ceil_div

# Of shaders/indexing/nonzero.comp.
TILE = 4096
TILES_COUNTED = 4


def count_tiles(plan: Plan, x: View) -> tuple[View, View]:
    """A bit for each element of a non-empty array, and how many are set up to each tile's end."""
    mask = as_contiguous(plan, cast(x, _dtypes.bool_), ALIGNMENT)
    counts = plan.empty((ceil_div(mask.size, TILE),), _dtypes.uint32)
    bits = plan.empty((counts.size * TILE // 8,), _dtypes.uint8)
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


def list_true(
    plan: Plan, bits: View, tile_ends: View, found: int, shape: Shape, dtype: DType
) -> View:
    """[len(shape), found]: the coordinates in `shape` of what `count_tiles` counted."""
    result = plan.empty((len(shape), found), dtype)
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
            axes=axes_table(shape, tuple(range(0, result.size, found)), merge=False),
            size=0,
            tiles=tile_ends.size,
            found=found,
        )
    return result


COUNT_TILES = Primitive("nonzero", count_tiles)
LIST_TRUE = Primitive("nonzero", list_true)
