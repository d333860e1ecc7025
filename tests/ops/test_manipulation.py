import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, SIZES, assert_same, on_device, sample
from vkops._kernels.elementwise.mapping import PEELED_SIZE

VIEWS = {
    "transpose": lambda xp, x: xp.transpose(x),
    "transpose by axes": lambda xp, x: xp.transpose(x, (1, -1, 0, 2)),
    "permute_dims": lambda xp, x: xp.permute_dims(x, (3, 1, 0, 2)),
    "swapaxes": lambda xp, x: xp.swapaxes(x, 0, -1),
    "moveaxis": lambda xp, x: xp.moveaxis(x, (0, 1), (-1, 0)),
    "expand_dims": lambda xp, x: xp.expand_dims(x, (0, -1, 3)),
    "squeeze": lambda xp, x: xp.squeeze(x),
    "squeeze an axis": lambda xp, x: xp.squeeze(x[:1], axis=-3),
    "flip": lambda xp, x: xp.flip(x),
    "flip some axes": lambda xp, x: xp.flip(x, axis=(0, -1)),
    "fliplr": lambda xp, x: xp.fliplr(x[:, 0]),
    "flipud": lambda xp, x: xp.flipud(x),
    **{f"rot90 {k}": lambda xp, x, k=k: xp.rot90(x, k, (3, 0)) for k in (-1, 0, 1, 2)},
    "diagonal above": lambda xp, x: xp.diagonal(x, 2, 0, 3),
    "diagonal below": lambda xp, x: xp.diagonal(x, -1, 3, 2),
    "diagonal outside": lambda xp, x: xp.diagonal(x, 9, 0, 2),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x, (2, 3, 2, 4, 5)),
    "broadcast_arrays": lambda xp, x: xp.broadcast_arrays(x, x[0, 0, :2, :1, None])[0],
    "atleast_1d": lambda xp, x: xp.atleast_1d(x[0, 0, 0, 0, ...]),
    "atleast_2d": lambda xp, x: xp.atleast_2d(x[0, 0, 0], x)[0],
    "atleast_3d of a vector": lambda xp, x: xp.atleast_3d(x[0, 0, 0]),
    "atleast_3d of a matrix": lambda xp, x: xp.atleast_3d(x[0, 0]),
    "unstack": lambda xp, x: xp.unstack(x, axis=-1)[3],
    "split in sections": lambda xp, x: xp.split(x, 2, axis=2)[1],
    "split at indices": lambda xp, x: xp.split(x, [1, -1, 9], axis=-1)[1],
    "array_split": lambda xp, x: xp.array_split(x, 3, axis=3)[1],
    "hsplit": lambda xp, x: xp.hsplit(x[:, 0], 2)[1],
    "vsplit": lambda xp, x: xp.vsplit(x, [1])[1],
    "dsplit": lambda xp, x: xp.dsplit(x, 4)[2],
}

COPIES = {
    "reshape": lambda xp, x: xp.reshape(x, (5, -1, 2), copy=True),
    "concat": lambda xp, x: xp.concat([x, x[:1], x[:0]]),
    "concat on the last axis": lambda xp, x: xp.concatenate([x[..., :1], x], -1),
    "concat flattened": lambda xp, x: xp.concat([x, x[0, 0, 0, 0, ...]], axis=None),
    "concat one": lambda xp, x: xp.concat([x]),
    "concat an array's rows": lambda xp, x: xp.concat(x, axis=1),
    "stack": lambda xp, x: xp.stack([x[0], x[2]], axis=-1),
    "stack 0-d": lambda xp, x: xp.stack([x[0, 0, 0, 1, ...], x[1, 0, 0, 0, ...]]),
    "hstack": lambda xp, x: xp.hstack([x[0, 0], x[1, 0]]),
    "hstack vectors": lambda xp, x: xp.hstack([x[0, 0, 0], x[1, 0, 0]]),
    "vstack": lambda xp, x: xp.vstack([x[0, 0], x[1, 0, 0]]),
    "dstack": lambda xp, x: xp.dstack([x[0, 0], x[1, 0]]),
    "column_stack": lambda xp, x: xp.column_stack([x[0, 0], x[1, 0, :, 0]]),
    "append": lambda xp, x: xp.append(x, x[0]),
    "roll": lambda xp, x: xp.roll(x, 7),
    "roll by nothing": lambda xp, x: xp.roll(x, 5, axis=3),
    "roll axes": lambda xp, x: xp.roll(x, (1, -2, 11, 1), axis=(0, 2, 3, -1)),
    "roll axes alike": lambda xp, x: xp.roll(x, -1, axis=(0, 3)),
    "roll empty": lambda xp, x: xp.roll(x[:0], 1, axis=(0, 3)),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 3)),
    "tile to more axes": lambda xp, x: xp.tile(x[0, 0], (2, 1, 2)),
    "tile once": lambda xp, x: xp.tile(x, 1),
    "tile never": lambda xp, x: xp.tile(x, (0, 2)),
    "repeat": lambda xp, x: xp.repeat(x, 2),
    "repeat an axis": lambda xp, x: xp.repeat(x, [3], axis=2),
    "repeat never": lambda xp, x: xp.repeat(x, 0, axis=-1),
    "repeat by counts": lambda xp, x: xp.repeat(x, [2, 0, 1], axis=0),
    "repeat by an array": lambda xp, x: xp.repeat(x, xp.asarray([0, 3, 1, 0], "uint8"), axis=2),
    "repeat by a device count": lambda xp, x: xp.repeat(x, xp.asarray(2), axis=1),
    "repeat by zeros": lambda xp, x: xp.repeat(x, xp.asarray([0, 0, 0]), axis=0),
    "repeat nothing": lambda xp, x: xp.repeat(x[:0], xp.zeros(0, "int32"), axis=0),
    "tril": lambda xp, x: xp.tril(x, k=1),
    "triu": lambda xp, x: xp.triu(x, k=-2),
    "triu of a vector": lambda xp, x: xp.triu(x[0, 0, 0]),
    "diag above": lambda xp, x: xp.diag(x[0, 0, 0], 2),
    "diag below": lambda xp, x: xp.diag(x[0, 0, 0], -1),
}


@pytest.mark.parametrize("name", VIEWS | COPIES)
def test_equals_numpy_and_shares_memory_as_it_does(name):
    function, values = (VIEWS | COPIES)[name], sample((3, 1, 4, 5), "float32")
    for layout in LAYOUTS:
        x = on_device(values, layout)
        result = function(vk, x)
        assert_same(result, function(np, values))
        x[...] = 7
        assert_same(result, function(np, np.full_like(values, 7) if name in VIEWS else values))


@pytest.mark.parametrize("dtype", ["bool", *SIZES])
@pytest.mark.parametrize("name", ["concat on the last axis", "tile", "tril", "diag below"])
def test_copies_keep_the_dtype(name, dtype):
    values = sample((3, 1, 4, 5), dtype)
    assert_same(COPIES[name](vk, vk.asarray(values)), COPIES[name](np, values))


@pytest.mark.parametrize("axis", [0, 1])
def test_concat_of_large_arrays_at_odd_offsets(axis):
    a, b = sample((129, 129), "float32"), sample((129, 129), "float32", seed=1)
    joined = vk.concat([vk.asarray(a), on_device(b, "transposed"), a], axis)
    assert_same(joined, np.concat([a, b, a], axis))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_concat_of_long_runs_that_start_between_wide_stores(dtype):
    values = sample((2, PEELED_SIZE + 1), dtype)
    assert_same(vk.concat(vk.asarray(values)), values.ravel())


def test_stack_interleaves_more_large_arrays_than_one_launch_takes():
    values = sample((5, 20_001), "int16")
    assert_same(vk.stack(vk.asarray(values), -1), values.T)


def test_concat_of_many_arrays():
    values = sample((600, 3), "int32")
    assert_same(vk.stack(list(vk.asarray(values))), values)


@pytest.mark.usefixtures("float32_rule")
def test_concat_promotes_without_making_float64():
    a, b = vk.asarray([1, 2]), vk.asarray([0.5])
    assert_same(vk.concat([a, b, [True]]), np.float32([1, 2, 0.5, 1]))
    assert_same(vk.concat([a, a], dtype="int8"), np.int8([1, 2, 1, 2]))


def test_concat_keeps_channels_last():
    x = vk.zeros((2, 4, 4, 3)).transpose(0, 3, 1, 2)
    assert vk.concat([x, x], 1).strides == vk.zeros((2, 4, 4, 6)).transpose(0, 3, 1, 2).strides


def test_reshape_is_a_view_where_the_strides_allow():
    x = vk.arange(24).reshape(2, 3, 4)
    vk.reshape(x[:, :, ::2], (6, 2), copy=False)[1] = -1
    assert x[0, 1].tolist() == [-1, 5, -1, 7]
    with pytest.raises(ValueError, match="needs a copy"):
        vk.reshape(x.T, -1, copy=False)


def test_the_highest_rank_works():
    values = sample((2, 3) + (1,) * 28 + (2, 2), "int32")
    x, counts = vk.asarray(values), (2,) + (1,) * 29 + (3, 2)
    assert_same(vk.tile(x.T, counts), np.tile(values.T, counts))
    assert_same(vk.roll(x, 1, (0, 1, 30, 31)), np.roll(values, 1, (0, 1, 30, 31)))
    with pytest.raises(ValueError, match="at most 32 dimensions"):
        vk.expand_dims(x, 0)


def test_broadcast_shapes():
    assert vk.broadcast_shapes((3, 1), 4, (2, 1, 1)) == (2, 3, 4)
    assert vk.broadcast_shapes() == ()


def test_counts_and_indices_go_by_numpys_keywords():
    values = sample((2, 3), "int8")
    for name, options in {
        "tile": {"reps": 2},
        "repeat": {"repeats": 2},
        "take": {"indices": [2, 0]},
        "take_along_axis": {"indices": np.array([[2], [0]]), "axis": 1},
    }.items():
        want = getattr(np, name)(values, **options)
        assert_same(getattr(vk, name)(values, **options), want)
        assert_same(getattr(np, name)(vk.asarray(values), **options), want)


def test_trace():
    values = sample((3, 4, 2), "int8")
    assert_same(vk.asarray(values).trace(1), values.trace(1))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: vk.concat([]), ValueError, "concat: needs at least one"),
        (lambda x: vk.concat([x, x.T]), ValueError, r"concat: shapes \(2, 3\) and \(3, 2\)"),
        (lambda x: vk.concat([x, x[:, 0]], 1), ValueError, "concat: shapes"),
        (lambda x: vk.concat([x[0, 0]]), ValueError, "concat: 0-d"),
        (lambda x: vk.concat([x], 2), np.exceptions.AxisError, "concat"),
        (lambda x: vk.concat([x.astype("uint64"), [[1, 2, 3]]]), TypeError, "concat: no integer"),
        (lambda x: vk.stack([x, x[:1]]), ValueError, "stack: shapes"),
        (lambda x: vk.hstack([x, x.T]), ValueError, "hstack: shapes"),
        (lambda x: vk.vstack([x, x.T]), ValueError, "vstack: shapes"),
        (lambda x: vk.dstack([x, x.T]), ValueError, "dstack: shapes"),
        (lambda x: vk.column_stack([x, x.T]), ValueError, "column_stack: shapes"),
        (lambda x: vk.append(x, x.T, 0), ValueError, "append: shapes"),
        (lambda x: vk.hsplit(x, 2), ValueError, "hsplit: cannot split axis 1"),
        (lambda x: vk.vsplit(x[0], 3), ValueError, "vsplit: shape .* fewer than two"),
        (lambda x: vk.dsplit(x, 1), np.exceptions.AxisError, "dsplit"),
        (lambda x: vk.split(x, 2, 1), ValueError, "2 equal parts"),
        (lambda x: vk.array_split(x, 0), ValueError, "0 parts"),
        (lambda x: vk.squeeze(x, 0), ValueError, "does not have size 1"),
        (lambda x: vk.expand_dims(x, 3), IndexError, "expand_dims"),
        (lambda x: vk.expand_dims(x, (0, -4)), ValueError, "repeated axis"),
        (lambda x: vk.moveaxis(x, (0, 1), 0), ValueError, "differ in length"),
        (lambda x: vk.permute_dims(x, (0,)), ValueError, "do not match"),
        (lambda x: vk.reshape(x, (4, -1)), ValueError, "cannot reshape"),
        (lambda x: vk.roll(x, (1, 2, 3), (0, 1)), ValueError, "differ in length"),
        (lambda x: vk.tile(x, -1), ValueError, "tile: negative"),
        (lambda x: vk.tile(x, 2**30), MemoryError, "the most for one array"),
        (lambda x: vk.repeat(x, 1.5), TypeError, "counts must be integers"),
        (lambda x: vk.repeat(x, [1, 2], 1), ValueError, "do not match axis 1"),
        (lambda x: vk.repeat(x, [1, -1], 0), ValueError, "cannot be negative"),
        (lambda x: vk.repeat(x, vk.asarray([2, -1]), 0), ValueError, "cannot be negative"),
        (lambda x: vk.repeat(x, [2**62] * 2, 0), MemoryError, "add up to more"),
        (lambda x: vk.repeat(x, vk.asarray([1, 2**32]), 0), MemoryError, "add up to more"),
        (lambda x: vk.repeat(x, vk.full(3, 2**31 - 1), 1), MemoryError, "add up to more"),
        (lambda x: vk.diag(x[None]), ValueError, "a vector or a matrix"),
        (lambda x: vk.tril(x[0, 0]), ValueError, "tril: a 0-d"),
        (lambda x: vk.broadcast_arrays(x, x.T), ValueError, "cannot be broadcast"),
        (lambda x: vk.broadcast_to(x, (2, 2, 3)).fill(0), ValueError, "read-only"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(vk.zeros((2, 3)))
