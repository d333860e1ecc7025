import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import vkops as vk
from tests.support import (
    COMPLEX,
    LAYOUTS,
    REALS,
    assert_same,
    edge_values,
    launches,
    on_device,
    run_python,
    sample,
)
from vkops._kernels.sort import radix as lowering
from vkops._kernels.sort import selection
from vkops._kernels.sort.sorting import SORT
from vkops._runtime.kernel import workgroup_of

ORDERED = ["bool", *REALS]
TILE = workgroup_of("sort/rows", vk.default_device()) * lowering.ITEMS


def with_ties(shape, dtype, seed=0):
    """Random values, a third of them edge values, subnormals and NaNs of both signs."""
    rng, edges = np.random.default_rng(seed), edge_values(dtype)
    if edges.dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        lowest_nan = (np.array([np.inf], dtype).view(f"u{edges.itemsize}") + 1).view(dtype)
        edges = np.concatenate([edges, [tiny, -tiny], lowest_nan, -lowest_nan], dtype=dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(edges, shape), sample(shape, dtype, seed))


def stable_order(a, axis=-1, descending=False, nan_first=False):
    if descending:
        a = -a if a.dtype.kind == "f" else ~a
    nan = np.isnan(a)
    return np.lexsort((np.where(nan, a.dtype.type(0), a), nan != nan_first), axis)


def assert_same_bits(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(*(np.asarray(x).view(f"u{x.itemsize}") for x in (got, want)))


def check_sort(a, axis=-1, descending=False, layout="contiguous"):
    x, order = on_device(a, layout), stable_order(a, axis, descending)
    assert_same(vk.argsort(x, axis=axis, descending=descending), order)
    got = vk.sort(x, axis=axis, descending=descending)
    assert_same_bits(got, np.take_along_axis(a, order, axis))


def check_topk(a, k, axis=-1, largest=True):
    order = np.take(stable_order(a, axis, largest, largest), np.arange(k), axis)
    got = vk.topk(vk.asarray(a), k, axis, largest=largest)
    assert_same(got.indices, order)
    assert_same_bits(got.values, np.take_along_axis(a, order, axis))


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", [(3, 100), (TILE + 77,)], ids=["in a tile", "in passes"])
def test_every_dtype_sorts_stably_and_keeps_its_bits(shape, descending, dtype):
    check_sort(with_ties(shape, dtype), descending=descending)


@pytest.mark.parametrize(
    "shape",
    [(1,), (5000, 1), (3000, 3), (300, 17), (3, 2000), (2, TILE), (3, TILE + 1), (2, 2 * TILE)],
)
def test_rows_of_any_length_stay_apart(shape):
    check_sort(with_ties(shape, "float32"))


def test_a_long_row_agrees_with_numpy():
    a = sample(150_001, "float32")
    assert_same(vk.sort(a), np.sort(a))
    assert_same(vk.argsort(a), np.argsort(a, kind="stable"))


@pytest.mark.parametrize("value", [0, 2**32 - 1])
def test_equal_elements_stay_in_place(value):
    check_sort(np.full(2 * TILE + 5, value, "uint32"))
    check_sort(np.full((16, 31), value, "uint32"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_of_any_layout(axis, layout):
    check_sort(with_ties((4, 7, 5), "float32"), axis, layout=layout)


@given(st.data(), arrays("float32", array_shapes(max_dims=3, min_side=0, max_side=6)))
def test_arbitrary_floats(data, a):
    axis, backwards = data.draw(st.integers(0, a.ndim - 1)), data.draw(st.booleans())
    check_sort(a, axis, backwards)
    check_topk(a, data.draw(st.integers(0, a.shape[axis])), axis, backwards)


def test_nan_is_last_in_both_directions_and_zeros_tie():
    x = [np.nan, 0.0, -np.inf, -0.0, 2.0]
    assert_same(vk.argsort(x), [2, 1, 3, 4, 0])
    assert_same(vk.argsort(x, descending=True), [4, 1, 3, 2, 0])
    assert_same(vk.topk(x, 3).indices, [0, 4, 1])
    assert_same(vk.topk(x, 2, largest=False).indices, [2, 1])


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_numbers_sort_as_in_numpy(dtype):
    a = np.random.default_rng(0).choice(edge_values(dtype), (90, 2))
    assert_same(vk.argsort(a, 0), np.argsort(a, 0, kind="stable"))
    assert_same(vk.sort(a, 0), np.sort(a, 0, kind="stable"))
    assert_same(vk.argsort(a, 0, descending=True), np.argsort(-a, 0, kind="stable"))


@pytest.mark.parametrize("dtype", ["bool", "int16", "int32", "float32", "complex64"])
def test_sort_complex(dtype):
    a = sample((2, 9), dtype)
    assert_same(vk.sort_complex(a), np.sort_complex(a))


@pytest.mark.parametrize("axis", [0, -1])
def test_lexsort_goes_by_the_last_key_first(axis):
    keys = [sample((30, 20), "bool", seed).astype(t) for seed, t in enumerate(["f4", "c8", "i8"])]
    assert_same(np.lexsort((vk.asarray(keys[0]), *keys[1:]), axis), np.lexsort(keys, axis))
    table = sample((3, 50), "bool")
    assert_same(vk.lexsort(vk.asarray(table), axis), np.lexsort(table, axis))
    assert_same(vk.lexsort([3, 1], axis), np.lexsort([3, 1], axis))


def test_no_axis_flattens_and_broadcasts_are_read():
    a = sample((3, 4), "int32")
    assert_same(vk.sort(a, axis=None, kind="stable"), np.sort(a, axis=None))
    assert_same(vk.argsort(np.int32(7), axis=None), [0])
    assert_same(vk.sort(vk.broadcast_to(a[0], (2, 4))), np.sort(np.broadcast_to(a[0], (2, 4))))


@pytest.mark.parametrize("length", [500, TILE + 500])
@pytest.mark.parametrize("bits", [3, 17, 41])
def test_keys_with_few_bits_carry_a_payload(bits, length):
    keys = sample(length, "uint64") >> np.uint64(64 - bits)
    payload, order = sample(length, "int32", seed=1), np.argsort(keys, kind="stable")
    operands = vk.asarray(keys), vk.asarray(payload)
    values, moved = SORT.results(*operands, axis=0, indices=payload.dtype, bits=bits)
    assert_same(values, keys[order])
    assert_same(moved, payload[order])
    moved = SORT(*operands, axis=0, values=False, indices=payload.dtype, bits=bits)
    assert_same(moved, payload[order])


def test_the_tile_for_16_kib_of_shared_memory(monkeypatch):
    device = vk.default_device()
    monkeypatch.setattr(device, "limits", {**device.limits, "shared_memory": 16384})
    check_sort(with_ties((9, 1000), "uint8"))
    check_sort(with_ties((2, 4001), "uint8"))


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("largest", [True, False])
def test_topk_of_every_dtype_gives_ties_to_the_lower_index(largest, dtype):
    check_topk(with_ties((3, 1500), dtype), 300, largest=largest)
    check_topk(sample((2, 700), dtype), 5, largest=largest)


@pytest.mark.parametrize(
    ("shape", "k"),
    [
        ((40, 9), 9),
        ((700, 9), 2),
        ((2, 50_003), 1),
        ((2, 50_003), 700),
        ((30_000,), 5000),
        ((2, 6000), 2000),
    ],
)
def test_topk_of_any_share_of_a_row(shape, k):
    check_topk(with_ties(shape, "float32"), k)
    check_topk(np.ones(shape, "float32"), k)


@pytest.mark.parametrize("largest", [True, False])
def test_topk_of_many_partitions_the_rows(largest, monkeypatch):
    monkeypatch.setattr(selection, "MAX_SELECTED", 2000)
    a = with_ties((2, 9001), "float32")
    check_topk(a, 2100, largest=largest)
    assert any("sort/ranks" in name for name in launches(vk.topk, a, 2100))


def test_topk_along_an_outer_axis():
    check_topk(sample((600, 3), "float32"), 4, axis=0)


@pytest.mark.parametrize("function", [vk.sort, vk.argsort, lambda x: vk.topk(x, 10).values])
def test_scratch_stays_within_twice_the_input(function, monkeypatch):
    x = vk.asarray(sample(1 << 16, "float32"))
    plans, compile_plan = [], lowering.Plan.compile
    monkeypatch.setattr(
        lowering.Plan,
        "compile",
        lambda plan, *rest: plans.append(plan) or compile_plan(plan, *rest),
    )
    result = function(x)
    used = [{pointer[1] for pointer in launch.pointers} for launch in plans[0].launches]
    sizes = dict(enumerate(plans[0].sizes, plans[0].operands))
    for step in range(len(used)):
        live = set().union(*used[: step + 1]) & set().union(*used[step:])
        assert sum(sizes.get(slot, 0) for slot in live) <= 2 * x.nbytes + result.nbytes


def test_bad_arguments_are_refused():
    x = vk.zeros((2, 3))
    with pytest.raises(np.exceptions.AxisError, match="sort: axis 2"):
        vk.sort(x, axis=2)
    with pytest.raises(np.exceptions.AxisError):
        vk.sort(vk.zeros(()))
    with pytest.raises(ValueError, match="argsort: kind must be"):
        vk.argsort(x, kind="bubble")
    with pytest.raises(TypeError, match="topk: takes real numbers"):
        vk.topk([1j], 1)
    with pytest.raises(ValueError, match="sort: order names fields"):
        vk.sort(x, order="age")
    with pytest.raises(TypeError, match="lexsort: needs at least one key"):
        vk.lexsort(())
    with pytest.raises(ValueError, match=r"lexsort: keys of shapes \(2, 3\) and \(3,\)"):
        vk.lexsort((x, x[0]))
    for k in (-1, 4):
        with pytest.raises(ValueError, match=rf"topk: k must be from 0 to 3, not {k} \(axis 1"):
            vk.topk(x, k)
    with pytest.raises(TypeError):
        vk.topk(x, 1.0)


def test_sorting_needs_no_optional_feature():
    run_python(
        """
        a = np.random.default_rng(0).integers(0, 256, 5000, "uint8")
        order = np.argsort(a, kind="stable")
        for got in (vk.argsort(a), vk.topk(a, 9, largest=False).indices):
            assert got.dtype == vk.int32
            assert (np.asarray(got) == order[: got.size]).all()
        """,
        VKOPS_DISABLE="all",
    )
