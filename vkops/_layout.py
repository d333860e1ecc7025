"""Shapes, strides and views: where an array's elements lie, with no device involved."""

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias, cast

import numpy as np

from vkops._concolic import remembered
from vkops._dtypes import DType
from vkops._symbolic import as_index, is_symbolic
from vkops._tracing import NeedsValue

Shape: TypeAlias = tuple[int, ...]
Strides: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
# NumPy's orders of elements in memory. None is the function's default.
Order: TypeAlias = Literal["C", "F", "A", "K", "c", "f", "a", "k"] | None

MAX_RANK = 32
# Shaders index with 32-bit integers, and some drivers compute byte offsets in 32 bits too.
MAX_SIZE = 2**31 - 1
MAX_BYTES = 2**32
# The widest load. A view's offset says how it is aligned, up to this many bytes.
ALIGNMENT = 16
# The entries in a cache of arithmetic on shapes, which would cost more than queueing an op does.
MAX_REMEMBERED = 2048
# A NamedTuple's own constructor is a Python function, which takes twice as long.
_new = tuple.__new__


class View(NamedTuple):
    """Elements of some memory. Strides and offset count elements.

    Within a plan, `slot` says which memory. An array's own view leaves it 0.
    """

    dtype: DType
    shape: Shape
    strides: Strides
    offset: int = 0
    slot: int = 0

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements lie side by side in C order."""
        shape, strides, wanted = self.shape, self.strides, 1
        for axis in range(len(shape) - 1, -1, -1):
            if shape[axis] != 1:
                if strides[axis] != wanted:
                    return 0 in shape
                wanted *= shape[axis]
        return True

    @property
    def is_fortran(self) -> bool:
        """Whether the elements lie side by side in Fortran order."""
        return self.transposed(range(self.ndim)[::-1]).is_contiguous

    @property
    def repeats(self) -> bool:
        """Whether it may show an element twice: it is broadcast, or its axes interleave."""
        return _repeats(self)

    @property
    def is_broadcast(self) -> bool:
        """Whether some axis repeats one element."""
        if 0 not in self.strides or 0 in self.shape:
            return False
        return any(n > 1 and not step for n, step in zip(self.shape, self.strides, strict=True))

    def lies_like(self, other: "View") -> bool:
        """Whether two views have one dtype and shape, and would show the same bytes of a buffer."""
        steps = zip(self.shape, self.strides, other.strides, strict=False)
        alike = self.offset == other.offset and all(n == 1 or a == b for n, a, b in steps)
        return self[:2] == other[:2] and (alike or 0 in self.shape)

    def is_aligned(self, nbytes: int) -> bool:
        """Whether the first element's address is a multiple of `nbytes`, at most ALIGNMENT."""
        return self.offset * self.dtype.itemsize % nbytes == 0

    def extent(self) -> tuple[int, int]:
        """The first byte that the view covers, and the one after its last."""
        dtype, shape, strides, low, _ = self
        if 0 in shape:
            return 0, 0
        high = low
        for axis, stride in enumerate(strides):
            if stride < 0:
                low += (shape[axis] - 1) * stride
            else:
                high += (shape[axis] - 1) * stride
        return low * dtype.itemsize, (high + 1) * dtype.itemsize

    def restrided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> "View":
        """Other elements of the same memory, starting `shift` elements later."""
        dtype, _, _, offset, slot = self
        return _new(View, (dtype, tuple(shape), tuple(strides), offset + shift, slot))

    def in_slot(self, slot: int) -> "View":
        """The same elements of other memory."""
        return _new(View, (*self[:4], slot))

    def transposed(self, axes: Sequence[int]) -> "View":
        shape, strides = self.shape, self.strides
        return self.restrided([shape[i] for i in axes], [strides[i] for i in axes])

    def sliced(self, axis: int, start: int, length: int, step: int = 1) -> "View":
        """`length` elements of one axis, which must all exist."""
        shape, strides = list(self.shape), list(self.strides)
        shift = start * strides[axis] if length else 0
        shape[axis] = length
        strides[axis] *= step if length > 1 else 1
        return self.restrided(shape, strides, shift)

    def flipped(self, axis: int) -> "View":
        """One axis backwards."""
        return self.sliced(axis, self.shape[axis] - 1, self.shape[axis], -1)

    def broadcast_to(self, shape: Shape, op: str = "broadcast_to") -> "View":
        if shape == self.shape:
            return self
        extra = len(shape) - self.ndim
        if extra < 0 or any(
            n not in (1, m) for n, m in zip(self.shape, shape[extra:], strict=True)
        ):
            raise ValueError(f"{op}: cannot broadcast shape {self.shape} to {shape}")
        kept = (0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.restrided(shape, (0,) * extra + tuple(kept))

    def reshaped(self, shape: Shape) -> "View | None":
        """The same elements in C order in a shape of the same size; None if that needs a copy."""
        if self.is_contiguous:
            return self.restrided(shape, contiguous_strides(shape))
        sizes, (steps,) = merge_axes(self.shape, [self.strides])
        runs = list(zip(sizes, steps, strict=True))
        left, stride, strides = 1, 1, []
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return self.restrided(shape, strides[::-1])

    def reinterpreted(self, dtype: DType) -> "View":
        """The same bits as another dtype of the same size."""
        return self._replace(dtype=dtype)


def is_dynamic(view: View) -> bool:
    """Whether the elements that a view shows depend on a dynamic integer."""
    return is_symbolic((*view.shape, *view.strides, view.offset))


def may_overlap(a: View, b: View) -> bool:
    """False if two views of one memory are sure to share no byte.

    They may lie one after the other, or interleave, as two columns of a matrix do.
    """
    (a_begin, a_end), (b_begin, b_end) = a.extent(), b.extent()
    if a_begin >= b_end or b_begin >= a_end:
        return False
    for period in {abs(stride) * x.dtype.itemsize for x in (a, b) for stride in x.strides} - {0}:
        (a_begin, a_end), (b_begin, b_end) = _modulo(a, period), _modulo(b, period)
        if a_end - a_begin <= (b_begin - a_begin) % period <= period - (b_end - b_begin):
            return False
    return True


def _modulo(view: View, period: int) -> tuple[int, int]:
    """The extent without the axes whose steps are multiples of `period` bytes."""
    strides = [stride if stride * view.dtype.itemsize % period else 0 for stride in view.strides]
    return view.restrided(view.shape, strides).extent()


def overlapping_runs(extents: Mapping[int, tuple[int, int]]) -> list[list[int]]:
    """The keys of ranges, grouped so that no range overlaps one of another group."""
    runs: list[list[int]] = [[key] for key, (begin, end) in extents.items() if begin == end]
    reach = 0
    for key, (begin, end) in sorted(extents.items(), key=operator.itemgetter(1)):
        if begin < end:
            if begin >= reach:
                runs.append([])
            runs[-1].append(key)
            reach = max(reach, end)
    return runs


def contiguous_strides(shape: Shape, order: Sequence[int] | None = None) -> Strides:
    """Strides without gaps. `order` lists the axes from outermost to innermost; C order if None."""
    strides, stride = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = stride
        stride *= shape[axis] or 1
    return tuple(strides)


def contiguous(shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> View:
    """The view of a new array. Refuses one that shaders could not address."""
    check_limits(shape)
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes > MAX_BYTES:
        raise MemoryError(
            f"an array of shape {shape} and dtype {dtype} takes {nbytes} bytes, "
            f"and the most for one array is {MAX_BYTES}"
        )
    return _new(View, (dtype, shape, contiguous_strides(shape, order), 0, 0))


def check_limits(shape: Shape) -> None:
    """Refuses a shape that shaders could not index."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions, not {len(shape)}")
    if math.prod(shape) > MAX_SIZE:
        raise MemoryError(
            f"an array of shape {shape} has {math.prod(shape)} elements, "
            f"and the most for one array is {MAX_SIZE}"
        )


def is_sequence(value: object) -> bool:
    """Whether a user's argument holds several values: a list, say, or an array that is not 0-d."""
    if type(value) is int:
        return False
    return isinstance(value, (tuple, Sequence)) or bool(getattr(value, "shape", ()))


def as_ints(values: ShapeLike) -> tuple[int, ...]:
    """A user's integer, or sequence of integers, as a tuple."""
    items = cast(Sequence[SupportsIndex], values if is_sequence(values) else (values,))
    try:
        return tuple(map(operator.index, items))
    except NeedsValue:
        return tuple(map(as_index, items))


def as_shape(shape: ShapeLike, op: str) -> Shape:
    """A user's shape as a tuple."""
    sizes = as_ints(shape)
    if any(size < 0 for size in sizes):
        raise ValueError(f"{op}: negative dimensions are not allowed (shape {sizes})")
    return sizes


def reshaped_sizes(old: Shape, shape: ShapeLike) -> Shape:
    """A user's new shape for an array, with a size of -1 filled in."""
    return _filled_in(old, as_ints(shape))


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _filled_in(old: Shape, asked: Shape) -> Shape:
    cells = math.prod(old)
    known = math.prod(size for size in asked if size != -1)
    inferred = cells // known if known and asked.count(-1) == 1 else -1
    sizes = tuple(inferred if size == -1 else size for size in asked)
    if any(size < 0 for size in sizes) or math.prod(sizes) != cells:
        raise ValueError(f"reshape: cannot reshape {old} into {asked}")
    return sizes


def as_order(order: Order, op: str, like: View | None = None) -> Order:
    """A user's order as "C", "F" or "K". "A" and "K" need an array for the result to be like."""
    letter, letters = (
        str(order or "C").upper(),
        ("C", "F") if like is None else ("C", "F", "A", "K"),
    )
    if letter not in letters:
        raise ValueError(f"{op}: order must be one of {letters}, not {order!r}")
    if like is not None and letter == "A":
        if like.ndim > 1 and is_symbolic(like.shape):
            # Its padding hides whether it would be contiguous.
            raise NeedsValue("it takes order 'A' of a dynamic shape")
        return "F" if like.is_fortran and not like.is_contiguous else "C"
    return cast(Order, letter)


def as_axis(axis: SupportsIndex, ndim: int, op: str) -> int:
    """A user's axis, counted from the front."""
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim, op)
    return index % ndim


def as_axes(axes: ShapeLike | None, ndim: int, op: str) -> tuple[int, ...]:
    """A user's axes in their order, counted from the front; all of them for None."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (as_axis(axes, ndim, op),)
    return _distinct_axes(as_ints(axes), ndim, op)


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _distinct_axes(axes: tuple[int, ...], ndim: int, op: str) -> tuple[int, ...]:
    result = tuple(as_axis(axis, ndim, op) for axis in axes)
    if len(set(result)) < len(result):
        raise ValueError(f"{op}: repeated axis in {axes}")
    return result


def broadcast_shapes(op: str, *shapes: Shape) -> Shape:
    """The shape that NumPy's broadcasting gives."""
    if shapes and shapes.count(shapes[0]) + shapes.count(()) >= len(shapes) and shapes[0]:
        return tuple(shapes[0])
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                listed = " and ".join(map(str, shapes))
                raise ValueError(f"{op}: shapes {listed} cannot be broadcast together")
    return tuple(result)


def merge_axes(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, list[Strides]]:
    """The fewest axes, at least one, that visit every operand's elements in the same order."""
    sizes: list[int] = []
    steps: list[list[int]] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        step = [operand[axis] for operand in strides]
        if sizes and steps[-1] == [size * stride for stride in step]:
            sizes[-1] *= size
            steps[-1] = step
        else:
            sizes.append(size)
            steps.append(step)
    if not sizes:
        return (1,), [(1,)] * len(strides)
    return tuple(sizes), list(zip(*steps, strict=True))


def merge_views(views: Sequence[View]) -> list[View]:
    """Views of one shape, with their axes merged alike."""
    shape, strides = merge_axes(views[0].shape, [view.strides for view in views])
    return [view.restrided(shape, steps) for view, steps in zip(views, strides, strict=True)]


@remembered(MAX_REMEMBERED)
def memory_order(view: View) -> tuple[int, ...]:
    """The axes from the longest stride to the shortest. Axes of size 1 keep their places."""
    moving = [axis for axis, size in enumerate(view.shape) if size > 1]
    ranked = iter(sorted(moving, key=lambda axis: -abs(view.strides[axis])))
    return tuple(next(ranked) if size > 1 else axis for axis, size in enumerate(view.shape))


@remembered(MAX_REMEMBERED)
def _repeats(view: View) -> bool:
    reach = 0
    for axis in reversed(memory_order(view)):
        if view.shape[axis] > 1 and abs(view.strides[axis]) <= reach:
            return 0 not in view.shape
        reach += (view.shape[axis] - 1) * abs(view.strides[axis])
    return False


def split_offset(view: View) -> tuple[int, View]:
    """Bytes that are a multiple of ALIGNMENT, and the view from there on.

    Views that differ only in the former run the same plan.
    """
    if not (view.offset or view.slot):
        return 0, view
    if 0 in view.shape:
        return 0, View(view.dtype, view.shape, view.strides)
    rest = view.offset % (ALIGNMENT // view.dtype.itemsize)
    return (view.offset - rest) * view.dtype.itemsize, _new(View, (*view[:3], rest, 0))


def joined_offset(base: int, view: View) -> View:
    """Undoes `split_offset`."""
    if not (base or view.slot):
        return view
    return View(*view[:3], view.offset + base // view.dtype.itemsize)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
