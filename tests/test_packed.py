import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as npst

import vkops as vk
from tests.support import (
    LAYOUTS,
    SIZES,
    assert_close,
    assert_same,
    edge_values,
    golden_cases,
    on_device,
    sample,
)
from vkops.nn import functional as F
from vkops.packed import Packed, binary, pack, unpack


def texels_of(values):
    values = np.asarray(values)
    matrices = np.atleast_2d(values)
    *leading, rows, columns = matrices.shape
    padded = np.pad(matrices, [(0, 0)] * len(leading) + [(0, rows % 2), (0, columns % 2)])
    cells = [padded[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
    return np.stack(cells, -1)[(0,) * (2 - min(values.ndim, 2))]


def assert_packed(got, want):
    """It has these values, and positive zeros in its missing cells."""
    assert isinstance(got, Packed)
    assert got.shape == np.shape(want)
    assert_same(got.texels, texels_of(want))


def assert_round_trip(values, layout="contiguous"):
    packed = pack(on_device(values, layout))
    assert_packed(packed, values)
    assert_same(unpack(packed), values)


@pytest.mark.parametrize(
    ("values", "texels"),
    [
        (7, [7, 0, 0, 0]),
        ([1, 2, 3], [[1, 2, 0, 0], [3, 0, 0, 0]]),
        (
            [[1, 2, 3], [4, 5, 6], [7, 8, 9]],
            [[[1, 2, 4, 5], [3, 0, 6, 0]], [[7, 8, 0, 0], [9, 0, 0, 0]]],
        ),
        ([[[1]], [[2]]], [[[[1, 0, 0, 0]]], [[[2, 0, 0, 0]]]]),
    ],
)
def test_the_layout_of_texels(values, texels):
    assert_same(pack(np.int32(values)).texels, np.int32(texels))


def test_the_cell_past_a_vector_is_not_read():
    assert_packed(pack(vk.asarray(np.float32([1, 2, 3, 4]))[:3]), np.float32([1, 2, 3]))


@pytest.mark.parametrize("dtype", ["bool", *SIZES])
@pytest.mark.parametrize(
    "shape", [(), (5,), (16,), (3, 5, 16), (2, 7, 9), (70, 152), (67, 151), (0, 3), (3, 0)]
)
def test_round_trip(shape, dtype):
    assert_round_trip(sample(shape, dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pack_reads_any_layout(layout):
    assert_round_trip(sample((2, 3, 2, 2, 5, 8), "float32"), layout)


def test_pack_reads_rows_that_are_not_aligned_or_are_repeated():
    values = sample((6, 11), "float16")
    assert_packed(pack(vk.asarray(values)[:, :8]), values[:, :8])
    row = values[0, :8]
    assert_packed(pack(vk.broadcast_to(vk.asarray(row), (3, 8))), np.broadcast_to(row, (3, 8)))


def test_packing_keeps_every_bit():
    bits = sample((9, 12), "uint32")
    bits[0, :3] = 1, 0x7F800001, 0xFFC01234
    returned = np.asarray(unpack(pack(bits.view("float32"))))
    np.testing.assert_array_equal(returned.view("uint32"), bits)


@given(npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9))
def test_any_shape_round_trips(shape):
    assert_round_trip(sample(shape, "float32"))


@given(npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=5, min_side=0, max_side=5))
def test_any_shapes_broadcast(shapes):
    a, b = (sample(shape, "float32", seed) for seed, shape in enumerate(shapes.input_shapes))
    assert_packed(pack(a) - pack(b), a - b)


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ((5, 7), (7,), "uint8"),
        ((5, 1), (3, 1, 7), "float16"),
        ((3, 5, 7), (5, 7), "int64"),
        ((2, 1, 1), (3, 3), "complex128"),
        ((2, 1, 3, 1, 4, 6), (2, 1, 2, 4, 1), "int16"),
        ((70, 152), (70, 152), "float16"),
        ((), (), "float64"),
    ],
)
def test_each_element_size_broadcasts(first, second, dtype):
    a, b = sample(first, dtype), sample(second, dtype, seed=1)
    assert_packed(pack(a) + pack(b), a + b)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        (vk.multiply, "complex64"),
        (vk.divide, "float32"),
        (vk.floor_divide, "int32"),
        (vk.remainder, "float16"),
        (vk.maximum, "float32"),
        (vk.minimum, "float16"),
        (vk.squared_difference, "float32"),
        (vk.equal, "int64"),
        (vk.not_equal, "float32"),
        (vk.logical_or, "float32"),
        (vk.logical_xor, "bool"),
        (vk.bitwise_or, "uint8"),
        (vk.bitwise_xor, "uint32"),
        (F.elu_backward, "float32"),
        (F.prelu, "float32"),
        (F.leaky_relu, "float16"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_edge_values_give_what_the_dense_op_gives(op, dtype):
    edges = edge_values(dtype)
    edges = np.resize(edges, len(edges) | 1)
    a, b = np.meshgrid(edges, edges)
    assert_packed(binary(op, pack(a), pack(b)), np.asarray(op(a, b)))


@pytest.mark.parametrize("case", golden_cases("binary"), ids=lambda case: case["args"]["name"])
def test_golden_cases(case):
    a, b = (pack(case["inputs"][name]) for name in "ab")
    got = binary(getattr(vk, case["args"]["name"]), a, b)
    assert_close(got.texels, texels_of(case["outputs"]["out"]), rtol=1e-6)


@pytest.mark.parametrize(
    "name", ["sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift", "le", "gt"]
)
def test_operators_take_a_scalar_on_either_side(name):
    op, a = getattr(operator, name), np.arange(1, 16, dtype="int32").reshape(3, 5)
    assert_packed(op(pack(a), 3), op(a, 3))
    assert_packed(op(np.int32(3), pack(a)), op(3, a))


def test_missing_cells_stay_zero_where_the_op_would_fill_them():
    a = np.float32([[1, 2, 4]])
    assert_packed(pack(a) / pack(a), a / a)
    assert_packed(pack(a) == pack(a), a == a)
    assert_packed(-1 * pack(a), -a)


def test_operands_promote_as_dense_ones_do():
    a, b = sample((3, 3), "uint8"), sample((3,), "float16")
    assert_packed(pack(a) + pack(b), a + b)
    assert_packed(pack(a) < 1000, a < 1000)
    assert_packed(
        pack(np.complex128([1, 2j, 3])) * (1 + 2j), np.complex128([1 + 2j, 2j - 4, 3 + 6j])
    )


def test_options_reach_the_op():
    grad, x = sample((3, 5), "float32"), sample((3, 5), "float32", seed=1)
    got = binary(F.elu_backward, pack(grad), pack(x), alpha=0.5)
    assert_packed(got, np.where(x >= 0, grad, grad * (x + 0.5)))
    got = binary(F.clip_backward, pack(grad), pack(x), max=1)
    assert_packed(got, np.where(x > 1, 0, grad))
    assert_packed(binary(F.clip_backward, 1, pack(x), min=0), np.float32(x >= 0))


def test_prelu_weights_go_along_the_channel_axis():
    x, weight = sample((2, 3, 3, 3), "float32"), np.float32([1, 2, 3])
    want = np.where(x < 0, x * weight[:, None, None], x)
    assert_packed(binary(F.prelu, pack(x), pack(weight)), want)


@pytest.mark.parametrize("layout", ["offset", "transposed"])
def test_texels_from_elsewhere_may_lie_anyhow_and_hold_junk(layout):
    values = sample((3, 5), "float32")
    texels = np.where(texels_of(values) == 0, np.nan, texels_of(values))
    packed = Packed(on_device(texels, layout), (3, 5))
    assert_same(unpack(packed), values)
    assert_packed(packed + packed, values + values)


def test_attributes():
    packed = pack(np.zeros((3, 5), "float16"))
    assert (packed.shape, packed.ndim, packed.dtype) == ((3, 5), 2, "float16")
    assert packed.device == packed.texels.device
    assert repr(packed) == "Packed(shape=(3, 5), dtype=float16)"
    assert pack(2.0) == pack(2.0)
    assert not pack(2.0) == pack(3.0)  # noqa: SIM201


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        # The texels of these two have one shape.
        (lambda p: p + pack(np.zeros((4, 6))), ValueError, r"add: shapes \(3, 5\) and \(4, 6\)"),
        (lambda p: p & p, TypeError, "bitwise_and: dtype float32"),
        (lambda p: p + unpack(p), TypeError, "not Packed and Array"),
        (lambda p: unpack(p) + p, TypeError, "not Array and Packed"),
        (lambda p: np.ones(5) * p, TypeError, "not ndarray and Packed"),
        (lambda p: p + "one", TypeError, "unsupported operand"),
        (lambda p: vk.add(p, p), TypeError, "unpack"),
        (lambda p: binary(vk.add, 1, 2), TypeError, "not int and int"),
        (lambda p: binary(np.add, p, p), TypeError, "such as vkops.add"),
        (lambda p: binary(vk.negative, p, p), TypeError, "two operands"),
        (lambda p: binary(vk.where, p, p), TypeError, "two operands"),
        (lambda p: binary(vk.add, p, p, alpha=2), TypeError, "add has no option 'alpha'"),
        (lambda p: unpack(p.texels), TypeError, "unpack: expected a packed array, not Array"),
        (lambda p: Packed(p.texels, (5, 5)), ValueError, r"needs texels of shape \(3, 3, 4\)"),
        (lambda p: bool(p), ValueError, "ambiguous"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(pack(np.zeros((3, 5), "float32")))


def test_a_pickle_holds_only_the_public_constructor_and_its_arguments():
    values = sample((3, 5), "float32")
    stored = pickle.dumps(pack(values))
    assert b"_texels" not in stored
    assert_same(unpack(pickle.loads(stored)), values)


@pytest.mark.parametrize("function", [F.gelu, F.binary_cross_entropy])
def test_a_mode_is_no_operand_and_a_loss_is_no_binary_op(function):
    p = pack(vk.ones((2, 2)))
    with pytest.raises(TypeError, match="function of two operands"):
        binary(function, p, p)
