"""The ops that go between a model's own, to change a tensor's precision or to watch its range.

Each takes a value and the run's flag, and leaves alone what is not a tensor of floats. An overflow
gives an infinity, which many ops would hide: `1 / x`, a sigmoid, a clip. So it becomes NaN before
them, which costs no launch once it is fused. Only where NaN would be lost too, as in a comparison
or at an output, does a step look at the whole tensor. If it finds one, it writes its `code` to the
flag.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

import vkops as vk
from vkops import Array
from vkops._dtypes import DType, bfloat16, float16, float32, is_floating, is_narrow
from vkops.onnx._mixed_precision.magnitudes import TINY, TOO_LARGE
from vkops.onnx._ops.registry import Op
from vkops.onnx._values import Placement, Tensor, Value, widened

_Step = Callable[[Array, Array, int], Array]


def _on_floats(function: Callable[[Array], Array], x: Value, *, placement: Placement) -> Value:
    if isinstance(x, list):
        return [_on_floats(function, each, placement=placement) for each in x]
    if x is None or not is_floating(x.dtype):
        return x
    return function(placement.on_device(x))


def _apply(step: _Step, x: Value, flag: Array, *, code: int, placement: Placement) -> Value:
    return _on_floats(lambda each: step(each, flag, code), x, placement=placement)


def _step(name: str, step: _Step) -> Op:
    return Op(name, functools.partial(_apply, step), place="any")


def _flag_if(failed: Array, flag: Array, code: int) -> None:
    flag += (flag == 0) * failed.any() * np.int32(code)


def _poisoned(x: Array) -> Array:
    return vk.where(vk.isinf(x), math.nan, x) if x.dtype == float16 else x


def is_converted(dtype: DType, narrow: DType) -> bool:
    """Whether narrowing changes a tensor: one in float32, or in the other narrow float."""
    return dtype != narrow and (dtype == float32 or is_narrow(dtype))


def narrowed(x: Array, narrow: DType = float16) -> Array:
    return x.astype(narrow) if is_converted(x.dtype, narrow) else x


def _narrow_feed(x: Array, flag: Array, code: int) -> Array:
    if is_converted(x.dtype, float16) and x.size:
        greatest = abs(x.detach()).max()
        _flag_if(~((greatest == 0) | ((greatest >= TINY) & (greatest < TOO_LARGE))), flag, code)
    return narrowed(x)


def _check(x: Array, flag: Array, code: int) -> Array:
    """An infinity in float32 is the model's own."""
    _flag_if(~vk.isfinite(x) if x.dtype == float16 else vk.isnan(x), flag, code)
    return x


def _audit(x: Array, flag: Array, code: int) -> Array:
    if is_converted(x.dtype, float16):
        _flag_if((abs(x.detach()) >= TOO_LARGE) & vk.isfinite(x), flag, code)
    return widened(x)


def _unless_flagged(more: Tensor, flag: Array, *, code: int, placement: Placement) -> Array:
    going: Array = placement.on_device(more)
    return going & (flag.reshape(()) == 0)


def _same(x: Value, flag: Array, *, code: int) -> Value:
    return x


NARROW = _step("narrowing", lambda x, flag, code: _poisoned(narrowed(x)))
NARROW_FEED = _step("narrowing a feed", _narrow_feed)
WIDEN = _step("widening", lambda x, flag, code: widened(x))
POISON = _step("marking overflow", lambda x, flag, code: _poisoned(x))
CHECK = _step("checking for overflow", _check)
AUDIT = _step("checking the range", _audit)
# A loop that waits for a NaN to pass some bound would never end.
STOP_LOOP = Op("stopping on overflow", _unless_flagged, place="any")
# These two only mark a place for the audit.
RESULT = Op("a float16 result", _same, place="any")
WEIGHT = Op("a float16 weight", _same, place="any")

# What stands for each step in the audit: a run in float32 that finds the first true overflow.
IN_AUDIT = {
    NARROW: AUDIT,
    NARROW_FEED: AUDIT,
    RESULT: AUDIT,
    POISON: WIDEN,
    CHECK: WIDEN,
    WEIGHT: WIDEN,
}

# What stands for each step in bfloat16. These take no flag, and the other steps are left out.
_TO_BFLOAT16 = Op(
    "narrowing", functools.partial(_on_floats, lambda x: narrowed(x, bfloat16)), place="any"
)
IN_BFLOAT16 = {
    NARROW: _TO_BFLOAT16,
    NARROW_FEED: _TO_BFLOAT16,
    WIDEN: Op("widening", functools.partial(_on_floats, widened), place="any"),
}


def new_flag(device: vk.Device) -> Array:
    return vk.asarray(np.zeros(1, np.int32), device=device)
