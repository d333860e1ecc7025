"""Autograd inside, outside and across a jitted function."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, launches, sample
from vkops._tracing import Cell

A, B = (sample((3, 4), "int8", seed).astype("float32") for seed in range(2))


def leaf(values=A):
    return vk.asarray(values, requires_grad=True)


def test_a_whole_step_replays_and_leaves_grad_right():
    w = leaf()

    @vk.jit
    def step(x):
        w.grad = None
        loss = (w.T * x.T).sum()
        loss.backward()
        with vk.no_grad():
            w[...] -= w.grad
        return loss

    want = A.copy()
    for x in (B, 2 * B, A):
        loss = step(x)
        assert_same(loss, (want * x).sum())
        assert not loss.requires_grad
        want -= x
        assert_same(w.grad, x)
        assert_same(w, want)
    assert step.cache_info().traces == 1


def test_gradients_accumulate_over_replays_and_are_read_by_another():
    w = leaf()
    accumulate = vk.jit(lambda x: (w * x).sum().backward())
    doubled = vk.jit(lambda: w.grad * 2)
    for _ in range(2):
        w.grad = None
        for passes in (1, 2, 3):
            accumulate(B)
            assert_same(doubled(), 2 * passes * B)


def test_each_leaf_argument_gets_its_own_grad():
    @vk.jit
    def backward(a, b):
        (a * 2 + b * 3).sum().backward()

    for _ in range(2):
        a, b = leaf(), leaf()
        backward(a, b)
        assert (float(a.grad[0, 0]), float(b.grad[0, 0])) == (2, 3)
    assert backward.cache_info().traces == 1
    a = leaf()
    backward(a, a)
    assert float(a.grad[0, 0]) == 5


def test_freezing_and_thawing_a_captured_leaf_take_effect():
    w, v = leaf(), leaf()
    backward = vk.jit(lambda: (w.T * v.T).sum().backward())
    for frozen in (False, True, False):
        w.grad = v.grad = None
        w.requires_grad = not frozen
        backward()
        assert (w.grad is None) == frozen


def test_backward_goes_through_a_call_and_no_grad_fuses_it():
    w = leaf()
    f = vk.jit(lambda x: x * w + 1)
    for _ in range(2):
        x = leaf(B)
        f(x * 2).sum().backward()
        assert_same(x.grad, 2 * A)
    with vk.no_grad():
        assert not f(x).requires_grad
        assert len(launches(f, x)) == 1


def test_a_write_to_a_captured_array_is_taped_too():
    w, total = leaf(), vk.zeros((3, 4))
    add = vk.jit(lambda: total.__iadd__(w * 2).size)
    add()
    add()
    total.sum().backward()
    assert_same(w.grad, np.full((3, 4), 4, "float32"))


def test_grad_inside_jit_is_fused():
    gradient = vk.jit(vk.grad(lambda x, scale: (x * x * scale).sum()))
    for scale in (1.0, 3.0):
        assert_same(gradient(A, scale), 2 * scale * A)
    assert len(launches(gradient, A, 1.0)) == 1


def test_backward_inside_cannot_reach_what_was_computed_outside():
    y = leaf() * 2
    for call in (
        vk.jit(lambda: y.sum().backward()),
        lambda: vk.jit(lambda x: x.sum().backward())(y),
    ):
        with pytest.raises(vk.TraceError, match="cannot cross the edge"):
            call()


def test_cells_are_never_frozen():
    flag, rate, total = Cell(True), Cell(1.0), Cell(vk.zeros(1))

    @vk.jit
    def f():
        total.set(total.get() + (rate.get() if flag.get() else 100))

    for flag.value, rate.value in [(True, 1.0), (True, 2.0), (False, 2.0), (True, 4.0)]:
        f()
    assert (total.value.item(), f.cache_info().traces) == (107, 2)


def test_a_function_that_freezes_and_thaws_does_so_on_every_replay():
    w, v = leaf(), leaf(B)

    @vk.jit
    def train(first):
        w.requires_grad, v.requires_grad = first, not first
        w.grad = v.grad = None
        (w.T * v.T).sum().backward()

    for first in (True, False) * 4:
        train(first)
        assert (w.requires_grad, v.requires_grad) == (first, not first)
        assert_same((w if first else v).grad, B if first else A)
        assert (v if first else w).grad is None
    assert train.cache_info().traces == 3


def test_a_leaf_that_is_frozen_for_a_part_of_a_step_ends_thawed():
    w, v = leaf(), leaf(B)

    @vk.jit
    def step():
        w.requires_grad = False
        (w * v).sum().backward()
        w.requires_grad = True
        (w * 2).sum().backward()

    for calls in (1, 2, 3):
        step()
        assert w.requires_grad
        assert_same(w.grad, np.full_like(A, 2 * calls))


@pytest.mark.parametrize("detached", [False, True])
def test_a_function_may_make_its_argument_a_leaf(detached):
    @vk.jit
    def slope(x):
        x = (x.detach() if detached else x).requires_grad_()
        (x * x).sum().backward()
        return x.grad

    for values in (A, B, A):
        x = vk.asarray(values)
        assert_same(slope(x), 2 * values)
        assert x.requires_grad != detached
    assert slope.cache_info().traces == 1 or not detached


def test_a_leaf_is_returned_as_itself():
    given, captured = (vk.ones(2, "float32").requires_grad_() for _ in range(2))
    jitted = vk.jit(lambda x: (x, captured, x * captured))
    first, second, product = jitted(given)
    assert first is given
    assert second is captured
    product.sum().backward()
    assert given.grad.tolist() == [1, 1]
    assert jitted.cache_info().replays == 1


def test_a_result_keeps_its_gradient_after_another_backward_inside():
    w = vk.ones(2, "float32").requires_grad_()

    @vk.jit
    def function():
        w.sum().backward()
        return (w * w).sum()

    (function() + w.sum()).backward()
    assert w.grad.tolist() == [4, 4]
