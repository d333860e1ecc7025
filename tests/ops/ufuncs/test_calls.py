"""Ufuncs as objects, and the options of a call."""

import copy
import inspect
import pickle
import pydoc

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_same, launches, sample

X, Y = sample((3, 4), "float32"), sample(4, "float32", 1)
MASK = X > 0
NUMPYS = {
    name: value
    for name, value in vars(np).items()
    if isinstance(value, np.ufunc) and hasattr(vk, name)
}


def test_each_of_numpys_ufuncs_is_one_with_the_same_attributes():
    assert len(NUMPYS) > 80
    for name, theirs in NUMPYS.items():
        ours = getattr(vk, name)
        assert type(ours) is vk.ufunc
        assert getattr(vk, theirs.__name__) is ours
        for attribute in ("nin", "nout", "nargs", "identity", "signature"):
            assert getattr(ours, attribute) == getattr(theirs, attribute), (name, attribute)
    assert [f.__name__ for f in (vk.add, vk.abs, vk.pow)] == ["add", "absolute", "power"]
    assert (vk.erf.nin, vk.erf.identity, repr(vk.erf)) == (1, None, "<ufunc 'erf'>")


def test_help_shows_the_signature_and_the_docstring():
    text = pydoc.plain(pydoc.render_doc(vk.add))
    assert "add(x1, x2, /, out=None, *, where=True" in text
    assert "Integers wrap around" in text
    assert list(inspect.signature(vk.sin).parameters)[:3] == ["x", "out", "where"]


def test_a_ufunc_is_pickled_and_copied_by_name():
    assert pickle.loads(b"cvkops\ntanh\n.") is vk.tanh is copy.deepcopy(vk.tanh)
    assert pickle.loads(pickle.dumps(vk.add.reduce))(vk.ones(3)) == 3


def test_jit_and_grad_take_a_ufunc():
    x, add = vk.asarray(X), vk.jit(vk.add)
    chosen = vk.jit(lambda f, x: f.reduce(x))
    for _ in range(2):
        assert_same(add(x, 1), X + 1)
        assert_same(chosen(vk.maximum, x), X.max(0))
        assert_same(chosen(vk.fmin, x), X.min(0))
    assert (add.cache_info().traces, chosen.cache_info().traces) == (1, 2)
    assert vk.grad(vk.square)(vk.asarray(3.0)) == 6


CALLS = {
    "positional out": lambda xp, x: xp.add(x, Y, x),
    "a tuple": lambda xp, x: xp.negative(x, out=(x,)),
    "a tuple of None": lambda xp, x: xp.negative(x, out=(None,)),
    "out is wider": lambda xp, x: xp.add(x[0], 1, out=x, where=MASK),
    "where": lambda xp, x: xp.divide(1, x, out=xp.ones_like(x), where=MASK),
    "where is a list": lambda xp, x: xp.add(x, 1, out=x, where=[1, 0, 0, 1]),
    "where is false": lambda xp, x: xp.add(x, 1, out=x, where=False),
    "overlap": lambda xp, x: xp.add(x[:-1], x[1:], out=x[1:], where=MASK[1:]),
    "masked exponents": lambda xp, x: xp.power(
        2, xp.arange(-2, 2), out=xp.zeros(4, int), where=xp.arange(-2, 2) >= 0
    ),
    "dtype": lambda xp, x: xp.multiply(x, 0.1, dtype="float64"),
    "a narrower dtype": lambda xp, x: xp.add(x, x, dtype="float16"),
    "dtype for bools": lambda xp, x: xp.subtract(x > 0, x > 1, dtype="int8"),
    "dtype for a scalar": lambda xp, x: xp.add((x > 0).astype("uint8"), 300, dtype="int16"),
    "dtype and out": lambda xp, x: xp.add(x, 0.1, out=x, dtype="float16"),
    "unsafe operands": lambda xp, x: xp.add(x, 1.5, dtype="int32", casting="unsafe"),
    "unsafe out": lambda xp, x: xp.multiply(x, 2.5, out=xp.zeros((3, 4), "i2"), casting="unsafe"),
    "no casting": lambda xp, x: xp.add(x, 1, casting="no", subok=False),
    "clip": lambda xp, x: xp.clip(x, 0, 2.5, xp.zeros((3, 4), "i2"), casting="unsafe"),
    "clip from below": lambda xp, x: xp.clip(x, 0, None, dtype="float64"),
    "clip from above": lambda xp, x: xp.clip(x, None, 0, out=x, where=MASK[0]),
    "outer": lambda xp, x: xp.subtract.outer(x, Y, dtype="float64"),
    "outer of a scalar": lambda xp, x: xp.less.outer(0.5, x),
}


@pytest.mark.parametrize("name", CALLS)
def test_options_are_numpys(name):
    ours, theirs = vk.asarray(X), X.copy()
    assert_same(CALLS[name](vk, ours), CALLS[name](np, theirs))
    assert_same(ours, theirs)


@pytest.mark.parametrize("order", "CFAK")
def test_order(order):
    for x in (X, np.asfortranarray(X)):
        ours = vk.asarray(x) if x is X else vk.asarray(X.T.copy()).T
        assert vk.add(ours, 1, order=order).strides == np.add(x, 1, order=order).strides


def test_out_is_returned_and_written_in_one_pass():
    x = vk.asarray(X)
    assert vk.add(x, 1, x) is x
    assert len(launches(vk.add, x, 1, out=(x,))) == len(launches(np.add, x, 1, out=x)) == 1
    assert type(vk.add(1, 2, out=...)) is vk.Array


def test_what_the_mask_leaves_out_is_zero_and_has_no_gradient():
    assert_same(vk.negative(X, where=MASK), np.where(MASK, -X, 0))
    x = np.array([4.0, -1.0, 9.0])
    check_gradients(lambda x: vk.sqrt(x, out=vk.ones(3), where=x > 0), x)


def test_dtype_keeps_the_digits_of_host_floats_under_the_float32_rule():
    with vk.set_default_dtype("float32"):
        assert_same(vk.add([0.1], 0.2, dtype="float64"), [0.1 + 0.2])


BAD = [
    lambda xp, x: xp.add(x),
    lambda xp, x: xp.add(x, x, x, x),
    lambda xp, x: xp.add(x, x, x, out=x),
    lambda xp, x: xp.add(x, x, axis=0),
    lambda xp, x: xp.add(x, x, out=(x, x)),
    lambda xp, x: xp.add(x, x, out=[x]),
    lambda xp, x: xp.add(x, x, out=x[0], casting="unsafe"),
    lambda xp, x: xp.add(x[0], 1, out=x[0], where=MASK),
    lambda xp, x: xp.add(x, 1, out=x, where=x),
    lambda xp, x: xp.add(x, 1, casting="some"),
    lambda xp, x: xp.add(x, 1, order="Z"),
    lambda xp, x: xp.add(x, 1, dtype="int32"),
    lambda xp, x: xp.add(x, 1, dtype="float16", casting="safe"),
    lambda xp, x: xp.add(x, x.astype("float64"), casting="no"),
    lambda xp, x: xp.add(x, 1, out=x.astype("float64"), casting="equiv"),
    lambda xp, x: xp.sqrt(x > 0, dtype="int32"),
    lambda xp, x: xp.less(x, 1, dtype="float32"),
    lambda xp, x: xp.sin.outer(x, x),
]


@pytest.mark.parametrize("call", BAD)
def test_errors_are_numpys_and_write_nothing(call):
    with pytest.raises((TypeError, ValueError)) as theirs:
        call(np, X.copy())
    x = vk.asarray(X)
    with pytest.raises(TypeError if issubclass(theirs.type, TypeError) else ValueError):
        call(vk, x)
    assert_same(x, X)


def test_a_python_float_is_not_cast_to_an_integer():
    with pytest.raises(TypeError, match="cannot cast"):
        vk.add(MASK, 1.5, dtype="int32")


def test_generalized_ufuncs_take_axes():
    a = np.arange(24, dtype="int32").reshape(2, 3, 4)
    for ours, options in [
        (vk.matmul, {"axes": [(0, 2), (2, 0), (2, 0)], "dtype": "float32"}),
        (vk.vecdot, {"axis": 1, "keepdims": True}),
        (vk.vecdot, {"axes": [0, 0]}),
    ]:
        assert_same(ours(a, a, **options), getattr(np, ours.__name__)(a, a, **options))
    with pytest.raises(TypeError, match="axis"):
        vk.matmul(a, a, axis=0)
    with pytest.raises(RuntimeError, match="elementwise"):
        vk.matmul.reduce(a)
