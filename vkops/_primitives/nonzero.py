"""Finds a mask's true elements, in two steps, between which the host learns their number."""

from vkops import _dtypes
from vkops._dtypes import DType
from vkops._layout import ALIGNMENT, Shape, View, ceil_div
from vkops._primitives.apply import Primitive
from vkops._primitives.expression import cast
from vkops._primitives.indexer import axes_table
from vkops._primitives.mapping import as_contiguous
from vkops._primitives.plan import Plan
from vkops._primitives.scan import scan

# Of shaders/indexing/nonzero.comp.
TILE = 4096


def count_tiles(plan: Plan, x: View) -> tuple[View, View]:
    """A non-empty array as a contiguous mask, and its true elements up to the end of each tile."""
    mask = as_contiguous(plan, cast(x, _dtypes.bool_), ALIGNMENT)
    counts = plan.empty((ceil_div(mask.size, TILE),), _dtypes.uint32)
    plan.launch(
        "indexing/nonzero",
        counts.size,
        links={"visit": "count"},
        mask=mask,
        tile_ends=None,
        target=counts,
        axes=None,
        size=mask.size,
        tiles=counts.size,
        found=0,
    )
    return mask, scan(plan, "add", counts, 0)


def list_true(
    plan: Plan, mask: View, tile_ends: View, found: int, shape: Shape, dtype: DType
) -> View:
    """[len(shape), found]: the coordinates in `shape` of what `count_tiles` counted."""
    result = plan.empty((len(shape), found), dtype)
    if found:
        plan.launch(
            "indexing/nonzero",
            tile_ends.size,
            links={"visit": "list"},
            SIZE=dtype.itemsize,
            mask=mask,
            tile_ends=tile_ends,
            target=result,
            axes=axes_table(shape, tuple(range(0, result.size, found)), merge=False),
            size=mask.size,
            tiles=tile_ends.size,
            found=found,
        )
    return result


COUNT_TILES = Primitive("nonzero", count_tiles)
LIST_TRUE = Primitive("nonzero", list_true)
