import numpy as np
import pytest

import vkops as vk
from tests.gradients import STEP, check_gradients
from tests.support import assert_close, assert_same, sample
from vkops._kernels.elementwise.pointwise import Elementwise

Z, W = (sample((3, 4), "complex128", seed) / 3 for seed in range(2))
X = sample((3, 4), "float64", 2) / 3
ROWS = np.array([2, 0, 2, 2])

UNARY = [
    *("abs", "negative", "positive", "conj", "sign", "square", "reciprocal", "sqrt", "exp", "exp2"),
    *("expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "rint", "round", "angle", "real", "imag"),
]
BINARY = [
    *("add", "subtract", "multiply", "divide", "squared_difference", "pow", "float_power"),
    *("maximum", "minimum", "fmax", "fmin"),
]


def test_every_elementwise_rule_on_complex_numbers_is_checked():
    public = {n: op for n, op in Elementwise.by_name.items() if hasattr(vk, n) and op.primitive.vjp}
    assert {n for n, op in public.items() if "c" in op.kinds} <= {*UNARY, *BINARY, "where", "clip"}


def check_elementwise(name, *inputs):
    """Each element's gradient, against central differences of NumPy's function.

    It runs in single precision, whose shaders compile several times faster.
    """
    reference = (lambda a, b: (a - b) ** 2) if name == "squared_difference" else getattr(np, name)
    leaves = [vk.asarray(x, "F" if np.iscomplexobj(x) else "f", requires_grad=True) for x in inputs]
    y = getattr(vk, name)(*leaves)
    weights = W if y.dtype.kind == "c" else X
    y.backward(weights)
    for place, leaf in enumerate(leaves):
        want = 0
        for unit in (1, 1j) if leaf.dtype.kind == "c" else (1,):
            ahead, behind = (
                reference(*inputs[:place], inputs[place] + step * unit, *inputs[place + 1 :])
                for step in (STEP, -STEP)
            )
            want = want + unit * ((ahead - behind) * weights.conj()).real / (2 * STEP)
        assert_close(leaf.grad, want.astype(leaf.dtype), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    check_elementwise(name, Z)


@pytest.mark.parametrize("name", BINARY)
def test_binary(name, float32_rule):
    check_elementwise(name, Z, W)


@pytest.mark.parametrize("name", ["multiply", "divide", "pow"])
def test_a_real_operand_gets_a_real_gradient(name):
    check_elementwise(name, Z, X)
    check_elementwise(name, abs(X), Z)


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z * (1 + 2j) + 2j / z + vk.where(X > 0, z, 1j),
        lambda z: (abs(z), vk.sign(z)),
        lambda z: (vk.sum(z * z, axis=0), vk.mean(z), vk.prod(z, axis=1), vk.max(z, axis=0)),
        lambda z: (vk.var(z, axis=1, correction=1), vk.std(z)),
        lambda z: (vk.cumulative_sum(z * z, axis=1), vk.cumulative_prod(z, axis=1)),
        lambda z: (z @ z.conj().T, vk.vecdot(z, z * z), vk.einsum("ij,kj,k->i", z, W, z[:, 0])),
        lambda z: vk.nn.functional.linear(z, z, z[:, 0]),
        lambda z: z.T[::-1].imag * z.real.T[1] + z.view("float64")[:, 1::2].sum(),
        lambda z: vk.concat([z, z.real])[ROWS] ** 2,
        lambda z: vk.lib.stride_tricks.sliding_window_view(z.imag, 2, axis=1) ** 2,
        lambda z: (vk.polyval(z[0], z), vk.convolve(z[0], z[1]), vk.correlate(z[0], z[1, :2])),
    ],
)
def test_reductions_products_and_views(function):
    check_gradients(function, Z, order=2, directions=1)


def writes(z, x):
    y = z * 2
    y.imag[0] *= x[1]
    y[ROWS, ROWS] = x[0]
    y[1] *= y[2].real
    out = vk.zeros_like(z)
    out.real[...] = x
    vk.abs(y, out=y[::-1])
    pairs = (x * x).reshape(-1)[2:]
    pairs.view("complex128")[1:] *= z[0]
    return y * out * z, pairs


def test_writes_to_parts():
    check_gradients(writes, Z, X, order=2, directions=1)


def test_a_real_leaf_that_starts_at_an_odd_element_seen_as_complex():
    x = vk.asarray(X).reshape(-1)[1:].detach().requires_grad_()
    x[1:5].view("complex128").backward([1 + 2j, 3 + 4j])
    assert_same(x.grad, np.array([0, 1, 2, 3, 4, *[0] * 6], "float64"))


def test_the_convention_is_pytorchs():
    z = vk.asarray([1 + 2j, 0], "complex64", requires_grad=True)
    (z * (3 + 4j)).backward([1j, 1])
    assert_same(z.grad, np.array([4 + 3j, 3 - 4j], "complex64"))
    at_zero = vk.grad(lambda z: abs(z) + vk.angle(z) + vk.sign(z).imag)(0j)
    assert complex(at_zero) == 0


def test_nan_to_num_goes_by_parts():
    z = vk.asarray([complex(np.nan, 1), complex(1, np.nan)], requires_grad=True)
    fill = vk.asarray(0.0, requires_grad=True)
    vk.nan_to_num(z, nan=fill).backward([1 + 2j, 4 + 8j])
    assert (z.grad.tolist(), float(fill.grad)) == ([2j, 4], 9)


@pytest.mark.parametrize("start", [0, 1, 8])
def test_under_jit(start):
    def loss(z, x):
        return sum((y * y).real.sum() for y in writes(z, x)) + (z.imag * z[1].real).sum()

    memory = vk.asarray(sample((20,), "complex128", 3), requires_grad=True)
    x = vk.asarray(X, requires_grad=True)
    z = memory[start : start + 12].reshape(3, 4)
    loss(z, x).backward()
    want = [np.asarray(each.grad) for each in (memory, x)]
    replayed, whole = vk.jit(loss), vk.jit(vk.grad(loss, 1))
    for create_graph in (False, True):
        memory.grad = x.grad = None
        replayed(z, x).backward(create_graph=create_graph)
        for leaf, values in zip((memory, x), want, strict=True):
            assert_close(leaf.grad, values, rtol=1e-12)
    assert replayed.cache_info().replays
    assert_close(whole(z.detach(), x.detach()), want[1], rtol=1e-12)
