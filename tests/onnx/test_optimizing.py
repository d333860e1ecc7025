import numpy as np
import pytest

from tests.onnx.models import agrees, kernels, model
from tests.support import sample


def floats(*shape, seed=0):
    return sample(shape, "float32", seed)


def scalars(**values):
    return {name: np.float32(value) for name, value in values.items()}


def test_constants_and_shape_arithmetic_launch_nothing():
    data = model(
        """g (float[n, 6] x) => (float[m] y) {
            e = Exp(w) doubled = Add(e, e) scaled = Mul(x, doubled)
            shape = Shape(x) size = ReduceProd(shape) y = Reshape(scaled, size) }""",
        w=floats(6),
    )
    session = agrees(data, {"x": floats(2, 6)}, {"x": floats(3, 6)})
    assert len(kernels(session, {"x": floats(5, 6)})) == 1


def test_batch_norm_bias_residual_and_activation_join_the_convolution():
    data = model(
        """g (float[1, 8, 6, 6] x) => (float[1, 8, 6, 6] y) {
            a = Conv(x, w, b) r = Relu(a)
            c = Conv(r, w) n = BatchNormalization(c, b, mean, mean, variance)
            s = Add(n, r) t = Clip(s, low, high) y = Conv(t, w) }""",
        w=floats(8, 8, 1, 1),
        b=floats(8, seed=1),
        mean=floats(8, seed=2),
        variance=abs(floats(8, seed=3)),
        **scalars(low=0, high=6),
    )
    feeds = {"x": floats(1, 8, 6, 6)}
    # Beside the three convolutions, a copy to channels-last memory and one back.
    assert len(kernels(agrees(data, feeds), feeds)) == 5


def test_a_convolution_that_is_read_twice_keeps_its_weights():
    data = model(
        """g (float[1, 2, 3] x) => (float[1, 2, 3] c, float[1, 2, 3] n) {
            c = Conv(x, w) n = BatchNormalization(c, v, v, v, v) }""",
        w=floats(2, 2, 1),
        v=abs(floats(2)),
    )
    agrees(data, {"x": floats(1, 2, 3)})


LAYER_NORM = """g (float[2, 8, 8] x) => (float[2, 8, 8] y) {{
    m = ReduceMean<axes = {}>(x) c = Sub(x, m) s = Pow(c, two) v = ReduceMean<axes = {}>(s)
    e = Add(v, epsilon) d = Sqrt(e) n = Div(c, d) g = Mul(w, n) y = Add(g, w) }}"""


@pytest.mark.parametrize("axes", [([-1], [-1]), ([1], [1]), ([1, 2], [2, 1]), ([-1], [1])])
def test_layer_norm(axes):
    data = model(LAYER_NORM.format(*axes), 13, w=floats(8), **scalars(two=2, epsilon=0.1))
    feeds = {"x": floats(2, 8, 8)}
    session = agrees(data, feeds)
    assert axes != ([-1], [-1]) or len(kernels(session, feeds)) == 1


@pytest.mark.parametrize(
    "inner",
    [
        "d = Div(x, root) t = Erf(d)",
        "p = Pow(x, three) q = Mul(p, small) s = Add(x, q) u = Mul(s, factor) t = Tanh(u)",
    ],
)
@pytest.mark.parametrize(
    "outer", ["h = Mul(x, a) y = Mul(h, half)", "h = Mul(half, x) y = Mul(h, a)"]
)
@pytest.mark.parametrize("half", [0.5, 0.6])
def test_gelu(inner, outer, half):
    constants = scalars(root=2**0.5, three=3, small=0.044715, factor=(2 / np.pi) ** 0.5, one=1)
    text = f"g (float[9] x) => (float[9] y) {{ {inner} a = Add(t, one) {outer} }}"
    feeds = {"x": floats(9)}
    (name,) = kernels(agrees(model(text, **constants, **scalars(half=half)), feeds), feeds)
    assert ("gelu" in name) == (half == 0.5)


@pytest.mark.parametrize(
    ("scores", "axis", "fused"),
    [
        ("p = MatMul(q, k) d = Div(p, c) s = Add(d, mask)", -1, True),
        ("a = Mul(q, c) b = Mul(c, k) p = MatMul(a, b) s = Add(mask, p)", 3, True),
        ("a = Mul(q, v) s = MatMul(a, k)", -1, True),
        ("p = MatMul(q, k) s = Mul(p, mask)", -1, False),
        ("s = MatMul(q, k)", 2, False),
    ],
)
def test_attention(scores, axis, fused):
    text = f"""g (float[2, 3, 20, 32] q, float[2, 3, 32, 20] k, float[2, 3, 20, 32] v,
            float[2, 1, 1, 20] mask) => (float[2, 3, 20, 32] y) {{
        {scores} w = Softmax<axis = {axis}>(s) y = MatMul(w, v) }}"""
    feeds = {name: floats(2, 3, 20, 32, seed=seed) / 4 for seed, name in enumerate("qkv")}
    feeds |= {"k": feeds["k"].swapaxes(2, 3), "mask": floats(2, 1, 1, 20)}
    names = kernels(agrees(model(text, **scalars(c=0.7)), feeds), feeds)
    assert any("attention" in name for name in names) == fused


@pytest.mark.parametrize(("filler", "fused"), [(0, True), (0.5, False)])
def test_attention_with_pytorchs_guard_for_rows_that_see_nothing(filler, fused):
    text = """g (float[1, 2, 20, 32] q, float[1, 2, 32, 20] k, float[20, 20] mask) => (y) {
        p = MatMul(q, k) s = Add(p, mask) w = Softmax(s)
        lost = IsNaN(w) kept = Where(lost, filler, w) y = MatMul(kept, q) }"""
    mask = np.triu(np.full((20, 20), -np.inf, "float32"))
    feeds = {"q": floats(1, 2, 20, 32) / 4, "k": floats(1, 2, 32, 20, seed=1), "mask": mask}
    names = kernels(agrees(model(text, **scalars(filler=filler)), feeds), feeds)
    assert any("attention" in name for name in names) == fused
