import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_same, launches, sample
from vkops import morphology, packed, sparse
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops.nn import functional

A, B, C = (sample((3, 4), "float64", seed) for seed in range(3))
CUBE = sample((2, 3, 4), "float64", 3)
# Inside the domain of every function but acosh.
UNIT = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4))
ROWS = np.array([2, 0, 2, 2])

UNARY = [
    *("abs", "fabs", "negative", "positive", "conj", "square", "reciprocal", "sqrt", "rsqrt"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "sin", "cos", "tan"),
    *("asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "atanh", "ceil", "floor"),
    *("trunc", "rint", "round", "sign", "cbrt", "deg2rad", "rad2deg", "spacing"),
]
BINARY = [
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "fmod", "nextafter"),
    *("copysign", "hypot", "logaddexp", "atan2", "squared_difference", "maximum", "minimum"),
    *("fmax", "fmin", "logaddexp2", "heaviside"),
]
SPECIAL = {
    "acosh": (vk.acosh, 1 + UNIT),
    "pow": (vk.pow, UNIT[0], B[0]),
    "float_power": (vk.float_power, UNIT[0], B[0]),
    "frexp": (lambda x: vk.frexp(x)[0] ** 2, A),
    "ldexp": (lambda x: vk.ldexp(x * x, ROWS), A),
    "modf": (lambda x: vk.multiply(*vk.modf(x)) ** 2, A),
    "where": (lambda a, b: vk.where(C > 0, a * a, b), A, B[0]),
    "clip": (lambda x, low, high: vk.clip(x, low, high) ** 2, A, B - 2, C + 2),
    "clip_backward": (lambda g, x: functional.clip_backward(g * g, x, -1, 2), A, B),
    "elu_backward": (functional.elu_backward, A, B, C),
    "prelu": (functional.prelu, A, B[0]),
    "leaky_relu": (lambda x: functional.leaky_relu(x, 0.1), A),
}


def test_every_elementwise_rule_of_the_namespace_is_checked():
    public = {n for n, op in Elementwise.by_name.items() if hasattr(vk, n) and op.primitive.vjp}
    assert public <= {*UNARY, *BINARY, *SPECIAL}


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    check_gradients(getattr(vk, name), UNIT if name not in ("abs", "fabs") else A, order=2)


@pytest.mark.parametrize("name", BINARY)
def test_binary_with_broadcasting(name):
    check_gradients(getattr(vk, name), A[:, :1], B[0], order=2)


@pytest.mark.parametrize("name", SPECIAL)
def test_other_elementwise(name):
    check_gradients(*SPECIAL[name], order=2)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 2**x + x**3 + 1 / x - vk.maximum(0.5, x) * vk.logaddexp(1, x),
        lambda x: vk.sum(x * x, axis=(0, 2)),
        lambda x: vk.mean(x * x, axis=1, keepdims=True),
        lambda x: vk.prod(x, axis=(2, 0)),
        lambda x: vk.max(x * x, axis=-1) + vk.min(x),
        lambda x: vk.var(x, axis=1, correction=1) * vk.std(x, axis=1),
        lambda x: vk.logsumexp(x, axis=0),
        lambda x: vk.cumulative_sum(x * x, axis=1, include_initial=True),
        lambda x: vk.cumulative_prod(x, axis=2),
        lambda x: vk.diff(x * x, axis=1),
    ],
)
def test_scalars_reductions_and_scans(function):
    check_gradients(function, UNIT, order=2)


def test_products_with_zeros():
    zeros = np.array([[2, 0, 3, 5, 7], [0, 4, 0, 1, 2]], "float64")
    check_gradients(lambda x: vk.prod(x, axis=1), zeros, order=2)
    check_gradients(lambda x: vk.cumulative_prod(x, axis=1, include_initial=True), zeros, order=2)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((3, 4), (4, 2)),
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 3, 4), (3, 4, 2)),
        ((3, 0), (0, 2)),
    ],
)
def test_matmul(a, b):
    check_gradients(vk.matmul, sample(a, "float64"), sample(b, "float64", 1), order=2)


def test_products_that_stand_on_matmul():
    check_gradients(lambda x, w: x @ w.T, CUBE, A, order=2)
    check_gradients(lambda x, w: vk.einsum("bij,kj,ii->kb", x, w, w[:, :3]), CUBE, A, order=2)
    check_gradients(lambda x, w: vk.tensordot(x, w, 2)[:, None] * vk.vecdot(x, w), CUBE, A)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.T.reshape(6, 4)[::-2, None],
        lambda x: vk.moveaxis(x, 0, 2) * x.reshape(3, 4, 2),
        lambda x: vk.broadcast_to(x[:, :1], (2, 2, 5, 4)),
        lambda x: vk.diagonal(x, 1, 1, 2) + x[1, :, 0] + x[:0].sum(),
        lambda x: vk.concat([x, x[:1] * 2]),
        lambda x: vk.stack(vk.split(x, 2, axis=2)),
        lambda x: vk.pad(x, 2, mode="reflect"),
        lambda x: vk.roll(vk.tile(x, (1, 2, 1)), 1, axis=1),
        lambda x: vk.repeat(x, np.array([2, 0, 1]), axis=1),
        lambda x: vk.tril(x) + vk.full((3, 4), x[0, 0, 0]) + vk.asarray([x[1, 1, 1], 2, 3, 4]),
        lambda x: x[:, ROWS, ROWS + 1],
        lambda x: x[CUBE > 0],
        lambda x: vk.take_along_axis(x, vk.asarray(ROWS).reshape(1, 4, 1), axis=1),
        lambda x: vk.segment_sum(x.T, ROWS, 3),
        lambda x: vk.sort(x, axis=1, descending=True),
        lambda x: vk.topk(x, 2).values,
        lambda x: vk.unique_values(x),
    ],
)
def test_views_joins_indexing_and_sorting(function):
    check_gradients(lambda x: function(x) ** 2, CUBE, order=2, directions=1)


@pytest.mark.parametrize("key", [1, np.s_[::-2, 1:], np.s_[ROWS, :], np.s_[ROWS, ROWS], C > 0, ...])
def test_writes(key):
    def function(x, values):
        y = x * 2
        row = y[2]
        y[key] = vk.broadcast_to(values, (2, 4)).reshape(-1)[: y[key].shape[-1]] ** 2
        y[0] *= y[1]
        return y * row

    check_gradients(function, A, B[0], order=2, directions=1)


def test_writes_into_an_array_that_had_no_history():
    def function(x):
        out = vk.zeros((3, 4), "float64")
        last = out[2]
        for i in range(3):
            out[i] = vk.sin(x[i]) + out[i - 1]
        vk.exp(out[0], out=out[0])
        return out + last

    check_gradients(function, A, order=2)


def test_packed_arrays():
    def function(a, b):
        product = packed.binary(vk.atan2, packed.pack(a), packed.pack(b)) * 2
        return packed.unpack(product) + product.texels.sum()

    check_gradients(function, A[:, :3], B[0, :3], order=2)


@pytest.mark.parametrize("op", [morphology.dilation2d, morphology.erosion2d])
def test_morphology_in_both_arguments(op):
    image, element = sample((2, 6, 7, 2), "float64"), sample((2, 3, 2), "float64", 1)
    check_gradients(lambda x, f: op(x, f, strides=(1, 2), dilations=(2, 1)), image, element)


def test_sparse_tile():
    def function(values):
        return sparse.tile(sparse.COO(ROWS[:3, None], values, (3, 4)), (2, 2)).to_dense()

    check_gradients(function, A)


@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (lambda x: vk.max(x), [1, 3, 3], [0, 0.5, 0.5]),
        (lambda x: vk.max(x), [1, np.nan], [0, 1]),
        (lambda x: vk.maximum(x, 1), [0, 1, 2], [0, 0.5, 1]),
        (lambda x: vk.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (lambda x: vk.nan_to_num(x), [1, np.nan, np.inf], [1, 0, 0]),
        (lambda x: abs(x) + vk.hypot(x, 0) + vk.std(x), [0, 0], [0, 0]),
        (lambda x: x**0 + x**2 + 0.0**x, [0], [0]),
        (lambda x: vk.logaddexp(x, -np.inf), [-np.inf, 0], [0.5, 1]),
    ],
)
def test_kinks_ties_and_special_values(function, x, want):
    got = vk.grad(lambda x: function(x).sum())(vk.asarray(x, "float32"))
    assert_same(got, np.array(want, "float32"), zero_signs=False)


def test_a_gradient_has_its_arrays_dtype():
    half, double = vk.asarray([1, 2], "float16"), vk.asarray([3, 4], "float64")
    of_half, of_double = vk.grad(lambda a, b: (a * b).astype("float32").sum(), (0, 1))(half, double)
    assert_same(of_half, np.array([3, 4], "float16"))
    assert_same(of_double, np.array([1, 2], "float64"))


def test_clip_uses_its_backward_kernel():
    y = vk.clip(vk.asarray(A, requires_grad=True), 0, 1)
    assert any("zero_where" in name for name in launches(y.backward, B))
