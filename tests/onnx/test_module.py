import copy

import numpy as np
import pytest

import vkops as vk
from tests.onnx.models import assert_near, expected, model
from tests.support import sample
from vkops.nn import functional as F

WEIGHTS = {
    "conv.weight": sample((4, 2, 3, 3), "float32", 1) / 4,
    "norm.weight": sample(4, "float32", 2),
    "norm.bias": sample(4, "float32", 3),
    "norm.mean": sample(4, "float32", 4),
    "norm.var": abs(sample(4, "float32", 5)) + 1,
    "train.0": sample((3, 4), "float32", 6),
    "scales": np.array([1, 1, 2, 2], "float32"),
    "flat": np.array([0, -1]),
}
NETWORK = model(
    """g (float[n, 2, 5, 5] x) => (float[n, 3] logits) {
        big = Resize(x, , scales) c = Conv(big, "conv.weight")
        n = BatchNormalization(c, "norm.weight", "norm.bias", "norm.mean", "norm.var") r = Tanh(n)
        p = GlobalAveragePool(r) features = Reshape(p, flat)
        logits = Gemm<transB = 1>(features, "train.0") }""",
    **WEIGHTS,
)
X = sample((6, 2, 5, 5), "float32")


def test_weights_are_parameters_and_statistics_are_buffers():
    network = vk.onnx.load(NETWORK)
    assert_near([np.asarray(network(x=X).detach())], expected(NETWORK, {"x": X}))
    assert sorted(dict(network.named_parameters())) == [
        "conv.weight",
        "norm.bias",
        "norm.weight",
        "train_.0",
    ]
    assert sorted(dict(network.named_buffers())) == ["norm.mean", "norm.var"]


def test_masks_and_shared_statistics_are_not_trained():
    text = """g (float[1, 2] x) => (y) {
        variance = Identity(v) n = BatchNormalization(x, w, w, m, variance) y = Add(n, mask) }"""
    ones, mask = np.ones(2, "float32"), np.array([0, -np.inf], "float32")
    network = vk.onnx.load(model(text, w=ones, m=ones, v=ones, mask=mask))
    assert list(dict(network.named_parameters())) == ["w"]


def test_weights_may_all_be_constant_nodes():
    text = "g (float[2] x) => (y) { w = Constant<value = float[2] {1, 2}>() y = Mul(x, w) }"
    network = vk.onnx.load(model(text))
    network([3, 4]).sum().backward()
    assert network.w.grad.tolist() == [3, 4]


def test_a_cut_at_one_of_a_nodes_outputs_uses_what_is_fed():
    text = "g (float[2] x) => (y) { a, b = Split<num_outputs = 2>(x) y = Add(a, b) }"
    network = vk.onnx.load(model(text), inputs=["x", "a"])
    assert network([1, 2], np.array([10], "float32")).tolist() == [12]


def test_the_gradient_matches_a_difference():
    network = vk.onnx.load(NETWORK)
    network(X).sum().backward()
    step = sample((4, 2, 3, 3), "float32", 7) / 1000
    sums = []
    for sign in (1, -1):
        network.load_state_dict({"conv.weight": WEIGHTS["conv.weight"] + sign * step}, strict=False)
        sums.append(float(network(X).sum()))
    predicted = float((network.conv.weight.grad * step).sum())
    assert (sums[0] - sums[1]) / 2 == pytest.approx(predicted, rel=1e-2)


def test_the_two_sides_of_a_cut_make_the_whole():
    front, back = (
        vk.onnx.load(NETWORK, outputs="features"),
        vk.onnx.load(NETWORK, inputs="features"),
    )
    assert (len(front.state_dict()), len(back.state_dict())) == (5, 1)
    assert_near([np.asarray(back(front(X)).detach())], expected(NETWORK, {"x": X}))
    with pytest.raises(ValueError, match="no tensor 'nothing'"):
        vk.onnx.load(NETWORK, outputs="nothing")
    with pytest.raises(ValueError, match=r"also depend on \['x'\]"):
        vk.onnx.load(NETWORK, inputs="features", outputs="c")


def test_fine_tuning_under_jit_changes_the_weights_but_not_a_copy():
    network = vk.nn.Sequential(vk.onnx.load(NETWORK, outputs="features"), vk.nn.Linear(4, 2))
    before, optimizer = copy.deepcopy(network), vk.optim.Adam(network.parameters(), lr=0.05)

    @vk.jit
    def step(x, labels):
        optimizer.zero_grad()
        loss = F.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        return loss

    labels = np.array([0, 1] * 3)
    losses = [float(step(X, labels)) for _ in range(30)]
    assert losses[-1] < losses[0] / 2
    assert not vk.array_equal(network[0].conv.weight, before[0].conv.weight)
    assert float(F.cross_entropy(before(X), labels)) == pytest.approx(losses[0], rel=1e-4)


def test_a_jitted_model_is_fine_tuned_through_its_replays():
    network = vk.onnx.load(NETWORK)
    twin, forward = copy.deepcopy(network), vk.jit(network)
    for each in (forward, twin) * 2:
        (each(X) ** 2).sum().backward()
    assert forward.cache_info() == (1, 2, 0)
    for ours, theirs in zip(network.parameters(), twin.parameters(), strict=True):
        np.testing.assert_allclose(ours.grad, theirs.grad, rtol=1e-4, atol=1e-4)


def test_a_model_moves_to_float16():
    logits = vk.onnx.load(NETWORK).to(vk.float16)(X).detach()
    assert logits.dtype == vk.float16
    assert_near([np.asarray(logits, "float32")], expected(NETWORK, {"x": X}), 1e-2)


@pytest.mark.parametrize(
    ("name", "own", "moved"), [("float16", "float16", "float32"), ("float", "float32", "float64")]
)
def test_a_model_computes_in_the_wider_dtype_that_it_is_moved_to(name, own, moved):
    text = f"g ({name}[1, 2] x) => (y) {{ p = Gemm(x, w) y = CastLike(p, one) }}"
    network = vk.onnx.load(model(text, w=np.ones((2, 1), own), one=np.ones((), own))).to(moved)
    tiny = float(np.finfo(own).eps) / 4
    for dtype in (own, moved):
        y = network(np.array([[1, tiny]], dtype))
        assert (y.dtype, y.item()) == (np.dtype(moved), 1 + tiny)


def test_an_input_at_a_cut_takes_lists_as_float32_and_is_named_when_missing():
    back = vk.onnx.load(NETWORK, inputs="features")
    assert back([[1.0, 2.0, 3.0, 4.0]]).dtype == vk.float32
    with pytest.raises(ValueError, match="input 'features' is missing"):
        back()


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("ReduceL2<axes = [2]>(x)", [0.6, 0.8]),
        ("GlobalLpPool(x)", [0.6, 0.8]),
        ("LpPool<kernel_shape = [2], p = 3>(x)", np.array([9, 16]) / 91 ** (2 / 3)),
        ("LpNormalization(x)", [0.032, -0.024]),
        ("LpNormalization<p = 1>(x)", [0, 0]),
    ],
)
def test_a_norm_of_zeros_has_a_gradient_of_zero(body, want):
    network = vk.onnx.load(model(f"g (float[1, 2, 2] x) => (y) {{ y = {body} }}", opset=17))
    gradient = vk.grad(lambda x: network(x).sum())(np.array([[[0, 0], [3, 4]]], "float32"))
    np.testing.assert_allclose(gradient, [[[0, 0], want]], atol=1e-6)


def test_a_query_that_sees_no_key_adds_nothing_to_the_gradients():
    text = "g (q, k, mask) => (y) { y = Attention<softcap = 5.0>(q, k, k, mask) }"
    network = vk.onnx.load(model(text, opset=23))
    q, k = sample((1, 1, 2, 4), "float32", 1), sample((1, 1, 3, 4), "float32", 2)
    mask = np.array([[True] * 3, [False] * 3])
    of_keys = vk.grad(lambda *inputs: network(*inputs).sum(), 1)
    assert_near([np.asarray(of_keys(q, k, mask))], [np.asarray(of_keys(q[:, :, :1], k, mask[:1]))])
