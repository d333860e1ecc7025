import itertools

import numpy as np
import pytest

import vkops as vk
from tests.support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    INTEGERS,
    SIGNED,
    UNSIGNED,
    assert_same,
    run_python,
    sample,
)


def test_dtypes_are_numpys_in_any_spelling():
    assert [getattr(vk, name) for name in DTYPES] == [np.dtype(name) for name in DTYPES]
    for spelling in ("float32", "f4", ">f4", "f", "single", np.float32, np.dtype("float32")):
        assert vk.zeros(1, spelling).dtype == vk.float32
    builtins = [vk.zeros(1, each).dtype for each in (bool, int, float, complex)]
    assert builtins == [vk.bool, vk.int64, vk.float64, vk.complex128]


@pytest.mark.usefixtures("float32_rule")
def test_promotion_is_numpys_except_that_integers_never_widen_a_float():
    for a, b in itertools.product(map(np.dtype, DTYPES), repeat=2):
        if {a.kind, b.kind} == {"i", "u"} and np.uint64 in (a, b):
            with pytest.raises(TypeError, match="no integer dtype holds both"):
                vk.result_type(a, b)
        elif (a.kind in "fc") != (b.kind in "fc"):
            assert vk.result_type(a, b) == (a if a.kind in "fc" else b)
        else:
            assert vk.result_type(a, b) == np.result_type(a, b)


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("dtype", "scalar", "want"),
    [
        ("bool", 1, "int64"),
        ("uint8", 1, "uint8"),
        ("uint8", np.int16(1), "int16"),
        ("int64", 0.5, "float32"),
        ("float16", 0.5, "float16"),
        ("float32", np.sqrt(2), "float32"),
        ("float32", 1j, "complex64"),
        ("float64", 1j, "complex128"),
    ],
)
def test_python_numbers_and_numpy_floats_are_weak(dtype, scalar, want):
    x = vk.ones(2, dtype)
    assert vk.result_type(x, scalar) == (x * scalar).dtype == (scalar * x).dtype == want


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
def test_finfo_gives_python_numbers(dtype):
    got, want = vk.finfo(vk.empty(0, dtype)), np.finfo(dtype)
    assert (got.dtype, got.bits) == (want.dtype, want.bits)
    for name in ("eps", "max", "min", "smallest_normal", "tiny", "resolution"):
        assert type(getattr(got, name)) is float
        assert getattr(got, name) == getattr(want, name)


def test_iinfo():
    for dtype in INTEGERS:
        got, want = vk.iinfo(dtype), np.iinfo(dtype)
        assert (got.dtype, got.bits, got.min, got.max) == (dtype, want.bits, want.min, want.max)
    with pytest.raises(ValueError, match="integer"):
        vk.iinfo(vk.float32)


def test_can_cast_follows_promotion_within_a_kind():
    for kind in (["bool"], SIGNED + UNSIGNED[:3], UNSIGNED, FLOATS + COMPLEX):
        for source, target in itertools.product(kind, repeat=2):
            assert vk.can_cast(source, target) == (vk.result_type(source, target) == target)


def test_can_cast_and_isdtype():
    assert vk.can_cast(vk.empty(0, "uint8"), vk.int16)
    assert not vk.can_cast(vk.float64, vk.float32)
    assert vk.can_cast(vk.float64, vk.float32, "same_kind")
    assert vk.isdtype(vk.float16, ("integral", "real floating"))
    assert vk.isdtype(vk.int8, vk.int8)
    assert not vk.isdtype(vk.bool, "numeric")


@pytest.mark.parametrize("cast", [vk.astype, vk.asarray, lambda x, to: vk.stack([x], dtype=to)])
def test_no_cast_drops_an_imaginary_part(cast):
    for x in (vk.asarray([1j]), np.asarray([1j])):
        with pytest.raises(TypeError, match="imaginary part"):
            cast(x, "float32")


def test_astype_takes_python_floats_at_their_full_precision():
    assert_same(vk.astype([0.1], "float64"), [0.1])


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float16", "complex64"])
def test_view_reinterprets_the_same_memory(dtype):
    values = sample((4, 10), "float32")
    x = vk.asarray(values)
    view = x[::-2, 2:8].view(dtype)
    assert (view.shape, view.dtype) == (values[::-2, 2:8].view(dtype).shape, dtype)
    assert view.tobytes() == values[::-2, 2:8].tobytes()
    view[0] = 0
    values[3, 2:8] = 0
    assert_same(x, values)


@pytest.mark.parametrize(
    "key", [np.s_[0, 0], np.s_[:, :4:2], np.s_[0, :3], np.s_[0, 1:3], np.s_[:, :2]]
)
def test_view_refuses_elements_that_would_be_split_or_misaligned(key):
    with pytest.raises(ValueError, match="view: cannot see"):
        vk.zeros((2, 5), "float32")[key].view("complex64")


def test_without_optional_features_the_default_integer_is_int32_and_the_rest_works():
    run_python(
        """
        import pickle
        info = vk.__array_namespace_info__()
        assert info.default_dtypes()["integral"] == info.default_dtypes()["indexing"] == vk.int32
        assert {"int64", "uint64", "float64", "complex128"}.isdisjoint(info.dtypes())

        x = vk.asarray([3, 1, 2])
        for got, want in [
            (x, [3, 1, 2]),
            (vk.arange(5, 0, -2), [5, 3, 1]),
            (vk.full(1, 7), [7]),
            (vk.asarray([True]) + 1, [2]),
            (vk.pad(x, 1, "mean"), [2, 3, 1, 2, 2]),
            (vk.repeat(x, x), [3, 3, 3, 1, 2, 2]),
            (vk.repeat(x, np.int64([1, 0, 1])), [3, 2]),
            (vk.tril(vk.diag(x))[1], [0, 1, 0]),
            (x.argsort(), [1, 2, 0]),
            (np.sum(x), 6),
            (pickle.loads(pickle.dumps(x)), [3, 1, 2]),
        ]:
            assert (got.dtype, got.tolist()) == (vk.int32, want)
        assert vk.linspace(0, 1, 5).tolist() == [0, 0.25, 0.5, 0.75, 1]
        assert vk.arange(0.5, 2, dtype="float16").tolist() == [0.5, 1.5]
        assert vk.asarray(np.arange(2), "int8").tolist() == [0, 1]

        with pytest.raises(OverflowError):
            vk.asarray(2**31)
        for feature, make in [
            ("shaderInt64", lambda: vk.asarray(np.arange(2), "int64")),
            ("shaderInt64", lambda: vk.arange(2, dtype="uint64")),
            ("shaderInt64", lambda: x[:2].view("int64")),
            ("shaderFloat64", lambda: x.astype("float64")),
            ("shaderFloat64", lambda: vk.zeros(2, "complex128")),
            ("shaderFloat64", lambda: vk.linspace(0, 1, dtype="float64")),
        ]:
            with pytest.raises(vk.FeatureError, match=feature):
                make()
        """,
        VKOPS_DISABLE="all",
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: x + [0.1, 0.7],  # noqa: RUF005
        lambda xp, x: x == [0.1, 0.2],
        lambda xp, x: xp.append(x, 0.1),
        lambda xp, x: xp.outer(x, [0.1]),
        lambda xp, x: xp.diff(x, prepend=[0.7]),
        lambda xp, x: np.add.at(x, [0], [0.1]) or x,
    ],
)
def test_python_floats_keep_their_digits_beside_float64(call):
    assert_same(call(vk, vk.asarray([0.1, 0.2], "float64")), call(np, np.array([0.1, 0.2])))


@pytest.mark.usefixtures("float32_rule")
def test_host_floats_do_not_bring_float64():
    x = vk.zeros(1)
    assert vk.add(x, [0.1]).dtype == vk.append(x, np.sqrt(2)).dtype == vk.float32
