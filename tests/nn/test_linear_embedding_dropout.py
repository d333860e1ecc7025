import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.nn.layer_references import assert_near
from tests.support import assert_same, launches, on_device, run_python, sample
from vkops import nn
from vkops.nn import functional as F

X, WEIGHT, BIAS = (sample(s, "float64", i) for i, s in enumerate([(2, 3, 5), (4, 5), (4,)]))
ROWS = np.array([[3, 0, 3], [1, 3, 0]])


def test_linear():
    assert_near(F.linear(X, WEIGHT, BIAS), X @ WEIGHT.T + BIAS, "float64")
    assert_near(F.linear(X[0, 0], WEIGHT), WEIGHT @ X[0, 0], "float64")
    assert_near(F.linear(X, WEIGHT[0], BIAS[0]), X @ WEIGHT[0] + BIAS[0], "float64")
    assert_same(F.linear(X[..., :0], WEIGHT[:, :0], BIAS), np.broadcast_to(BIAS, (2, 3, 4)))
    check_gradients(F.linear, X, WEIGHT, BIAS, directions=1)


def test_linear_is_one_kernel_with_the_activation_after_it():
    arrays, layer = [*map(vk.asarray, (X, WEIGHT, BIAS))], vk.jit(lambda *xs: F.relu(F.linear(*xs)))
    assert len(launches(F.linear, *arrays)) == len(launches(layer, *arrays)) == 1
    assert_near(layer(*arrays), np.maximum(X @ WEIGHT.T + BIAS, 0), "float64")


def test_linear_names_the_mismatch():
    with pytest.raises(ValueError, match="input has 5 features but weight takes 4"):
        F.linear(X, WEIGHT.T)
    with pytest.raises(ValueError, match=r"linear: cannot broadcast shape \(3,\)"):
        F.linear(X, WEIGHT, BIAS[:3])


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({}, [2, 1, 0, 3]),
        ({"padding_idx": -1}, [2, 1, 0, 0]),
        ({"scale_grad_by_freq": True}, [1, 1, 0, 1]),
    ],
)
def test_embedding_and_its_gradient(options, want):
    table = vk.asarray(WEIGHT, requires_grad=True)
    rows = F.embedding(ROWS, table, **options)
    assert_same(rows.detach(), WEIGHT[ROWS])
    rows.sum().backward()
    assert_same(table.grad, np.outer(want, np.ones(5)), zero_signs=False)


def test_max_norm_shortens_the_named_rows_in_place():
    table = vk.asarray([[3.0, 4.0], [0.3, 0.4], [6.0, 8.0]], "float32", requires_grad=True)
    rows = F.embedding([0, 1, 0], table, max_norm=1.0)
    assert_near(rows, np.array([[0.6, 0.8], [0.3, 0.4], [0.6, 0.8]]), "float32")
    assert_near(table, np.array([[0.6, 0.8], [0.3, 0.4], [6, 8]]), "float32")


@pytest.mark.parametrize("index", [4, -1])
@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_a_bad_row_raises(index, place):
    with pytest.raises(IndexError, match=f"index {index} "):
        F.embedding(place([0, index]), WEIGHT).tolist()


def test_embedding_refuses_bad_arguments():
    with pytest.raises(IndexError, match="padding_idx 4"):
        F.embedding(ROWS, WEIGHT, 4)
    with pytest.raises(IndexError, match="must be integers"):
        F.embedding(ROWS * 1.0, WEIGHT)
    with pytest.raises(ValueError, match="two dimensions"):
        F.embedding(ROWS, BIAS)


def test_dropout_keeps_the_mean_and_the_memory_format():
    x = on_device(np.full((101, 99), 3, "float32"), "transposed").detach().requires_grad_()
    y = F.dropout(x, 0.25)
    values = np.asarray(y.detach())
    assert set(values.ravel()) == {0, 4}
    assert abs(np.mean(values == 0) - 0.25) < 0.03
    assert y.strides == x.strides
    y.backward(vk.full(x.shape, 3.0))
    assert_same(x.grad, values)


def test_dropout_at_the_ends_and_in_place():
    x = vk.ones(50, "float32")
    assert F.dropout(x, 0.0) is x
    assert F.dropout(x, training=False) is x
    assert F.dropout(x, 1.0, inplace=True) is x
    assert_same(x, np.zeros(50, "float32"))
    with pytest.raises(ValueError, match="between 0 and 1"):
        F.dropout(x, -0.1)


def test_a_seed_restarts_eager_calls_and_replays_alike():
    x, jitted = vk.ones(200), vk.jit(F.dropout)
    runs = []
    for function in (F.dropout, jitted, jitted):
        nn.manual_seed(7)
        runs.append([function(x, p).tolist() for p in (0.5, 0.5, 0.2)])
    assert runs[0] == runs[1] == runs[2]
    assert runs[0][0] != runs[0][1]


def test_a_generator_that_a_trace_starts_moves_on():
    code = """
        step = vk.jit(vk.nn.functional.dropout)
        print(step(vk.ones(200)).tolist() != step(vk.ones(200)).tolist())
    """
    assert run_python(code) == "True"
