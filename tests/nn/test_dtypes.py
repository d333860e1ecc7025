"""A model stays in its own dtype, whatever it is given."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, sample
from vkops import nn, optim
from vkops._core.plan import Plan
from vkops.nn import functional as F

X = sample((2, 4, 4), "float64")
LAYERS = {
    "Linear": lambda **dtype: nn.Linear(4, 3, **dtype),
    "Conv1d": lambda **dtype: nn.Conv1d(4, 2, 3, padding=1, padding_mode="reflect", **dtype),
    "ConvTranspose1d": lambda **dtype: nn.ConvTranspose1d(4, 2, 3, **dtype),
    "PReLU": nn.PReLU,
    "Dilation2d": lambda **dtype: nn.Dilation2d(2, 2, **dtype),
    "BatchNorm1d": lambda **dtype: nn.BatchNorm1d(4, affine=False, **dtype),
    "InstanceNorm1d": lambda **dtype: nn.InstanceNorm1d(4, affine=True, **dtype),
    "GroupNorm": lambda **dtype: nn.GroupNorm(2, 4, **dtype),
    "LayerNorm": lambda **dtype: nn.LayerNorm(4, **dtype),
    "RMSNorm": lambda **dtype: nn.RMSNorm(4, **dtype),
    "Transformer": lambda **dtype: nn.TransformerEncoderLayer(4, 2, 8, norm_first=True, **dtype),
}


@pytest.fixture
def made(monkeypatch):
    """The dtypes of all the memory that ops ask for. Nothing is launched."""
    dtypes, empty = set(), Plan.empty

    def noting(plan, shape, dtype, order=None):
        dtypes.add(dtype.name)
        return empty(plan, shape, dtype, order)

    monkeypatch.setattr(Plan, "empty", noting)
    monkeypatch.setattr(Plan, "launch", lambda *args, **options: None)
    return dtypes


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_computes_in_its_own_dtype(name, made):
    layer = LAYERS[name]()
    for x in (X, vk.asarray(X), X.tolist()):
        assert layer(x).dtype == "float32"
    assert "float64" not in made
    assert LAYERS[name](dtype="float64")(X.astype("float32")).dtype == "float64"


def test_the_gradient_flows_back_through_the_cast():
    layer, x = nn.Linear(4, 3), vk.asarray(X, requires_grad=True)
    layer(x).sum().backward(vk.ones(()))
    slopes = np.asarray(layer.weight).sum(0, "float64")
    assert_close(x.grad, np.broadcast_to(slopes, X.shape), rtol=1e-6, atol=1e-6)
    assert layer.weight.grad.dtype == "float32"


WIDE, LABELS, HALF = np.abs(X) / 20, np.ones((2, 4), int), np.float64(0.5)
FUNCTIONS = {
    "leaky_relu": lambda x: F.leaky_relu(x, HALF),
    "hardtanh": lambda x: F.hardtanh(x, -HALF, HALF),
    "elu": lambda x: F.elu(x, -HALF) + F.celu(x, HALF) + F.softplus(x, HALF),
    "linear": lambda x: F.linear(x, [[0.5] * 4], [0.5]),
    "conv1d": lambda x: F.conv1d(x, x, [0.5, 1.5]),
    "dropout": lambda x: F.dropout(x, HALF),
    "attention": lambda x: F.scaled_dot_product_attention(x, WIDE, WIDE, WIDE, scale=HALF),
    "masked attention": lambda x: nn.MultiheadAttention(4, 2)(x, x, WIDE, X[..., 0].T > 0)[0],
    "embedding": lambda x: F.embedding(LABELS, x[0], None, HALF, 4 * HALF, True),
    "layer_norm": lambda x: F.layer_norm(x, 4, eps=HALF),
    "cross_entropy": lambda x: F.cross_entropy(x, LABELS, WIDE[0, 0], label_smoothing=HALF),
    "probabilities": lambda x: F.cross_entropy(x, vk.asarray(WIDE), label_smoothing=HALF),
    "binary": lambda x: F.binary_cross_entropy_with_logits(x, WIDE, WIDE, pos_weight=WIDE),
    "mse_loss": lambda x: F.mse_loss(x, vk.asarray(WIDE), weight=WIDE),
    "l1_loss": lambda x: F.l1_loss(x, LABELS[..., None].repeat(4, -1)),
    "statistics": lambda x: vk.nanmean(x) + vk.nanstd(x, ddof=HALF) + vk.median(x) + x.max(),
    "pooling": lambda x: F.adaptive_avg_pool1d(x, 3) + F.avg_pool1d(x, 2, 1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_nothing_drifts_into_float64(name, made):
    x = vk.asarray(X, "float32", requires_grad=True)
    result = FUNCTIONS[name](x)
    result.sum().backward()
    nn.utils.clip_grad_norm_([x], 1.0)
    optim.AdamW([x], HALF).step()
    assert result.dtype == x.grad.dtype == "float32"
    assert "float64" not in made


@pytest.mark.parametrize("dtypes", [("float32", "float64"), ("float64", "float32")])
def test_default_arrays_mix_with_float32_ones(dtypes):
    x, terms = vk.asarray(X, dtypes[0], requires_grad=True), vk.ones(4, dtypes[1])
    standard = (X - X.mean(-1, keepdims=True)) / np.sqrt(X.var(-1, keepdims=True) + 1e-5)
    result = F.layer_norm(x, 4, terms, terms)
    assert_close(result, (standard + 1).astype(dtypes[0]), rtol=1e-5, atol=1e-5)
    mean = vk.zeros(4, dtypes[1])
    result += F.batch_norm(x, mean, vk.ones(4, dtypes[1]), terms, terms, True, 1.0)
    assert_close(mean, X.mean((0, 2)).astype(dtypes[1]), rtol=1e-5, atol=1e-6)
    result.sum().backward()
    x.grad = vk.ones(X.shape, dtypes[1])
    assert_same(x.grad, np.ones(X.shape, dtypes[0]))


def test_a_parameter_keeps_an_arrays_dtype_and_makes_python_floats_float32():
    assert nn.Parameter(vk.ones(2)).dtype == "float64"
    assert nn.Parameter([0.5]).dtype == "float32"
