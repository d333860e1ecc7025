"""Puts a state dict's values into a module's arrays: all of them, or none."""

from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

import numpy as np

from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.eager import whole_view
from vkops._dtypes import category_of
from vkops._layout import memory_order
from vkops._ops.creation import asarray


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` left out."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def load_into(
    targets: Mapping[str, Array],
    values: Mapping[str, ArrayLike],
    optional: Collection[str],
    strict: bool,
    owner: str,
) -> IncompatibleKeys:
    """See `Module.load_state_dict`. The `optional` keys never count as missing."""
    if not isinstance(values, Mapping):
        raise TypeError(
            f"load_state_dict: expected a mapping of names to arrays, not {type(values).__name__}; "
            "vkops.nn.load_file reads one from a file"
        )
    places = {key: _place(target) for key, target in targets.items()}
    filled = {place for key, place in places.items() if key in values}
    missing = [key for key in targets if places[key] not in filled and key not in optional]
    unexpected = [key for key in values if key not in targets]
    problems = [
        f"{kind} keys: {', '.join(map(str, keys))}"
        for kind, keys in (("missing", missing), ("unexpected", unexpected))
        if strict and keys
    ]
    given = {key: _as_values(values[key]) for key in targets if key in values}
    firsts: dict[Hashable, str] = {}
    for key, value in given.items():
        if value.shape != targets[key].shape:
            problems.append(f"{key} has shape {value.shape} but must have {targets[key].shape}")
        elif category_of(value.dtype) not in "biuf" + category_of(targets[key].dtype):
            problems.append(f"{key} has dtype {value.dtype} but must have {targets[key].dtype}")
        elif (first := firsts.setdefault(places[key], key)) != key and not _agree(
            _as_laid_out(given[first], targets[first]), _as_laid_out(value, targets[key])
        ):
            problems.append(f"{first} and {key} are tied but have different values; keep one")
    if problems:
        lines = [f"load_state_dict: the state does not fit {owner}, which is unchanged", *problems]
        raise RuntimeError("\n  ".join(lines))

    # All are copied before any is written: memory may run out, and a value may be another target.
    ready = {
        key: asarray(given[key], targets[key].dtype, device=targets[key].device, copy=True)
        for key in firsts.values()
    }
    for key, value in ready.items():
        targets[key][...] = value
    return IncompatibleKeys(missing, unexpected)


def _place(array: Array) -> Hashable:
    """What is equal for tied weights: arrays of the same elements, though one may be transposed."""
    if not array.size:
        return id(array)
    view = whole_view(array)
    axes = sorted((step, n) for step, n in zip(view.strides, view.shape, strict=True) if n > 1)
    return id(array._buffer), view.dtype, view.offset, tuple(axes)


def _as_laid_out(value: Array | np.ndarray, target: Array) -> Array | np.ndarray:
    """A target's new value, with its axes in the order of the target's memory."""
    return value.transpose(memory_order(target._view))


def _agree(one: Array | np.ndarray, other: Array | np.ndarray) -> bool:
    # A tied model's own state dict needs no reading back.
    if (
        isinstance(one, Array)
        and isinstance(other, Array)
        and one._buffer is other._buffer
        and whole_view(one) == whole_view(other)
    ):
        return True
    return np.array_equal(np.ravel(np.asarray(one)), np.ravel(np.asarray(other)), equal_nan=True)


def _as_values(value: ArrayLike) -> Array | np.ndarray:
    return value.detach() if isinstance(value, Array) else as_numpy(value)
