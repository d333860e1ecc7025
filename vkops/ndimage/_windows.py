"""Runs a stencil over an array: in place where a kernel takes its shape, else on a padded copy."""

import numpy as np

from vkops._array import Array
from vkops._core.interpreter import Operand
from vkops._core.operands import as_array
from vkops._dtypes import is_floating
from vkops._kernels.filters.fold import FOLD, FOLD_PADDED, can_fold
from vkops._kernels.filters.rank import MAX_READS, RANK, RANK_PADDED, network_for, radix_select_cost
from vkops._kernels.filters.sorted_tiles import RANK_SORTED, cheapest_tiling, holders_table
from vkops._kernels.filters.stencil import Rule, Stencil
from vkops._kernels.window.boundary import MODES
from vkops._layout import contiguous_strides
from vkops._ops.creation import empty_like, full
from vkops._ops.data_types import astype
from vkops._ops.padding import pad


def fold(x: Array, stencil: Stencil, rule: Rule, fill: Operand) -> Array:
    """Each window's sum, maximum or minimum. `fill`, of dtype `rule.wide`, lies outside x."""
    if x.size == 0:
        return empty_like(x, dtype=rule.result)
    if can_fold(x.device, x.shape, stencil, rule):
        return FOLD(x, fill, stencil=stencil, rule=rule)
    # Weights wrap in x's own dtype, which then holds `fill` too. Otherwise only `wide` may.
    if stencil.mode == "constant" and not (stencil.weights and not is_floating(rule.wide)):
        x = astype(x, rule.wide, copy=False)
    operands = _padded(x, stencil, fill)
    if stencil.weights:
        operands.append(as_array(stencil.weights_as(rule.wide)[stencil.present()], x.device))
    return FOLD_PADDED(*operands, shape=x.shape, rule=rule)


def select(op: str, x: Array, stencil: Stencil, rank: int, fill: Operand) -> Array:
    """Each window's value of one rank. `fill`, of x's dtype, lies outside x."""
    if x.size == 0:
        return empty_like(x)
    if network_for(x.device, x.shape, x.itemsize, stencil):
        return RANK(x, fill, stencil=stencil, rank=rank)
    if (taps := int(np.count_nonzero(stencil.present()))) > MAX_READS:
        raise ValueError(f"{op}: a window has at most {MAX_READS} cells, not {taps}")
    cost, tiling = cheapest_tiling(x.device, x.shape, stencil.shape, x.itemsize)
    if cost > radix_select_cost(x.size, taps, x.itemsize):
        return RANK_PADDED(*_padded(x, stencil, fill), shape=x.shape, rank=rank)
    axes = zip(stencil.before, x.shape, tiling.padded, strict=True)
    padding = [(before, whole - size - before) for before, size, whole in axes]
    holders = as_array(holders_table(tiling, stencil), x.device)
    return RANK_SORTED(_extended(x, padding, stencil.mode, fill), holders, tiling=tiling, rank=rank)


def _padded(x: Array, stencil: Stencil, fill: Operand) -> list[Array]:
    """x with its boundary, and each tap's distance in that from its window's corner."""
    padded = _extended(x, stencil.padding(), stencil.mode, fill)
    offsets = np.argwhere(stencil.present()) @ contiguous_strides(padded.shape)
    return [padded, as_array(offsets.astype(np.uint32), x.device)]


def _extended(x: Array, padding: list[tuple[int, int]], mode: str, fill: Operand) -> Array:
    if mode != "constant":
        return pad(x, padding, MODES[mode])
    value = astype(full((), fill, fill.dtype, device=x.device), x.dtype, copy=False)
    return pad(x, padding, constant_values=value)
