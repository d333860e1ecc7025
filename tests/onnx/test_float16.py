"""Mixed precision gives float32's answers or raises, and keeps its products in float16."""

import numpy as np
import pytest

import vkops as vk
from tests.onnx.models import agrees, assert_near, expected, kernels, model
from tests.support import sample
from vkops.onnx import InferenceSession

LOWEST = np.finfo("float32").min
CONSTANTS = {
    name: np.float32(value)
    for name, value in {"one": 1, "two": 2, "half": 0.5, "eps": 1e-12, "k": 1000, "zero": 0}.items()
} | {"last": np.array([-1]), "eye": np.eye(8, dtype="float32"), "ones": np.ones((8, 1), "float32")}
X = sample((2, 8), "float32")


def graph(body, opset=18, **weights):
    return model(f"g (float[2, 8] x) => (y) {{ {body} }}", opset, **CONSTANTS | weights)


def in_float16(data):
    return InferenceSession(data, precision="float16")


NORMS = {
    "rms by Pow": """s = Pow(h, two) m = ReduceMean(s, last) e = Add(m, eps) r = Sqrt(e)
        y = Div(h, r)""",
    "rms by Mul": """s = Mul(h, h) m = ReduceMean(s, last) e = Add(m, eps) r = Sqrt(e)
        i = Reciprocal(r) y = Mul(h, i)""",
    "rms by MatMul": "s = Mul(h, h) m = MatMul(s, ones) e = Add(m, eps) r = Sqrt(e) y = Div(h, r)",
    "l2": "r = ReduceL2(h, last) c = Clip(r, eps) y = Div(h, c)",
    "l2 by Pow": "s = ReduceSumSquare(h, last) e = Max(s, eps) r = Pow(e, half) y = Div(h, r)",
    "l2 by Einsum": """s = Einsum<equation = "ij,ij->i">(h, h) u = Unsqueeze(s, last)
        e = Add(u, eps) r = Sqrt(e) y = Div(h, r)""",
    "layer": """m = ReduceMean(h, last) c = Sub(h, m) s = Pow(c, two) v = ReduceMean(s, last)
        e = Add(v, eps) r = Sqrt(e) y = Div(c, r)""",
    "layer by moments": """m = ReduceMean(h, last) s = Mul(h, h) q = ReduceMean(s, last)
        p = Mul(m, m) v = Sub(q, p) r = Sqrt(v) e = Add(r, eps) c = Sub(h, m) y = Div(c, e)""",
    "mvn": "y = MeanVarianceNormalization<axes = [0, 1]>(h)",
}


@pytest.mark.parametrize("norm", NORMS)
def test_norms_of_large_small_and_zero_rows(norm):
    feeds = [{"x": X * np.float32(scale)} for scale in (3000, 1e-4, 0)]
    data = graph(f"h = MatMul(x, eye) {NORMS[norm]}")
    session = in_float16(data)
    for each in feeds[: 2 if norm == "mvn" else 3]:
        assert_near(session.run(None, each), expected(data, each), 3e-3)


def test_a_norm_takes_its_feed_in_float32():
    feeds = {"x": X * np.float32(1e5) + np.float32(1e8)}
    agrees(graph(f"h = Identity(x) {NORMS['layer']}"), feeds, precision="float16", tolerance=3e-3)


@pytest.mark.parametrize(
    "body",
    [
        "a = Mul(x, tiny) y = Mul(a, huge)",
        "a = Mul(x, tiny) p = MatMul(a, eye) y = Mul(p, huge)",
        "p = MatMul(x, faint) y = Div(p, tiny)",
        "y = Gemm<alpha = 1e-8>(x, eye)",
        "a = Mul(x, uneven) y = Slice(a, first, second, last)",
        "r = Relu(x) y = Pad(r, pads, huge)",
        "r = Relu(x) m = Mul(r, zero) e = Add(m, eps) y = Log(e)",
        "a = Mul(x, k) b = Mul(a, k) f = Floor(b) y = Cast<to = 6>(f)",
        "a = Add(x, x) e = Exp(a) f = Mul(e, e) y = Log(f)",
    ],
)
def test_numbers_that_float16_cannot_hold(body):
    weights = {"tiny": np.float32(1e-9), "huge": np.float32(1e9), "faint": CONSTANTS["eye"] / 1e9}
    weights |= {"uneven": np.float32([1e-7] + [1] * 7), "first": [0], "second": [1]}
    data, feeds = graph(body, pads=[0, 1, 0, 0], **weights), {"x": X * np.float32(1.5)}
    if "uneven" in body:
        feeds = {"x": X * np.float32(3000)}
    assert_near(in_float16(data).run(None, feeds), expected(data, feeds), 3e-3)


def test_positions_keep_their_digits():
    text = """g (int64[n, 1] at) => (y) {
        p = Cast<to = 1>(at) angles = MatMul(p, rates) y = Sin(angles) }"""
    data = model(text, rates=np.float32([[1, 0.1]]))
    agrees(data, {"at": np.array([[2049], [70001]])}, precision="float16", tolerance=1e-3)


def test_bit_casts_see_float32():
    session = in_float16(graph("i = BitCast<to = 6>(x) f = BitCast<to = 1>(i) y = Neg(f)", 26))
    assert_near(session.run(None, {"x": X}), [-X], 0)


ATTENTIONS = {
    "fused": "p = MatMul(q, t) s = Add(p, mask) w = Softmax(s) y = MatMul(w, q)",
    "unfused": "p = MatMul(q, t) s = Add(p, mask) w = Softmax(s) i = Identity(w) y = MatMul(i, q)",
    "guarded": """p = MatMul(q, t) s = Add(p, mask) w = Softmax(s) lost = IsNaN(w)
        i = Where(lost, half, w) y = MatMul(i, q)""",
    "op": "y = Attention<scale = 1.0>(q, q, q, mask)",
}
Q = sample((1, 1, 8, 8), "float32") / 4


def attention(kind, first="q = MatMul(x, eye)"):
    text = f"""g (float[1, 1, 8, 8] x, float[8, 8] mask) => (y) {{
        {first} t = Transpose<perm = [0, 1, 3, 2]>(q) {ATTENTIONS[kind]} }}"""
    return model(text, 23, **CONSTANTS)


def mask_of(hidden):
    """Causal, with a first row that is wholly masked."""
    return np.triu(np.full((8, 8), hidden, "float32"))


@pytest.mark.parametrize("kind", ATTENTIONS)
def test_masks_and_wholly_masked_rows(kind):
    session, full = in_float16(attention(kind)), InferenceSession(attention(kind))
    for hidden in (LOWEST, -1e9, -1e4, -np.inf):
        feeds = {"x": Q, "mask": mask_of(hidden)}
        oracle = full.run(None, feeds) if kind == "op" or hidden == -np.inf else None
        (want,) = oracle or expected(attention(kind), feeds)
        np.testing.assert_allclose(session.run(None, feeds)[0], want, atol=1e-2)


@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_a_feed_or_a_result_that_overflows_raises(place):
    session = in_float16(graph("y = Mul(x, k)"))
    for _ in range(2):
        with pytest.raises(OverflowError, match="input 'x' overflows float16"):
            session.run(None, {"x": place(X * np.float32(1e5))})
        with pytest.raises(OverflowError, match="result of Mul node 'y' overflows float16"):
            session.run(None, {"x": place(X * np.float32(100))})
        assert_near([np.asarray(session.run(None, {"x": place(X)})[0])], [X * 1000], 2e-3)


@pytest.mark.parametrize(
    "rest",
    [
        "y = Div(k, h)",
        "d = Div(h, k) y = Sigmoid(d)",
        "n = Neg(h) a = Add(n, k) y = Relu(a)",
        "y = Clip(h, zero, k)",
        "y = Min(h, k)",
        "y = Greater(h, k)",
        "y = ArgMax(h)",
        "y, i = TopK(h, count)",
        "n = Neg(h) y = Exp(n)",
        "n = Neg(h) y = ReduceMax(n)",
        "y = LpNormalization(h)",
        "y = Cast<to = 7>(h)",
        """go = Constant<value = bool {1}>()
        y = Loop("", go, x) <body = b (int64 i, bool c, float[2, 8] v) => (bool more, next) {
            next = MatMul(h, eye) top = ReduceMax<keepdims = 0>(next) done = Greater(top, k)
            more = Not(done) }>""",
    ],
)
def test_no_op_hides_an_overflow(rest):
    session = in_float16(graph(f"h = MatMul(x, w) {rest}", w=1000 * CONSTANTS["eye"], count=[1]))
    x = np.ones((2, 8), "float32")
    x[1, 3] = 100
    for _ in range(2):
        with pytest.raises(OverflowError, match="MatMul node 'h'"):
            session.run(None, {"x": x})


@pytest.mark.parametrize("kind", ["fused", "guarded", "op"])
def test_attention_does_not_hide_an_overflow(kind):
    session = in_float16(attention(kind, "q = Mul(x, k)"))
    with pytest.raises(OverflowError, match="Mul node 'q'"):
        session.run(None, {"x": Q * 100, "mask": mask_of(0)})


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 1e-9])
def test_what_is_no_overflow_gives_float32s_result(value):
    data, feeds = graph("a = Mul(x, k) y = Relu(a)"), {"x": np.full((2, 8), value, "float32")}
    np.testing.assert_allclose(in_float16(data).run(None, feeds), expected(data, feeds), 1e-6)


def test_a_session_under_jit_raises_by_the_next_read_back():
    session = in_float16(graph("y = Mul(x, k)"))
    run = vk.jit(lambda x: session.run(None, {"x": x})[0])
    with pytest.raises(OverflowError, match="float16"):
        np.asarray(run(X * np.float32(100)))
    assert_near([np.asarray(run(X))], [X * 1000], 2e-3)


def test_products_stay_in_float16_and_checks_add_no_launch_to_a_layer():
    def network(depth):
        layers = (
            f"p{i} = MatMul(x{i}, w) a{i} = Add(p{i}, x{i}) x{i + 1} = Relu(a{i})"
            for i in range(depth)
        )
        return graph(f"x0 = Identity(x) {' '.join(layers)} y = Identity(x{depth})", w=w)

    w, counts = sample((8, 8), "float32") / 8, []
    for depth in (2, 5):
        session = agrees(network(depth), {"x": X}, precision="float16", tolerance=1e-2)
        counts.append(len(kernels(session, {"x": X})))
    assert counts[1] - counts[0] == 3
    data = graph("r = ReduceL2(x, last) n = Div(x, r) y = MatMul(n, w)", w=w)
    (y,) = in_float16(data).run(None, {"x": X})
    assert np.array_equal(y, y.astype("float16"))


def test_defaults_and_float16_feeds():
    text = "g (float[2, 8] x, float[8, 8] eye) => (float[2, 8] y) { y = MatMul(x, eye) }"
    session = in_float16(model(text, eye=CONSTANTS["eye"]))
    assert_near(session.run(None, {"x": X.astype("float16")}), [X], 1e-3)
    assert_near(session.run(None, {"x": X, "eye": 2 * CONSTANTS["eye"]}), [2 * X], 1e-3)


def assert_finite_gradients(network, *inputs):
    result = network(*inputs)
    result.sum().backward()
    assert np.isfinite(np.asarray(result.detach())).all()
    assert np.isfinite(np.asarray(network.eye.grad)).all()
    return np.asarray(result.detach(), "float32")


@pytest.mark.parametrize("norm", NORMS)
def test_fine_tuning_at_zero_variance(norm):
    """Exporters also write an exponent as a weight of one element."""
    data = graph(f"h = MatMul(x, eye) {NORMS[norm]}", two=np.float32([2]), eps=np.float32([1e-12]))
    network = vk.onnx.load(data)
    assert not {"two", "eps"} & dict(network.named_parameters()).keys()
    assert_finite_gradients(network, np.full((2, 8), "layer" in norm or norm == "mvn", "float32"))


@pytest.mark.parametrize("norm", ["rms by Pow", "layer"])
def test_a_model_moved_to_float16_keeps_its_norms_wide(norm):
    data = graph(f"h = MatMul(x, eye) {NORMS[norm]}", eps=np.float32([1e-7]))
    x, network = X * np.float32([[300], [0]]), vk.onnx.load(data).to(vk.float16)
    assert network(x).dtype == vk.float16
    assert_near([assert_finite_gradients(network, x)], expected(data, {"x": x}), 3e-3)
    with pytest.raises(OverflowError, match="input 'x'"):
        network(x * 1000)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("kind", ATTENTIONS)
def test_fine_tuning_on_a_wholly_masked_row(kind, dtype):
    network = vk.onnx.load(attention(kind)).to(dtype)
    for hidden in (LOWEST, -np.inf):
        assert_finite_gradients(network, Q, mask_of(hidden))
