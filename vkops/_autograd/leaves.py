"""Leaves: the arrays in whose `grad` backward leaves its results."""

from collections.abc import Iterable

from vkops._array import Array
from vkops._array.history import History, Source, source_of
from vkops._autograd.graph import Node
from vkops._tracing import Cell, state


class Leaf(Node):
    __slots__ = ("grad",)

    def __init__(self, grad: Array | None = None) -> None:
        super().__init__("a leaf")
        self.grad: Cell[Array | None] = Cell(grad)


def leaf_of(array: Array) -> Leaf | None:
    """The node of an array that is a leaf, and not a view of one."""
    history = array._history
    node = history and history.source and history.source.node
    return node if history and isinstance(node, Leaf) and history.has_root(array) else None


def set_requires_grad(array: Array, wanted: bool) -> None:
    if bool(wanted) == (source_of(array) is not None):
        return
    if not wanted and leaf_of(array) is None:
        raise RuntimeError("requires_grad can be turned off only on a leaf; use detach()")
    if array.dtype.kind != "f":
        raise TypeError(f"only real floating-point arrays can require gradients, not {array.dtype}")
    if array._view.is_broadcast:
        raise ValueError("a broadcast view cannot be a leaf; copy it first")
    if array._history is None or not array._history.has_root(array):
        array._history = History(array)
    array._history.source = Source(Leaf()) if wanted else None


def _watched_leaf(array: Array) -> Leaf | None:
    if state.recorder is not None:
        state.recorder.watch(array)
    return leaf_of(array)


def get_grad(array: Array) -> Array | None:
    leaf = _watched_leaf(array)
    return None if leaf is None else leaf.grad.get()


def set_grad(array: Array, value: Array | None) -> None:
    leaf = _watched_leaf(array)
    if value is not None:
        if leaf is None:
            raise RuntimeError("grad can be set only on a leaf that requires gradients")
        if not isinstance(value, Array):
            raise TypeError(f"grad must be a vkops array or None, not {type(value).__name__}")
        given, own = ((x.shape, str(x.dtype), x.device) for x in (value, array))
        if given != own:
            raise ValueError(f"grad must have its array's shape, dtype and device, {own}: {given}")
    if leaf is not None:
        leaf.grad.set(value)


def clear_grads(arrays: Iterable[Array], set_to_none: bool) -> None:
    """Drop each array's `grad`, or else fill it with zeros."""
    for array in arrays:
        if set_to_none:
            array.grad = None
        elif (grad := array.grad) is not None:
            if grad.requires_grad:
                array.grad = grad = grad.detach()
            grad[...] = 0
