"""A launch record, and the packing of its push constants and tables by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vkops._concolic import Symbol
from vkops._dtypes import DType, uint32
from vkops._layout import ALIGNMENT, View, ceil_div
from vkops._runtime import _native
from vkops._runtime.interface import Number, Pointer, Repeated, Struct, Type, write_of

# The least that Vulkan promises for each dimension of a grid.
MAX_GROUPS = 65535
# The bytes that an access to a scattered element moves.
SECTOR = 32
_ADDRESS_BYTES = 8
_WORDS = Repeated(Number(uint32), 2, uint32.itemsize)
# Up to here, an int has the same bits in a signed and in an unsigned word.
_MAX_PLAIN = 2**31 - 1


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
        invalid: The message of the ValueError or LinAlgError, for a kernel that reports one.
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
      A Scalar, a NumPy scalar or a list of two words may stand in a pointer's place, for the
      kernel to read as bits;
    - a `Faults` pointer takes a Report, or may be left out.

    Attributes:
        divisible: Whether it may run in pieces, which only WORKGROUP_INDEX allows for.
        work: Its time, in bytes of memory traffic; at first, the bytes that its views touch.
        float64_work: The same for its float64 arithmetic, if that ran as fast as float32's.
        ends_early: Whether some data takes far less time, so that it must not raise the budget.
        repeats: How many times it runs in a row.
        symbols: For each word that holds a Symbol: its place, whether it is signed, and that.
    """

    def __init__(
        self,
        pipeline: _native.Pipeline,
        grid: tuple[int, int, int],
        push: Struct,
        fields: Mapping[str, Any],
        divisible: bool = False,
    ) -> None:
        self.pipeline = pipeline
        self.groups = grid
        self.divisible = divisible
        self.ends_early = False
        self.repeats = 1
        self.work = self.float64_work = 0
        self.data = bytearray(_native.PUSH_BYTES)
        self.pointers: list[tuple[int, ...]] = []
        self.scalars: list[tuple[int, ...]] = []
        self.tables: list[tuple[int, int]] = []
        self.faults: list[int] = []
        self.skips: int | None = None
        self.message = ""
        self.symbols: list[tuple[int, bool, Symbol]] = []
        self._pack_struct(0, push, fields)

    def renumber(self, numbers: Mapping[int, int] | Sequence[int]) -> None:
        """Move the launch to a plan that numbers the slots differently."""
        self.pointers = [(place, numbers[slot], *rest) for place, slot, *rest in self.pointers]
        self.scalars = [(place, numbers[slot], *rest) for place, slot, *rest in self.scalars]
        self.skips = None if self.skips is None else numbers[self.skips]

    def relocated(self, places: Sequence[tuple[int, int]]) -> "Launch":
        """A copy, with the memory of each slot in another slot, from so many bytes on."""
        moved = object.__new__(Launch)
        vars(moved).update(vars(self), pointers=[])
        for place, slot, offset, begin, end, writes in self.pointers:
            base = places[slot][1]
            moved.pointers.append((place, slot, base + offset, base + begin, base + end, writes))
        moved.renumber([slot for slot, _ in places])
        return moved

    def _pack(self, place: int, kind: Type, value: Any, name: str) -> None:
        if type(value) is Scalar:
            self._check_fits(value.dtype.itemsize, kind, name)
            self.scalars.append((place, value.slot, value.offset, value.dtype.itemsize))
        elif type(kind) is Pointer:
            if value is not None:
                self._pack_pointer(place, kind, value, name)
        elif type(kind) is Repeated:
            self._pack_items(place, kind, value, name)
        elif type(kind) is Struct:
            self._pack_struct(place, kind, value)
        elif type(kind) is Number:
            if type(value) is Symbol and write_of(kind):
                self.symbols.append((place, kind.dtype.kind == "i", value))
                value = value.value
            self.data[place : place + kind.dtype.itemsize] = kind.dtype.type(value).tobytes()

    def _pack_pointer(self, place: int, kind: Pointer, value: Any, name: str) -> None:
        if isinstance(value, View):
            offset = value.offset * value.dtype.itemsize
            begin, end = value.extent()
            self.work += min(end - begin, value.size * SECTOR)
            self.pointers.append((place, value.slot, offset, begin, end, kind.target.writable))
        elif isinstance(value, (dict, Mapping)):
            start = len(self.data)
            self.data += bytes(ceil_div(size_of(kind.target, value), ALIGNMENT) * ALIGNMENT)
            self.tables.append((place, start))
            self._pack_struct(start, kind.target, value)
        elif isinstance(value, list):
            self._pack_items(place, _WORDS, value, name)
        else:
            self._check_fits(value.nbytes, kind, name)
            self.data[place : place + value.nbytes] = value.tobytes()

    def _pack_items(self, place: int, kind: Repeated, values: Any, name: str) -> None:
        if not len(values):
            return
        item, length, stride = kind
        if length is not None and len(values) > length:
            raise self._error(f"{name} has room for {length} values, not {len(values)}")
        write = write_of(item)
        for value in values:
            if write and type(value) is int and 0 <= value <= _MAX_PLAIN:
                write(self.data, place, value)
            else:
                self._pack(place, item, value, name)
            place += stride

    def _pack_struct(self, place: int, struct: Struct, values: Mapping[str, Any]) -> None:
        if not values.keys() <= struct.members.keys():
            unknown, known = sorted(values.keys() - struct.members.keys()), struct.members
            raise self._error(f"no field {', '.join(unknown)}; the fields are {', '.join(known)}")
        for name, offset, kind, write in struct.fields:
            if name not in values:
                raise self._error(f"no value for {name}")
            value = values[name]
            if write and type(value) is int and 0 <= value <= _MAX_PLAIN:
                write(self.data, place + offset, value)
            else:
                self._pack(place + offset, kind, value, name)
        for name, offset in struct.faults:
            skips, overflow, invalid = values.get(name, Report())
            self.message = invalid or overflow
            self.skips = None if skips is None else skips.slot
            self.faults.append(place + offset)

    def _check_fits(self, nbytes: int, kind: Type, name: str) -> None:
        if nbytes > size_of(kind):
            raise self._error(f"{name} has room for {size_of(kind)} bytes, not {nbytes}")

    def _error(self, message: str) -> TypeError:
        return TypeError(f"{self.pipeline.name}: {message}")


def grid_of(groups: int) -> tuple[int, int, int]:
    """A grid of at least this many workgroups, numbered by the shaders' WORKGROUP_INDEX."""
    if groups <= MAX_GROUPS:
        return groups, 1, 1
    rows = ceil_div(groups, MAX_GROUPS)
    return ceil_div(groups, rows), rows, 1


def size_of(kind: Type, value: Any = None) -> int:
    """A type's size in bytes. An array of no fixed length is as long as its value."""
    if isinstance(kind, Number):
        return kind.dtype.itemsize
    if isinstance(kind, Repeated):
        return kind.stride * (len(value) if kind.length is None else kind.length)
    if isinstance(kind, Struct):
        if not kind.members:
            return 0
        name, (offset, last) = kind.last
        return offset + size_of(last, (value or {}).get(name, ()))
    return _ADDRESS_BYTES
