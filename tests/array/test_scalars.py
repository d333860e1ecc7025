"""Where NumPy gives a scalar, the result is a value that stays on the device."""

import copy
import pickle
import random

import numpy as np
import pytest

import vkops as vk
from tests.support import launches
from vkops import nn, optim


def _rng(xp):
    return xp.random.default_rng(0)


# Each takes the namespace and a vector of three floats.
SCALARS = {
    "element": lambda xp, x: x[1],
    "element of a matrix": lambda xp, x: x[None][0, 1],
    "element by an array": lambda xp, x: x[x.argmax()],
    "element of a 0-d array": lambda xp, x: x[1, ...][()],
    "iteration": lambda xp, x: next(iter(x)),
    "ufunc of a 0-d array": lambda xp, x: +x[1, ...],
    "ufunc of numbers": lambda xp, x: xp.add(1, 2.0),
    "NumPy's ufunc": lambda xp, x: np.add.reduce(x),
    "product": lambda xp, x: x @ x,
    "einsum": lambda xp, x: xp.einsum("i,i", x, x),
    "einsum of a view": lambda xp, x: xp.einsum("ii", x[None, :1]),
    "trace": lambda xp, x: xp.trace(x[None]),
    "take": lambda xp, x: xp.take(x, 1),
    "searchsorted": lambda xp, x: xp.searchsorted(x, 2.0),
    "clip": lambda xp, x: xp.clip(x[1, ...], 0, 9),
    "round": lambda xp, x: xp.round(x[1, ...], 1),
    "round of an integer": lambda xp, x: xp.round(x.astype("int32")[1, ...]),
    "nan_to_num": lambda xp, x: xp.nan_to_num(x[1, ...]),
    "isclose": lambda xp, x: xp.isclose(x[0], x[1]),
    "masked mean": lambda xp, x: xp.mean(x, where=x > 1),
    "sum from a start": lambda xp, x: xp.sum(x, initial=1),
    "unravel_index": lambda xp, x: xp.unravel_index(x.argmax(), (1, 3))[1],
    "astype": lambda xp, x: x[1].astype("float64"),
    "copy": lambda xp, x: x[1].copy(),
    "copy.copy": lambda xp, x: copy.copy(x[1]),
    "deepcopy": lambda xp, x: copy.deepcopy(x[1]),
    "pickle": lambda xp, x: pickle.loads(pickle.dumps(x[1])),
    "real": lambda xp, x: x[1].real,
    "random": lambda xp, x: _rng(xp).random(),
    "normal": lambda xp, x: _rng(xp).normal(),
    "uniform": lambda xp, x: _rng(xp).uniform(1, 2),
    "integers": lambda xp, x: _rng(xp).integers(9),
    "choice": lambda xp, x: _rng(xp).choice(9),
    "choice from an array": lambda xp, x: _rng(xp).choice(x),
}
for _name in ("dot", "inner", "vecdot"):
    SCALARS[_name] = lambda xp, x, name=_name: getattr(xp, name)(x, x)
for _name in (
    *("sum", "prod", "max", "min", "mean", "var", "std", "median", "all", "any", "argmax"),
    *("count_nonzero", "nansum", "nanmean", "nanmax", "nanvar"),
):
    SCALARS[_name] = lambda xp, x, name=_name: getattr(xp, name)(x)
for _name in ("abs", "conj", "floor", "sign", "sqrt"):
    SCALARS[_name] = lambda xp, x, name=_name: getattr(xp, name)(x[1, ...])

ARRAYS = {
    "view": lambda xp, x: x[1, ...],
    "asarray": lambda xp, x: xp.asarray(x[1]),
    "array": lambda xp, x: xp.array(x.sum()),
    "zeros_like": lambda xp, x: xp.zeros_like(x[1]),
    "copy": lambda xp, x: x[1, ...].copy(),
    "astype": lambda xp, x: x[1, ...].astype("float64"),
    "reshape": lambda xp, x: x[:1].reshape(()),
    "out": lambda xp, x: xp.sum(x, out=xp.zeros((), "float32")),
    "random": lambda xp, x: _rng(xp).random(()),
}


def vector(xp=vk, **options):
    return xp.asarray([1, 2, 3], "float32", **options)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("case", SCALARS)
def test_a_scalar_is_a_value(case, jit):
    assert np.isscalar(SCALARS[case](np, vector(np)))
    x = vector()
    # Those two read values on the host.
    wrap = vk.jit if jit and case not in ("pickle", "unravel_index") else lambda function: function
    scalar = alias = wrap(SCALARS[case])(vk, x)
    value = scalar.item()
    x += 10
    alias += 1
    assert (scalar.item(), alias.item()) == (value, pytest.approx(value + 1))
    assert {value: "found"}[scalar] == "found"
    assert x.tolist() == [11, 12, 13]


@pytest.mark.parametrize("case", ARRAYS)
def test_a_0d_array_is_a_variable(case):
    assert isinstance(ARRAYS[case](np, vector(np)), np.ndarray)
    array = alias = ARRAYS[case](vk, vector())
    alias += 1
    assert alias is array
    with pytest.raises(TypeError, match="unhashable"):
        hash(array)


@pytest.mark.parametrize("view", [vk.asarray, vk.atleast_1d, vk.ravel, lambda s: s[None]])
def test_a_write_to_an_array_made_of_a_scalar_leaves_the_scalar(view):
    for scalar in (vector()[1], vk.max(vector()[:2])):
        array = view(scalar)
        array += 5
        assert (scalar.item(), array.item()) == (2, 7)


def test_elements_swap_shuffle_and_update():
    x, want = vk.arange(8), np.arange(8)
    for each in (x, want):
        each[0], each[1] = each[1], each[0]
        random.Random(0).shuffle(each)
        each[2] += 10
        view = each[3, ...]
        view += 20
    assert x.tolist() == want.tolist()
    assert len(set(vk.asarray([1.0, 2.0, 1.0]))) == 2


def test_an_integer_scalar_is_an_integer():
    def fill(xp, m):
        for k in xp.arange(2):
            m[k][0] = 7
            row = m[k, ...]
            row += k
        return m, [0] * k * 2

    for wrap in (lambda function: function, vk.jit):
        m, want = vk.zeros((2, 3)), np.zeros((2, 3))
        if wrap is vk.jit:
            wrap(lambda m, y: m[y.argmax()].__iadd__(1))(m, vk.arange(2))
            want[1] += 1
        assert fill(vk, m)[1] == fill(np, want)[1]
        assert m.tolist() == want.tolist()


def test_a_write_to_an_element_raises_since_it_would_be_lost():
    x = vector()
    with pytest.raises(TypeError, match=r"x\[0, \.\.\.\] is a view"):
        x[0][...] = 5
    with pytest.raises(ValueError, match="read-only"):
        vk.add(1, 2, out=x[0])


def test_a_computed_scalar_can_be_written_to():
    total = vector().sum()
    total[total > 1] = 4
    assert total.item() == 4
    total[...] = 5
    assert total.item() == 5


def test_a_scalar_keeps_its_gradient():
    x = vector(requires_grad=True)
    total = x[0]
    for element in x:
        total *= element
    total.backward()
    assert x.grad.tolist() == [12, 3, 2]


def test_a_scalar_that_is_made_a_leaf_is_updated_in_place():
    for w in (vector()[1].requires_grad_(), nn.Parameter(vector()[1])):
        leaf, optimizer = w, optim.SGD([w], lr=1)
        for _ in range(2):
            (w * w).backward()
        nn.utils.clip_grad_norm_([w], 1)
        optimizer.step()
        with vk.no_grad():
            w -= 0.5
        assert (w is leaf, w.item()) == (True, pytest.approx(0.5))


def test_jit_tells_a_scalar_from_a_0d_array():
    @vk.jit
    def bump(x):
        x += 1

    scalar, array = vector().sum(), vk.asarray(6, "float32")
    bump(scalar), bump(array)
    assert (scalar.item(), array.item()) == (6, 7)


def test_an_element_under_jit_costs_no_launch():
    assert len(launches(vk.jit(lambda x: x * x[0]), vector())) == 1
