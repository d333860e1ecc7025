"""What programs written for NumPy or CuPy do beside calling functions on arrays."""

import math
from typing import Any

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device, sample
from vkops._ops import host_objects, scalar_types
from vkops.typing import NDArray


def test_ndarray_is_the_class_and_an_annotation():
    def scaled(x: vk.ndarray[Any, vk.dtype[vk.float64]] | None) -> NDArray[vk.float64] | None:
        return x

    x = scaled(vk.ndarray((2, 3), dtype=vk.int8))
    assert (type(x), x.shape, x.dtype) == (vk.ndarray, (2, 3), vk.int8)
    assert vk.ndarray is vk.Array
    assert vk.zeros(2, like=x).device is vk.array([1], like=x).device is x.device
    assert vk.shares_memory(x.view(vk.ndarray), x)
    with pytest.raises(TypeError, match="subclass"):
        x.view(type("Named", (vk.ndarray,), {}))


def test_the_names_of_dtypes_are_scalar_types():
    x = vk.ones(2, vk.float32) * vk.float32(3)
    assert x.dtype == vk.float32 == x.dtype.type
    assert vk.issubdtype(x.dtype, vk.floating)
    assert vk.bfloat16(257) == 256
    assert vk.common_type(x, vk.ones(1, "complex64")) is vk.complex64
    assert vk.common_type(x, vk.ones(1, "int8")) is vk.float64
    assert (vk.min_scalar_type(x[0]), vk.min_scalar_type(x)) == (vk.float16, vk.float32)
    assert vk.finfo(x).epsneg == np.finfo("float32").epsneg


@pytest.mark.parametrize("name", ["shape", "ndim", "size", "iscomplexobj", "isrealobj", "isscalar"])
def test_questions_that_read_no_values(name):
    def answers(xp, x):
        return [getattr(xp, name)(each) for each in (x, x[0, 0], [x[0], x[1]], [[1, 2j]], 3, "a")]

    for dtype in ("int8", "complex64"):
        a = sample((2, 3), dtype)
        assert vk.jit(lambda x: answers(vk, x))(vk.asarray(a)) == answers(np, a)


def test_numpys_own_objects_take_vkops_arrays():
    x = vk.asarray([[0.123456, 2]])
    with vk.errstate(all="ignore"), vk.printoptions(precision=2):
        assert str(x) == vk.array_str(x) == vk.array2string(x) == "[[0.12 2.  ]]"
        assert vk.array_repr(x) == "array([[0.12, 2.  ]])"
    assert list(vk.ndenumerate(x)) == [((0, 0), 0.123456), ((0, 1), 2)]
    assert vk.binary_repr(vk.arange(6)[5]) == "101"
    assert (vk.iterable(x), vk.iterable(x[0, 0])) == (True, False)
    assert (math.trunc(x[0, 1]), x[0, 1].is_integer()) == (2, True)
    assert vk.default_device().name in vk.show_config("dicts")["devices"]


def test_code_that_switches_between_numpy_and_cupy():
    def softplus(x):
        xp = vk.get_array_module(1, x)
        return xp, xp.maximum(0, x)

    a = sample((2, 3), "float32")
    x = on_device(a, "transposed")
    assert (softplus(a)[0], softplus(x)[0]) == (np, vk)
    for host in (x.get(), vk.asnumpy(x), vk.asnumpy(a), x.get(out=np.empty_like(a))):
        assert (type(host), host.flags.c_contiguous) == (np.ndarray, True)
        np.testing.assert_array_equal(host, a)
    assert x.get(order="A").flags.f_contiguous


@pytest.mark.parametrize(
    ("owner", "name"), [(vk, "matrix"), (vk.lib, "NumpyVersion"), (vk.ones(1), "ctypes")]
)
def test_a_name_that_vkops_lacks_names_the_way_out(owner, name):
    with pytest.raises(AttributeError, match=rf"NumPy's '{name}'; use numpy.*vkops\.asnumpy"):
        getattr(owner, name)
    with pytest.raises(AttributeError, match="has no attribute 'tensor'"):
        _ = owner.tensor


def test_importing_everything_brings_random():
    names = {}
    exec("from vkops import *", names)
    assert (names["random"], names["zeros"]) == (vk.random, vk.zeros)
    assert "onnx" not in names


def test_numpys_assertions():
    x = vk.asarray([1.0, 2.0])
    vk.testing.assert_equal({"x": [x]}, {"x": [np.array([1, 2])]})
    vk.testing.assert_almost_equal(x, [1, 2 + 1e-9])
    with pytest.raises(AssertionError):
        vk.testing.assert_allclose(x, desired=x + 1)


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "complex64"])
def test_byteswap(dtype):
    a = sample((2, 3), dtype)
    x = on_device(a, "transposed")
    assert x.byteswap().tobytes() == a.byteswap().tobytes()
    assert x.byteswap(inplace=True).tobytes() == a.byteswap().tobytes()


@pytest.mark.parametrize("method", ["astype", "view"])
def test_swapped_bytes_are_refused(method):
    with pytest.raises(TypeError, match="native byte order"):
        getattr(vk.ones(2, "uint16"), method)(np.dtype("uint16").newbyteorder())


def test_bytes_of_an_array():
    for a in (np.int16([[1, 2], [3, 4]]), np.array(3), np.array(1.5)):
        assert bytes(vk.asarray(a).T) == bytes(a.T)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: x.choose(x + 5, x - 5),
        lambda xp, x: x.choose([x + 5, x - 5]),
        lambda xp, x: x.view("uint8", type=xp.ndarray),
        lambda xp, x: xp.add(x, 1, order="f").ravel("K"),
        lambda xp, x: xp.isclose(a=x, b=xp.nan_to_num(x=x.T)),
    ],
)
def test_other_spellings_of_calls(call):
    a = np.array([[0, 1], [0, 0]])
    assert_same(call(vk, vk.asarray(a)), call(np, a))


def test_checked_conversions():
    x = vk.asarray([1.0, 2.0])
    assert vk.asarray_chkfinite(x) is vk.asanyarray(x) is x
    for bad in (math.nan, -math.inf, complex(0, math.inf)):
        with pytest.raises(ValueError, match="infs or NaNs"):
            vk.asarray_chkfinite([1, bad])
    with pytest.raises(TypeError, match="'safe' does not cast"):
        x.astype("float32", casting="safe")


def test_rollaxis():
    a = sample((2, 3, 4), "int8")
    for axis in range(-3, 3):
        for start in range(-3, 4):
            assert_same(vk.rollaxis(a, axis, start), np.rollaxis(a, axis, start))


def test_what_is_exported_from_numpy_is_its_own_object():
    for name in {*host_objects.__all__, *scalar_types.__all__} - {"bfloat16"}:
        assert getattr(vk, name) is getattr(np, name), name


def test_second_names():
    assert (vk.degrees, vk.radians) == (vk.rad2deg, vk.deg2rad)
    assert type(vk.ones(1).flat) is vk.flatiter
