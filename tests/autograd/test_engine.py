import copy
import gc
import pickle
import threading

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, sample
from vkops._core.expression import call
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._kernels.elementwise.mapping import evaluate, layout_of
from vkops.morphology import dilation2d_backward_input

A, B = sample((3, 4), "int8").astype("float32"), sample((3, 4), "int8", 1).astype("float32")
ONES = np.ones_like(A)


def leaf(values=A):
    return vk.asarray(values, requires_grad=True)


def test_backward_adds_to_grad_until_it_is_cleared():
    x, w = leaf(), leaf(B)
    assert x.grad is None
    for passes in (1, 2):
        (x * w + x).sum().backward()
        assert_same(x.grad, passes * (B + 1))
    assert_same(w.grad, 2 * A)
    x.grad = None
    (x * 3).backward(B)
    assert_same(x.grad, 3 * B)
    assert not x.grad.requires_grad


def test_no_two_grads_share_memory():
    x, w, given = leaf(), leaf(B), vk.asarray(ONES)
    (x + w).backward(given)
    x.grad *= 2
    w.grad[0] = 5
    assert_same(x.grad, 2 * ONES)
    assert_same(given, ONES)


@pytest.mark.parametrize("wrap", [lambda function: function, vk.jit])
def test_a_leafs_grad_may_be_the_gradient_that_a_pass_starts_from(wrap):
    x, w = leaf(), leaf()
    x.grad = vk.asarray(B)
    step = wrap(lambda: (x + w).backward(x.grad))
    for _ in range(3):
        step()
    assert_same(x.grad, 8 * B)
    assert_same(w.grad, 7 * B)


def test_a_custom_gradient_may_write_to_the_array_that_the_pass_started_from():
    x, w, scratch = leaf(), leaf(), vk.asarray(B)
    double = vk.custom_gradient(lambda g, y, x: vk.multiply(g, 2, out=scratch))(lambda x: 2 * x)
    (double(x) + w).backward(scratch)
    assert_same(x.grad, 2 * B)
    assert_same(w.grad, B)


def test_what_requires_gradients():
    x = leaf()
    for tracked in (x[0], x + 1, x.astype("float16"), vk.asarray(x, requires_grad=True)):
        assert tracked.requires_grad
    for plain in (x.detach(), x > 0, x.astype("int32"), vk.argmax(x), vk.zeros_like(x)):
        assert not plain.requires_grad
    with vk.no_grad():
        assert not (x + 1).requires_grad
        assert not x[0].requires_grad
        with vk.enable_grad():
            assert (x + 1).requires_grad
    assert not vk.no_grad()(lambda: x + 1)().requires_grad
    assert "requires_grad=True" in repr(x)
    x.requires_grad = False
    assert not (x + 1).requires_grad


def test_a_leaf_made_from_a_view_leaves_its_base_alone():
    base = vk.asarray(A)
    for view in (base[::-2, 1:], base[...], vk.broadcast_to(base[0], (2, 4))):
        x = vk.asarray(view, requires_grad=True)
        (x.T * 2)[1:].sum().backward()
        want = np.full(view.shape, 2, "float32")
        want[:, 0] = 0
        assert_same(x.grad, want)
        assert not base.requires_grad


def test_grad_mode_is_per_thread():
    seen = []
    with vk.no_grad():
        thread = threading.Thread(target=lambda: seen.append(vk.is_grad_enabled()))
        thread.start()
        thread.join()
        assert [*seen, vk.is_grad_enabled()] == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda y: y.__imul__(2),
        lambda y: y.detach().T.__setitem__(0, 1),
        lambda y: y.__setitem__([0, 2], 1),
        vk.no_grad()(vk.jit(lambda y: y.__iadd__(1))),
    ],
)
def test_changing_a_saved_array_raises_and_changes_no_grad(change):
    x, w = leaf(A / 100), leaf(B)
    y = vk.exp(x)
    change(y)
    with pytest.raises(RuntimeError, match=r"\(3, 4\) that exp saved has been changed in place"):
        (y + w).sum().backward()
    assert x.grad is w.grad is None


def test_an_array_that_no_rule_needs_may_be_changed():
    x, constant = leaf(), vk.asarray(B)
    y = x + 1
    z = y * constant
    y += 1
    z.sum().backward()
    assert_same(x.grad, B)


def test_a_leaf_changes_only_under_no_grad():
    x = leaf()
    with pytest.raises(RuntimeError, match=r"only under vkops\.no_grad"):
        x[0] += 1
    with vk.no_grad():
        x[0] += 1
        x -= 1
    (x * x).sum().backward()
    assert_same(x.grad, 2 * np.asarray(x))


def test_saved_arrays_are_freed_as_the_pass_goes():
    seen = []

    @vk.custom_gradient(lambda g, result, x: seen.append(vk.memory_stats()["in_use"]) or g)
    def probe(x):
        return x

    gc.collect()
    x = leaf(np.zeros(100_000, "float32"))
    start, y = vk.memory_stats()["in_use"], probe(x)
    for _ in range(20):
        y = vk.tanh(y)
    assert vk.memory_stats()["in_use"] - start >= 20 * x.nbytes
    y.sum().backward()
    assert seen[0] - start < 6 * x.nbytes
    with pytest.raises(RuntimeError, match=r"freed by an earlier pass.*retain_graph"):
        y.sum().backward()


def test_a_graph_that_is_dropped_frees_its_arrays_without_the_collector():
    x = leaf()
    gc.disable()
    try:
        start = vk.memory_stats()["in_use"]
        vk.exp(vk.exp(x)[0])
        assert vk.memory_stats()["in_use"] == start
    finally:
        gc.enable()


def test_retain_graph_and_create_graph():
    x = leaf()
    y = (x * x * x).sum()
    y.backward(retain_graph=True)
    y.backward(create_graph=True)
    first, x.grad = x.grad, None
    first.sum().backward()
    assert_same(first, 6 * A * A)
    assert_same(x.grad, 6 * A)


def test_a_graph_100000_ops_deep():
    # Empty arrays launch nothing, and the graph is as deep.
    x = y = leaf(np.zeros(0, "float32"))
    for _ in range(100_000):
        y = y + 1
    y.sum().backward()
    assert x.grad.shape == (0,)


def test_grad_takes_trees_floats_and_aux():
    def loss(params, scale, offset):
        total = (params["w"] * params["b"][0]).sum() * scale + offset
        return total, {"total": total}

    params = {"w": vk.asarray(A), "b": [B, vk.ones(2, "float32")], "name": "net"}
    (value, aux), (tree, of_scale) = vk.value_and_grad(loss, (0, 1), has_aux=True)(
        params, np.float32(2), 1
    )
    assert_same(value, 2 * (A * B).sum() + 1)
    assert not value.requires_grad
    assert not aux["total"].requires_grad
    assert_same(tree["w"], 2 * B)
    assert_same(tree["b"][1], np.zeros(2, "float32"))
    assert_same(of_scale, (A * B).sum())


def test_grad_nests_and_passes_gradients_to_what_it_captured():
    assert float(vk.grad(vk.grad(vk.grad(lambda x: x**4)))(2.0)) == 48
    assert float(vk.grad(lambda x: x * vk.grad(lambda y: x + y)(x))(1.0)) == 1
    w = leaf(B)
    slope = vk.grad(lambda x: (x * w * w).sum())(A)
    assert w.grad is None
    slope.sum().backward()
    assert_same(w.grad, 2 * B)
    with vk.no_grad():
        assert not vk.grad(lambda x: (x * w).sum())(A).requires_grad


def test_a_custom_gradient():
    @vk.custom_gradient(lambda g, y, x, shift, *, scale: (g * scale * vk.exp(x - y), g))
    def softplus(x, shift, *, scale):
        return vk.logaddexp(x, 0) + shift

    x, shift = leaf(A / 100), leaf(np.zeros(4, "float32"))
    softplus(x, shift, scale=2).sum().backward()
    assert_close(x.grad, 2 / (1 + np.exp(-A / 100)), rtol=1e-5)
    assert_same(shift.grad, np.full(4, 3, "float32"))
    curvature = vk.grad(vk.grad(lambda x: softplus(x, 0, scale=1)))(0.0)
    assert float(curvature) == pytest.approx(0.25)


def test_a_custom_gradient_of_several_results():
    both = vk.custom_gradient(lambda g, y, x: g[0] + 10 * g[1])(lambda x: (x, x * 0, x > 0))
    assert float(vk.grad(lambda x: both(x)[1])(1.0)) == 10


def test_a_leaf_survives_pickle_and_deepcopy():
    for x in (pickle.loads(pickle.dumps(leaf())), copy.deepcopy(leaf())):
        x.sum().backward()
        assert_same(x.grad, ONES)


def wrong_shape(x):
    return vk.custom_gradient(lambda g, y, x: g.T)(vk.negative)(x).sum().backward()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: x.backward(), RuntimeError, "needs a gradient argument"),
        (lambda x: x.backward(A[0]), ValueError, r"shape \(4,\) but the array has \(3, 4\)"),
        (lambda x: x.detach().sum().backward(), RuntimeError, "does not depend on any"),
        (lambda x: leaf(np.arange(3)), TypeError, "only float and complex"),
        (lambda x: (x + 1).requires_grad_(False), RuntimeError, "only on a leaf"),
        (lambda x: setattr(x, "grad", x[0]), ValueError, "its array's shape"),
        (lambda x: (x * 1j).sum().backward(), RuntimeError, "a loss must be real"),
        (lambda x: vk.grad(vk.sum)(x * 1j), TypeError, "must return a real number"),
        (lambda x: abs(vk.clip(x * 1j, 0, 1)).sum().backward(), RuntimeError, "on complex arrays"),
        (lambda x: (x + x.byteswap()).sum().backward(), RuntimeError, "byteswap is not"),
        (lambda x: vk.grad(vk.negative)(x), ValueError, "one element"),
        (lambda x: vk.grad(vk.negative)(1), TypeError, "only float and complex"),
        (wrong_shape, ValueError, r"negative: a gradient has shape \(4, 3\)"),
        (
            lambda x: dilation2d_backward_input(x[None], A[None], A[:1, None]).sum().backward(),
            RuntimeError,
            "dilation2d_backward_input is not differentiable",
        ),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(leaf())


def test_a_freeze_keeps_grad_and_stops_only_the_passes_during_it():
    x = leaf()
    first, second, third = ((x * 2).sum() for _ in range(3))
    first.backward()
    x.requires_grad = False
    second.backward()
    assert_same(x.grad, 2 * ONES)
    x.requires_grad = True
    third.backward()
    assert_same(x.grad, 4 * ONES)


def test_no_grad_holds_in_a_generator_and_only_there():
    @vk.no_grad()
    def modes():
        try:
            yield (yield vk.is_grad_enabled())
        except KeyError:
            yield vk.is_grad_enabled()

    steps = modes()
    seen = [next(steps), vk.is_grad_enabled(), steps.send("echo"), steps.throw(KeyError())]
    assert [*seen, *steps] == [False, True, "echo", False]


def test_grad_refuses_an_argument_that_it_cannot_look_into():
    with pytest.raises(TypeError, match="cannot differentiate by a Linear"):
        vk.grad(lambda model: model.weight.sum())(vk.nn.Linear(1, 1))


def test_a_rule_gets_the_gradients_of_just_the_results_that_were_used():
    seen = []

    def rule(g_sine, g_cosine, sine, cosine):
        seen.append((g_sine is not None, g_cosine is not None))
        return sum(g * slope for g, slope in ((g_sine, cosine), (g_cosine, -sine)) if g is not None)

    names = "sin", "cos", "exp"
    turn = Primitive(
        "turn",
        lambda plan, x: tuple(evaluate(plan, call(name, x)) for name in names),
        infer=lambda _, x: (layout_of(x),) * 3,
        vjp=Vjp("x -> sine cosine growth", x=rule),
    )
    check_gradients(lambda x: turn.results(x)[:2], A, order=2)
    for results in (turn.results, vk.jit(turn.results)):
        x = leaf()
        results(x)[1].sum().backward()
        assert seen[-1] == (False, True)
        assert_close(x.grad, -np.sin(A), rtol=1e-6)
        with pytest.raises(RuntimeError, match="turn is not differentiable"):
            results(x)[2].sum().backward()
