"""What the table of exact ops cannot show: scalars, options, subnormals and refusals."""

import numpy as np
import pytest

import vkops as vk
from tests.support import FLOATS, assert_close, assert_same, edge_values, on_device, sample


def any_bits(count, dtype, seed=0):
    """Floats of every size, subnormal ones and NaNs among them."""
    bits = sample(count, f"uint{8 * np.dtype(dtype).itemsize}", seed)
    bits[: count // 8] >>= np.finfo(dtype).nexp + 1
    return np.random.default_rng(seed).permutation(bits.view(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["divide", "fmod", "maximum", "nextafter"])
def test_ops_that_work_on_bits_keep_subnormals(name, dtype):
    a, b = any_bits(8000, dtype), any_bits(8000, dtype, seed=1)
    with np.errstate(all="ignore"):
        want = getattr(np, name)(a, b)
    assert_same(getattr(vk, name)(a, b), want)


def test_float32_quotients_round_correctly_next_to_ties_and_powers_of_two():
    rng = np.random.default_rng(0)
    quotients, divisors = rng.uniform(1, 2, (2, 20_000)).astype("float32")
    near_ties = ((quotients.astype("float64") + 2.0**-24) * divisors).astype("float32")
    assert_same(vk.divide(near_ties, divisors), near_ties / divisors)
    powers = np.float32(2.0 ** np.array([-126, -125, -60, 0, 1, 125, 126, 127]))
    neighbours = (powers.view("int32")[:, None] + np.arange(-4, 5, dtype="int32")).view("float32")
    a, b = (grid.ravel() for grid in np.meshgrid(neighbours, neighbours))
    with np.errstate(all="ignore"):
        assert_same(vk.divide(a, b), a / b)


def test_a_subnormal_rounds_away_from_zero():
    tiny = np.float32([1e-45, -1e-45])
    assert_same(vk.ceil(tiny), np.float32([1, -0.0]))
    assert_same(vk.floor(tiny), np.float32([0, -1]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_negative_zero_is_the_smaller_zero(dtype):
    a, b = np.array([0.0, -0.0], dtype), np.array([-0.0, 0.0], dtype)
    assert_same(vk.maximum(a, b), np.zeros(2, dtype))
    assert_same(vk.minimum(a, b), -np.zeros(2, dtype))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_division_survives_the_ends_of_the_range(dtype):
    limits = np.finfo(dtype)
    a, b = sample(100, dtype), sample(100, dtype, seed=1)
    for scale in (1, float(limits.tiny) * 2**12, 2.0 ** (limits.maxexp - 4)):
        assert_close(vk.divide(a * scale, b * scale), a / b, rtol=4 * limits.eps)
    by_zero = vk.divide(np.array([1 - 1j, 0], dtype), np.zeros(2, dtype))
    assert_same(by_zero, np.array([complex(np.inf, -np.inf), complex(np.nan, np.nan)], dtype))


@pytest.mark.usefixtures("float32_rule")
def test_integers_divide_to_float32():
    assert_same(
        vk.divide(np.int64([6, 1, -1]), np.int64([3, 3, 0])), np.float32([2, 1 / 3, -np.inf])
    )


@pytest.mark.parametrize(("dtype", "scalar"), [("uint8", 256), ("uint8", -1), ("int64", 2**70)])
def test_integers_compare_with_an_int_that_they_cannot_hold(dtype, scalar):
    values = edge_values(dtype)
    x = vk.asarray(values)
    assert_same(x < scalar, values < scalar)
    assert_same(vk.equal(scalar, x), np.zeros(values.shape, bool))
    with pytest.raises(OverflowError):
        x + scalar


def test_logical_ops_need_no_common_dtype():
    a, b = np.uint64([0, 2**63, 5]), np.int8([-1, 0, 2])
    assert_same(vk.logical_and(a, b), np.logical_and(a, b))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("float32", None, None),
        ("float32", -1, None),
        ("float32", None, 0.5),
        ("float32", 2, 1),
        ("float32", np.nan, 1),
        ("uint8", 2, None),
        ("int64", -(2**53) - 1, 2**53 + 1),
    ],
)
def test_clip_with_scalar_bounds(dtype, low, high):
    values = edge_values(dtype)
    want = values if low is high is None else np.clip(values, low, high)
    assert_same(vk.clip(values, low, high), want)
    assert_same(vk.clip(values, a_min=low, a_max=high), want)


def test_clip_takes_int_bounds_past_the_ends_of_the_dtype():
    values = edge_values("uint8")
    assert_same(vk.clip(values, -5, 1000), values)


@pytest.mark.usefixtures("float32_rule")
def test_clip_of_integers_by_floats_is_float32():
    assert_same(vk.clip(np.int32([0, 1, 3]), 0.5, 2.5), np.float32([0.5, 1, 2.5]))


def test_where_promotes_its_choices_and_not_its_condition():
    condition = np.float64([0, np.nan, -0.0, 2])
    values = np.int8([1, 2, 3, 4])
    assert_same(vk.where(condition, values, -1), np.int8([-1, 2, -1, 4]))
    assert_same(vk.where(condition != 0, 1.5, 0), np.float64([0, 1.5, 0, 1.5]))
    assert_same(vk.where(True, values, 0), values)


@pytest.mark.parametrize(
    ("dtype", "decimals"),
    [
        ("float32", 2),
        ("float32", -1),
        ("float64", 7),
        ("complex64", 1),
        ("int32", -2),
        ("uint8", -1),
    ],
)
def test_round_to_decimals(dtype, decimals):
    values = np.append(sample(500, dtype), np.array([5, 15, 25, 50, 150, 250], dtype))
    values = values // 2 if np.dtype(dtype).kind in "iu" else values
    assert_same(vk.round(values, decimals), np.round(values, decimals))


def test_round_with_more_places_than_the_dtype_has():
    values = np.float32([0, 1.25, -3e38, np.inf, np.nan])
    assert_same(vk.round(values, 400), values)
    assert_same(vk.round(values, -400), np.float32([0, 0, -0.0, np.inf, np.nan]))
    assert_same(vk.round(np.int32([7, -(2**31)]), -10), np.int32([0, 0]))
    assert_same(vk.round(np.int64([2**62 + 11]), -1), np.int64([4611686018427387920]))


def test_nan_to_num_with_replacements_and_in_place():
    x = vk.asarray(np.float32([np.nan, np.inf, -np.inf, 1]))
    assert vk.nan_to_num(x, copy=False, nan=5, posinf=6, neginf=7) is x
    assert_same(x, np.float32([5, 6, 7, 1]))


def test_isclose_options():
    a, b = np.float32([1, 100, np.nan, np.inf, 0]), np.float32([1.05, 90, np.nan, np.inf, 0.2])
    for options in ({"rtol": 0.1}, {"atol": 0.25}, {"equal_nan": True}):
        assert_same(vk.isclose(a, b, **options), np.isclose(a, b, **options))
    assert_same(vk.isclose(np.complex64([1j, 1j]), [1j + 1e-6, 1j + 1e-3]), [True, False])
    assert_same(vk.isclose(np.int64([2**62, 2**62]), [2**62 + 1, 2**62], rtol=0), [False, True])


def test_allclose_is_a_python_bool():
    values = np.float32([1, 2, np.nan])
    assert vk.allclose(values, values + 1e-6, equal_nan=True) is True
    assert vk.allclose(values, values) is False


def test_array_equal_compares_shapes_and_values():
    values = np.float32([1, 2, np.nan])
    assert vk.array_equal(values[:2], [1, 2]) is True
    assert not vk.array_equal(values[:1], values[0])
    assert not vk.array_equal(values, values)
    assert not vk.array_equal(a1=values, a2=None)
    assert vk.array_equal(values, values, equal_nan=True)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_parts_of_a_complex_array_are_views(dtype):
    values = sample((3, 5), dtype)
    z = on_device(values, "reversed")
    assert_same(vk.real(z), values.real)
    vk.imag(z)[...] = 0
    assert_same(z, values.real.astype(dtype))


def test_the_parts_of_a_real_array():
    x = vk.asarray(np.int16([1, 2]))
    assert vk.real(x) is x
    assert_same(vk.imag(x), np.int16([0, 0]))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("int64", "int8"),
        ("int8", "uint64"),
        ("uint64", "float32"),
        ("int32", "float16"),
        ("float32", "float16"),
        ("float64", "float16"),
        ("float64", "float32"),
        ("float16", "complex128"),
        ("complex64", "bool"),
        ("bool", "float64"),
    ],
)
def test_casts_round_and_wrap_as_in_numpy(source, target):
    values = np.append(edge_values(source), sample(2000, source))
    if source in FLOATS:
        # Ties of float16, and their neighbours.
        ties = (1 + np.arange(1, 8, 2) * 2.0**-11).astype(source)
        values = np.concatenate([values, ties, np.nextafter(ties, 0), np.nextafter(ties, 2)])
    with np.errstate(all="ignore"):
        want = values.astype(target)
    assert_same(vk.astype(vk.asarray(values), target), want)


def test_floats_cast_to_integers_without_undefined_results():
    values = np.float32([1.9, -1.9, np.nan, 3e9, -np.inf])
    assert_same(vk.astype(vk.asarray(values), "int32"), np.int32([1, -1, 0, 2**31 - 1, -(2**31)]))


def test_out_receives_the_result():
    out = vk.asarray(np.zeros((2, 3), "float32"))
    assert vk.clip(np.int32([-5, 1, 5]), -2, 2, out=out) is out
    assert_same(out, np.float32([[-2, 1, 2]] * 2))


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("absolute", "abs"),
        ("around", "round"),
        ("bitwise_not", "bitwise_invert"),
        ("conjugate", "conj"),
        ("invert", "bitwise_invert"),
        ("left_shift", "bitwise_left_shift"),
        ("mod", "remainder"),
        ("right_shift", "bitwise_right_shift"),
        ("true_divide", "divide"),
    ],
)
def test_numpys_aliases(alias, name):
    assert getattr(vk, alias) is getattr(vk, name)


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: vk.maximum(x, x[:2]), ValueError, r"maximum: shapes \(3,\) and \(2,\)"),
        (lambda x: vk.clip(x, x[:2]), ValueError, r"clip: shapes \(3,\) and \(2,\)"),
        (lambda x: vk.where(x[:2], x, x), ValueError, r"where: shapes \(2,\) and \(3,\)"),
        (lambda x: vk.isclose(x, x[:2]), ValueError, r"isclose: shapes \(3,\) and \(2,\)"),
        (lambda x: vk.clip(x, 0, a_min=0), ValueError, "both of its names"),
        (lambda x: vk.bitwise_and(x, 1), TypeError, "bitwise_and: dtype float32"),
        (lambda x: vk.negative([True]), TypeError, "negative: dtype bool"),
        (lambda x: vk.subtract([True], [True]), TypeError, "subtract: dtype bool"),
        (lambda x: vk.add(np.uint64([1]), np.int8([1])), TypeError, "add: no integer dtype"),
        (lambda x: vk.round(x, 1.5), TypeError, "integer"),
        (lambda x: vk.abs(x, out=vk.empty(3, "int32")), TypeError, "abs: cannot write a float32"),
        (lambda x: vk.abs(x, out=np.empty(3)), TypeError, "absolute: out must be a vkops array"),
        (lambda x: vk.abs(x, out=x[:2]), ValueError, r"abs: cannot broadcast shape \(3,\)"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(vk.asarray(np.float32([1, 2, 3])))


@pytest.mark.parametrize("name", ["trunc", "floor", "ceil", "rint"])
def test_float64_is_rounded_where_float32_has_no_fractions(name):
    x = 2.0 ** np.arange(-2, 54)[:, None] + [-0.5, 0, 0.25, 0.5, 0.75, 1.5]
    x = np.stack([x, -x])
    assert_same(getattr(vk, name)(x), getattr(np, name)(x))
