"""`reduce`, `accumulate`, `reduceat` and `at`, against NumPy's."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, launches, run_python, sample

# Each way of computing, with each kind of identity and of change of dtype.
CASES = [
    ("add", "int8"),
    ("multiply", "float32"),
    ("maximum", "float32"),
    ("logical_or", "float32"),
    ("bitwise_and", "int32"),
    ("fmin", "float32"),
    ("hypot", "float32"),
    ("logaddexp", "float32"),
    ("minimum", "complex64"),
    ("equal", "bool"),
    ("subtract", "int32"),
    ("divide", "float32"),
]
cases = pytest.mark.parametrize(("name", "dtype"), CASES)


def check(call, name, *arrays):
    got = call(getattr(vk, name), *map(vk.asarray, arrays))
    want = call(getattr(np, name), *(x.copy() for x in arrays))
    if want.dtype.kind in "fc":
        assert_close(got, want, rtol=1e-5)
    else:
        assert_same(got, want)


@cases
def test_reduce(name, dtype):
    x, mask = sample((7, 3), dtype), sample((7, 1), bool, 1)
    check(lambda f, x: f.reduce(x), name, x)
    check(lambda f, x: f.reduce(x[:1], keepdims=True), name, x)
    check(lambda f, x: f.reduce(x[:, :0]), name, x)
    check(lambda f, x: f.reduce(x[:0], initial=1), name, x)
    check(lambda f, x: f.reduce(x, -1, initial=1, where=mask), name, x)


def test_reduce_over_several_axes_into_out():
    x = sample((3, 2, 5), "int32")
    for axis in (None, (2, 0), ()):
        check(lambda f, x, axis=axis: f.reduce(x, axis, "int8", keepdims=True), "bitwise_xor", x)
    out = vk.zeros((3, 2), "int64")
    assert vk.bitwise_or.reduce(x, 2, out=(out,)) is out
    assert_same(out, np.bitwise_or.reduce(x, 2).astype("int64"))
    assert isinstance(vk.bitwise_or.reduce(5), type(vk.sum(5)))


@cases
def test_accumulate(name, dtype):
    x = sample((2, 11), dtype)
    check(lambda f, x: f.accumulate(x, 1), name, x)
    check(lambda f, x: f.accumulate(x[:0]), name, x)


@cases
def test_reduceat(name, dtype):
    x, overlapping = sample((2, 13), dtype), np.array([0, 12, 1, 5, 5, 2, 11, 3])
    check(lambda f, x: f.reduceat(x, [0, 3, 4], 1), name, x)
    check(lambda f, x, indices: f.reduceat(x.T, indices), name, x, overlapping)
    check(lambda f, x: f.reduceat(x, []), name, x)


KEYS = [
    ([0, 2, -1, 2, 2, 0, 2],),
    (slice(None), [[1, 1], [0, 1]]),
    ([0, 0, 2], slice(1, None), [1, 1, 1]),
    (np.eye(3, dtype=bool),),
    (1, slice(None)),
    ([],),
]


def updated(f, x, key, *values):
    f.at(x, key, *values)
    return x


@cases
def test_at(name, dtype):
    x = sample((3, 3, 2), dtype)
    for key in KEYS:
        check(
            lambda f, x, b, key=key: updated(f, x, key, b), name, x, sample(x[key].shape, dtype, 1)
        )


@pytest.mark.parametrize("name", ["maximum", "minimum"])
@pytest.mark.parametrize("dtype", ["float32", "int32", "uint32"])
def test_extremes_at_of_many_values(name, dtype):
    x, values = sample(40, dtype), sample(9000, dtype, 1)
    if dtype == "float32":
        x[:2], values[:4] = [-np.nan, np.nan], [-np.nan, np.nan, np.inf, -np.inf]
    key = np.arange(9000) % 35 + 1
    with np.errstate(invalid="ignore"):
        want = updated(getattr(np, name), x.copy(), key, values)
    assert_same(updated(getattr(vk, name), vk.asarray(x), key, values), want)


@pytest.mark.parametrize("name", ["negative", "logical_not", "square"])
def test_at_with_one_operand(name):
    check(lambda f, x: updated(f, x, [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]), name, np.arange(5) - 2)


@pytest.mark.parametrize(
    ("name", "dtype", "b"),
    [
        ("add", "int32", -0.75),
        ("subtract", "uint8", np.array([1, 2, 3])),
        ("maximum", "int32", np.array([7, 9, 8])),
        ("maximum", "float32", 1.5),
    ],
)
def test_at_casts_after_each_step(name, dtype, b):
    check(lambda f, x: updated(f, x, [1, 1, 1], b), name, np.arange(2, dtype=dtype))


def test_narrow_floats_are_rounded_once():
    x = vk.zeros(4096, "bfloat16")
    want = vk.asarray(np.log(4096), "bfloat16")
    assert vk.logaddexp.reduce(x) == vk.logaddexp.accumulate(x)[-1] == want
    assert vk.add.reduceat(x + 1, [0, 3])[0] == 3


LONG = {
    "reduce": lambda x, i: vk.bitwise_xor.reduce(x),
    "accumulate": lambda x, i: vk.bitwise_xor.accumulate(x),
    "reduceat": lambda x, i: vk.subtract.reduceat(x, i[:2]),
    "at": lambda x, i: updated(vk.bitwise_xor, x.copy(), i, x),
    "at of one operand": lambda x, i: updated(vk.negative, x.copy(), i),
}


@pytest.mark.parametrize("name", LONG)
def test_associative_functions_take_few_launches_and_can_be_traced(name):
    x, i = vk.asarray(sample(3001, "int32")), vk.zeros(3001, "int32")
    assert len(launches(LONG[name], x, i)) < 300
    assert_same(vk.jit(LONG[name])(x[:5], i[:5]), np.asarray(LONG[name](x[:5], i[:5])))


@pytest.mark.parametrize("name", ["maximum", "divide"])
def test_gradients(name):
    f, x = getattr(vk, name), np.random.default_rng(0).uniform(1, 2, 5)
    check_gradients(lambda x: f.accumulate(x) * f.reduce(x), x)
    check_gradients(lambda x: f.reduceat(x, [0, 4, 1]), x)
    check_gradients(lambda x, b: updated(f, x * 1, [1, 3, 1], b), x, x[:3] + 0.1)


BAD = [
    lambda xp, x: xp.sin.reduce(x),
    lambda xp, x: xp.subtract.reduce(x, None),
    lambda xp, x: xp.subtract.reduce(x[:0]),
    lambda xp, x: xp.fmax.reduce(x, where=x > 0),
    lambda xp, x: xp.fmax.reduce(x, 2),
    lambda xp, x: xp.fmax.reduce(x, out=x),
    lambda xp, x: xp.less.reduce(x),
    lambda xp, x: xp.bitwise_or.reduce(x),
    lambda xp, x: xp.add.accumulate(x[0, 0]),
    lambda xp, x: xp.add.accumulate(x, None),
    lambda xp, x: xp.add.reduceat(x, [2]),
    lambda xp, x: xp.add.reduceat(x, [-1]),
    lambda xp, x: xp.add.reduceat(x, xp.asarray([0, 2**40])).tolist(),
    lambda xp, x: xp.add.reduceat(x, [[0]]),
    lambda xp, x: xp.add.at(x, [0]),
    lambda xp, x: xp.negative.at(x, [0], 1),
    lambda xp, x: xp.hypot.at(x, [2], 1),
    lambda xp, x: xp.hypot.at(x, [0], xp.ones(3)),
    lambda xp, x: xp.add.at([1], [0], 1),
]


@pytest.mark.parametrize("call", BAD)
def test_errors_are_numpys(call):
    kinds = (TypeError, ValueError, IndexError)
    with pytest.raises(kinds) as theirs:
        call(np, np.ones((2, 2)))
    with pytest.raises(next(kind for kind in kinds if issubclass(theirs.type, kind))):
        call(vk, vk.ones((2, 2)))


def test_at_skips_and_reports_an_index_that_is_out_of_range():
    x = vk.zeros((2, 2), "int32")
    vk.bitwise_or.at(x, (vk.asarray([0, 1]), vk.asarray([2, 0])), [1, 2])
    with pytest.raises(IndexError):
        x.tolist()
    assert x.tolist() == [[0, 0], [2, 0]]


def test_a_sum_that_needs_int64_raises_without_it():
    code = """
        x = vk.asarray([2**30, 2**30])
        with pytest.raises(OverflowError):
            vk.add.reduceat(x, [0]).tolist()
    """
    run_python(code, VKOPS_DISABLE="int64,float64")
