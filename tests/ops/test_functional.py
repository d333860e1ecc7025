import functools
import itertools
import math
import pickle
import random

import numpy as np
import pytest

import vkops as vk
from tests.ops.numpy_table import ARRAYS, assert_alike, check, check_error, check_traced, each
from tests.support import assert_close, assert_same, launches, on_device

M = ARRAYS["m"]


@each("""
    xp.vectorize(operator.iadd)(m, 1), xp.vectorize(lambda x: xp.sum(xp.asarray([x, x])))(m)
    xp.vectorize(lambda x, y: (x // 2, x < y, 1))(i, m), xp.vectorize(xp.sqrt, "f")(c)
    xp.vectorize(lambda x: (x + 1e8) - 1e8)(v), xp.vectorize(lambda x, y: x * y)(v, 0.1)
    xp.vectorize(lambda x: (x > 0) - (x < 0), [int])(m), xp.vectorize(lambda x: v[x])(i)
    xp.vectorize(lambda x: (x > 0) * (x < 3) / (x - 0.5) + 2**x + ~xp.isnan(x))(m)
    xp.vectorize(lambda x: abs(-x) ** 3 % 7 + (1 << x + 1) // (x + 2))(i), xp.vectorize(abs)(i[:1])
    xp.vectorize(lambda x, n, k: x**n + k[0], excluded={"k"})(m, n=2, k=[1, 2])
    xp.vectorize(lambda x: x + m[0, 0] + m.sum())(m), xp.vectorize(lambda x: v[0] * x - x * v[1])(m)
    xp.vectorize(lambda x: (x > c[0, 0, 1]) + c[0, 0, 1] / x)(i * 10**5 + 1)
    xp.vectorize(xp.searchsorted, excluded=[0])(m[1], m)
    xp.vectorize(lambda x: xp.interp(x, m[1], m[0] ** 2))(m / 4)
    xp.vectorize(xp.dot, signature="(m,n),(n)->(m)")(c, m[:2])
    xp.vectorize(lambda x, s: (x.T * s, x.max()), signature="(m, n), () -> (n, m), ()")(c, 2)
    xp.apply_along_axis(lambda r: r / r.sum(), 1, m), xp.apply_along_axis(xp.sort, 0, c)
    xp.apply_along_axis(lambda r: [r.min(), r.var(), r @ r], 0, m), xp.apply_along_axis(len, 1, c)
    xp.apply_along_axis(lambda r: r[r.argsort(kind="stable")[::-1]][r.argmax()], 1, c)
    xp.apply_along_axis(lambda r, k, n: xp.outer(r[:n], r.cumsum())[:, [0, 2]] + k, 1, c, 1, n=2)
    xp.apply_along_axis(xp.diag, 0, m)
    xp.apply_along_axis(lambda r: m @ xp.pad(r[1:], (1, 0)), 2, c)
    xp.apply_along_axis(lambda r: xp.take_along_axis(r, i % 4, 0), 1, m)
    xp.apply_along_axis(lambda r: xp.full((2, 2), r[0]), 1, m), xp.apply_along_axis(xp.sum, 0, e)
    xp.apply_along_axis(lambda r: xp.add(t := r * 2, 1, out=t)[::-1], 0, m)
    xp.apply_along_axis(lambda r: (r * (1 + 2j)).imag, 0, m), xp.apply_along_axis(xp.median, 0, m)
    xp.apply_along_axis(lambda r: xp.vectorize(lambda x: x * r[0] + r.sum())(r), 1, m)
    xp.apply_along_axis(lambda r: xp.partition(r, [1, 2])[1:3], 2, c)
    xp.apply_along_axis(lambda r: xp.multiply(r, 2, out=xp.empty(4)), 1, m)
    xp.apply_along_axis(lambda r: xp.lib.stride_tricks.sliding_window_view(r, 2).sum(1), 0, m)
""")
def test_one_call_serves_all(source):
    """Under jit, a function that must be called for each element would run op by op."""
    check_traced(source)


@each("""
    xp.vectorize(lambda x: x if x > 0 else 0)(m), xp.vectorize(lambda x: x if x > 0 else 0)(-m)
    xp.vectorize(math.sin)(m), xp.vectorize(math.gcd)(i, 6), xp.vectorize(max)(v[:4], [[0], [2]])
    xp.vectorize({4: 0.5, -1: 1.5, 0: 2.5}.get)(i), xp.vectorize(lambda x, s: x + len(s))(i, "ab")
    xp.vectorize(lambda x, y: (x + y) * 2.5)(i > 0, i > -1)
    xp.vectorize(abs)(-2), xp.vectorize(abs)(v[1]), xp.vectorize(abs, [int])(e)
    xp.vectorize(lambda x: x[x != 99], signature="(n)->(k)")(m)
    xp.vectorize(xp.sum, "d", signature="(n)->()")(e), xp.vectorize(sum, signature="(n)->()")(i)
    xp.apply_along_axis(lambda r: r[r > 0].sum(), 0, m), xp.apply_along_axis(xp.sum, 0, i)
    xp.apply_along_axis(lambda r: r.sort() or r[0], 1, c), c
    xp.apply_along_axis(lambda r: xp.add(i, r, out=i), 2, c), i
    xp.apply_along_axis(lambda r: xp.add(t := xp.ones(4), r, out=t), 1, m)
    xp.apply_along_axis(lambda r: r[:2].copy().view("int32"), 2, c)
    xp.apply_along_axis(lambda r: xp.lib.stride_tricks.as_strided(r[:1], (2,), (8,)), 1, m.copy())
    xp.apply_over_axes(xp.sum, c, [0, -1]), xp.apply_over_axes(xp.cumsum, m, 1)
    xp.piecewise(m, [m < 0, m > 2], [-1, lambda x, k: x * k, lambda x, k: x + k], 3)
    xp.piecewise(i, i > 0, [2.5]), xp.piecewise(i, [i > 0, i > 3], [1, 2])
    xp.piecewise(1, True, [3])
    xp.piecewise(v[0], [v[0] < 0, v[0] > 0], [1, xp.negative]), xp.piecewise(i, i > 9, [min, 7])
""")
def test_values(source):
    check(source)


def reciprocal(x):
    try:
        return 1 / x
    except ZeroDivisionError:
        return 0.0


def matches(x):
    match x:
        case float():
            return x
    return -x


@functools.singledispatch
def dispatches(x):
    return -x


dispatches.register(float, lambda x: x)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x if isinstance(x, float) else -x, M),
        (lambda x: vk.sinc(x) if x < 9 else 0, [0.0, 0.0]),
        (matches, M),
        (dispatches, M),
        (lambda x: 2**x, [3, -1]),
        (reciprocal, M),
        (lambda x: reciprocal(x.imag), [1j, 2]),
        (lambda x: (x > 0) + (x > 1), M),
        (lambda x: vk.add(x, x), [False, True]),
        (lambda x: vk.isreal(x), [1j, 2]),
        (lambda x: (vk.full((), 200, "uint8") + x) // 2, [1, 100]),
        (lambda x: x == np.float32(0.1), [0.1, 0.2]),
        (lambda x: vk.vectorize(lambda y: reciprocal(x + y), "d")([1, 2]).sum(), M),
    ],
)
def test_the_function_computes_as_on_pythons_numbers(function, x):
    want = np.reshape([float(function(each)) for each in np.ravel(x).tolist()], np.shape(x))
    assert_same(vk.vectorize(function, "d")(x), want)


def test_under_jit_what_python_would_do_otherwise_raises_or_runs_op_by_op():
    jitted = vk.jit(lambda x: vk.vectorize(reciprocal)(x))
    assert_same(jitted(vk.asarray([2.0, 4])), [0.5, 0.25])
    with pytest.raises(ValueError, match="divided by zero"):
        jitted(vk.asarray([2.0, 0])).tolist()
    assert_same(vk.jit(lambda x: vk.vectorize(matches)(x))(vk.asarray(M)), M)


@pytest.mark.parametrize("line", [lambda r, n: r[n] * 2, lambda r, n: r[:n].sum()])
def test_a_line_may_be_indexed_by_a_dynamic_integer(line):
    x = np.arange(64.0).reshape(4, 16)
    jitted = vk.jit(lambda x, n: vk.apply_along_axis(line, 1, x, n), dynamic_argnames="n")
    for n in (9, 11):
        assert_same(jitted(vk.asarray(x), n), np.apply_along_axis(line, 1, x, n))


@pytest.mark.parametrize(
    ("function", "x", "error"),
    [
        (lambda x: x if type(x) is int else -x, [1, 2], TypeError),
        (lambda x: -x if hasattr(x, "__len__") else x, M, TypeError),
        (lambda x: 5 if x is True else 1, [False, True], TypeError),
        (lambda x: x**30 % 7, [3, 20], OverflowError),
        (lambda x: x * x // x - (x + x) // 4, [3, 2**62], OverflowError),
        (lambda x: (1 << x) >> x - 1, [3, 70], OverflowError),
        (lambda x: -x, [3, -(2**63)], OverflowError),
        (lambda x: x * 10**30 // 10**29, [3, 20], OverflowError),
        (lambda x: x // 3, np.array([1, 2**63 + 5], "uint64"), OverflowError),
        (lambda x: abs(x**0.5), M, ValueError),
    ],
)
def test_what_the_device_cannot_do_as_python_does_raises(function, x, error):
    with pytest.raises(error):
        vk.vectorize(function, "d")(x)


def test_calls_for_each_element_get_numbers_on_the_device():
    seen = []
    vk.vectorize(lambda x: seen.append(x * 2) or 0, "d")(vk.ones(3))
    assert [isinstance(x, vk.Array) and isinstance(x, float) for x in seen] == [True] * 3


def test_gradients_flow_through_calls_for_each_element():
    x, w = vk.asarray([1.0, -2, 3], requires_grad=True), vk.ones(()).requires_grad_()
    function = vk.vectorize(lambda v: v * v * w if v > 0 else 0.0)
    (function(x) + function(x.detach())).sum().backward()
    assert_alike((x.grad, w.grad), (np.array([2.0, 0, 6]), 20.0))


@each("""
    xp.vectorize(abs)(e)
    xp.vectorize(abs, "x")
    xp.vectorize([float])
    xp.vectorize(abs, signature="(n)")
    xp.vectorize(lambda x: [x, x])(m)
    xp.vectorize(lambda x: x * 100)(i.astype("int8")[1:])
    xp.vectorize(lambda x: x - 1, "Q")(i)
    xp.vectorize(lambda x: x, [int])(v)
    xp.vectorize(lambda x: 1 / x, "d")(m)
    xp.vectorize(lambda x: 1e9 ** (x * 9), "d")(m)
    xp.vectorize(lambda x: (x, x), signature="()->()")(i)
    xp.vectorize(xp.dot, signature="(n),(n)->()")(m, v)
    xp.vectorize(xp.dot, signature="(n),(n)->()")(m)
    xp.vectorize(xp.sum, signature="(m,n)->()")(v)
    xp.vectorize(xp.diff, signature="(n)->(n)")(m)
    xp.vectorize(xp.diff, "d", signature="(n)->(k)")(e)
    xp.vectorize(lambda x: x[: 3 - int(x[0] > 0)], signature="(n)->(k)")(m)
    xp.vectorize(lambda x: v[x + 2])(i[1:])
    xp.apply_along_axis(xp.sum, 1, e)
    xp.apply_along_axis(xp.sum, 2, m)
    xp.apply_along_axis(lambda r: r + v, 1, m)
    xp.apply_over_axes(lambda x, axis: x.sum(), m, 0)
    xp.piecewise(i, [i > 0], [1, 2, 3])
""")
def test_errors(source):
    check_error(source)


def test_the_launches_do_not_grow_with_the_array():
    function = vk.vectorize(lambda x: x - x.mean() + np.sum(vk.stack([x, x])), otypes=[float])
    few, many = (launches(function, vk.ones(n)) for n in (5, 5000))
    assert len(few) == len(many)
    assert_same(function(M), 2 * M)
    assert_same(vk.vectorize(lambda x: np.sum([x, x]))(M), 2 * M)
    assert_same(np.apply_along_axis(np.sort, 0, on_device(-M)), np.sort(-M, 0))


def impure(kind, xp):
    """A function whose calls all differ."""
    calls, ticks, count = [], itertools.count(), 0
    python, host, total = random.Random(1), np.random.default_rng(1), xp.zeros(())

    def counts(x):
        nonlocal count
        count += 1
        return x + count

    return {
        "variable": counts,
        "list": lambda x: calls.append(x) or x + len(calls),
        "iterator": lambda x: x + next(ticks),
        "random": lambda x: x + python.random(),
        "numpy.random": lambda x: x + host.random(),
        "array": lambda x: x + xp.add(total, 1, out=total),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["variable", "list", "iterator", "random", "numpy.random", "array"]
)
def test_a_function_with_side_effects_is_called_as_often_as_numpy_calls_it(kind):
    def uses(xp):
        function, x = impure(kind, xp), xp.asarray(M)
        options = [{}, {"cache": True}, {"otypes": "d"}, {"signature": "()->()"}]
        results = [xp.vectorize(function, **each)(x) for each in options]
        return *results, xp.apply_along_axis(function, 0, x)

    assert_alike(uses(vk), uses(np))


def test_an_extra_argument_may_keep_the_count():
    def count(line, calls):
        calls.append(0)
        return len(calls)

    assert_same(vk.apply_along_axis(count, 1, M, []), [1, 2, 3])


@pytest.mark.parametrize("wrap", [lambda f: f, vk.jit])
def test_each_call_draws_anew(wrap):
    rng, twin = vk.random.default_rng(0), vk.random.default_rng(0)
    got = wrap(lambda x: vk.vectorize(lambda y: y + rng.random(), "d")(x))(vk.zeros(3))
    assert_same(got, [float(twin.random()) for _ in range(3)])


def test_a_function_that_catches_everything_is_not_misled():
    def careful(x):
        try:
            return x + len(vk.unique(x))
        except BaseException:
            return x

    assert_same(vk.vectorize(careful)(M), M + 1)


@pytest.mark.parametrize("guard", [lambda line: True, lambda line: bool(line[0] < 9)])
def test_gradients_reach_the_array_and_what_the_function_captures(guard):
    x, w = vk.asarray(M, requires_grad=True), vk.ones(4).requires_grad_()
    vk.apply_along_axis(lambda r: guard(r) and (r * r.detach()) @ w, 1, x).sum().backward()
    assert_alike((x.grad, w.grad), (M, (M * M).sum(0)))


def test_the_function_may_take_gradients():
    assert_close(vk.vectorize(vk.grad(vk.sin))(M), np.cos(M), rtol=1e-14)
    assert_same(vk.vectorize(lambda x: vk.grad(lambda w: w * w * x)(3.0))(M), 6 * M)


class Scaler:
    factor = 2

    def scale(self, x):
        return x * self.factor


def test_methods_decorators_and_pickles():
    @vk.vectorize(otypes=["int8"], excluded=["k"])
    def shifted(x, k):
        """Adds."""
        return x + k

    assert (shifted.__name__, shifted.__doc__) == ("shifted", "Adds.")
    assert_same(shifted(M, k=1), (M + 1).astype("int8"))
    scaler = Scaler()
    bound = vk.vectorize(scaler.scale)
    assert_alike((bound(M), vk.vectorize(Scaler.scale)(scaler, M)), (2 * M, 2 * M))
    jitted = vk.jit(lambda x: bound(x))
    for scaler.factor in (3, 4):
        assert_same(jitted(vk.asarray(M)), scaler.factor * M)
    assert_same(pickle.loads(pickle.dumps(vk.vectorize(math.floor)))([1.5]), [1])
