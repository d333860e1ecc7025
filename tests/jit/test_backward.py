"""A replay is one node of the tape, and gradients through it are those of the function itself."""

import gc
import logging
import weakref

import numpy as np
import pytest

import vkops as vk
from tests.support import launches
from vkops import nn

A, B = (np.random.default_rng(seed).normal(size=(4, 4)).astype("float32") for seed in range(2))


def leaf(values=A):
    return vk.asarray(values, requires_grad=True)


REPLAYED, OP_BY_OP = {}, {}


def replayed(scenario):
    """A scenario takes `jit`, or a decorator that does nothing, and gives values to compare."""
    REPLAYED[scenario.__name__] = scenario


def op_by_op(scenario):
    OP_BY_OP[scenario.__name__] = scenario


def error_of(call):
    with pytest.raises(RuntimeError) as caught:
        call()
    return str(caught.value)


@replayed
def arguments_floats_and_captured_leaves(jit):
    w, x = leaf(), leaf(B)
    f = jit(lambda x, scale: vk.tanh(x @ w * scale) * x)
    for scale in (0.5, 2.0):
        f(x * 2, scale).sum().backward()
    return w.grad, x.grad


@replayed
def several_calls_before_one_backward(jit):
    w, state = leaf(), vk.asarray(B)
    f = jit(lambda h: vk.tanh(h * w))
    f(f(f(state))).sum().backward()
    return w.grad


@replayed
def an_unused_output_sends_nothing(jit):
    x, w = leaf(), leaf(B)
    y, unused, order, plain = jit(lambda x: (x * x, x * w / 0, x > 0, x.detach() * 2))(x)
    y.sum().backward()
    return x.grad, w.grad, order, [each.requires_grad for each in (unused, order, plain)]


@replayed
def one_output_feeds_another(jit):
    x = leaf()
    h, y = jit(lambda x: (h := vk.tanh(x), h * h))(x)
    (h + y).sum().backward()
    return x.grad


@replayed
def a_pass_frees_only_its_own_branch(jit):
    x = leaf()
    a, b = jit(lambda x: (x * x, vk.tanh(x)))(x)
    for each in (a, b):
        each.sum().backward()
    return x.grad, error_of(a.sum().backward)


@replayed
def retain_graph(jit):
    x = leaf()
    y = jit(lambda x: (x * x).sum())(x)
    y.backward(retain_graph=True)
    y.backward()
    return x.grad, error_of(y.backward)


@replayed
def outputs_that_are_arguments_or_captured(jit):
    x, w = leaf(), leaf(B)
    same, turned, row = jit(lambda x: (x, x.T, w[1]))(x)
    (same * turned * row).sum().backward()
    return x.grad, w.grad


@replayed
def outputs_that_share_memory(jit):
    x, w = leaf(), leaf(B)
    row, whole, spread = jit(lambda x: ((y := x * 2)[1], y.T, vk.broadcast_to(y[0], (4, 4))))(x)
    row *= w[0]
    (whole * spread).sum().backward()
    return whole, x.grad, w.grad


def _on_a_view(view, create_graph):
    def scenario(jit):
        x = leaf()
        f = jit(lambda x: vk.tanh(x[1:] * x[:1]).sum() + vk.grad(lambda z: (z * z * z).sum())(x))
        f(view(x)).sum().backward(create_graph=create_graph)
        first, x.grad = x.grad, None
        if create_graph:
            (first * first).sum().backward()
        return first, x.grad

    return scenario


for _name, _view in {
    "reversed": lambda x: x[:0:-1, ::2],
    "broadcast": lambda x: vk.broadcast_to(x[2, ::2], (3, 2)),
}.items():
    REPLAYED[f"a_{_name}_argument"] = _on_a_view(_view, False)
    REPLAYED[f"second_derivative_by_a_{_name}_argument"] = _on_a_view(_view, True)


@replayed
def one_array_as_two_arguments_and_captured(jit):
    x = leaf()
    jit(lambda a, b, c: a * b * c * x)(x, x, x.T).sum().backward()
    return x.grad


@replayed
def writes_to_its_own_arrays(jit):
    @jit
    def f(x):
        y = x * 2
        y[1] = 0
        y[2:] *= x[:2]
        return y

    x = leaf()
    f(x).backward(vk.asarray(B))
    return x.grad


def _a_saved_array_changes(which):
    def scenario(jit):
        x, given, captured = leaf(), vk.asarray(B), vk.asarray(B)
        y, other = jit(lambda x, given: (vk.exp(x * given * captured), x * 2))(x, given)
        {"argument": given, "captured": captured, "output": y.detach()}[which][0] = 1
        other.sum().backward()
        return x.grad, error_of(y.sum().backward)

    return scenario


for _name in ("argument", "captured", "output"):
    REPLAYED[f"a_saved_{_name}_changes"] = _a_saved_array_changes(_name)


@replayed
def a_leaf_is_frozen_between_the_call_and_backward(jit):
    x, w = leaf(), leaf(B)
    f = jit(lambda x: x * w)
    f(x).sum().backward()
    y = f(x)
    w.requires_grad = False
    (y + f(x)).sum().backward()
    return x.grad, w.grad


@replayed
def a_captured_array_that_was_computed(jit):
    w = leaf()
    doubled = w * 2
    jit(lambda x: x * doubled[1])(B).sum().backward()
    return w.grad


@replayed
def a_buffer_carries_gradients_from_call_to_call(jit):
    cell = nn.Module()
    cell.register_buffer("hidden", vk.asarray(B))
    w = leaf()

    @jit
    def step():
        cell.hidden = vk.tanh(cell.hidden * w)

    for _ in range(3):
        step()
    cell.hidden.sum().backward()
    return w.grad


@replayed
def higher_derivatives(jit):
    f = jit(lambda x: vk.exp(x * 0.5) * x)
    return [each(vk.asarray(A[0, 0])) for each in (vk.grad(f), vk.grad(vk.grad(vk.grad(f))))]


@replayed
def grad_looks_only_behind_the_output_that_it_differentiates(jit):
    w = leaf()
    f = jit(lambda x: ((x * x).sum(), x * w))
    (value, aux), gradient = vk.value_and_grad(f, has_aux=True)(B)
    return value, aux, gradient, value.requires_grad, w.grad


def _training(create_graph):
    def scenario(jit):
        nn.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Dropout(), nn.Linear(4, 4))
        norm = nn.BatchNorm1d(4)
        f = jit(lambda x: (model(x), norm(x)))
        x = leaf()
        loss = (f(x)[0] * f(x)[0]).sum() if create_graph else sum((y * B).sum() for y in f(x))
        loss.backward(create_graph=create_graph)
        if create_graph:
            (x.grad * x.grad).sum().backward()
        gradients = [each.grad for each in (x, *model.parameters(), *norm.parameters())]
        return gradients, [*norm.buffers()], model(x)

    return scenario


REPLAYED["dropout_and_batch_norm"] = _training(False)
REPLAYED["a_recorded_pass_draws_and_counts_nothing_again"] = _training(True)


@replayed
def nested(jit):
    w, inner = leaf(), vk.jit(vk.tanh)
    jit(lambda x: inner(x * w) * x)(B).sum().backward()
    return w.grad


@replayed
def gradients_that_are_enabled_inside(jit):
    x = leaf()
    with vk.no_grad():
        y = jit(vk.enable_grad()(lambda x: x * x))(x)
    y.sum().backward()
    return x.grad


@replayed
def a_second_derivative_that_does_not_exist(jit):
    x = leaf()
    slope = vk.grad(lambda x: (vk.morphology.dilation2d(x[None, ..., None], B[:2, :2, None])).sum())
    return error_of(jit(lambda x: slope(x) * 1)(x).sum().backward)


@op_by_op
def a_recorded_write_to_an_argument(jit):
    x, w = leaf(), leaf(B)
    y = x * 2
    jit(lambda y: y.__imul__(w).size)(y)
    y.sum().backward()
    return x.grad, w.grad


@op_by_op
def a_recorded_write_to_a_buffer(jit):
    module, w = nn.Module(), leaf()
    module.register_buffer("total", vk.asarray(B))
    jit(lambda: module.total.__iadd__(w * 2).size)()
    module.total.sum().backward()
    return w.grad


@op_by_op
def a_custom_gradient_runs_in_each_pass(jit):
    x, factors = leaf(), [1]
    scaled = vk.custom_gradient(lambda gradient, *_: gradient * factors.pop())(lambda x: x * 2)
    y = jit(scaled)(x)
    factors[0] = 3
    y.sum().backward()
    return x.grad, factors


@op_by_op
def a_leaf_that_is_made_inside(jit):
    made, y = jit(lambda x: (w := vk.ones_like(x).requires_grad_(), w * x))(vk.asarray(A))
    y.sum().backward()
    return made.grad


@op_by_op
def a_saved_array_is_changed_inside(jit):
    @jit
    def f(x):
        y = vk.exp(x)
        y += 1
        return y

    return error_of(f(leaf()).sum().backward)


def assert_agree(got, want):
    if isinstance(want, (list, tuple)):
        for pair in zip(got, want, strict=True):
            assert_agree(*pair)
    elif isinstance(want, vk.Array):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got.detach(), want.detach(), rtol=1e-5, atol=1e-5)
    else:
        assert got == want


@pytest.mark.parametrize("name", [*REPLAYED, *OP_BY_OP])
def test_it_gives_what_the_function_gives(name, caplog):
    scenario, jitted = (REPLAYED | OP_BY_OP)[name], []

    def jit(function):
        jitted.append(vk.jit(function))
        return jitted[-1]

    with caplog.at_level(logging.DEBUG, "vkops"):
        assert_agree(scenario(jit), scenario(lambda function: function))
    (info,) = (each.cache_info() for each in jitted)
    assert (info.replays > 0, info.op_by_op > 0) == (name in REPLAYED, name in OP_BY_OP), (
        caplog.text
    )


def test_both_passes_are_fused_and_traced_once(caplog):
    def chain(x, scale):
        return ((x * scale + 1) * 3 - 2) / 5

    f, x, seed = vk.jit(chain), leaf(), vk.asarray(B)
    f(x, 1.0).backward(seed)
    x.grad = None
    with caplog.at_level(logging.DEBUG, "vkops"):
        assert len(launches(f, x, 2.0)) == 1
        assert len(launches(f(x, 5.0).backward, seed)) == 1
    assert not caplog.messages
    assert f.cache_info() == (1, 3, 0)
    np.testing.assert_allclose(x.grad, 3 * B, rtol=1e-6)


def test_backward_frees_the_residuals():
    def in_use():
        vk.synchronize()
        return vk.memory_stats()["in_use"]

    x = vk.ones(1 << 16, "float32").requires_grad_()
    f = vk.jit(lambda x: vk.tanh(vk.tanh(x)).sum())
    gc.collect()
    gc.disable()
    try:
        before = in_use()
        for _ in ("traced", "replayed"):
            y = f(x)
            assert in_use() >= before + 2 * x.nbytes
            y.backward()
            x.grad = None
            assert in_use() < before + x.nbytes
    finally:
        gc.enable()


def test_the_traces_of_both_passes_keep_no_deleted_model_alive():
    model = nn.Linear(4, 4)
    f = vk.jit(lambda model, x: vk.tanh(model(x)))
    f(model, leaf()).sum().backward()
    references = [weakref.ref(each) for each in (model, model.weight._buffer, model.weight.grad)]
    del model
    gc.collect()
    assert [each() for each in references] == [None] * 3
