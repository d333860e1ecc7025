"""Lowers expressions to the elementwise kernel: the order of the walk, and the readers."""

from collections.abc import Iterator, Sequence
from typing import Any

from vkops._core.cost import work_of
from vkops._core.expression import Expr, Listing, cast
from vkops._core.indexer import divisor
from vkops._core.plan import Plan, fresh
from vkops._dtypes import DType
from vkops._layout import ALIGNMENT, Shape, View, ceil_div, memory_order, merge_views
from vkops._runtime.kernel import workgroup_of

# The limits of shaders/elementwise/map.comp.
MAX_OUTPUTS = 4
MAX_RANK = 3
MIN_LANES = 4
# Below this size a launch costs more than its work, so all layouts share a few general pipelines.
TUNED_SIZE = 1 << 14
# From this size on, wide stores repay a second launch for the elements before the first of them.
PEELED_SIZE = 1 << 20
# A transposed operand is walked in squares of this side, one for each workgroup.
TILE = 32


def layout_of(
    node: Expr, order: Sequence[int] | None = None, listing: Listing | None = None
) -> View:
    """The fresh view for a node's values. Its axes lie in `order`, or as those of the inputs do."""
    if order is None:
        order = common_order(node.shape, (listing or Listing([node])).inputs)
    return fresh(node.shape, node.dtype, order)


def evaluate(plan: Plan, node: Expr, order: Sequence[int] | None = None) -> View:
    """New memory with a node's values, laid out by `layout_of`."""
    listing = Listing([node])
    result = plan.allocate(layout_of(node, order, listing))
    _store(plan, [result], listing, "assign")
    return result


def copy(plan: Plan, node: Expr) -> View:
    """New memory with a node's values in C order."""
    return evaluate(plan, node, range(len(node.shape)))


def zeros(plan: Plan, shape: Shape, dtype: DType) -> View:
    """New memory that holds zeros."""
    result = plan.empty(shape, dtype)
    assign(plan, [result], [dtype.type(0)])
    return result


def as_contiguous(plan: Plan, node: Expr, alignment: int = 1) -> View:
    """The node itself if it lies in C order at a multiple of `alignment` bytes; else a copy."""
    if isinstance(node, View) and node.is_contiguous and node.is_aligned(alignment):
        return node
    return copy(plan, node)


def assign(plan: Plan, targets: Sequence[View], nodes: Sequence[Expr], op: str = "assign") -> None:
    """Write each node, broadcast and cast, to its target. Targets share one shape."""
    listing = Listing([cast(n, target.dtype) for n, target in zip(nodes, targets, strict=True)])
    _store(plan, targets, listing, op)


def _store(plan: Plan, targets: Sequence[View], listing: Listing, op: str) -> None:
    if not listing.fits or len(targets) > MAX_OUTPUTS:
        raise ValueError(f"{op}: the expression is too large for one kernel")
    shape = targets[0].shape
    arrays = [leaf.broadcast_to(shape, op) for leaf in listing.inputs if isinstance(leaf, View)]
    if 0 in shape:
        return
    views = _merged([*targets, *arrays])
    for piece in _aligned(views) if views[0].ndim == 1 else _tiled(views):
        _launch(plan, listing, piece[: len(targets)], piece[len(targets) :])


def common_order(shape: Shape, leaves: Sequence[Expr]) -> Sequence[int]:
    """The memory order of the full-sized arrays among the leaves if they agree; else C order."""
    orders = {
        memory_order(leaf)
        for leaf in leaves
        if isinstance(leaf, View) and leaf.shape == shape and not leaf.is_broadcast
    }
    return orders.pop() if len(orders) == 1 else range(len(shape))


def _merged(views: list[View]) -> list[View]:
    """Views of one shape, with the fewest axes that walk the first in the order of its memory."""
    if all(view.is_contiguous for view in views):
        flat = (views[0].size,)
        return [view.restrided(flat, (1,)) for view in views]
    order = memory_order(views[0])
    return merge_views([view.transposed(order) for view in views])


def _aligned(views: list[View]) -> Iterator[list[View]]:
    """Views of one axis, cut where the first is aligned: only narrow stores are slow."""
    target = views[0]
    head = -target.offset % (ALIGNMENT // target.dtype.itemsize)
    if head and target.is_contiguous and target.size >= PEELED_SIZE:
        yield [view.sliced(0, 0, head) for view in views]
        views = [view.sliced(0, head, target.size - head) for view in views]
    yield views


def _tiled(views: list[View]) -> Iterator[list[View]]:
    """The views in pieces, walked in tiles if one of them runs across the innermost axis.

    A workgroup then uses whole cache lines of every operand, with no need of shared memory.
    """
    shape, inner = views[0].shape, views[0].ndim - 1
    crossing = [
        axis
        for view in views
        for axis in range(inner)
        if 0 < abs(view.strides[axis]) * TILE <= abs(view.strides[inner]) and shape[axis] >= TILE
    ]
    if not crossing or shape[inner] < TILE or views[0].size < TUNED_SIZE:
        yield views
        return
    across = crossing[-1]
    for axis in (inner, across):
        whole, rest = shape[axis] // TILE * TILE, shape[axis] % TILE
        if rest:
            yield merge_views([view.sliced(axis, whole, rest) for view in views])
        views = [view.sliced(axis, 0, whole) for view in views]
    tiles = [n // TILE if axis in (across, inner) else n for axis, n in enumerate(views[0].shape)]
    pieces = []
    for view in views:
        steps = [s * TILE if axis in (across, inner) else s for axis, s in enumerate(view.strides)]
        within = (view.strides[across], view.strides[inner])
        pieces.append(view.restrided((*tiles, TILE, TILE), (*steps, *within)))
    yield merge_views(pieces)


def _launch(plan: Plan, listing: Listing, outputs: list[View], arrays: list[View]) -> None:
    shape, count = outputs[0].shape, outputs[0].size
    tuned = count >= TUNED_SIZE
    lanes = _lanes([*outputs, *arrays]) if tuned else MIN_LANES
    if not listing.is_light(plan.device, lanes):
        lanes = 1
    whole_rows = tuned and (len(shape) == 1 or shape[-1] % lanes == 0)
    remaining = iter(arrays)
    inputs = [next(remaining) if isinstance(leaf, View) else leaf for leaf in listing.inputs]

    links, constants = listing.links, listing.constants
    for k, leaf in enumerate(inputs):
        access = _access(leaf, lanes, whole_rows) if isinstance(leaf, View) else "scalar"
        links[f"read{k}"] = f"read_{access}"
    for k, (output, register) in enumerate(zip(outputs, listing.results, strict=True)):
        links[f"write{k}"] = f"write_{_access(output, lanes, whole_rows)}"
        constants |= {f"OUTPUT_SIZE{k}": output.dtype.itemsize, f"RESULT{k}": register}

    strides = [x.strides if isinstance(x, View) else (0,) * len(shape) for x in (*outputs, *inputs)]
    by_axis, sizes = list(zip(*strides, strict=True))[::-1], [divisor(n) for n in reversed(shape)]
    # The push constants have room for a fourth input, but not for its strides.
    room = 4 if links.get("read3") in ("read_flat", "read_scalar") else 3
    spilled = len(shape) > MAX_RANK or len(outputs) > 1 or len(inputs) > room
    fields: dict[str, Any] = {"inputs": inputs, "outputs": outputs}
    if spilled:
        axes = [
            {"size": size, "strides": [steps[k : k + 4] for k in range(0, len(steps), 4)]}
            for size, steps in zip(sizes, by_axis, strict=True)
        ]
        table = fields | {"rank": len(shape), "axis": axes}
        fields = {"table": table, "inputs": (), "outputs": (), "strides": (), "sizes": ()}
    else:
        padded = [*sizes, divisor(1)][: MAX_RANK - 1]
        fields |= {"table": None, "sizes": padded, "strides": [steps[:4] for steps in by_axis]}
    fields |= constants
    plan.launch(
        "elementwise/map",
        ceil_div(count, lanes * workgroup_of("elementwise/map", plan.device)),
        tags=listing.features,
        links=links,
        **work_of(listing, listing.links.values(), count),
        LANES=lanes,
        INPUTS=len(inputs),
        OUTPUTS=len(outputs),
        WHOLE_ROWS=whole_rows,
        SPILLED=spilled,
        RANK=len(shape) if tuned else 0 if spilled else MAX_RANK,
        count=count,
        **fields,
    )


def _lanes(views: Sequence[View]) -> int:
    """Enough lanes to fill the widest load, or fewer if that keeps them within a row."""
    most = max(MIN_LANES, ALIGNMENT // max(view.dtype.itemsize for view in views))
    shape = views[0].shape
    fitting = (lanes for lanes in (16, 8, 4) if lanes <= most and shape[-1] % lanes == 0)
    return most if len(shape) == 1 else next(fitting, MIN_LANES)


def _access(view: View, lanes: int, whole_rows: bool) -> str:
    """The fastest of the kernel's readers and writers that suits the view."""
    width = min(lanes * view.dtype.itemsize, ALIGNMENT)
    if view.is_aligned(width):
        if view.is_contiguous:
            return "flat"
        rows_aligned = all(s * view.dtype.itemsize % width == 0 for s in view.strides[:-1])
        if whole_rows and view.strides[-1] == 1 and rows_aligned:
            return "rows"
    return "repeated" if whole_rows and view.strides[-1] == 0 else "strided"
