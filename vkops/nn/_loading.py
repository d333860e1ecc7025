"""Puts a state dict's values into a module's arrays: all of them, or none."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from vkops._array import Array, ArrayLike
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
    missing = [key for key in targets if key not in values and key not in optional]
    unexpected = [key for key in values if key not in targets]
    problems = [
        f"{kind} keys: {', '.join(map(str, keys))}"
        for kind, keys in (("missing", missing), ("unexpected", unexpected))
        if strict and keys
    ]
    given = {key: _as_values(values[key]) for key in targets if key in values}
    for key, value in given.items():
        if value.shape != targets[key].shape:
            problems.append(f"{key} has shape {value.shape} but must have {targets[key].shape}")
        elif value.dtype.kind not in "biuf" + targets[key].dtype.kind:
            problems.append(f"{key} has dtype {value.dtype} but must have {targets[key].dtype}")
    if problems:
        lines = [f"load_state_dict: the state does not fit {owner}, which is unchanged", *problems]
        raise RuntimeError("\n  ".join(lines))

    # All are copied before any is written: memory may run out, and a value may be another target.
    ready = {
        key: asarray(value, targets[key].dtype, device=targets[key].device, copy=True)
        for key, value in given.items()
    }
    for key, value in ready.items():
        targets[key][...] = value
    return IncompatibleKeys(missing, unexpected)


def _as_values(value: ArrayLike) -> Array | np.ndarray:
    return value.detach() if isinstance(value, Array) else np.asarray(value)
