import operator
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, sample

A, B = np.int32([[7, -3], [2, 5]]), np.int32([[2, 1], [3, 4]])
ARITHMETIC = "add sub mul floordiv mod pow and or xor lshift rshift matmul".split()  # noqa: SIM905


@pytest.mark.parametrize("name", [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"])
def test_binary_operators_in_both_directions(name):
    apply = getattr(operator, f"__{name}__")
    assert_same(apply(vk.asarray(A), B), apply(A, B))
    assert_same(apply(A, vk.asarray(B)), apply(A, B))
    if name != "matmul":
        assert_same(apply(3, vk.asarray(B)), apply(3, B))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_through_views(name):
    apply, x, want = getattr(operator, f"__i{name}__"), vk.asarray(A), A.copy()
    view = x.T
    assert apply(view, vk.asarray(B)) is view
    apply(want.T, B)
    assert_same(x, want)


def test_in_place_operators_read_an_overlapping_operand_first():
    x, want = vk.arange(40_000, dtype="int32"), np.arange(40_000, dtype="int32")
    for each in (x, want):
        each[1:] += each[:-1]
        square = each.reshape(200, 200)
        square -= square.T
    assert_same(x, want)


def test_division_and_unary_operators():
    x = vk.asarray(A)
    assert_same(x / B, A / B)
    assert_same(1 / x, 1 / A)
    for got, want in zip(
        (*divmod(x, 3), *divmod(9, x)), (*divmod(A, 3), *divmod(9, A)), strict=True
    ):
        assert_same(got, want)
    for apply in (operator.neg, operator.pos, operator.abs, operator.invert):
        assert_same(apply(x), apply(A))
    with pytest.raises(TypeError, match="cannot write a float64 result"):
        x /= 2


def test_other_objects_are_unequal_and_take_no_part_in_arithmetic():
    x = vk.zeros(2)
    assert (operator.eq(x, object()), operator.ne(x, {})) == (False, True)
    with pytest.raises(TypeError, match="unsupported operand"):
        x + None


@pytest.mark.parametrize("other", [None, "auto"])
@pytest.mark.parametrize("shape", [(2, 3), (0,), ()])
def test_no_element_equals_none_or_a_string(other, shape):
    a = np.ones(shape)
    x = vk.asarray(a)
    assert_same(vk.asarray(x == other), np.asarray(a == other))
    assert_same(vk.asarray(~(x == other)), np.asarray(np.logical_not(a == other)))
    assert_same(x[other != x], a[other != a])
    assert (bool(x == other), bool(x != other), x in [other]) == (False, True, False)
    assert vk.jit(lambda x: x + 1 if x != other else x)(x).sum() == 2 * a.size


def test_such_a_comparison_is_a_plain_array_once_changed():
    x = vk.ones(1)
    mask, other = x == "auto", x != "auto"
    mask |= x > 0
    other[0] = False
    assert (bool(mask), bool(other)) == (True, False)
    assert_same(pickle.loads(pickle.dumps(x == "auto")), np.array([False]))
    assert_same(vk.jit(lambda mask: ~mask)(x == "auto"), np.array([True]))


@pytest.mark.parametrize(
    "write",
    [
        lambda mask: operator.setitem(mask[:], 0, True),
        lambda mask: operator.iadd(mask, True),
        lambda mask: vk.logical_not(mask, out=mask),
        vk.jit(lambda mask: operator.setitem(mask, 0, True)),
    ],
    ids=["view", "iadd", "out", "jit"],
)
def test_any_write_to_such_a_comparison_changes_its_truth(write):
    mask = vk.ones(1) == np.str_("auto")
    assert not mask
    write(mask)
    assert mask


METHODS = [
    ("astype", ["int8"], {}),
    ("copy", [], {}),
    ("reshape", [4, -1], {}),
    ("reshape", [(6, 2)], {}),
    ("ravel", [], {}),
    ("flatten", [], {}),
    ("transpose", [], {}),
    ("transpose", [1, 0, 2], {}),
    ("transpose", [(2, 0, 1)], {}),
    ("swapaxes", [0, 1], {}),
    ("squeeze", [], {}),
    ("diagonal", [1, 0, 2], {}),
    ("repeat", [2, 1], {}),
    ("take", [[2, 0]], {"axis": 0}),
    ("clip", [-1], {"max": 1}),
    ("round", [1], {}),
    ("conj", [], {}),
    ("dot", [sample(4, "float32")], {}),
    *[(name, [-1], {"keepdims": True}) for name in ("sum", "prod", "mean", "max", "min")],
    *[
        (name, [], {})
        for name in ("all", "any", "argmax", "argmin", "cumsum", "cumprod", "argsort")
    ],
    *[(name, [(0, 1)], {"ddof": 1}) for name in ("var", "std")],
]


@pytest.mark.parametrize(("name", "args", "options"), METHODS, ids=[row[0] for row in METHODS])
def test_methods_are_numpys(name, args, options):
    values = sample((3, 1, 4), "float32")
    got, want = (getattr(x, name)(*args, **options) for x in (vk.asarray(values), values))
    assert_close(got, want, rtol=1e-5, atol=1e-6)


def test_methods_that_work_in_place_or_give_indices():
    x = vk.asarray([3.0, 0.0, 2.0])
    assert x.sort() is None
    assert (x.tolist(), x.nonzero()[0].tolist(), int(x.searchsorted(2.5))) == ([0, 2, 3], [1, 2], 2)
    x.flatten().fill(1)
    x[1:].fill(9)
    assert x.tolist() == [0, 9, 9]


def test_attributes():
    values = sample((2, 3, 4), "complex64")
    x = vk.asarray(values)
    for name in ("shape", "strides", "ndim", "size", "itemsize", "nbytes", "dtype"):
        assert getattr(x, name) == getattr(values, name)
    for name in ("T", "mT", "real", "imag"):
        assert_same(getattr(x, name), getattr(values, name))
    assert x.to_device(x.device) is x
    with pytest.raises(ValueError, match="fewer than two"):
        _ = x[0, 0].mT


def test_the_parts_of_a_complex_array_can_be_assigned():
    z = vk.asarray([1 + 2j])
    z.real += 1
    z.imag = 5
    assert z.tolist() == [2 + 5j]
    with pytest.raises(TypeError, match="no imaginary part"):
        z.real.imag = 1


def test_methods_take_numpys_options():
    calls = [
        lambda x: x.take([5, -7], None, None, "wrap"),
        lambda x: (x > 2).choose([x, -x]),
        lambda x: x.compress([0, 1], 1),
        lambda x: x.trace(0, 0, 1, "float32"),
        lambda x: x.clip(0, 5, x),
        lambda x: x.dot(x, out=x.copy()),
        lambda x: x.argsort(None, "stable"),
        lambda x: x.argpartition(0, 0),
        lambda x: x.partition(1) or x,
        lambda x: x.put([0, 9], [4, 6], "clip") or x,
    ]
    for call in calls:
        assert_same(call(vk.asarray(A)), call(A.copy()))
