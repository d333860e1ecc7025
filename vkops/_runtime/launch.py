"""A launch record, and the packing of its push constants and tables by name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from vkops._dtypes import DType
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime import _native
from vkops._runtime.interface import Number, Repeated, Struct, Type, is_faults

# The least that Vulkan promises for each dimension of a grid.
MAX_GROUPS = 65535
_ADDRESS_BYTES = 8


class Scalar(NamedTuple):
    """A host scalar that each run of a plan brings anew: `offset` bytes into operand `slot`."""

    dtype: DType
    slot: int
    offset: int = 0

    @property
    def shape(self) -> tuple[()]:
        return ()


class Report(NamedTuple):
    """What a launch's faults mean. shaders/lib/faults.glsl has the ways to report one.

    Attributes:
        skips: The array to which a fault only omits a write. With None, it spoils all that the
            launch writes.
        overflow: The message of the OverflowError.
        invalid: The message of the ValueError, for a kernel that reports that instead.
    """

    skips: View | None = None
    overflow: str = "a kernel's result does not fit its dtype"
    invalid: str = ""


class Launch:
    """One dispatch, with the places that each run fills in. native/program.hpp reads it.

    `fields` gives every push constant by name:

    - a number takes a Python number or a Scalar;
    - a vector or an array takes a sequence, which is padded with zeros;
    - a struct takes a mapping;
    - a pointer takes a View, None, or a mapping, which goes in a table that it then points to.
      A Scalar or a NumPy scalar may stand in a pointer's place, for the kernel to read as bits;
    - a `Faults` pointer takes a Report, or may be left out.
    """

    def __init__(
        self,
        pipeline: _native.Pipeline,
        grid: tuple[int, int, int],
        push: Struct,
        fields: Mapping[str, Any],
        work: int = 0,
    ) -> None:
        self.pipeline = pipeline
        self.groups = grid
        self.data = bytearray(_native.PUSH_BYTES)
        self.pointers: list[tuple[int, ...]] = []
        self.scalars: list[tuple[int, ...]] = []
        self.tables: list[tuple[int, int]] = []
        self.faults: list[int] = []
        self.skips: int | None = None
        self.message = ""
        self._pack(0, push, fields, "push constants")
        self.work = max(work, sum(end - begin for _, _, _, begin, end, _ in self.pointers))

    def renumber(self, numbers: Mapping[int, int]) -> None:
        """Move the launch to a plan that numbers the slots differently."""
        self.pointers = [(place, numbers[slot], *rest) for place, slot, *rest in self.pointers]
        self.scalars = [(place, numbers[slot], *rest) for place, slot, *rest in self.scalars]
        self.skips = None if self.skips is None else numbers[self.skips]

    def _pack(self, place: int, kind: Type, value: Any, name: str) -> None:
        if isinstance(value, Scalar):
            self._pack_scalar(place, kind, value, name)
        elif isinstance(kind, Number):
            self.data[place : place + kind.dtype.itemsize] = kind.dtype.type(value).tobytes()
        elif isinstance(kind, Repeated):
            if kind.length is not None and len(value) > kind.length:
                raise self._error(f"{name} has room for {kind.length} values, not {len(value)}")
            for index, item in enumerate(value):
                self._pack(place + index * kind.stride, kind.item, item, name)
        elif isinstance(kind, Struct):
            self._pack_struct(place, kind, value)
        elif isinstance(value, View):
            offset = value.offset * value.dtype.itemsize
            self.pointers.append((place, value.slot, offset, *value.extent(), kind.target.writable))
        elif isinstance(value, Mapping):
            start = len(self.data)
            self.data += bytes(ceil_div(size_of(kind.target, value), ALIGNMENT) * ALIGNMENT)
            self.tables.append((place, start))
            self._pack_struct(start, kind.target, value)
        elif value is not None:
            self._check_fits(value.nbytes, kind, name)
            self.data[place : place + value.nbytes] = value.tobytes()

    def _pack_scalar(self, place: int, kind: Type, scalar: Scalar, name: str) -> None:
        self._check_fits(scalar.dtype.itemsize, kind, name)
        self.scalars.append((place, scalar.slot, scalar.offset, scalar.dtype.itemsize))

    def _pack_struct(self, place: int, struct: Struct, values: Mapping[str, Any]) -> None:
        if unknown := values.keys() - struct.members.keys():
            known = ", ".join(struct.members)
            raise self._error(f"no field {', '.join(sorted(unknown))}; the fields are {known}")
        for name, (offset, kind) in struct.members.items():
            if is_faults(kind):
                skips, overflow, invalid = values.get(name, Report())
                self.message = invalid or overflow
                self.skips = None if skips is None else skips.slot
                self.faults.append(place + offset)
            elif name in values:
                self._pack(place + offset, kind, values[name], name)
            else:
                raise self._error(f"no value for {name}")

    def _check_fits(self, nbytes: int, kind: Type, name: str) -> None:
        if nbytes > size_of(kind):
            raise self._error(f"{name} has room for {size_of(kind)} bytes, not {nbytes}")

    def _error(self, message: str) -> TypeError:
        return TypeError(f"{self.pipeline.name}: {message}")


def grid_of(groups: int) -> tuple[int, int, int]:
    """A grid of at least this many workgroups, numbered by the shaders' WORKGROUP_INDEX."""
    rows = ceil_div(groups, MAX_GROUPS)
    return ceil_div(groups, rows), rows, 1


def size_of(kind: Type, value: Any = None) -> int:
    """A type's size in bytes. An array of no fixed length is as long as its value."""
    if isinstance(kind, Number):
        return kind.dtype.itemsize
    if isinstance(kind, Repeated):
        return kind.stride * (len(value) if kind.length is None else kind.length)
    if isinstance(kind, Struct):
        ends = (
            offset + size_of(member, (value or {}).get(name, ()))
            for name, (offset, member) in kind.members.items()
        )
        return max(ends, default=0)
    return _ADDRESS_BYTES
