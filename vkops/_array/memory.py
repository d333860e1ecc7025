"""What NumPy tells of an array's memory, and the two things about it that can be set in place."""

from typing import TYPE_CHECKING, Any

import vkops
from vkops._layout import View
from vkops._tracing import is_traced, refuse_replay

if TYPE_CHECKING:
    from vkops._array.core import Array


class Alterations:
    """Counts the arrays whose shape or flags were set, so that jit seldom needs to look at each."""

    count = 0


def alter(x: "Array", kind: "type[Array]", view: View) -> None:
    """Give an array another class or another view of the same elements."""
    if (kind, view) != (type(x), x._view):
        if is_from_outside(x):
            refuse_replay("it sets the shape or flags of an array from outside")
        x.__class__, x._view = kind, view
        Alterations.count += 1


def is_from_outside(x: "Array") -> bool:
    """Whether an array's memory exists before a jitted function is called."""
    memory: Any = x._buffer
    return not is_traced(x) or memory.slot in memory.recorder.arguments


def base_of(x: "Array") -> "Array | None":
    """`x.base`. A view does not keep the array that it came from alive, only the memory."""
    if x._owner is None:
        return None
    owner = x._owner()
    if owner is not None or is_traced(x) or x.nbytes >= x._buffer.size:
        return owner
    whole = View(x.dtype, (x._buffer.size // x.itemsize,), (1,))
    return vkops._array.array_on(x._device, x._buffer, 0, whole)


class Flags:
    """`x.flags`, by attribute or by NumPy's keys. Only `writeable` can be set."""

    __slots__ = ("_array",)

    _LISTED = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
    aligned = True
    writebackifcopy = False

    def __init__(self, array: "Array") -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._view.is_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array._view.is_fortran

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return type(self._array) is not vkops._array.ReadOnlyArray and self._may_be_writeable()

    @writeable.setter
    def writeable(self, wanted: bool) -> None:
        x, kinds = self._array, (vkops._array.ReadOnlyArray, vkops.Array)
        if bool(wanted) == self.writeable:
            return
        if type(x) not in kinds:
            raise ValueError(f"flags: cannot set the flags of a {type(x).__name__}")
        if wanted and (not self._may_be_writeable() or type(x.base) is kinds[0]):
            raise ValueError("flags: this array repeats elements or shows read-only ones; copy it")
        alter(x, kinds[bool(wanted)], x._view)

    def _may_be_writeable(self) -> bool:
        return not (self._array._buffer.read_only or self._array._view.repeats)

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def carray(self) -> bool:
        return self.writeable and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.writeable and self.fnc

    contiguous, fortran, behaved = c_contiguous, f_contiguous, writeable

    def __getitem__(self, key: str) -> bool:
        flag: bool = getattr(self, _attribute(key))
        return flag

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {key} : {self[key]}\n" for key in self._LISTED)


_ABBREVIATIONS = dict(zip("CFOWAX", Flags._LISTED, strict=True))
_ABBREVIATIONS |= {"B": "BEHAVED", "CA": "CARRAY", "FA": "FARRAY"}


def _attribute(key: str) -> str:
    name = _ABBREVIATIONS.get(key, key).lower()
    if not key.isupper() or name[0] == "_" or not hasattr(Flags, name):
        raise KeyError(f"flags: there is no flag {key!r}")
    return name
