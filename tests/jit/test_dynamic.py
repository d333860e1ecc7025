"""Dynamic integers: every length gives what the undecorated function does, from few traces."""

import copy
import logging
import math
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkops as vk
from tests.support import assert_close, assert_same, sample
from vkops import nn
from vkops.nn import functional as F

ROWS = 40
X = sample((ROWS, 8), "float32")
W = vk.asarray(sample((8, 8), "float32", seed=1))
LENGTHS = (5, 9, 19, 27)


def dynamic(function, names="n"):
    return vk.jit(function, dynamic_argnames=names)


def poisoned(n):
    """X, with values past row n that would show in any result."""
    x = X.copy()
    x[n::3], x[n + 1 :: 3], x[n + 2 :: 3] = np.nan, np.inf, -1e30
    return x


def check(function, inputs=lambda n: X, lengths=LENGTHS, traces=2):
    jitted = dynamic(function)
    for n in lengths:
        ours, theirs = vk.asarray(inputs(n)), vk.asarray(inputs(n))
        result, expected = jitted(ours, n), function(theirs, n)
        assert type(result) is type(expected)
        assert_close(result, np.asarray(expected), rtol=2e-5, atol=2e-5)
        assert_same(ours, np.asarray(theirs))
    assert jitted.cache_info().op_by_op == 0
    assert jitted.cache_info().traces <= traces


def rows_of(x, n):
    return (abs(x[:n, 0]) * 7).astype("int32") % n - 2


ON_PREFIXES = {
    "elementwise": lambda x, n: vk.exp(x[:n] * 0.5) + x[0] * n,
    "sum": lambda x, n: x[:n].sum(0),
    "sum of rows": lambda x, n: x[:n].T.sum(0),
    "prod": lambda x, n: x[:n, 0].prod(),
    "extremes": lambda x, n: (-abs(x[:n])).max(0) + abs(x[:n]).min(),
    "any and all": lambda x, n: (x[:n] < -1e9).any(0) ^ vk.isfinite(x[:n]).all(0),
    "count": lambda x, n: vk.count_nonzero(x[:n]),
    "argmax": lambda x, n: x[:n].argmax(0) + x[:n].T.argmin(),
    "mean": lambda x, n: x[:n].astype("float16").mean(0),
    "variance": lambda x, n: x[:n].var(0, ddof=1) + x[:n].std(),
    "logsumexp": lambda x, n: vk.logsumexp(x[:n], 0),
    "nanmean": lambda x, n: vk.nanmean(vk.where(x[:n] > 1, vk.nan, x[:n])),
    "cumsum": lambda x, n: x[:n].cumsum(0),
    "sort": lambda x, n: vk.sort(x[:n, 0]) + vk.argsort(x[:n, 1], descending=True),
    "depth of a product": lambda x, n: x[:n].T @ x[:n],
    "sides of a product": lambda x, n: x[:n] @ x[:n].T,
    "dot": lambda x, n: vk.dot(x[:n, 0], x[:n, 1]),
    "einsum": lambda x, n: vk.einsum("ij,ik->jk", x[:n], x[:n]),
    "linear": lambda x, n: F.linear(x[:n], W, W[0]) @ F.linear(x[:n].T, x[:n].T),
    "softmax": lambda x, n: F.softmax(x[:n], 0) + F.log_softmax(x[:n], 1),
    "layer norm": lambda x, n: F.layer_norm(x[:n], 8, W[0]),
    "one query": lambda x, n: F.scaled_dot_product_attention(W[:1], x[:n], x[:n]),
    "many queries": lambda x, n: F.scaled_dot_product_attention(W, x[:n], x[:n]),
    "reshape": lambda x, n: x[:n].reshape(1, n, 2, -1).transpose(0, 2, 1, 3) * 2,
    "flatten": lambda x, n: (x[:n].T.copy() * 2).reshape(-1),
    "reverse": lambda x, n: x[:n][::-1] - x[:n],
    "step": lambda x, n: x[1:n:2].sum(0),
    "last row": lambda x, n: x[:n][-1] + x[n - 1],
    "element": lambda x, n: x[n - 1, 2],
    "differences": lambda x, n: vk.diff(x[:n], axis=0),
    "concat": lambda x, n: vk.concat([W, x[:n], W[:2]]),
    "arange": lambda x, n: vk.arange(n)[:, None] * x[:n] + vk.arange(n, n + 8),
    "creation": lambda x, n: vk.ones((n, 2)).sum() + vk.full(3, n) + vk.zeros_like(x[:n]).size,
    "gather": lambda x, n: x[:n][rows_of(x, n)],
    "embedding": lambda x, n: F.embedding(abs(rows_of(x, n)) % 8, W),
    "schedule": lambda x, n: x[0] * min(1.0, n / 10) + x[: math.ceil(n / 8) + 1].sum(),
    "ring": lambda x, n: x[n & 3] + vk.take(x, n - 1, axis=0) + x[[0, n - 1]],
    "mask": lambda x, n: vk.triu(vk.ones((3, ROWS)), n + 1),
    "pad": lambda x, n: vk.pad(x[:n, 0], (0, ROWS - n)),
    "floats": lambda x, n: x[:n].sum(0) / n + x.shape[0] * n**-0.5,
}


@pytest.mark.parametrize("name", ON_PREFIXES)
def test_no_padding_reaches_a_result(name):
    check(ON_PREFIXES[name], poisoned)


def writing(write):
    def function(x, n):
        write(x, n)
        return x[0] + 0

    return function


def through_a_view(x, n):
    row = x[n]
    x[n - 1 : n + 1] *= 2
    row += 1
    x[0] = row


def scatter(x, n):
    x[:n][rows_of(x, n)] = x[:n] * 2


@pytest.mark.parametrize(
    "write",
    [
        lambda x, n: operator.setitem(x, n, W[0]),
        lambda x, n: operator.setitem(x, (-n, 3), n),
        lambda x, n: operator.imul(x[:n], 2),
        lambda x, n: operator.iadd(x[1 : n + 1], x[:n]),
        lambda x, n: operator.setitem(x, np.s_[n:, 2:], -x[n:, :-2]),
        lambda x, n: operator.setitem(x, np.s_[n : 2 * n // 3 + 13], 7),
        lambda x, n: operator.setitem(x[:n], x[:n] > 0, 0),
        lambda x, n: x[:n].sort(0),
        through_a_view,
        scatter,
    ],
)
def test_a_write_changes_only_its_own_elements(write):
    check(writing(write), traces=4)


bounds = st.none() | st.sampled_from(["n", "-n", "m", "n + m", "n >> 1", "n**2 % -7", "3", "-2"])


@given(bounds, bounds, st.sampled_from([1, 1, 2, -1, -3]), st.data())
def test_any_slice_is_numpys(start, stop, step, data):
    key = eval(f"lambda n, m: slice({start}, {stop}, {step})")
    values = np.arange(ROWS, dtype="int32")

    def function(x, n, m):
        part = x[key(n, m)]
        part += 100
        return part * 2

    jitted = dynamic(function, ["n", "m"])
    for _ in range(3):
        n, m = data.draw(st.integers(-3, ROWS + 3)), data.draw(st.integers(0, ROWS))
        x, host = vk.asarray(values), values.copy()
        assert_same(jitted(x, n, m), function(host, n, m))
        assert_same(x, host)
    assert jitted.cache_info().op_by_op == 0


def test_traces_grow_with_the_logarithm_of_the_range_in_any_order():
    x, total = vk.arange(3000), dynamic(lambda x, n: x[:n].sum())
    for n in [*np.random.default_rng(0).permutation(3000)[:300].tolist(), 0, 1, 2, 2999, 3000]:
        assert total(x, n) == n * (n - 1) // 2
    assert total.cache_info().traces <= 11
    assert total.cache_info().replays == 305


def test_an_index_needs_one_trace_and_a_window_is_padded_by_its_own_length():
    x = vk.arange(100_000)
    pick, window = dynamic(lambda x, n: x[n]), dynamic(lambda x, a, b: x[a:b].sum(), ["a", "b"])
    for n in (0, 1, 77, 99_000):
        assert pick(x, n=n) == n
        assert window(x, n, n + 3) == 3 * n + 3
    assert pick.cache_info().traces == window.cache_info().traces == 1


def test_each_signature_has_buckets_of_its_own():
    total, x = dynamic(lambda x, more, n: x[: n + more].sum()), vk.arange(200)
    calls = [(more, n) for n in range(2, 120, 3) for more in range(0, 40, 2)]
    for _ in range(2):
        assert all(total(x, more, n) == sum(range(n + more)) for more, n in calls)
    assert total.cache_info().traces <= 20 * 5
    assert total.cache_info().op_by_op == 0


@pytest.mark.parametrize("value", [0.1, 1000000.3, 1e38])
def test_equal_values_have_no_spread(value):
    assert dynamic(lambda x, n: x[:n].std())(vk.full(ROWS, value, "float32"), 30) == 0


class Decoder(nn.Module):
    def __init__(self, batch):
        super().__init__()
        self.tokens, self.places = nn.Embedding(11, 16), nn.Embedding(80, 16)
        self.norm, self.qkv = nn.LayerNorm(16), nn.Linear(16, 48)
        self.register_buffer("cache", vk.full((2, batch, 80, 16), vk.nan, "float32"))

    def forward(self, token, n):
        x = self.tokens(token) + self.places(vk.arange(n, n + 1))
        q, k, v = vk.split(self.qkv(self.norm(x)), 3, axis=-1)
        self.cache[0, :, n : n + 1], self.cache[1, :, n : n + 1] = k, v
        heads = (
            each.reshape(len(token), -1, 2, 8).transpose(0, 2, 1, 3)
            for each in (q, *self.cache[:, :, : n + 1])
        )
        return F.scaled_dot_product_attention(*heads).reshape(x.shape)


def test_a_decoder_makes_a_trace_for_each_doubling():
    ours = Decoder(batch=2)
    theirs, step = copy.deepcopy(ours), dynamic(ours.forward)
    with vk.no_grad():
        for n in range(80):
            token = vk.asarray([[n % 11], [3]])
            assert_close(step(token, n), np.asarray(theirs(token, n)), rtol=1e-4, atol=1e-5)
    assert step.cache_info() == (5, 80, 0)


def loss(w, x, n):
    hidden = F.layer_norm(
        F.linear(x[:n].reshape(n, 2, 4).transpose(1, 0, 2), w[:4, :4]), 4, w[0, :4]
    )
    mixed = F.scaled_dot_product_attention(hidden, hidden, hidden, is_causal=True)
    picked = w[rows_of(x, n) % 8].max(0)
    return vk.log(abs(mixed) + 1).mean() + picked.sum() + (w[n % 8] * x[:n].var()).sum()


def test_gradients_are_exact_too():
    gradient = vk.grad(loss, (0, 1))
    jitted = dynamic(lambda w, x, n: gradient(w, x, n))
    for n in LENGTHS:
        x = vk.asarray(poisoned(n))
        for ours, theirs in zip(jitted(W, x, n), gradient(W, x, n), strict=True):
            assert_close(ours, np.asarray(theirs), rtol=1e-4, atol=1e-5)
    assert jitted.cache_info().op_by_op == 0


def test_a_gradient_flows_back_through_a_result_of_dynamic_shape():
    jitted = dynamic(lambda x, n: x[:n] ** 2)
    for n in LENGTHS:
        x = vk.asarray(poisoned(n), requires_grad=True)
        jitted(x, n).sum().backward()
        assert_same(x.grad, np.where(np.arange(ROWS)[:, None] < n, 2 * X, 0))


def test_it_acts_as_the_integer_that_it_is():
    def function(x, n):
        assert isinstance(n, (int, np.integer))
        side = x + 1 if n % 2 else x - abs(-n)
        return side * n, {"next": n + 1, "parts": divmod(n, 4), "least": min(n, 6)}

    jitted, x = dynamic(function), vk.ones(3, "float32")
    for n in (3, 5, 7, 8, 10, np.int64(9), np.int64(11), np.uint8(255)):
        with np.errstate(over="ignore"):
            (ours, numbers), (theirs, expected) = jitted(x, n), function(x, n)
        assert_same(ours, np.asarray(theirs))
        assert repr(numbers) == repr(expected)
    assert jitted.cache_info().traces == 5


def test_a_bad_index_raises_as_without_jit():
    x = vk.arange(20.0)
    pick, gather = dynamic(lambda x, n: x[n]), dynamic(lambda x, i, n: x[:n][i])
    assert pick(x, 3) == 3
    with pytest.raises(IndexError, match="index 20 is out of bounds"):
        pick(x, 20)
    assert gather(x, vk.asarray([-1]), 5) == 4
    for bad in (5, -6):
        with pytest.raises(IndexError):
            np.asarray(gather(x, vk.asarray([bad]), 5))


def kept(x, n, store):
    store["part"] = x[:n]
    return store["part"] + 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n, _: sum(x[i] for i in range(n)),
        lambda x, n, _: x * {5: 1.0, 6: 2.0}.get(n, 3.0),
        lambda x, n, _: x * math.sqrt(n / 2),
        lambda x, n, _: x * (n * np.ones(8)),
        lambda x, n, _: x * len(f"{n}"),
        lambda x, n, _: F.avg_pool1d(x[:n].T, 2),
        kept,
    ],
)
def test_what_needs_the_value_runs_op_by_op_with_one_warning(function):
    jitted, x = dynamic(function), vk.asarray(X)
    with pytest.warns(RuntimeWarning, match="dynamic_argnames") as caught:
        results = {n: jitted(x, n, {}) for n in range(4, 14)}
    for n, result in results.items():
        assert_same(result, np.asarray(function(x, n, {})))
    assert len(caught) == 1
    assert jitted.cache_info().traces <= 3


def test_a_write_through_a_reshape_that_padding_makes_a_copy_is_not_lost():
    def function(x, n):
        y = x[:n].T.copy()
        y.reshape(-1)[0] = 99
        return y

    assert dynamic(function)(vk.asarray(X), 5)[0, 0] == 99


def test_logging_shows_the_value_and_costs_no_trace(caplog):
    def function(x, n):
        logging.getLogger("user").warning("length %d of %s", n, x[:n].shape)
        return x[:n].sum()

    check(function, lengths=(5, 6, 7), traces=1)
    assert caplog.messages[0] == "length 5 of (5, 8)"


def head(x, n=2):
    return x[:n] * 2


def test_options_are_checked_and_survive_pickling_and_nesting():
    with pytest.raises(ValueError, match="dynamic_argnames has"):
        dynamic(head, "m")
    with pytest.raises(ValueError, match="both static and dynamic"):
        vk.jit(head, static_argnames="n", dynamic_argnames="n")
    inner, x = pickle.loads(pickle.dumps(dynamic(head))), vk.asarray(X)
    outer = dynamic(lambda x, n: inner(x, n + 1))
    for n in (3, 4):
        assert_same(inner(x, n), X[:n] * 2)
        assert_same(outer(x, n), X[: n + 1] * 2)
    assert inner.cache_info().traces == outer.cache_info().traces == 1
    assert_same(inner(x), X[:2] * 2)
    assert_same(inner(x, None), X * 2)
