"""Every op whose result is exact, against NumPy: one row for each."""

import inspect
import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import vkops as vk
from tests.nn.test_smooth_activations import CASES as ACTIVATIONS
from tests.support import (
    DTYPES,
    LAYOUTS,
    assert_close,
    assert_same,
    edge_values,
    golden_cases,
    on_device,
    sample,
)
from tools.accuracy import FUNCTIONS as INEXACT
from vkops._core.expression import Listing
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._layout import contiguous
from vkops._runtime.kernel import builtin_shader, math_library, variant
from vkops.nn import functional


class Row(NamedTuple):
    """`dtypes` are NumPy's codes, and reach each branch of the op's shader function."""

    name: str
    arity: int
    dtypes: str
    reference: Callable | None = None
    # NumPy leaves the sign of a zero open where both zeros tie.
    zero_signs: bool = True

    def numpy(self, *operands):
        with np.errstate(all="ignore"):
            return (self.reference or getattr(np, self.name))(*operands)


def public(name):
    return getattr(vk, name, None) or getattr(functional, name)


def multiply(a, b):
    """NumPy may fuse the products of complex numbers."""
    if a.dtype.kind != "c":
        return a * b
    product = np.empty(np.broadcast(a, b).shape, a.dtype)
    product.real, product.imag = (
        a.real * b.real - a.imag * b.imag,
        a.real * b.imag + a.imag * b.real,
    )
    return product


def elu_backward(grad, y):
    wide = np.promote_types(y.dtype, "float32")
    return np.where(y >= 0, grad, grad * (y.astype(wide) + 1)).astype(y.dtype)


def prelu(x, slope):
    return np.where(x < 0, x * slope, x)


def reciprocal(x):
    return np.where((x == 0) & (x.dtype.kind != "f"), 0, np.reciprocal(x))


ROWS = [
    Row("add", 2, "? i1 u4 i8 f2 f4 f8 c8"),
    Row("subtract", 2, "u1 i4 u8 f2 f4 c16"),
    Row("multiply", 2, "? i2 u4 i8 f2 f4 f8 c8 c16", multiply),
    Row("square", 1, "? i1 f4"),
    Row("squared_difference", 2, "u1 i4 f2 f4", lambda a, b: np.square(a - b)),
    Row("divide", 2, "f2 f4 f8"),
    Row("reciprocal", 1, "i1 u4 f4", reciprocal),
    Row("floor_divide", 2, "i1 u2 i4 u4 i8 u8 f2 f4 f8"),
    Row("remainder", 2, "i2 u1 i4 u4 i8 u8 f2 f4 f8"),
    Row("fmod", 2, "i4 u8 f4 f8"),
    Row("gcd", 2, "i1 u4 i8"),
    Row("lcm", 2, "i4 u8"),
    Row("equal", 2, "? u1 i8 f2 f4 c8"),
    Row("not_equal", 2, "i4 f4 f8 c16"),
    Row("less", 2, "? i1 u4 i8 u8 f2 f4 f8 c8"),
    Row("less_equal", 2, "? i4 f4 c16"),
    Row("greater", 2, "u2 f4"),
    Row("greater_equal", 2, "u8 f4"),
    Row("maximum", 2, "? i1 u4 i8 f2 f4 f8 c8", zero_signs=False),
    Row("minimum", 2, "? u1 i4 u8 f2 f4 f8 c16", zero_signs=False),
    Row("fmax", 2, "i4 f2 f4 f8 c8", zero_signs=False),
    Row("fmin", 2, "u1 f2 f4 f8 c8", zero_signs=False),
    Row("clip", 3, "u1 i8 f2 f4", zero_signs=False),
    Row("heaviside", 2, "f2 f8"),
    Row("where", 3, "? f2 f4 i8 c16"),
    Row("logical_and", 2, "? f4"),
    Row("logical_or", 2, "? i8"),
    Row("logical_xor", 2, "? c8"),
    Row("logical_not", 1, "? f2"),
    Row("bitwise_and", 2, "? i1 u8"),
    Row("bitwise_or", 2, "? u2 i8"),
    Row("bitwise_xor", 2, "? i4"),
    Row("bitwise_invert", 1, "? u1 i8"),
    Row("bitwise_left_shift", 2, "i1 u2 i4 u8"),
    Row("bitwise_right_shift", 2, "i1 u1 u4 i8"),
    Row("bitwise_count", 1, "i1 u4 i8"),
    Row("abs", 1, "? i1 u4 i8 f2 f4 f8"),
    Row("fabs", 1, "f4"),
    Row("negative", 1, "u1 i4 f2 f8 c8 c16"),
    Row("positive", 1, "f4"),
    Row("sign", 1, "i2 u8 f2 f4 f8"),
    Row("signbit", 1, "i4 f2 f4 f8"),
    Row("copysign", 2, "f2 f4 f8"),
    Row("nextafter", 2, "f2 f4 f8", zero_signs=False),
    Row("spacing", 1, "f2 f4 f8"),
    Row("deg2rad", 1, "f2 f8"),
    Row("rad2deg", 1, "f4"),
    Row("isnan", 1, "i4 f2 f8 c8"),
    Row("isinf", 1, "f4 f8 c16"),
    Row("isfinite", 1, "? f4 c8"),
    Row("conj", 1, "f4 c8 c16"),
    Row("ceil", 1, "f2 f4 f8"),
    Row("floor", 1, "i8 f4 f8", lambda x: x if x.dtype.kind == "i" else np.floor(x)),
    Row("trunc", 1, "f4 f8"),
    Row("rint", 1, "f2 f4 f8 c8"),
    Row("round", 1, "i4 f4"),
    Row("nan_to_num", 1, "i4 f2 f4 c16"),
    Row("isclose", 2, "u1 f4 f8"),
    Row(
        "clip_backward",
        3,
        "u1 i4 f2 f4 f8",
        lambda grad, x, low: np.where(x < low, np.zeros_like(grad), grad),
    ),
    Row("elu_backward", 2, "f2 f4 f8", elu_backward),
    Row("prelu", 2, "i4 f2 f4 f8", prelu),
    Row("leaky_relu", 2, "f4", prelu),
]
CASES = [(row, np.dtype(code)) for row in ROWS for code in row.dtypes.split()]


def operands_for(dtype, arity):
    """Every combination of the edge values, and then random ones, as matrices of odd width."""
    edges = edge_values(dtype)
    if dtype.kind in "iu":
        edges = np.append(edges, (8 * dtype.itemsize + np.array([-1, 0, 1])).astype(dtype))
    grids = np.meshgrid(*[edges[:: 1 if arity < 3 or dtype.kind != "c" else 4]] * arity)
    count = grids[0].size
    extra = 7 * 300 - count % 7
    return [
        np.append(grid, sample(extra, dtype, seed)).reshape(-1, 7)
        for seed, grid in enumerate(grids)
    ]


def assert_exact(got, want, zero_signs=True):
    """Like `assert_same`, but a driver may flush a subnormal float32 or float64 result."""
    if want.dtype.kind in "fc" and want.dtype != "float16":
        real = np.finfo(want.dtype)
        want = np.array(want, order="C")
        ours, parts = (np.ravel(x).view(real.dtype) for x in (np.asarray(got), want))
        flushed = (ours == 0) & (parts != 0) & (abs(parts) < real.tiny)
        parts[flushed] = ours[flushed]
    assert_same(got, want, zero_signs=zero_signs)


@pytest.mark.parametrize(
    ("row", "dtype", "layout"),
    [
        pytest.param(row, dtype, layout, id=f"{row.name}-{dtype}-{layout}")
        for (row, dtype), layout in zip(CASES, itertools.cycle(LAYOUTS))
    ],
)
def test_values_are_numpys(row, dtype, layout):
    operands = operands_for(dtype, row.arity)
    got = public(row.name)(on_device(operands[0], layout), *map(on_device, operands[1:]))
    assert_exact(got, row.numpy(*operands), row.zero_signs)


def any_floats(dtype):
    """Edge values, subnormal ones, and random bits."""
    dtype = np.dtype(dtype)
    words = sample(600, f"u{dtype.itemsize}")
    words[:100] >>= 2 + np.finfo(dtype).nexp
    values = np.append(edge_values(dtype), words.view(dtype))
    return np.where(np.isnan(values), dtype.type(np.nan), values)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_taken_apart_and_put_together_by_their_bits(dtype):
    x = any_floats(dtype)
    reach = 2 * np.finfo(dtype).maxexp
    n = np.resize([*range(-reach, reach, 7), 2**40, -(2**40)], x.shape)
    with np.errstate(all="ignore"):
        wanted = [*np.frexp(x), *np.modf(x), np.spacing(x), np.ldexp(x, n.clip(-9999, 9999))]
    results = [*vk.frexp(x), *vk.modf(x), vk.spacing(x), vk.ldexp(x, n)]
    for got, want in zip(results, wanted, strict=True):
        assert_same(got, want)


def test_functions_with_two_results_may_write_to_their_operands():
    a, b = sample(9, "int32"), sample(9, "int32", 1) >> 20
    x, y = vk.asarray(a), vk.asarray(b)
    assert all(map(operator.is_, vk.divmod(x, y, x, y), (x, y)))
    assert_same(vk.stack([x, y]), np.divmod(a, b))
    assert_same(np.divmod(x, 3, out=(None, y))[1], a // b % 3)


def test_float_power_computes_in_the_default_float():
    assert_same(vk.float_power(np.int8([2, 4]), [[-1], [10]]), [[0.5, 0.25], [2**10, 2**20]])
    assert_same(vk.float_power(np.float32([0.1]), 2), np.float32([0.1]).astype(float) ** 2)


def test_complex_numbers_are_clipped_in_their_order():
    z = np.array([1 + 5j, 1 - 5j, 9j, 3, complex(0, np.nan), complex(-np.inf, -1)], "complex64")
    for bounds in [(1, 2 + 1j), (None, 1), (1 + 1j, None)]:
        assert_same(vk.clip(z, *bounds), np.clip(z, *bounds))


def test_clip_and_round_take_out_by_position():
    x = vk.asarray([0.26, 7.0])
    assert vk.round(vk.clip(x, 0, 1, x), 1, x) is x
    assert x.tolist() == [0.3, 1]


def test_every_op_has_a_row_here_or_in_the_tests_of_nn(monkeypatch):
    tested = {row.name for row in ROWS} | {function.name for function in INEXACT}
    tested |= {op.name for f in (vk.frexp, vk.ldexp, vk.modf, vk.float_power) for op in f._ops}
    call = Elementwise.__call__

    def noted(op, *values, **options):
        tested.add(op.name)
        return call(op, *values, **options)

    monkeypatch.setattr(Elementwise, "__call__", noted)
    x = vk.asarray([0.5], requires_grad=True)
    functional.binary_cross_entropy(x, x)
    for function, _ in ACTIVATIONS.values():
        function(x).sum().backward()
    assert Elementwise.by_name.keys() - tested == set()


# The operands of the ops that have no public function with the same arguments.
OPERANDS = {
    "binary_cross_entropy_terms": "p target",
    "elu of any alpha": "x alpha",
    "exponent": "x",
    "gelu": "x",
    "gelu_backward": "grad x",
    "gelu_tanh": "x",
    "gelu_tanh_backward": "grad x",
    "hardtanh_backward": "grad y low high",
    "ldexp": "x n",
    "modf's whole part": "x",
    "outside [0, 1]": "p target",
    "relu_backward": "grad y",
    "silu_backward": "grad x",
}
INTEGER_OPERANDS = ("decimals", "n")
OPTIONS = ("inplace", "out")


@pytest.mark.parametrize("name", sorted(Elementwise.by_name))
def test_the_shaders_have_every_dtype_that_an_op_accepts(name):
    op, exported = Elementwise.by_name[name], math_library().functions.keys()
    arguments = OPERANDS.get(name, "").split() or inspect.getfullargspec(public(name)).args
    for dtype in (np.dtype(each) for each in DTYPES if np.dtype(each).kind in op.kinds):
        x = vk.zeros(1, dtype)
        values = [1 if each in INTEGER_OPERANDS else x for each in arguments if each not in OPTIONS]
        operands, computed = op.resolve(*values)
        leaves = [contiguous((1,), operand.dtype) for operand in operands]
        listing = Listing([op.expression(*leaves, dtype=computed)])
        shader = builtin_shader(variant("elementwise/map", listing.features))
        assert set(listing.links.values()) <= shader.linker.functions.keys() | exported


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("add", "float16"),
        ("divide", "float32"),
        ("divide", "float64"),
        ("fmod", "float32"),
        ("floor_divide", "int64"),
        ("remainder", "int32"),
    ],
)
@given(data=st.data())
def test_any_bits(name, dtype, data):
    a, b = np.frombuffer(data.draw(st.binary(min_size=256, max_size=256)), dtype).reshape(2, -1)
    row = next(row for row in ROWS if row.name == name)
    assert_exact(public(row.name)(a, b), row.numpy(a, b))


@given(
    npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=6, min_side=0, max_side=4),
    st.sampled_from(LAYOUTS),
)
def test_any_shapes_broadcast(shapes, layout):
    a, b = (sample(shape, "int32", seed) for seed, shape in enumerate(shapes.input_shapes))
    assert_same(on_device(a, layout) - on_device(b), np.subtract(a, b))


@pytest.mark.parametrize("case", golden_cases("binary"), ids=lambda case: case["args"]["name"])
def test_golden_cases(case):
    got = getattr(vk, case["args"]["name"])(case["inputs"]["a"], case["inputs"]["b"])
    assert_close(got, case["outputs"]["out"], rtol=1e-6)
