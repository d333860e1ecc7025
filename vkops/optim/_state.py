"""What an optimizer keeps for one parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._dtypes import DType, accumulator_of, is_narrow, real_dtype
from vkops._layout import Shape
from vkops._ops.creation import asarray, zeros, zeros_like
from vkops._tracing import Cell

# The name of a narrow parameter's master weights, which hold its values in float32.
MASTER = "master_param"


def as_real(x: Array) -> Array:
    """An array, or a complex one's parts along a new last axis, which are updated separately."""
    return x[..., None].view(real_dtype(x.dtype)) if x._view.dtype.kind == "c" else x


class State:
    """Arrays that start as zeros and change only in place, so that a jitted step can hold them.

    The one named "step" is a count. The others have the parameter's shape, and the dtype that
    accumulates it.

    Attributes:
        started: Whether a step or a checkpoint has given them values, the master aside.
    """

    def __init__(self, parameter: Array) -> None:
        self.parameter = parameter
        self.started = Cell(False)
        self._has_master = Cell(False)
        self._arrays: dict[str, Array] = {}

    @property
    def dtype(self) -> DType:
        """What updates are computed in. In float16, squares of small gradients would be zero."""
        return real_dtype(accumulator_of(self.parameter.dtype))

    def _form(self, name: str) -> tuple[Shape, DType]:
        if name == "step":
            return (), _dtypes.int32
        return self.parameter.shape, accumulator_of(self.parameter.dtype)

    def __getitem__(self, name: str) -> Array:
        """An array, made on first use, and moved if `Module.to` has moved the parameter."""
        array, (shape, dtype) = self._arrays.get(name), self._form(name)
        device = self.parameter.device
        if array is None or array.dtype != dtype or array.device is not device:
            # An optimizer that a jitted function makes starts afresh on each call.
            with self.started.outside():
                if array is not None:
                    array = asarray(array, dtype, device=device)
                elif shape:
                    array = zeros_like(self.parameter, dtype, "C")
                else:
                    array = zeros((), dtype, device=device)
            self._arrays[name] = array
        return array

    def weights(self) -> tuple[Array, ...]:
        """What an update writes the new weights to: the parameter, and a narrow one's master."""
        if not is_narrow(self.parameter._view.dtype):
            return (self.parameter,)
        self._has_master.set(True)
        return self.parameter, self[MASTER]

    def saved(self) -> dict[str, Array]:
        """The arrays by name; none before they have values."""
        started = self.started.get()
        mastered = is_narrow(self.parameter.dtype) and self._has_master.get()
        return {k: x for k, x in self._arrays.items() if (mastered if k == MASTER else started)}

    def prepare(
        self, saved: Mapping[str, Any], names: Sequence[str], optional: Sequence[str]
    ) -> dict[str, Array]:
        """Checked copies of saved arrays, for `load`. Nothing that a step sees changes yet."""
        ready, known = {}, (*names, *optional, MASTER)
        for name, value in saved.items():
            if name not in known:
                raise ValueError(f"has {name!r}, which is not among {', '.join(known)}")
            if value is not None and (name != MASTER or is_narrow(self.parameter.dtype)):
                value = value.detach() if isinstance(value, Array) else np.asarray(value)
                shape, dtype = self._form(name)
                if value.shape != shape:
                    raise ValueError(f"has {name} of shape {value.shape}, not {shape}")
                ready[name] = asarray(value, dtype, device=self[name].device, copy=True)
        if ready.keys() - {MASTER} and (missing := [name for name in names if name not in ready]):
            raise ValueError(f"lacks {', '.join(missing)}")
        return ready

    def load(self, ready: Mapping[str, Array]) -> None:
        """Take what `prepare` gave, and zeros for the rest."""
        for name in self._arrays:
            self[name][...] = ready.get(name, 0)
        self.started.set(bool(ready.keys() - {MASTER}))
        self._has_master.set(MASTER in ready)
