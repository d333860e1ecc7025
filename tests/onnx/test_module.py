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


def test_a_model_moves_to_float16():
    logits = vk.onnx.load(NETWORK).to(vk.float16)(X).detach()
    assert logits.dtype == vk.float16
    assert_near([np.asarray(logits, "float32")], expected(NETWORK, {"x": X}), 1e-2)
