"""Rewrites of expressions: replacing their leaves, and seeing them through a view."""

from collections.abc import Callable

from vkops._core.expression import Call, Expr, Input, Listing
from vkops._dtypes import NAMES
from vkops._layout import Shape, View, memory_order, merge_views


def arrays_of(node: Expr | Listing) -> list[View]:
    """The distinct arrays that an expression reads."""
    listing = node if isinstance(node, Listing) else Listing([node])
    return [leaf for leaf in listing.inputs if isinstance(leaf, View)]


def replace_arrays(node: Expr, replace: Callable[[View], Expr], shape: Shape) -> Expr:
    """The expression with other nodes for its arrays, and this shape."""
    done: dict[Call, Call] = {}

    def rebuild(part: Expr) -> Expr:
        if not isinstance(part, Call):
            return replace(part) if isinstance(part, View) else part
        if part not in done:
            done[part] = Call(part.function, tuple(map(rebuild, part.args)), part.dtype, shape)
        return done[part]

    result = rebuild(node)
    return result if isinstance(result, Call) or result.shape == shape else _spread(result, shape)


def _spread(scalar: Input, shape: Shape) -> Call:
    """A scalar as a node of any shape."""
    name = NAMES[scalar.dtype]
    return Call(f"to_{name}_{name}", (scalar,), scalar.dtype, shape)


def seen_through(node: Expr, whole: View, view: View) -> Expr | None:
    """What `view` would show, were the expression stored in `whole`; None if strides cannot say.

    Each axis of the view must run along one axis of `whole`, once those are merged as far as the
    expression's arrays allow. The same steps are then taken in each of those arrays.
    """
    if view == whole and node.shape == whole.shape:
        return node
    if view.dtype != whole.dtype or 0 in view.shape:
        return None
    arrays, order = arrays_of(node), memory_order(whole)
    grid, *merged = merge_views(
        [x.broadcast_to(whole.shape).transposed(order) for x in (whole, *arrays)]
    )

    start, rest = [], view.offset - grid.offset
    for stride in grid.strides:
        start.append(rest // stride)
        rest %= stride
    low, high = start.copy(), start.copy()
    moves = []  # for each axis of the view: the grid's axis, and the step along it
    for size, stride in zip(view.shape, view.strides, strict=True):
        axis = next((i for i, unit in enumerate(grid.strides) if unit <= abs(stride)), 0)
        step, rest = divmod(stride, grid.strides[axis]) if size > 1 else (0, 0)
        if rest:
            return None
        (high if step > 0 else low)[axis] += step * (size - 1)
        moves.append((axis, step))
    if min(low) < 0 or any(end >= size for end, size in zip(high, grid.shape, strict=True)):
        return None

    seen = {
        array: x.restrided(
            view.shape,
            [x.strides[axis] * step for axis, step in moves],
            sum(at * stride for at, stride in zip(start, x.strides, strict=True)),
        )
        for array, x in zip(arrays, merged, strict=True)
    }
    return replace_arrays(node, seen.__getitem__, view.shape)
