import array
import datetime
import enum

import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, assert_close, assert_same, on_device, sample


class Level(enum.IntEnum):
    HIGH = 2


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (Level.HIGH, "int64"),
        (0.1, "float32"),
        (1j, "complex64"),
        ([], "float32"),
        ([[], []], "float32"),
        ([[True, 2], [3, 4]], "int64"),
        ((1, 2.5), "float32"),
        ([1, 2**62 + 1], "int64"),
        ([range(3), range(3)], "int64"),
        (np.float64(0.1), "float64"),
        ([0.5, np.float64(0.1)], "float64"),
        ([np.float32(1), 0.1], "float32"),
        ([[1, 2], np.int8([3, 4])], "int8"),
        ([np.int32([1]), np.float32([2])], "float32"),
        (array.array("H", [1, 2]), "uint16"),
        (bytearray(b"ab"), "uint8"),
    ],
)
def test_python_numbers_take_the_defaults_and_arrays_keep_their_dtypes(values, dtype):
    assert_same(vk.asarray(values), np.asarray(values, dtype))


def read_only(values):
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda a: a[::-1, :, ::-2],
        lambda a: a.transpose(1, 2, 0),
        lambda a: np.broadcast_to(a[:1], (2, 4, 5)),
        lambda a: a.astype(a.dtype.newbyteorder()),
        lambda a: a.astype(a.dtype.newbyteorder()).T,
        lambda a: a[1, 2, 3, ...],
        lambda a: a[:0],
        read_only,
        unaligned,
    ],
)
def test_host_arrays_are_taken_as_they_come(arrange, dtype):
    host = arrange(sample((3, 4, 5), dtype))
    assert_same(vk.asarray(host), host.astype(dtype))


def test_a_memory_mapped_file(tmp_path):
    values = sample((5, 7), "float32")
    np.save(tmp_path / "values.npy", values)
    assert_same(vk.asarray(np.load(tmp_path / "values.npy", mmap_mode="r")), values)


def test_an_upload_does_not_see_later_changes():
    host = np.zeros(4, "float32")
    x = vk.asarray(host)
    host[:] = 1
    assert x.tolist() == [0, 0, 0, 0]


@pytest.mark.usefixtures("float32_rule")
def test_lists_may_hold_device_arrays():
    x = vk.asarray(np.float16([1, 2]))
    assert_same(vk.asarray([x, [x[1], 0.5]]), np.float16([[1, 2], [2, 0.5]]))
    assert_same(vk.asarray([x[0], 3], "int8"), np.int8([1, 3]))


@pytest.mark.parametrize(
    "values",
    [
        None,
        "1.5",
        ["a"],
        [1, None],
        {1, 2},
        np.array([1], object),
        np.array([b"1"]),
        np.array(["2020-01-01"], "datetime64[D]"),
        np.array([1], "timedelta64[s]"),
        np.zeros(2, "i4,i4"),
        [datetime.date(2020, 1, 1)],
    ],
)
@pytest.mark.parametrize("dtype", [None, "float32"])
def test_values_that_are_not_numbers_are_refused(values, dtype):
    with pytest.raises(TypeError, match="is not supported: arrays hold bool, integers"):
        vk.asarray(values, dtype)


def test_lists_that_make_no_array_are_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="at most 32 dimensions"):
        vk.asarray(endless)
    with pytest.raises(MemoryError, match="1099511627776 elements"):
        vk.asarray([range(2**40)])
    with pytest.raises(ValueError, match="inhomogeneous"):
        vk.asarray([[1, 2], [3]])
    for values, dtype in [([2**64], None), (300, "uint8"), ([-1], "uint32")]:
        with pytest.raises(OverflowError):
            vk.asarray(values, dtype)


def test_copies_are_made_only_when_asked_for_or_needed():
    x = vk.zeros(3)
    assert vk.asarray(x) is vk.asarray(x, "float64", copy=False) is vk.array(x, copy=None) is x
    for copy in (vk.array(x), vk.asarray(x, copy=True), vk.copy(x), x.copy(), x.astype(x.dtype)):
        copy[...] = 1
    assert x.tolist() == [0, 0, 0]
    for values, dtype in [(x, "int8"), ([1], None)]:
        with pytest.raises(ValueError, match="needs a copy"):
            vk.asarray(values, dtype, copy=False)
    assert vk.array([1, 2], ndmin=3).shape == (1, 1, 2)


@pytest.mark.parametrize("order", "CFK")
def test_a_copy_has_the_order_asked_for(order):
    values = sample((2, 3, 4), "float32")
    got = vk.copy(vk.asarray(values).transpose(1, 2, 0), order)
    want = np.copy(values.transpose(1, 2, 0), order)
    assert_same(got, want)
    assert got.strides == want.strides


@pytest.mark.parametrize("dtype", DTYPES)
def test_constant_arrays(dtype):
    assert_same(vk.zeros((2, 3), dtype), np.zeros((2, 3), dtype))
    assert_same(vk.ones(5, dtype), np.ones(5, dtype))
    assert_same(vk.eye(3, 4, k=1, dtype=dtype), np.eye(3, 4, 1, dtype))


def test_full_takes_the_dtype_and_broadcasts_the_shape_of_its_value():
    assert_same(vk.full(2, 2**62 + 1), np.full(2, 2**62 + 1))
    assert_same(vk.full((), -0.0), np.float64(-0.0))
    assert_same(vk.full((2, 2), [1, 2], "int8"), np.int8([[1, 2], [1, 2]]))
    assert_same(vk.full(2, vk.asarray(True)), [True, True])
    with pytest.raises(ValueError, match="full: cannot broadcast"):
        vk.full(2, [1, 2, 3])


def test_like_functions_copy_what_they_are_not_given():
    x = on_device(sample((2, 3), "int16"), "transposed")
    assert_same(vk.zeros_like(x), np.zeros((2, 3), "int16"))
    assert_same(vk.ones_like(x, "float32", shape=4), np.ones(4, "float32"))
    assert_same(vk.full_like(x, 2.5), np.full((2, 3), 2, "int16"))
    assert_same(vk.ones_like([0.5]), np.float64([1]))
    like = vk.empty_like(np.zeros((0, 2), ">u2"))
    assert (like.shape, like.dtype) == ((0, 2), vk.uint16)


@pytest.mark.parametrize("k", [-(2**40), -2, 0, 3, 2**40])
def test_diagonals_may_lie_outside_the_matrix(k):
    rows, columns = np.indices((3, 5))
    assert_same(vk.eye(3, 5, k=k), np.float64(columns - rows == k))
    assert_same(vk.tri(3, 5, k), np.float64(columns - rows <= k))


def test_identity():
    assert_same(vk.identity(3), np.identity(3))


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((5,), None),
        ((0,), None),
        ((3, 1), None),
        ((9, -4, -3), None),
        ((70_001,), "int32"),
        ((250, 3, -7), "uint8"),
        ((-128, 128, 255), "int8"),
        ((2**62, 2**62 + 9, 2), None),
        ((2**64 - 3, 2**64), "uint64"),
        ((5, 6, 2**70), None),
    ],
)
def test_arange_of_integers_is_exact(arguments, dtype):
    assert_same(vk.arange(*arguments, dtype=dtype), np.array(range(*arguments), dtype or "int64"))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize("arguments", [(4.0,), (0, 1, 0.1), (3, -2.5, -0.75), (0, 1e-300, 1e300)])
def test_arange_of_floats_is_rounded_once(arguments):
    assert_same(vk.arange(*arguments), np.arange(*arguments).astype("float32"))


def test_arange_takes_scalars_of_any_library():
    assert_same(vk.arange(np.uint8(1), vk.asarray(4)), np.arange(1, 4))
    assert_same(vk.arange(3, dtype="complex64"), np.complex64([0, 1, 2]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.arange(0, 5, 0), ZeroDivisionError, "step is zero"),
        (lambda: vk.arange(vk.inf), ValueError, "arange: from"),
        (lambda: vk.arange(vk.nan), ValueError, "arange: from"),
        (lambda: vk.arange(2**31), MemoryError, "most for one array"),
        (lambda: vk.arange(1e300), MemoryError, "most for one array"),
        (lambda: vk.arange(2**70), MemoryError, "most for one array"),
        (lambda: vk.arange(300, dtype="uint8"), OverflowError, "299 is out of bounds"),
        (lambda: vk.arange("3"), TypeError, "real numbers"),
        (lambda: vk.linspace(0, 1, -1), ValueError, "linspace: num cannot be negative"),
        (lambda: vk.linspace(0, 1j, 3, dtype="float32"), TypeError, "complex ends"),
        (lambda: vk.zeros((2, -1)), ValueError, "zeros: negative dimensions"),
        (lambda: vk.ones(-1), ValueError, "ones: negative dimensions"),
        (lambda: vk.linspace(0, 1, 2.5), TypeError, "linspace: num must be an integer, not 2.5"),
        (lambda: vk.zeros(2.0), TypeError, "integer"),
        (lambda: vk.zeros(2, "U3"), TypeError, "not supported"),
        (lambda: vk.meshgrid([1], indexing="yx"), ValueError, "indexing must be"),
        (lambda: vk.copy([1], "X"), ValueError, "order must be"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize("num", [0, 1, 2, 11, 1001])
def test_linspace_is_rounded_once(num, endpoint):
    want = np.linspace(-1.1, 2.3, num, endpoint).astype("float32")
    assert_same(vk.linspace(-1.1, 2.3, num, endpoint=endpoint), want)


def test_linspace_ends_exactly():
    for start, stop in [(0.1, 0.7), (1e300, 1e-300), (-0.0, -1)]:
        assert_same(vk.linspace(start, stop, 7, dtype="float64")[::6], [start, stop])


@pytest.mark.usefixtures("float32_rule")
def test_linspace_of_other_dtypes_and_between_arrays():
    assert_same(vk.linspace(-3, 3, 5, dtype="int32"), np.linspace(-3, 3, 5, dtype="int32"))
    assert_same(vk.linspace(1, 2j, 5), np.linspace(1, 2j, 5, dtype="complex64"))
    ends = np.float32([1, 2.2])
    assert_close(vk.linspace(0.5, vk.asarray(ends), 4), np.linspace(0.5, ends, 4), rtol=2e-7)


@pytest.mark.parametrize("options", [{}, {"indexing": "ij"}, {"sparse": True}, {"copy": False}])
def test_meshgrid(options):
    vectors = [sample(size, dtype) for size, dtype in [(2, "int32"), (3, "float32"), (4, "int32")]]
    for count in (0, 1, 3):
        got, want = (
            vk.meshgrid(*vectors[:count], **options),
            np.meshgrid(*vectors[:count], **options),
        )
        assert isinstance(got, tuple)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)


def test_another_librarys_array_is_asked_for_its_values_once():
    calls = []

    class Lazy:
        def __array__(self, dtype=None, copy=None):
            calls.append(dtype)
            return np.int8([1, 2])

    assert_same(vk.asarray(Lazy()), np.int8([1, 2]))
    assert len(calls) == 1


def test_floats_traced_by_jit_make_arrays():
    @vk.jit
    def make(x, a):
        filled = [vk.full(2, a), vk.full_like(x, a), vk.asarray([a, 1]), vk.asarray(a)[None]]
        return vk.concat([*filled, vk.pad(x, (1, 0), constant_values=a), vk.linspace(0, a, 3)])

    for a in (2.0, 3.0):
        assert make(vk.zeros(1), a).tolist() == [a, a, a, a, 1, a, a, 0, 0, a / 2, a]
