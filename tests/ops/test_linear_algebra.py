import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, on_device, sample


def whole(shape, seed=0):
    """float32 values whose products and sums are exact in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype("float32")


def agree(name, left, right, **options):
    a, b = whole(left), whole(right, 1)
    got = getattr(vk, name)(on_device(a), on_device(b), **options)
    assert_same(got, getattr(np, name)(a, b, **options), zero_signs=False)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 5)),
        ((2, 5, 3), (3,)),
        ((3,), (2, 3, 5)),
        ((2, 1, 3), (3, 5)),
        ((2, 3), (5, 3, 2)),
        ((2, 1, 5, 3), (3, 3, 2)),
        ((5, 1), (1, 3)),
        ((1, 1), (1, 1)),
        ((2, 0), (0, 3)),
        ((0,), (0,)),
        ((0, 3), (3, 2)),
        ((0, 2, 3), (1, 3, 2)),
        ((1,) * 29 + (2, 2, 3), (3, 3)),
    ],
)
def test_matmul_has_numpys_shapes(left, right):
    agree("matmul", left, right)


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("left", "right", "result"),
    [("int8", "uint8", "int16"), ("int64", "float32", "float32"), ("bool", "float16", "float16")],
)
def test_matmul_promotes(left, right, result):
    a, b = abs(whole((2, 3))).astype(left), abs(whole((3, 5), 1)).astype(right)
    assert_same(vk.matmul(a, b), a.astype(result) @ b.astype(result))


def test_matmul_takes_operators_lists_and_numpy_calls():
    a, b = abs(whole((2, 3))), abs(whole((3, 3), 1))
    x = on_device(a)
    for got in x @ b, a @ on_device(b), np.matmul(x, b), np.dot(x, b):
        assert_same(got, a @ b)
    assert_same(vk.matmul(x, b.tolist()), a @ b.tolist())
    alias = x
    x @= on_device(b)
    assert_same(alias, a @ b)


def test_matmul_may_write_to_its_operand():
    a = abs(whole((3, 3)))
    x = on_device(a)
    assert vk.matmul(x, x.T, out=x) is x
    assert_same(x, a @ a.T)


@pytest.mark.parametrize(
    ("name", "left", "right", "options", "message"),
    [
        ("matmul", (2, 3), (4, 2), {}, r"inner sizes 3 and 4 differ \(shapes \(2, 3\) and \(4, 2"),
        ("matmul", (2, 3), (1, 2), {}, "inner sizes 3 and 1"),
        ("matmul", (0, 3), (2,), {}, "inner sizes 3 and 2"),
        ("matmul", (), (1,), {}, "at least one dimension"),
        ("matmul", (2, 1, 1), (3, 1, 1), {}, "batch axes do not broadcast"),
        ("tensordot", (2, 3), (3, 2), {}, "do not match"),
        ("tensordot", (2, 3), (3,), {"axes": 2}, "cannot pair 2 axes"),
        ("tensordot", (2,), (2,), {"axes": -1}, "cannot pair -1 axes"),
        ("tensordot", (2, 2), (2, 2), {"axes": ([0, 1], [0])}, "do not match"),
        ("tensordot", (2, 2), (2, 2), {"axes": ([0, 0], [0, 1])}, "repeated axis"),
        ("tensordot", (2, 2), (2, 2), {"axes": (0, 0, 0)}, "one list for each operand"),
        ("tensordot", (2, 2), (2, 2), {"axes": (2, 0)}, "out of bounds"),
        ("vecdot", (2, 3), (2, 1), {}, "no vectors of one length"),
        ("vecdot", (2, 3), (4, 3), {}, "cannot be broadcast"),
        ("vecdot", (2, 3), (3,), {"axis": -2}, "out of bounds"),
        ("dot", (2, 3), (2, 3), {}, "do not match"),
        ("inner", (2, 3), (3, 2), {}, "do not match"),
    ],
)
def test_bad_shapes_are_refused(name, left, right, options, message):
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        getattr(vk, name)(vk.empty(left), vk.empty(right), **options)


@pytest.mark.usefixtures("float32_rule")
def test_bad_dtypes_and_outputs_are_refused():
    with pytest.raises(TypeError, match="matmul: no integer dtype holds"):
        vk.matmul(vk.empty(2, dtype="uint64"), vk.empty(2, dtype="int8"))
    x = vk.zeros((2, 3))
    with pytest.raises(ValueError, match=r"matmul: out has shape \(2, 3\)"):
        x @= vk.zeros((3, 1))
    with pytest.raises(MemoryError):
        vk.matmul(vk.empty((2**16, 1)), vk.empty((1, 2**16)))


def test_matrix_transpose_is_a_view():
    a = whole((2, 3, 4))
    x = on_device(a)
    vk.matrix_transpose(x)[0, 3, 1] = a[0, 1, 3] = 9
    assert_same(vk.matrix_transpose(x), a.swapaxes(1, 2))
    with pytest.raises(ValueError, match="matrix_transpose: shape"):
        vk.matrix_transpose(x[0, 0])


@pytest.mark.parametrize(
    ("left", "right", "axes"),
    [
        ((5, 1, 3), (1, 3, 2), 2),
        ((2, 3), (3, 2), np.int64(1)),
        ((2, 3), (5,), 0),
        ((), (), 0),
        ((3, 2, 5), (5, 2, 3), ([0, -1], [2, 0])),
        ((3, 2), (5, 3), (0, 1)),
        ((3, 2), (2, 3), np.array([[0, 1], [1, 0]])),
        ((2, 0), (0, 3), 1),
    ],
)
def test_tensordot(left, right, axes):
    agree("tensordot", left, right, axes=axes)


@pytest.mark.parametrize(
    ("left", "right", "axis"),
    [((3,), (3,), -1), ((2, 1, 3), (5, 3), -1), ((3, 5), (2, 3, 1), -2), ((3, 2), (3, 2), 0)],
)
def test_vecdot(left, right, axis):
    agree("vecdot", left, right, axis=axis)


def test_vecdot_at_the_highest_rank():
    agree("vecdot", (2, *[1] * 29, 3, 4), (3, 4))


def test_only_vecdot_conjugates():
    a, b = sample(3, "complex64"), sample(3, "complex64", 1)
    for name in "vecdot", "dot", "inner":
        assert_close(getattr(vk, name)(a, b), getattr(np, name)(a, b), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("dot", (3,), (3,)),
        ("dot", (2, 5, 3), (3,)),
        ("dot", (2, 5, 3), (7, 3, 2)),
        ("dot", (), (2, 3)),
        ("inner", (2, 5, 3), (7, 3)),
        ("inner", (3,), ()),
        ("outer", (2, 3), (5,)),
        ("outer", (), (0,)),
    ],
)
def test_dot_inner_and_outer(name, left, right):
    agree(name, left, right)


@pytest.mark.usefixtures("float32_rule")
def test_dot_with_a_python_number_keeps_the_dtype():
    a = whole(3).astype("float16")
    assert_same(vk.dot(2.0, on_device(a)), 2 * a)


def test_dot_with_a_python_integer_does_not_wrap():
    assert_same(vk.dot(np.uint8([200]), 2), np.int64([400]))
