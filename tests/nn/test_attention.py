import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.nn.layer_references import assert_near, attention
from tests.support import assert_same, launches, on_device, sample
from vkops._kernels.layers import attention as kernel
from vkops._kernels.layers import unfused_attention
from vkops.nn import functional as F

attend = F.scaled_dot_product_attention


def operands(queries, keys, depth, value_depth, dtype="float32", heads=(2, 3), key_heads=None):
    shapes = [(queries, depth), (keys, depth), (keys, value_depth)]
    leading = [heads, *[key_heads or heads] * 2]
    return [sample(leading[i] + shape, dtype, seed=i) / 3 for i, shape in enumerate(shapes)]


def blinding_mask(shape):
    mask = sample(shape, "bool")
    mask[..., 2, :] = False
    return mask


@pytest.mark.parametrize("tile", kernel.TILES + kernel.LEAN_TILES)
def test_every_tile_with_ragged_edges_and_a_blind_query(tile, monkeypatch):
    monkeypatch.setattr(kernel, "TILES", (tile,))
    monkeypatch.setattr(kernel, "LEAN_TILES", ())
    queries = tile.queries + 5
    arrays, mask = operands(queries, 45, 8, 36), blinding_mask((3, queries, 45))
    assert launches(attend, *map(vk.asarray, (*arrays, mask))) == ["layers/attention"]
    assert_near(attend(*arrays, mask), attention(*arrays, mask), "float32")


@pytest.mark.parametrize(("queries", "keys"), [(70, 40), (20, 70), (3, 5)])
def test_causal_with_a_scale(queries, keys):
    arrays = operands(queries, keys, 4, 4)
    want = attention(*arrays, np.tri(queries, keys, dtype=bool), 0.7)
    assert_near(attend(*arrays, is_causal=True, scale=0.7), want, "float32")


def test_float16_with_padding_and_scores_beyond_its_range():
    q, k, v = operands(9, 40, 16, 8, "float16")
    mask = np.where(sample((2, 1, 1, 40), "bool"), 0, -np.inf).astype("float16")
    q, k = q * 200, k * 200
    assert_near(attend(q, k, v, mask), attention(q, k, v, mask), "float16")


@pytest.mark.parametrize("mask_dtype", ["bfloat16", "float16"])
def test_bfloat16_with_a_mask_of_either_narrow_float(mask_dtype):
    arrays = [x.astype("bfloat16") for x in operands(9, 40, 16, 8)]
    mask = sample((9, 40), mask_dtype)
    assert launches(attend, *map(vk.asarray, (*arrays, mask))) == ["layers/attention"]
    want = attention(*(x.astype("float64") for x in (*arrays, mask)))
    assert_near(attend(*arrays, mask), want, "bfloat16")


@pytest.mark.parametrize("most_scores", [359, 360])
def test_bfloat16_gradients(most_scores, monkeypatch):
    arrays = [x.astype("bfloat16") for x in operands(9, 40, 16, 8, heads=())]
    gradients = vk.grad(lambda *xs: vk.sum(attend(*xs)), range(3))
    wanted = gradients(*(x.astype("float32") for x in arrays))
    monkeypatch.setattr(unfused_attention, "MAX_SCORES", most_scores)
    for got, want in zip(gradients(*arrays), wanted, strict=True):
        assert_near(got, np.asarray(want), "bfloat16")


@pytest.mark.parametrize("causal", [False, True])
def test_nothing_past_a_prefix_of_the_keys_reaches_the_result(causal):
    (q, k, v), mask = operands(40, 70, 4, 4), sample((40, 70), "float32")
    allowed = mask + np.where(np.tri(40, 70, 70 * (not causal)), 0, -np.inf)
    for keys in (0, 1, 32, 37, 70, 2**32 - 1):
        spoiled = [x.copy() for x in (k, v, mask)]
        spoiled[0][..., keys:, :], spoiled[1][..., keys:, :], spoiled[2][:, keys:] = (
            np.nan,
            np.inf,
            np.nan,
        )
        *arrays, bias = map(vk.asarray, (q, *spoiled))
        got = kernel.ATTENTION_PREFIX(
            np.uint32(keys), *arrays, np.float32(0.5), bias, causal=causal
        )
        kept = k[..., :keys, :], v[..., :keys, :], allowed[:, :keys]
        assert_near(got, attention(q, *kept) if keys else np.zeros_like(q), "float32")


def test_heads_are_read_and_written_where_a_projection_leaves_them():
    packed = sample((2, 20, 3, 5, 4), "float32") / 3
    arrays = vk.asarray(packed).transpose(2, 0, 3, 1, 4)
    assert len(launches(lambda: attend(*arrays).swapaxes(1, 2).reshape(2, 20, 20))) == 1
    assert_near(attend(*arrays), attention(*packed.transpose(2, 0, 3, 1, 4)), "float32")


@pytest.mark.parametrize("layout", ["transposed", "reversed", "offset"])
def test_other_layouts(layout):
    arrays = operands(20, 33, 4, 4)
    assert_near(attend(*(on_device(x, layout) for x in arrays)), attention(*arrays), "float32")


def test_grouped_heads():
    q, k, v = operands(20, 33, 4, 4, heads=(2, 6), key_heads=(2, 2))
    want = attention(q, k.repeat(3, 1), v.repeat(3, 1))
    assert_near(attend(q, k, v, enable_gqa=True), want, "float32")
    assert_near(attend(q, k, v.repeat(3, 1), enable_gqa=True), want, "float32")


def test_float64_and_its_gradients():
    arrays, mask = operands(4, 5, 3, 2, "float64"), blinding_mask((4, 5))
    assert_near(attend(*arrays, mask), attention(*arrays, mask), "float64")
    bias = np.where(mask, sample((4, 5), "float64"), -np.inf)
    check_gradients(attend, *arrays, bias, directions=1)


@pytest.mark.parametrize("mask_rows", [1, 20])
def test_gradients_in_blocks_equal_those_from_kept_weights(mask_rows, monkeypatch):
    arrays = [*operands(20, 33, 4, 4), sample((mask_rows, 33), "float32")]
    gradients = vk.grad(lambda *xs: vk.sum(attend(*xs, is_causal=True) * arrays[0]), range(4))
    kept = gradients(*arrays)
    monkeypatch.setattr(unfused_attention, "MAX_SCORES", 1500)
    assert "layers/attention" in launches(gradients, *arrays)
    for got, want in zip(gradients(*arrays), kept, strict=True):
        assert_near(got, np.asarray(want), "float32")


def test_dropout_drops_weights():
    q, k, _ = operands(20, 33, 4, 4)
    identity = np.eye(33, dtype="float32")
    got = attend(q, k, identity, dropout_p=0.5)
    dropped = np.asarray(got) == 0
    assert 0.4 < dropped.mean() < 0.6
    assert_near(got, np.where(dropped, 0, 2 * attention(q, k, identity)), "float32")


def test_nan_reaches_only_its_own_query():
    q, k, v = operands(20, 33, 4, 4)
    q[0, 0, 3, 1] = np.nan
    assert_near(attend(q, k, v), attention(q, k, v), "float32")


def test_no_keys_and_no_batch():
    assert_same(attend(*operands(9, 0, 4, 4)), np.zeros((2, 3, 9, 4), "float32"))
    assert attend(*operands(9, 9, 4, 4, heads=(0,))).shape == (0, 9, 4)


def test_bad_arguments():
    q, k, v = operands(4, 5, 3, 2)
    for arguments, options, error, message in [
        ((q, v, v), {}, ValueError, r"expected \[..., L, E\]"),
        ((q, k[:, :2], v[:, :2]), {}, ValueError, "do not broadcast"),
        ((q, k[:, :2], v[:, :2]), {"enable_gqa": True}, ValueError, "must divide"),
        ((q[0, 0, 0], k, v), {}, ValueError, "at least 2 dimensions"),
        ((q, k, v.astype("float16")), {}, TypeError, "must be the same"),
        ((q, k, v, np.ones((5, 4), bool)), {}, ValueError, "attn_mask: cannot broadcast"),
        ((q, k, v, np.ones((4, 5), "int32")), {}, TypeError, "bools or floats"),
        ((q, k, v), {"dropout_p": 2}, ValueError, "between 0 and 1"),
    ]:
        with pytest.raises(error, match=message):
            attend(*arguments, **options)
