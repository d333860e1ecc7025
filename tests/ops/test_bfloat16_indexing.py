"""Sorts, searches, scatters, counts and packing in bfloat16, against NumPy in float64."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device, sample
from vkops.nn import functional as F
from vkops.packed import pack, unpack

EVERY_VALUE = np.random.default_rng(0).permutation(2**16).astype("uint16").view(vk.bfloat16)
# Zeros, subnormals, infinities and NaNs of both signs, and numbers that are inf and NaN in float16.
EDGES = np.uint16([0, 1, 0x3F80, 0x7C00, 0x7E00, 0x7F7F, 0x7F80, 0x7F81, 0x7FFF])
EDGES = np.concatenate([EDGES, EDGES | 0x8000, EDGES]).view(vk.bfloat16)


def wide(values):
    with np.errstate(invalid="ignore"):
        return np.asarray(values).astype("float64")


def assert_bits(got, want):
    """A bfloat16 array has the bits of these values, rounded once."""
    assert got.dtype == vk.bfloat16
    want = np.asarray(want).astype(vk.bfloat16)
    np.testing.assert_array_equal(np.asarray(got).view("uint16"), want.view("uint16"), strict=True)


@pytest.mark.parametrize("values", [EDGES, EVERY_VALUE], ids=["in a tile", "in passes"])
@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_is_stable_with_nan_last_and_zeros_tied(values, descending):
    order = np.argsort(-wide(values) if descending else wide(values), kind="stable")
    assert_same(vk.argsort(values, descending=descending), order)
    assert_bits(vk.sort(values, descending=descending), values[order])


@pytest.mark.parametrize("largest", [False, True])
def test_topk_counts_nan_as_largest(largest):
    keys, nan = wide(EVERY_VALUE), np.isnan(wide(EVERY_VALUE))
    order = np.lexsort((np.where(nan, 0, -keys if largest else keys), nan != largest))[:300]
    got = vk.topk(EVERY_VALUE, 300, largest=largest)
    assert_same(got.indices, order)
    assert_bits(got.values, EVERY_VALUE[order])


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    want = np.searchsorted(np.sort(wide(EDGES)), wide(EVERY_VALUE), side)
    assert_same(vk.searchsorted(vk.sort(EDGES), EVERY_VALUE, side), want)


@pytest.mark.parametrize("value", [1 + 2**-9, np.float16(1 + 2**-9), np.float16([1 + 2**-9])])
def test_what_is_searched_for_is_not_rounded(value):
    row = vk.asarray([1, 2], vk.bfloat16)
    assert vk.searchsorted(row, value).item() == 1
    assert not vk.isin(value, row).item()


def test_sets():
    got, want = vk.unique_all(EDGES), np.unique_all(wide(EDGES))
    order = np.argsort(wide(EDGES), kind="stable")
    firsts = order[np.append(True, wide(EDGES)[order][1:] != wide(EDGES)[order][:-1])]
    assert_bits(got.values, EDGES[firsts])
    assert_same(got.counts, want.counts)
    np.testing.assert_array_equal(wide(vk.unique(EDGES)), np.unique(wide(EDGES)))
    assert_same(vk.isin(EDGES, EDGES[:8]), np.isin(wide(EDGES), wide(EDGES[:8])))


def test_nonzero_takes_nan_and_not_the_negative_zero():
    x = vk.asarray([0.0, -0.0, np.nan, 1e-30, -np.inf], vk.bfloat16)
    assert_same(vk.flatnonzero(x), [2, 3, 4])


def test_gathers_scatters_and_joins_keep_every_bit():
    x, places = on_device(EDGES, "reversed"), np.arange(60) * 7 % EDGES.size
    assert_bits(x[places], EDGES[places])
    assert_bits(vk.concat([x, x[:5]]), np.concatenate([EDGES, EDGES[:5]]))
    want = EDGES.copy()
    want[places] = EVERY_VALUE[:60]
    x[places] = EVERY_VALUE[:60]
    assert_bits(x, want)


def test_a_scatter_add_sums_in_float32_and_rounds_once():
    # A sum in bfloat16 would stop growing at 256, and one in float16 would overflow.
    ids, values = np.arange(3000) % 3, np.tile([1.0, 2.0**20, -0.0], 1000).astype(vk.bfloat16)
    x = vk.asarray([3.0, 0.0, -0.0], vk.bfloat16)
    vk.scatter_add(x, ids, values)
    assert_bits(x, [1003, 1000 * 2.0**20, -0.0])
    assert_bits(vk.segment_sum(values, ids, 3), [1000, 1000 * 2.0**20, 0])
    assert_same(vk.bincount(ids, values), np.bincount(ids, wide(values)))


@pytest.mark.parametrize(("target", "source"), [("float16", "bfloat16"), ("bfloat16", "float16")])
def test_a_scatter_add_converts_between_the_narrow_floats(target, source):
    x = vk.ones(2, target)
    vk.scatter_add(x, [1, 1], vk.asarray([0.5, 3], source))
    assert (x.dtype, x.tolist()) == (target, [1, 4.5])


def test_one_hot():
    assert_bits(vk.one_hot([2, 0], 3, dtype=vk.bfloat16), np.eye(3)[[2, 0]])


@pytest.mark.parametrize("function", [vk.bincount, lambda x: vk.unravel_index(x, (2, 2))])
def test_it_is_refused_where_integers_are_counted(function):
    with pytest.raises(TypeError, match="integers, not bfloat16"):
        function(vk.ones(2, vk.bfloat16))


def test_gradients_of_gathers_and_sorts():
    table, rows = vk.asarray([[3.0], [1.0], [2.0]], vk.bfloat16), [0] * 1000 + [2]
    averaged = vk.grad(lambda w: F.embedding(rows, w, scale_grad_by_freq=True).sum())
    assert_bits(vk.grad(lambda w: w[rows].sum())(table), [[1000], [0], [1]])
    assert_bits(averaged(table), [[1], [0], [1]])
    assert_bits(vk.grad(lambda w: (vk.sort(w, 0) * table).sum())(table), [[2], [3], [1]])


def test_an_embedding_limits_norms():
    table = vk.asarray([[3e10, 4e10], [6, 8]], vk.bfloat16)
    row = wide(table)[0]
    assert_bits(F.embedding([0], table, max_norm=1), [row / np.linalg.norm(row)])


def test_packed_arrays():
    a, b = sample((5, 7), vk.bfloat16), sample((7,), vk.bfloat16, 1)
    assert_bits(unpack(pack(EDGES.reshape(3, 9))), EDGES.reshape(3, 9))
    assert_bits(unpack(pack(a) * pack(b)), wide(a) * wide(b))
    assert_bits(unpack(pack(a) * 2.0**40), wide(a) * 2.0**40)
    gradient = vk.grad(lambda x: unpack(pack(x) * pack(b)).sum())(vk.asarray(a))
    assert_bits(gradient, np.broadcast_to(b, a.shape))
