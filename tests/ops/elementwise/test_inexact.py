"""Roots, powers and transcendental functions. The table of them is that of tools/accuracy."""

import mpmath
import numpy as np
import pytest

import vkops as vk
from tests.support import (
    COMPLEX,
    INTEGERS,
    LAYOUTS,
    assert_close,
    assert_same,
    edge_values,
    on_device,
    run_python,
    sample,
)
from tools.accuracy import FUNCTIONS, sweep, ulp_errors
from vkops._ops.elementwise import exponentials, trigonometry

inf, nan = np.inf, np.nan
TABLE = {function.name: function for function in FUNCTIONS}
BINARY = {"pow", "hypot", "atan2", "logaddexp", "logaddexp2"}
# float16 is computed as float32, so a few functions show that it is read and rounded rightly.
REAL_CASES = [
    *((f.name, dtype) for f in FUNCTIONS if "f" in f.kinds for dtype in ("float32", "float64")),
    *((name, "float16") for name in ("pow", "sqrt", "exp", "log", "sin", "tanh", "atan2")),
]
# These only swap the parts of another function, the same way in both precisions.
ROTATED = {"sin", "cos", "tan", "asinh", "atan"}
COMPLEX_CASES = [
    *((f.name, "complex64") for f in FUNCTIONS if "c" in f.kinds),
    *((f.name, "complex128") for f in FUNCTIONS if "c" in f.kinds and f.name not in ROTATED),
]
# Where the standard and NumPy differ, by the operands that COMPLEX_SPECIALS then stands for.
NOT_AS_NUMPY = {
    "expm1": lambda z: ~np.isfinite(z) | (abs(z.real) > 3) | (z.real == 0),
    "tanh": lambda z: np.isinf(z.real),
    "tan": lambda z: np.isinf(z.imag),
    "sign": np.isnan,
}
COMPLEX_SPECIALS = {
    "expm1": [
        ((0.0, 0), (0, 0)),
        ((-0.0, 0), (0, 0)),
        ((1, inf), (nan, nan)),
        ((1, nan), (nan, nan)),
        ((inf, 0), (inf, 0)),
        ((inf, 2), (-inf, inf)),
        ((-inf, 4), (-1, 0)),
        ((-inf, inf), (-1, 0)),
        ((inf, inf), (inf, nan)),
        ((-inf, nan), (-1, 0)),
        ((inf, nan), (inf, nan)),
        ((nan, 0), (nan, 0)),
        ((nan, 1), (nan, nan)),
    ],
    "tanh": [((inf, 2), (1, 0)), ((-inf, -2), (-1, -0.0)), ((inf, inf), (1, 0))],
    "tan": [((2, inf), (0, 1)), ((-2, -inf), (-0.0, -1))],
    "sign": [((inf, nan), (nan, nan)), ((nan, 1), (nan, nan))],
}


def all_pairs(values):
    return [grid.ravel() for grid in np.meshgrid(values, values)]


def run(name, *operands):
    """The device's result and the exact one."""
    return np.asarray(getattr(vk, name)(*operands)), TABLE[name].exact(*operands)


def assert_accurate(name, *operands):
    errors = ulp_errors(*run(name, *operands))
    assert errors.max() <= 4, [x[errors.argmax()] for x in operands]


def assert_same_specials(got, exact, signed=True):
    """NaNs and infinities are in the same places, and all else has the same sign where `signed`."""
    with np.errstate(over="ignore"):
        want = exact.astype(got.dtype)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    np.testing.assert_array_equal(np.isinf(got), np.isinf(want))
    np.testing.assert_array_equal(got[exact == 0], 0)
    signed = signed & ~np.isnan(want)
    np.testing.assert_array_equal(np.signbit(got[signed]), np.signbit(want[signed]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cubes_have_exact_roots_and_subnormals_accurate_ones(dtype):
    roots = np.arange(-256, 257, dtype=dtype)
    assert_same(vk.cbrt(roots * roots * roots), roots)
    assert_accurate("cbrt", np.finfo(dtype).smallest_subnormal * roots)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logaddexp2_is_accurate_around_its_one_exact_zero(dtype):
    steps = np.array([-1000, -3, -1, -0.5, 0, 1, 2, 3, 1000], dtype)
    assert_accurate("logaddexp2", *all_pairs(-1 - steps * np.finfo(dtype).eps))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logaddexp2_keeps_a_result_that_is_barely_normal(dtype):
    info = np.finfo(dtype)
    high = -info.tiny * np.array([1.5, 1.7, 4.1, 4.3], dtype)
    assert_accurate("logaddexp2", high, np.full(4, info.minexp + 1, dtype))


def test_the_table_has_every_function():
    functions = {getattr(vk, name) for name in exponentials.__all__ + trigonometry.__all__}
    # Products and `pow` are all that these compute.
    functions -= {vk.deg2rad, vk.rad2deg, vk.float_power}
    assert functions == {getattr(vk, name) for name in set(TABLE) - {"abs", "sign"}}


@pytest.mark.parametrize(("name", "dtype"), REAL_CASES)
def test_real_functions_are_accurate_and_have_the_standards_special_values(name, dtype):
    error, worst = sweep(TABLE[name], dtype, 12_000)
    assert error <= (0.51 if dtype == "float16" else 4), worst

    edges = edge_values(dtype)
    operands = all_pairs(edges) if name in BINARY else [edges]
    got, exact = run(name, *operands)
    assert got.dtype == dtype
    assert_same_specials(got, exact)
    assert_accurate(name, *operands)


@pytest.mark.parametrize(("name", "dtype"), COMPLEX_CASES)
def test_complex_functions_are_accurate_and_have_the_standards_special_values(name, dtype):
    # exp magnifies the rounding of pow's y log x, which here is up to 10 in size.
    error, worst = sweep(TABLE[name], dtype, 2_000)
    assert error <= (24 if name == "pow" else 6), worst
    if name == "pow":
        return

    parts = edge_values(np.finfo(dtype).dtype)
    z = np.stack(all_pairs(parts), -1).view(dtype).ravel()
    if name == "exp2":
        z = z[~np.isfinite(z.imag) | (abs(z.imag) < 4)]
    if name in NOT_AS_NUMPY:
        z = z[~NOT_AS_NUMPY[name](z)]
        given, want = (
            np.array([complex(*x) for x in xs], dtype)
            for xs in zip(*COMPLEX_SPECIALS[name], strict=True)
        )
        assert_same(getattr(vk, name)(given), want)
    got, exact = run(name, z)
    # The standard leaves open the sign of what stands beside a NaN, or comes of no finite part.
    signed = ~np.isnan(exact) & (np.isfinite(z.real) | np.isfinite(z.imag))
    assert_same_specials(got.real, exact.real, signed)
    assert_same_specials(got.imag, exact.imag, signed)
    assert ulp_errors(got, exact)[np.isfinite(exact)].max() <= 6


def test_the_error_measure_counts_last_places():
    got = np.array([1 + 3 * 2**-23, inf, nan, nan, 0, 0], "float32")
    exact = np.array([1, 1e50, nan, 1, 1e-40, 2**-126], np.longdouble)
    np.testing.assert_array_equal(ulp_errors(got, exact), [3, 0, 0, inf, 0, 2**23])


@pytest.mark.parametrize(
    ("name", "dtype", "x"),
    [
        # The numbers that lie closest to a multiple of pi/2.
        ("cos", "float32", 16367173 * 2.0**72),
        ("tan", "float32", 16367173 * 2.0**72),
        ("cos", "float32", 252.89820861816406),
        ("cos", "float64", 6381956970095103 * 2.0**797),
        ("tan", "float64", 6381956970095103 * 2.0**797),
        ("cos", "float64", 45.553093477052),
        ("sin", "float64", 1e22),
        ("erf", "float64", 0.999),
        ("erf", "float64", 4.5),
    ],
)
def test_hard_operands_agree_with_mpmath(name, dtype, x):
    with mpmath.workprec(200):
        want = np.array([float(getattr(mpmath, name)(x))], dtype)
    assert_close(getattr(vk, name)(np.array([x], dtype)), want, rtol=2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_that_can_be_exact_are(dtype):
    whole, small = np.arange(1, 4096, dtype=dtype), np.arange(11, dtype=dtype)
    exponents = np.arange(np.finfo(dtype).minexp, np.finfo(dtype).maxexp)
    powers = np.ldexp(np.ones((), dtype), exponents)
    assert_same(vk.sqrt(whole * whole), whole)
    assert_same(vk.hypot(3 * whole[:800], 4 * whole[:800]), 5 * whole[:800])
    assert_same(vk.exp2(exponents.astype(dtype)), powers)
    assert_same(vk.log2(powers), exponents.astype(dtype))
    assert_same(vk.log10((10 ** np.arange(11)).astype(dtype)), small)
    base, exponent = all_pairs(np.arange(8))
    assert_same(
        vk.pow(-base.astype(dtype)[base > 0], exponent.astype(dtype)[base > 0]),
        ((-base) ** exponent).astype(dtype)[base > 0],
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_roots_and_logarithms_read_subnormals_on_every_driver(dtype):
    x = np.finfo(dtype).smallest_subnormal * np.array([1, 3, 1000, 2**22 + 1, -5], dtype)
    for name in ("sqrt", "rsqrt", "log", "log2", "log10"):
        assert_accurate(name, x)
    assert_accurate("pow", x, np.full_like(x, 0.3))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logaddexp_counts_a_term_that_is_itself_subnormal(dtype):
    tiny = np.finfo(dtype).tiny
    assert_accurate(
        "logaddexp", tiny * np.array([100, -100, 3], dtype), np.full(3, np.log(tiny) - 1, dtype)
    )


def test_complex_asin_keeps_a_part_whose_half_is_subnormal():
    assert_accurate("asin", np.array([-9e-35 + 1.8e-38j], "complex64"))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_are_exact_and_wrap_around(dtype):
    base, exponent = all_pairs(edge_values(dtype))
    base, exponent = base[exponent >= 0], exponent[exponent >= 0]
    assert_same(vk.pow(base, exponent), base**exponent)


def test_a_negative_integer_exponent_is_refused():
    base = vk.asarray(np.array([1, -1, -1, 2, 0], "int32"))
    with pytest.raises(ValueError, match=r"pow: .* negative power -2"):
        base**-2
    exponent = np.array([2, 2, 3, -1, 1], "int32")

    def packed(base, exponent):
        return vk.packed.unpack(vk.packed.pack(base) ** vk.packed.pack(exponent))

    for power in (vk.pow, vk.jit(vk.pow), packed):
        with pytest.raises(ValueError, match=r"pow: .* negative power"):
            power(base, exponent).tolist()
        assert_same(power(base, abs(exponent)), np.array([1, 1, -1, 2, 0], "int32"))
    padded = vk.packed.Packed(np.array([[3, -1, -1, -1]], "int32"), (1,))
    assert vk.packed.unpack(2**padded).tolist() == [8]


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_powers_with_zeros_and_whole_exponents_are_exact(dtype):
    base = np.array([1 + 2j, 1 + 1j, 2j, 0, 0, 0, nan], dtype)
    exponent = np.array([5, -2, 1, 0, 2.5, -1, 0], dtype)
    want = np.array([41 - 38j, -0.5j, 2j, 1, 0, complex(nan, nan), 1], dtype)
    assert_same(vk.pow(base, exponent), want, zero_signs=False)


def test_the_power_operator_takes_scalars_on_either_side_and_works_in_place():
    host = sample(9, "float32")
    x = vk.asarray(host)
    assert_close(2**x, 2**host, rtol=5e-7)
    x **= 2
    assert_same(x, host * host)


@pytest.mark.parametrize("layout", LAYOUTS[1:4])
def test_operands_may_be_views_and_broadcast(layout):
    y, x = sample((5, 7), "float32"), sample(7, "float32", seed=1)
    assert_close(vk.atan2(on_device(y, layout), x), np.arctan2(y, x), rtol=1e-6)


def test_empty_and_zero_dimensional_arrays_keep_their_shapes():
    assert_same(vk.exp(np.zeros((0, 3), "float32")), np.zeros((0, 3), "float32"))
    assert_same(vk.exp(np.zeros((), "float32")), np.float32(1))


@pytest.mark.usefixtures("float32_rule")
def test_integers_are_computed_as_float32():
    assert_same(vk.sqrt(np.array([0, 9, 2**40], "int64")), np.array([0, 3, 2**20], "float32"))
    assert_same(vk.log(np.array([True, False])), np.array([0, -inf], "float32"))


@pytest.mark.parametrize("name", [f.name for f in FUNCTIONS if "c" not in f.kinds])
def test_real_functions_refuse_complex_numbers(name):
    with pytest.raises(TypeError, match=f"{name}: dtype complex64 is not supported"):
        getattr(vk, name)(*[sample(2, "complex64")] * (2 if name in BINARY else 1))


def test_numpys_names_are_the_same_functions():
    assert vk.power is vk.pow
    for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"):
        assert getattr(vk, f"arc{name}") is getattr(vk, f"a{name}")


def test_full_range_reduction_needs_no_64_bit_types():
    code = "print(f'{np.asarray(vk.sin(vk.asarray([2.0**100])))[0]:.5f}')"
    assert run_python(code, VKOPS_DISABLE="int64,float64") == f"{np.sin(2.0**100):.5f}"
