"""How many kernels a jitted function takes, and that it still gives what the eager one does."""

from unittest import mock

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, launches, sample
from vkops._core.expression import MAX_INPUTS, MAX_STEPS
from vkops._jit import fusion, products, stores

A, B = sample((6, 8), "float32"), sample((6, 8), "float32", seed=1)


def check(function, kernels, *arrays):
    arrays = [vk.asarray(each) for each in arrays or (A, B)]
    jitted = vk.jit(function)
    assert_close(jitted(*arrays), np.asarray(function(*arrays)), rtol=1e-5, atol=1e-5)
    assert len(launches(jitted, *arrays)) == kernels


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: vk.sqrt(abs(vk.exp(vk.tanh(a * b + a) * a) - b)),
        lambda a, b: (a[0] + 1) * (b[:, :1] - 2),
        lambda a, b: (a * b).T[::-2] + (a - 1).reshape(8, 6)[:4],
        lambda a, b: vk.where(a > b, a.astype("int8") + 1, 0).astype("float16"),
        lambda a, b: a[1:-1] + 0.25 * (a[:-2] + a[2:]) + vk.zeros(8),
    ],
)
def test_chains_with_broadcasts_views_casts_and_choices_are_one_kernel(function):
    check(function, 1)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: vk.sum((a - b) ** 2),
        lambda a, b: vk.max(abs(a - b[0]), axis=1),
        lambda a, b: vk.any((a > 2) & (b < 0), axis=0),
    ],
)
def test_a_chain_folds_into_the_reduction_that_consumes_it(function):
    check(function, 1)


@pytest.mark.parametrize(
    ("function", "kernels"),
    [
        (lambda a, b: vk.maximum(a @ b.T + b[:, 0], 0), 1),
        (lambda a, b: vk.tanh(a @ b.T * 0.1) + a[:, :6], 1),
        (lambda a, b: (a.reshape(2, 3, 8) @ b.T - 1).astype("float16"), 1),
        (lambda a, b: (a @ b.T + 1) @ b + a, 2),
        (lambda a, b: a @ b.T + b @ a.T, 2),
        (lambda a, b: (lambda product: product * product.T)(a @ b.T), 2),
    ],
)
def test_bias_and_activation_fold_into_a_matmul(function, kernels):
    check(function, kernels)


def test_ops_in_place_fold_into_a_matmul():
    def function(a, b):
        product = a @ b.T
        product += b[:, 0]
        product *= a[:, :6]
        return product

    check(function, 1)


def test_a_product_changed_in_place_is_taken_before_its_operand_is_overwritten():
    def function(a, b):
        a = a.copy()
        product = a @ b.T
        product += 1
        a *= 2
        product -= product.T + a[:, :6]
        return product

    x, y = vk.asarray(A), vk.asarray(B)
    assert_close(vk.jit(function)(x, y), function(A, B), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("function", "kernel"),
    [
        (lambda a, b: 1.5 * a @ b[0], "reduce"),
        (lambda a, b: b[:, 0] @ (a - b), "reduce"),
        (lambda a, b: b[:1] @ (a * b).T, "reduce"),
        (lambda a, b: abs(a)[::-1] @ b[1, :, None], "reduce"),
        (lambda a, b: (a + 1).ravel() @ b.ravel(), "reduce"),
        (lambda a, b: a @ b[0], "matmul"),
    ],
)
def test_a_chain_folds_into_a_product_with_a_vector(function, kernel, dtype, monkeypatch):
    monkeypatch.setattr(products, "MIN_MATRIX_SIZE", A.size)
    a, b = A.astype(dtype), B.astype(dtype)
    jitted, arrays = vk.jit(function), (vk.asarray(a), vk.asarray(b))
    assert_close(jitted(*arrays), function(a, b), rtol=1e-5, atol=1e-5)
    assert [name.partition("/")[0] for name in launches(jitted, *arrays)] == [kernel]


def test_a_float_is_one_input_however_often_a_chain_computes_it():
    def function(a, step):
        for _ in range(MAX_INPUTS):
            a = a * (2 * step) - step
        return vk.copysign(a, 0.0 * step) - vk.copysign(a, -0.0 * step)

    jitted, a = vk.jit(function), vk.asarray(A)
    for step in (0.5, -0.25):
        assert_close(jitted(a, step), np.asarray(function(a, step)), rtol=1e-5, atol=1e-5)
    assert len(launches(jitted, a, 0.5)) == 1


def test_a_loop_lowers_each_form_of_store_once(monkeypatch):
    def function(a, b, scale):
        for row in range(1, len(a)):
            a[row] += scale * row * a[row - 1] - b[-row, ::-1]
            a[:, row] = a[:, row + 1]
        return a

    lowered = mock.Mock(wraps=stores.assign)
    monkeypatch.setattr(stores, "assign", lowered)
    jitted, arrays = vk.jit(function), (vk.asarray(A), vk.asarray(B))
    assert_close(jitted(*arrays, 0.5), function(A.copy(), B, 0.5), rtol=1e-5, atol=1e-5)
    # A column has four alignments. No column is copied on its way to the next.
    assert lowered.call_count == 1 + 4
    assert len(launches(jitted, *arrays, 0.5)) == 2 * (len(A) - 1)


def test_a_write_looks_only_at_the_results_that_read_its_array(monkeypatch):
    def function(a, b, turns):
        kept, count = [], vk.zeros_like(a)
        for _ in range(turns):
            kept += [a * 2, a[:, :6] @ b]
            count[0] += 1
        for each in kept:
            each += count
        return sum(kept)

    def steps(turns):
        spy = mock.create_autospec(slots, side_effect=slots)
        monkeypatch.setattr(fusion.Fuser, "_slots", spy)
        got = vk.jit(function)(vk.ones((6, 8), "float32"), vk.ones((6, 8), "float32"), turns)
        assert got[:2, 0].tolist() == [turns * (8 + 2 * turns), turns * 8]
        return spy.call_count

    slots = fusion.Fuser._slots
    assert steps(64) < 5 * steps(16)


def test_an_array_that_a_loop_updates_and_reads_is_computed_once_for_each_turn():
    def function(a, b):
        state, total = vk.zeros_like(a), b.copy()
        for _ in range(4):
            state[...] = vk.tanh(state * a + b) * 2
            total += state.sum()
        return total

    check(function, 9)
    names = launches(vk.jit(function), vk.asarray(A), vk.asarray(B))
    assert "".join(names).count("tanh") == 4


def test_filling_an_empty_array_is_part_of_the_chain():
    def whole(a, b):
        scratch, row = vk.empty_like(a), vk.empty_like(a)
        vk.multiply(a, b, out=scratch)
        row[:] = b[0]
        return scratch + row

    def in_parts(a, b):
        scratch = vk.empty_like(a)
        scratch[a > 0] = 1
        scratch[a <= 0] = 2
        return scratch + b

    check(whole, 1)
    check(in_parts, 3)


def test_dead_work_is_dropped():
    def function(a, b):
        unused = vk.sort(a @ b.T)
        unused += 1
        return a + b

    check(function, 1)


def test_a_chain_too_long_for_one_kernel_is_cut():
    def many_steps(a, b):
        for _ in range(MAX_STEPS):
            a = abs(a) - b
        return a

    check(many_steps, 2)
    check(lambda a: sum(a[1:], a[0]), 2, sample((MAX_INPUTS + 4, 5), "float32"))


def test_a_value_is_taken_before_its_source_is_overwritten():
    def function(a, b):
        a = a.copy()
        doubled, product = a * 2, a @ b.T
        a[1:] += a[:-1]
        a[0] = 7
        return doubled[:, :6] + product + a[:, :6]

    x, y = vk.asarray(A), vk.asarray(B)
    assert_close(vk.jit(function)(x, y), function(A, B), rtol=1e-5, atol=1e-5)


def test_intermediates_share_memory():
    @vk.jit
    def function(x):
        for _ in range(20):
            x = vk.cumulative_sum(x, axis=1)
        return x

    x = vk.zeros((1 << 16, 16))
    function(x)
    vk.empty_cache()
    before = vk.memory_stats()["reserved"]
    assert not vk.any(function(x))
    assert vk.memory_stats()["reserved"] - before <= 8 * x.nbytes


def test_random_numbers_advance_on_every_call():
    ours, eager = vk.random.default_rng(3), vk.random.default_rng(3)
    draw = vk.jit(lambda: (ours.random(5), ours.random(2))[0] * 2)
    for _ in range(3):
        assert_same(draw(), np.asarray((eager.random(5), eager.random(2))[0] * 2))


@pytest.mark.parametrize(
    ("function", "op"),
    [(vk.nonzero, "nonzero"), (vk.unique_values, "unique"), (lambda x: x[x > 0], "getitem")],
)
def test_a_shape_that_depends_on_data_names_its_op(function, op):
    with pytest.raises(vk.TraceError, match=f"{op}.* needs an array's values.*vkops.where"):
        vk.jit(function)(vk.asarray(A))
