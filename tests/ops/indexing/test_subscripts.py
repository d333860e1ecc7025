import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import vkops as vk
from tests.support import LAYOUTS, SIZES, assert_same, on_device, run_python, sample

SHAPE = (4, 5, 6)
I, J = np.array([3, -1, 0, 3]), np.array([[1], [-2], [1]])  # noqa: E741
M0, M01, M12, M = (sample(shape, "bool", 1) for shape in (4, (4, 5), (5, 6), SHAPE))
KEYS = [
    *[I, (I, J), (I, J, I), (slice(None), I), (..., J), (I, slice(None, None, -2), J)],
    *[(1, slice(None), I), (slice(1, 3), 1, I), (I, ..., 2), (I, None, I), (None, I, I, None)],
    *[(slice(None), I, ..., I), (np.array(2), slice(None), np.array(-1)), np.array([], "int8")],
    *[M0, M01, M, (slice(None), M12), (..., M12[0]), (M0, 2), (M0, slice(None), 1), (M01, J)],
    *[(2, None, M12), (M0, slice(1), np.arange(6) == 2), np.zeros(SHAPE, bool), np.zeros(0, bool)],
    *[np.array(True), np.array(False), (I, np.array(True)), (slice(2), np.array(True), ..., 1)],
]


def to_device(key, layout="contiguous"):
    if isinstance(key, tuple):
        return tuple(to_device(item, layout) for item in key)
    return on_device(key, layout) if isinstance(key, np.ndarray) else key


def assert_indexes_as_numpy(a, key, our_key, layout="contiguous"):
    """Reads, writes of an array and of a scalar, and additions."""
    a, x = a.copy(), on_device(a, layout)
    assert_same(x[our_key], a[key])
    values = sample(a[key].shape, a.dtype, 2)
    # In C order, the order that decides between duplicates.
    places = np.arange(a.size).reshape(a.shape)[key]
    x[our_key] = on_device(values, layout)
    a.reshape(-1)[places.ravel()] = values.ravel()
    assert_same(x, a)
    x[our_key] = a[key] = 7
    assert_same(x, a)
    if a.dtype.kind in "iu":
        vk.scatter_add(x, our_key, values)
        np.add.at(a, key, values)
        assert_same(x, a)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_keys_from_the_host_and_on_the_device(key, layout):
    assert_indexes_as_numpy(sample(SHAPE, "int16"), key, key, layout)
    assert_indexes_as_numpy(sample(SHAPE, "int32"), key, to_device(key, layout), layout)


@pytest.mark.parametrize("dtype", [*SIZES, "bool"])
def test_elements_of_every_size(dtype):
    for key in (I, (I, J, I), M01, M):
        assert_indexes_as_numpy(sample(SHAPE, dtype), key, to_device(key))


@pytest.mark.parametrize(
    "key",
    [
        *[[0, 2], [[1], [3]], [], [True, False, True, True], ([0, 1], (2, 3)), range(3)],
        *[True, False, (np.True_, 1), (np.int8(1), slice(np.int64(2))), np.array([1], ">u2")],
    ],
    ids=str,
)
def test_python_values_as_keys(key):
    assert_indexes_as_numpy(sample(SHAPE, "int32"), key, key)


@st.composite
def shapes_and_keys(draw):
    shape = tuple(draw(st.lists(st.sampled_from([3, 4, 1, 2, 3, 4, 0]), max_size=5)))
    length, key, axis = draw(st.integers(1, 3)), [], 0
    while axis < len(shape):
        size, taken = shape[axis], 1
        kinds = ["array", "array", "int", "mask"] if size else []
        kind = draw(st.sampled_from([*kinds, "slice", "new", "ellipsis"]))
        if kind == "array":
            index_shape = draw(st.sampled_from([(length,), (2, 1), (2, length), (1,), ()]))
            key.append(
                draw(npst.arrays("int64", index_shape, elements=st.integers(-size, size - 1)))
            )
        elif kind == "int":
            key.append(draw(st.integers(-size, size - 1)))
        elif kind == "mask":
            sizes = shape[axis : axis + draw(st.integers(1, 2))]
            mask, taken = np.zeros(sizes, bool), len(sizes)
            cells = draw(st.permutations(range(mask.size)))
            mask.flat[cells[: length if length <= mask.size else 1]] = True
            key.append(mask if mask.size else slice(None))
            taken = taken if mask.size else 1
        elif kind == "ellipsis" and not any(item is ... for item in key):
            key.append(...)
            taken = draw(st.integers(0, len(shape) - axis))
        elif kind == "new":
            key += [None, slice(None)]
        else:
            key.append(draw(st.slices(size)))
        axis += taken
    return shape, tuple(key)


@settings(max_examples=200)
@given(shapes_and_keys(), st.sampled_from(LAYOUTS), st.booleans())
def test_any_key(shape_and_key, layout, from_host):
    shape, key = shape_and_key
    assert_indexes_as_numpy(
        sample(shape, "int16"), key, key if from_host else to_device(key), layout
    )


def test_slices_share_memory_and_picked_elements_do_not():
    x = vk.zeros((3, 4), "int32")
    x[::-2, None, 1:][0] = 1
    x[[0, 1]][...] = 2
    x[vk.asarray(0)][...] = 3
    assert_same(x, np.array([[0] * 4, [0] * 4, [0, 1, 1, 1]], "int32"))


@pytest.mark.parametrize("key", [np.s_[:, 1], I, M0, M01, (M0, slice(None), 1)], ids=range(5))
def test_values_are_broadcast_and_cast(key):
    a = sample(SHAPE, "int32")
    x, last = vk.asarray(a), a[key].shape[-1]
    for values in (2.9, [1.5], np.arange(last), np.arange(last, dtype="float32") + 0.5):
        a[key] = values
        x[key] = on_device(values) if isinstance(values, np.ndarray) else values
        assert_same(x, a)
    x[key] = vk.ones((1, 1, 1, 1, last), "uint8")
    a[key] = 1
    assert_same(x, a)


@pytest.mark.parametrize(
    "statement",
    [
        "x[order] = x",
        "x[x] = x[::-1]",
        "x[1:] = x[:-1]",
        "x[1:] += x[:-1]",
        "x[order[:9] % 3] += 5",
        "x[x % 2 == 0] = x[:1500]",
        "x[x > 5] = x[7]",
        "x.reshape(30, 100)[x[:30] % 2 == 0] = x[50:150]",
    ],
)
def test_overlapping_operands_are_read_before_the_write(statement):
    rng = np.random.default_rng(0)
    theirs = {name: rng.permutation(3000).astype("int32") for name in ("x", "order")}
    ours = {name: vk.asarray(values) for name, values in theirs.items()}
    exec(statement, ours)
    target, sign, value = statement.rpartition("= ")
    exec(f"{target}{sign}({value}) + 0", theirs)
    assert_same(ours["x"], theirs["x"])


def test_a_mask_may_be_the_array_itself():
    a = sample(5000, "bool")
    x = vk.asarray(a)
    x[x[::-1]] = False
    assert_same(x, a & ~a[::-1])


@pytest.mark.parametrize("values", [9, [7, 8, 9, 9]])
def test_a_bad_index_writes_nothing_and_raises_by_the_next_read_back(values):
    x = vk.zeros((4, 3), "int32")
    # The flat offset of (0, 4) is inside the array.
    x[vk.asarray([0, -5, 3, 1]), vk.asarray([4, 0, 2, 0])] = values
    with pytest.raises(IndexError, match="out of bounds"):
        np.asarray(x)
    assert_same(x, np.array([[0, 0, 0], [9, 0, 0], [0, 0, 0], [0, 0, 9]], "int32"))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ((1, None, [5]), "index 5 is out of bounds for axis 1 with size 5"),
        ((I, -6), "index -6 is out of bounds for axis 1 with size 5"),
        ((I, I, I, I), "too many indices"),
        ((M, 0), "too many indices"),
        ((..., I, ...), "only one ellipsis"),
        (([0, 1], [0, 1, 2]), "shape mismatch"),
        (M12, r"boolean index of shape \(5, 6\) does not match"),
        (1.0, "indices must be integers.*not float"),
        ("a", "indices must be integers.*not str"),
        ([0.0], "indices must be integers.*not float64"),
        (2**70, "out of bounds"),
    ],
)
def test_bad_keys(key, message):
    x = vk.zeros(SHAPE)
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 0


@pytest.mark.parametrize("key", [0, [0, 1], M0])
def test_bad_writes(key):
    x = vk.zeros(SHAPE, "uint8")
    with pytest.raises(ValueError, match="cannot broadcast shape"):
        x[key] = vk.zeros(7)
    with pytest.raises(OverflowError):
        x[key] = 300
    with pytest.raises(TypeError, match="imaginary part"):
        x[key] = vk.zeros((), "complex64")
    with pytest.raises(ValueError, match="read-only"):
        vk.broadcast_to(x[0, 0], SHAPE)[key] = 0


def test_indexing_needs_no_optional_feature():
    code = """
        x = vk.reshape(vk.asarray(np.arange(32, dtype="float32")), (4, 8))
        x[[1, 1]] = x[vk.asarray([0, 3])]
        vk.scatter_add(x, ([0, 0], 0), 0.25)
        found = vk.nonzero(x[:, 0] > 20)[0]
        print(x[x < 1].tolist(), found.dtype, vk.repeat(found, [2, 1]).tolist())
    """
    hidden = "int8,int16,int64,float16,float64,int64_atomics,float32_atomics"
    assert run_python(code, VKOPS_DISABLE=hidden) == "[0.5] int32 [1, 1, 3]"
