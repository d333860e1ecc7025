"""bfloat16 as a dtype: its casts, its promotion, and its ways to the host and to files."""

import copy
import ctypes
import pickle

import ml_dtypes
import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, sample
from vkops import nn, optim

EVERY = np.arange(2**16, dtype="uint16").view(vk.bfloat16)
# Drivers may flush the subnormals in arithmetic.
NORMAL = EVERY[(EVERY.view("uint16") & 0x7F80 != 0) | (EVERY.view("uint16") & 0x7F == 0)]
SOME = np.array([[1.5, -0.0, 3e38], [-np.inf, 2**-100, np.nan]], vk.bfloat16)


def assert_bits(got, want):
    """Equal but for the payloads of NaNs."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (vk.bfloat16, want.shape)
    nan = want.view("uint16") & 0x7FFF > 0x7F80
    np.testing.assert_array_equal(got.view("uint16") & 0x7FFF > 0x7F80, nan)
    np.testing.assert_array_equal(got.view("uint16")[~nan], want.view("uint16")[~nan])


def widened(host):
    return (host.view("uint16").astype("uint32") << 16).view("float32")


def test_every_value_is_widened_exactly():
    wide = np.asarray(vk.astype(EVERY, "float32"))
    np.testing.assert_array_equal(wide.view("uint32"), widened(EVERY).view("uint32"))


def test_float32_is_rounded_to_nearest_even_and_nan_is_kept():
    lows = np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    x = (widened(EVERY).view("uint32")[:, None] | lows).view("float32")
    with np.errstate(all="ignore"):
        assert_bits(vk.astype(x, "bfloat16"), x.astype(vk.bfloat16))


@pytest.mark.parametrize(
    ("dtype", "power"), [("int32", 30), ("uint32", 31), ("int64", 62), ("float64", 50)]
)
def test_wide_numbers_are_rounded_once(dtype, power):
    base, half = 2**power, 2 ** (power - 8)
    x = np.array([base + half - 1, base + half, base + half + 1, base + 3 * half, 0, 257], dtype)
    want = np.array([base, base, base + 2 * half, base + 4 * half, 0, 256], "float64")
    for sign in (1,) if dtype == "uint32" else (1, -1):
        assert vk.astype(sign * x, "bfloat16").tolist() == (sign * want).tolist()


@pytest.mark.parametrize("name", ["sign", "rint", "sqrt"])
def test_exact_functions_of_every_value(name):
    with np.errstate(all="ignore"):
        want = getattr(np, name)(widened(NORMAL)).astype(vk.bfloat16)
    assert_bits(getattr(vk, name)(NORMAL), want)


def test_classes_neighbours_and_extremes_of_every_value():
    x, bits = vk.asarray(EVERY), EVERY.view("uint16")
    nan = bits & 0x7FFF > 0x7F80
    np.testing.assert_array_equal(vk.signbit(x), bits >= 0x8000)
    np.testing.assert_array_equal(vk.isnan(x), nan)
    above = np.select(
        [nan | (bits == 0x7F80), bits == 0x8000, bits < 0x8000],
        [bits, np.uint16(1), bits + 1],
        bits - 1,
    )
    assert_bits(vk.nextafter(x, np.inf), above.view(vk.bfloat16))
    for function, wins in ((vk.maximum, np.greater), (vk.minimum, np.less)):
        with np.errstate(all="ignore"):
            kept = nan | wins(widened(EVERY), -2)
        assert_bits(function(x, -2), np.where(kept, bits, 0xC000).view(vk.bfloat16))


WITH_BFLOAT16 = {
    "bfloat16": "bool int8 uint8 bfloat16",
    "float32": "int16 uint16 float16 float32",
    "float64": "int32 uint32 int64 uint64 float64",
    "complex64": "complex64",
    "complex128": "complex128",
}


@pytest.mark.parametrize("other", [*DTYPES, "bfloat16"])
def test_promotion_and_casting(other):
    (want,) = (result for result, names in WITH_BFLOAT16.items() if other in names.split())
    assert vk.result_type("bfloat16", other) == vk.result_type(other, "bfloat16") == want
    assert vk.can_cast("bfloat16", other) == (want == other)
    assert vk.can_cast(other, "bfloat16") == (want == "bfloat16")
    exact = vk.isdtype(other, ("bool", "integral"))
    assert vk.can_cast("bfloat16", other, "same_kind") == (not exact)
    assert vk.can_cast(other, "bfloat16", "same_kind") == ("complex" not in other)
    with vk.set_default_dtype("float32"):
        assert vk.result_type("bfloat16", other) == ("bfloat16" if exact else want)


def test_scalars_under_both_rules():
    x, two = vk.asarray(SOME), ml_dtypes.bfloat16(2)
    halves, integers = vk.ones(2, "float16"), vk.ones(2, "int8")
    pairs = [
        (x, 2),
        (x, 2.0),
        (x, 1j),
        (x, two),
        (x, np.float32(2)),
        (halves, two),
        (integers, two),
    ]
    common = ["bfloat16", "bfloat16", "complex64", "bfloat16"]
    assert [vk.result_type(*pair) for pair in pairs] == [*common, "float32", "float32", "bfloat16"]
    with vk.set_default_dtype("float32"):
        weak = [*common, "bfloat16", "float16", "float32"]
        assert [vk.result_type(*pair) for pair in pairs] == weak
    assert (two * x)[0, 0] == vk.full((), two) + 1 == 3
    assert vk.asarray([two, two]).dtype == vk.full(2, two).dtype == vk.bfloat16


def test_a_scalar_argument_of_a_jitted_function_is_traced():
    scaled = vk.jit(lambda x, factor: x * (factor + factor))
    for factor in (1, 2, 3):
        assert_bits(
            scaled(SOME[0, :2], ml_dtypes.bfloat16(factor)), SOME[0, :2] * np.int8(2 * factor)
        )
    assert scaled.cache_info().traces == 1


def test_limits_and_kinds():
    info = vk.finfo(vk.bfloat16)
    assert (info.dtype, info.bits, info.nmant, info.eps) == (vk.bfloat16, 16, 7, 2**-7)
    assert (info.max, info.min, info.tiny) == (255 * 2.0**120, -255 * 2.0**120, 2**-126)
    for kind in ("real floating", "numeric", vk.bfloat16, ("bool", ml_dtypes.bfloat16)):
        assert vk.isdtype(vk.bfloat16, kind)
    assert not vk.isdtype(vk.bfloat16, ("integral", "complex floating", vk.float16))
    assert not vk.isdtype(vk.float16, vk.bfloat16)
    assert "bfloat16" not in vk.__array_namespace_info__().dtypes()


@pytest.mark.parametrize("dtype", ["V2", [("a", "uint16")], ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_other_dtypes_of_its_kind_are_refused(dtype):
    with pytest.raises(TypeError, match="is not supported"):
        vk.asarray(np.zeros(2, dtype))


def test_numbers_and_text():
    x = vk.asarray(SOME)
    assert (x[0, 0].item(), float(x[0, 0]), int(x[0, 0]), f"{x[0, 0]:.2f}") == (1.5, 1.5, 1, "1.50")
    assert x[1, :2].tolist() == [-np.inf, 2**-100]
    assert repr(x[0, :2]) == "Array([1.5, -0], dtype=bfloat16)"
    assert str(vk.asarray(EVERY)) == str(EVERY)


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles(protocol):
    assert_bits(pickle.loads(pickle.dumps(vk.asarray(SOME).T, protocol)), SOME.T)


class Producer:
    """Another library's bfloat16 tensor, which like PyTorch's has no NumPy form."""

    dtype = "other.bfloat16"

    def __init__(self, versioned):
        self.versioned = versioned

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Got unsupported ScalarType BFloat16")

    def __dlpack__(self, **options):
        return vk.asarray(SOME).__dlpack__(**options if self.versioned else {})


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.parametrize("take", [vk.from_dlpack, vk.asarray])
def test_dlpack_import(take, versioned):
    assert_bits(take(Producer(versioned)), SOME)


def test_another_librarys_tensors_in_a_list():
    assert_bits(vk.asarray([Producer(True)] * 2), np.stack([SOME] * 2))


def test_dlpack_export_says_bfloat16():
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = vk.asarray(SOME).__dlpack__()
    address = contents(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # The code kDLBfloat, 16 bits, one lane.
    assert ctypes.string_at(address + 20, 4) == bytes([4, 16, 1, 0])


def test_safetensors(tmp_path):
    path, saved = tmp_path / "w.safetensors", nn.Linear(3, 2).to("bfloat16")
    nn.save_file(saved.state_dict(), path)
    assert b'"BF16"' in path.read_bytes()
    assert_bits(nn.load_file(path, keep_bfloat16=True)["weight"], saved.weight.data)
    for keep, dtype in ((True, "float32"), (False, "bfloat16")):
        loaded = nn.Linear(3, 2).to(dtype)
        loaded.load_state_dict(nn.load_file(path, keep_bfloat16=keep))
        assert loaded.weight.tolist() == saved.weight.tolist()


def test_layers_cast_their_input_and_keep_statistics_in_float32():
    x, norm = sample((4, 3), "float32"), nn.BatchNorm1d(3)
    assert norm(vk.asarray(x, "bfloat16")).dtype == vk.bfloat16
    norm.to(vk.bfloat16)
    assert (norm(x).dtype, norm.running_var.dtype) == (vk.bfloat16, vk.float32)
    assert nn.Linear(3, 2)(x.astype(vk.bfloat16)).dtype == vk.float32


def test_gradients_add_up_in_float32():
    w = nn.Parameter(vk.ones(2, "bfloat16"))
    sum((w * 1).sum() for _ in range(300)).backward()
    assert w.grad.tolist() == [300, 300]
    for _ in range(100):
        (w * 0.5).sum().backward()
    assert w.grad.tolist() == [350, 350]


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
def test_small_steps_add_up_across_a_pickle(kind):
    optimizer = kind([nn.Parameter(vk.ones(2, "bfloat16"))], lr=2**-11)
    for reopen in (copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))) * 32:
        (w,) = (optimizer := reopen(optimizer)).param_groups[0]["params"]
        w.grad = vk.ones_like(w)
        optimizer.step()
    assert_bits(w.data, np.full(2, 1 - 2**-5, vk.bfloat16))
