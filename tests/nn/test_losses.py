import numpy as np
import pytest
from scipy import special

import vkops as vk
from tests.gradients import check_gradients
from tests.nn.layer_references import assert_near, log_softmax, softmax
from tests.support import assert_same, sample
from vkops.nn import functional as F

LOGITS = sample((5, 4, 3), "float64")
LOGS, OTHER = log_softmax(LOGITS, 1), sample((5, 4, 3), "float64", seed=1)
LABELS = np.random.default_rng(0).integers(0, 4, (5, 3))
ONE_HOT = np.moveaxis(np.eye(4)[LABELS], -1, 1)
WEIGHT = np.array([0.5, 1, 2, 3])
SHARES = special.expit(OTHER)


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropy_of_indices(smoothing):
    shares = (ONE_HOT * (1 - smoothing) + smoothing / 4) * WEIGHT[:, None]
    losses = np.where(LABELS == 1, 0, -(shares * LOGS).sum(1))
    wanted = {
        "none": losses,
        "sum": losses.sum(),
        "mean": losses.sum() / WEIGHT[LABELS[LABELS != 1]].sum(),
    }
    for reduction, want in wanted.items():
        options = {"ignore_index": 1, "reduction": reduction, "label_smoothing": smoothing}
        assert_near(F.cross_entropy(LOGITS, LABELS, WEIGHT, **options), np.array(want), "float64")


def test_cross_entropy_of_probabilities():
    want = -((SHARES * 0.8 + 0.05) * WEIGHT[:, None] * LOGS).sum(1).mean()
    assert_near(
        F.cross_entropy(LOGITS, SHARES, WEIGHT, label_smoothing=0.2), np.array(want), "float64"
    )


def test_nll_loss_and_one_sample():
    assert_near(F.nll_loss(LOGS, LABELS), np.array(-(ONE_HOT * LOGS).sum(1).mean()), "float64")
    assert_near(F.cross_entropy(LOGITS[0, :, 0], 2), np.array(-LOGS[0, 2, 0]), "float64")


def test_the_gradient_of_cross_entropy_under_jit():
    gradient = vk.jit(vk.grad(F.cross_entropy))(LOGITS, LABELS)
    assert_near(gradient, (softmax(LOGITS, 1) - ONE_HOT) / LABELS.size, "float64")


def test_with_every_target_ignored_the_mean_is_nan_and_the_gradient_zero():
    loss, gradient = vk.value_and_grad(F.cross_entropy)(LOGITS, np.full_like(LABELS, -100))
    assert np.isnan(float(loss))
    assert_same(gradient, np.zeros_like(LOGITS), zero_signs=False)


@pytest.mark.parametrize("label", [4, -1])
def test_a_bad_class_raises_by_the_next_read(label):
    with pytest.raises(IndexError, match=f"index {label} "):
        float(F.cross_entropy(LOGITS, np.full_like(LABELS, label)))


def test_float16_is_summed_in_float32():
    x = np.full(1000, 200, "float16")
    x[0] = 1000
    assert_near(F.mse_loss(x, np.zeros_like(x)), np.array(np.mean(x.astype(float) ** 2)), "float16")


def test_binary_cross_entropy():
    p, weight = special.expit(LOGITS), WEIGHT[:, None]
    hit, miss = -SHARES * special.log_expit(LOGITS), (SHARES - 1) * special.log_expit(-LOGITS)
    got = F.binary_cross_entropy(p, SHARES, weight, reduction="none")
    assert_near(got, -weight * (SHARES * np.log(p) + (1 - SHARES) * np.log1p(-p)), "float64")
    got = F.binary_cross_entropy_with_logits(LOGITS, SHARES, weight, pos_weight=WEIGHT[:3])
    assert_near(got, np.array(np.mean(weight * (WEIGHT[:3] * hit + miss))), "float64")


@pytest.mark.parametrize("wrap", [lambda f: f, vk.jit], ids=["eager", "jit"])
def test_binary_cross_entropy_refuses_what_is_no_probability(wrap):
    slopes = wrap(vk.grad(F.binary_cross_entropy))
    fine = np.float32([0.5, 0.5])
    for bad in np.float32([[0.5, 1.001], [-1e-6, 0.5]]):
        for arrays in [(bad, fine), (fine, bad)]:
            with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
                slopes(*map(vk.asarray, arrays)).tolist()
    assert slopes(vk.asarray(fine), vk.asarray([0, 1], "float32")).tolist() == [1, -1]


def test_binary_cross_entropy_at_the_extremes():
    p, labels = vk.asarray([0, 1, 0, 1], "float64", requires_grad=True), [0, 1, 1, 0]
    losses = F.binary_cross_entropy(p, labels, reduction="none")
    losses.sum().backward()
    assert (losses.tolist(), p.grad.tolist()) == ([0, 0, 100, 100], [0, 0, -1e12, 1e12])
    logits = np.array([-50, 50, -1e30, 1e30])
    losses = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    np.testing.assert_allclose(losses.tolist(), [np.exp(-50), np.exp(-50), 1e30, 1e30], rtol=1e-14)


@pytest.mark.parametrize(("function", "distance"), [(F.mse_loss, np.square), (F.l1_loss, np.abs)])
def test_distances(function, distance):
    losses = distance(LOGITS - OTHER)
    assert_near(function(LOGITS, OTHER), np.array(losses.mean()), "float64")
    want = np.array(np.average(losses, weights=SHARES))
    assert_near(function(LOGITS, OTHER, weight=SHARES), want, "float64")
    with pytest.warns(UserWarning, match=r"broadcast to \(5, 4, 3\)"):
        function(LOGITS, OTHER[:, :1])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: F.cross_entropy(x, LABELS, WEIGHT, ignore_index=1, label_smoothing=0.2),
        F.cross_entropy,
        F.binary_cross_entropy,
        F.binary_cross_entropy_with_logits,
        F.mse_loss,
        F.l1_loss,
    ],
)
def test_gradients(function):
    check_gradients(function, special.expit(LOGITS / 3), SHARES, directions=1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.mse_loss(LOGITS, OTHER, reduction="max"), ValueError, "reduction must be"),
        (lambda: F.cross_entropy(LOGITS, LABELS.T), ValueError, r"shape \(5, 3\), not \(3, 5\)"),
        (lambda: F.cross_entropy(LOGITS, LABELS * 1.0), ValueError, "must be integers"),
        (lambda: F.cross_entropy(LOGITS, LABELS, WEIGHT[:3]), ValueError, "weight must have"),
        (lambda: F.cross_entropy(LOGITS, SHARES, ignore_index=0), ValueError, "ignore_index"),
        (lambda: F.cross_entropy(LOGITS, LABELS, label_smoothing=2), ValueError, "between 0"),
        (lambda: F.nll_loss(LOGS, SHARES), TypeError, "must be integers"),
        (lambda: F.binary_cross_entropy(SHARES, SHARES[0]), ValueError, "target has shape"),
        (lambda: F.binary_cross_entropy(SHARES, SHARES, WEIGHT), ValueError, "cannot broadcast"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
