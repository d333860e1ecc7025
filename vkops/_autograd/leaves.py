"""Leaves: the arrays in whose `grad` backward leaves its results."""

from collections.abc import Iterable

import vkops as vk
from vkops._array import Array, ArrayScalar
from vkops._array.history import History, Source
from vkops._autograd.graph import Node
from vkops._dtypes import category_of, float64, is_inexact, is_narrow, real_dtype
from vkops._tracing import Cell, is_traced, is_tracing, untraced, watch


class Leaf(Node):
    """The node of one array for good: a freeze keeps its `grad`, and the graphs that reach it."""

    __slots__ = ("frozen", "grad", "master")

    def __init__(self, grad: Cell[Array | None]) -> None:
        super().__init__("a leaf")
        self.grad = grad
        # A narrow `grad` in float32, once a second pass has added to it.
        self.master: Cell[Array | None] = Cell(None)
        self.frozen = True


def leaf_of(array: Array) -> Leaf | None:
    """The node of an array that is a leaf, frozen or not, and not a view of one."""
    history = array._history
    if history and history.leaf and (history.source or history.leaf) is history.leaf:
        return history.leaf.node if history.has_root(array) else None
    return None


def make_leaf(array: Array, grad: Cell[Array | None], requires_grad: bool) -> None:
    """Give an array a new node, which keeps its gradient in `grad`."""
    if array._history is None or not array._history.has_root(array):
        array._history = History(array)
    history = array._history
    history.leaf = Source(Leaf(grad))
    set_source(history, history.leaf if requires_grad else None)


def set_source(history: History, source: Source | None) -> None:
    """Give a root this source. Unless that is its leaf, the leaf is then frozen."""
    history.source = source
    if history.leaf:
        history.leaf.node.frozen = source is not history.leaf


def set_requires_grad(array: Array, wanted: bool) -> None:
    if bool(wanted) == array.requires_grad:
        return
    if not is_inexact(array.dtype):
        raise TypeError(f"only float and complex arrays can require gradients, not {array.dtype}")
    if array._history and leaf_of(array):
        set_source(array._history, array._history.leaf if wanted else None)
        return
    if not wanted:
        raise RuntimeError("requires_grad can be turned off only on a leaf; use detach()")
    if array._view.repeats:
        raise ValueError(
            "a broadcast view, or one that overlaps itself, cannot be a leaf; copy it first"
        )
    if type(array) is ArrayScalar:
        # A leaf is a variable, which `-=` updates.
        array.__class__ = Array  # type: ignore[assignment]
        array._buffer.read_only = False
    if not is_tracing() or is_traced(array):
        make_leaf(array, Cell(None), True)
        return
    # A leaf on memory from outside a trace outlives the trace.
    with untraced():
        make_leaf(array, Cell(None), True)


def get_grad(array: Array) -> Array | None:
    watch(array)
    leaf = leaf_of(array)
    return None if leaf is None else leaf.grad.get()


def set_grad(array: Array, value: Array | None) -> None:
    watch(array)
    leaf = leaf_of(array)
    if value is not None:
        if leaf is None:
            raise RuntimeError("grad can be set only on a leaf that requires gradients")
        if not isinstance(value, Array):
            raise TypeError(f"grad must be a vkops array or None, not {type(value).__name__}")
        if value.dtype != array.dtype and float64 in map(real_dtype, (value.dtype, array.dtype)):
            # One of the two has the default dtype, and the other a narrower one on purpose.
            is_alike = category_of(value.dtype) == category_of(array.dtype)
            value = vk.astype(value, array.dtype) if is_alike else value
        given, own = ((x.shape, str(x.dtype), x.device) for x in (value, array))
        if given != own:
            raise ValueError(f"grad must have its array's shape, dtype and device, {own}: {given}")
        value = vk.asarray(value)
    if leaf is not None:
        leaf.grad.set(value)
        if is_narrow(array._view.dtype):
            leaf.master.set(None)


def clear_grads(arrays: Iterable[Array], set_to_none: bool) -> None:
    """Drop each array's `grad`, or else fill it with zeros."""
    for array in arrays:
        if set_to_none:
            array.grad = None
        elif (grad := array.grad) is not None:
            if grad.requires_grad:
                array.grad = grad = grad.detach()
            grad[...] = 0
