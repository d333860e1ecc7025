"""Adds up the gradient of a root from those of its views. This is the rule of every view."""

import vkops as vk
from vkops._array import Array
from vkops._core.primitive import RESTRIDE
from vkops._dtypes import float32, int32, is_narrow
from vkops._layout import View, broadcast_shapes, memory_order
from vkops._runtime.device import Device

# A narrow total goes on in float32 after this many parts, or it would round later ones away.
MAX_NARROW_PARTS = 4


class Total:
    """The gradient so far of the array that lies at `root`; `value` has that array's shape."""

    def __init__(self, root: View, value: Array | None = None) -> None:
        self.value = value
        self.offset = root.offset
        self._root = root
        self._dtype = root.dtype
        self._parts = 0
        # Once a part is added in place: memory of our own, laid out as the root's is.
        self._memory: Array | None = None

    def add(self, view: View, gradient: Array) -> None:
        """Add the gradient of `view`, given in any shape that broadcasts with it."""
        self._parts += 1
        if self._parts > MAX_NARROW_PARTS and is_narrow(self._dtype):
            self._widen()
            view = view._replace(dtype=float32)
        if self.value is None and view == self._root == gradient._view and 0 not in view.strides:
            self.value = gradient
            return
        if gradient._view.dtype.kind == "c" and view.dtype.kind != "c":
            gradient = vk.real(gradient)
        if gradient._view.shape != view.shape or view.is_broadcast:
            sizes = [n if s or not n else 1 for n, s in zip(view.shape, view.strides, strict=True)]
            gradient = _summed_to(gradient, view, sizes)
            view = view.restrided(sizes, view.strides)
        if gradient._view.dtype != view.dtype:
            gradient = vk.astype(gradient, view.dtype)
        whole = None if self._memory is not None else _rearranged(gradient, view, self._root)
        if whole is not None:
            self.value = whole if self.value is None else self.value + whole
        elif view.repeats:
            self._scatter(view, gradient)
        else:
            part = self.part(view, gradient.device)
            part += gradient

    def _scatter(self, view: View, gradient: Array) -> None:
        """Add the gradient of a view that overlaps itself, as sliding windows do."""
        begin, end = (nbytes // view.dtype.itemsize for nbytes in view.extent())
        span = View(view.dtype, (end - begin,), (1,), begin)
        numbers = vk.arange(end - begin, dtype=int32, device=gradient.device)
        places = RESTRIDE(numbers, view=View(int32, *view[1:3], view.offset - begin))
        vk.scatter_add(self.part(span, gradient.device), places, gradient)

    def rounded(self) -> Array | None:
        """The total in the root's own dtype."""
        if self.value is None or self._root.dtype == self._dtype:
            return self.value
        return vk.astype(self.value, self._dtype)

    def _widen(self) -> None:
        if self.value is not None and is_narrow(self._root.dtype):
            self._root = self._root._replace(dtype=float32)
            self.value, self._memory = vk.astype(self.value, float32), None

    def part(self, view: View, device: Device | None = None) -> Array:
        """The elements of the total that a view of the root shows, to be changed in place."""
        root, before = self._root, self.value
        begin, end = (nbytes // root.dtype.itemsize for nbytes in root.extent())
        if root.dtype.kind != "c":
            # A complex view of a real root starts at an even element.
            begin -= begin % 2
        if self._memory is None:
            device = device if before is None else before.device
            self._memory = vk.empty(end - begin, root.dtype, device=device)
            self.value = RESTRIDE(self._memory, view=root._replace(offset=root.offset - begin))
            self.value[...] = 0 if before is None else before
        offset = view.offset - begin * root.dtype.itemsize // view.dtype.itemsize
        return RESTRIDE(self._memory, view=view._replace(offset=offset))


def _summed_to(gradient: Array, view: View, shape: list[int]) -> Array:
    """A gradient that broadcasts with the view, summed to `shape`."""
    full = broadcast_shapes("backward", gradient.shape, view.shape)
    padded = (*(1,) * (len(full) - len(shape)), *shape)
    gradient = vk.broadcast_to(gradient, full)
    if axes := tuple(axis for axis, size in enumerate(full) if size != padded[axis]):
        gradient = vk.sum(gradient, axes)
    return vk.reshape(gradient, shape)


def _rearranged(gradient: Array, view: View, root: View) -> Array | None:
    """The gradient in the root's shape, if the view only transposes and reshapes the root."""
    if view == root:
        return gradient
    if view.dtype != root.dtype:
        return None
    order, root_order = memory_order(view), memory_order(root)
    flat, flat_root = view.transposed(order), root.transposed(root_order)
    if view.size != root.size or not (flat.is_contiguous and flat_root.is_contiguous):
        return None
    as_root = vk.reshape(vk.permute_dims(gradient, order), flat_root.shape)
    return vk.permute_dims(as_root, [root_order.index(axis) for axis in range(root.ndim)])
