import copy
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, assert_same, on_device, sample

# Pickles as releases wrote them. Add to these, and never change one.
STORED = [
    (
        "800263766b6f70730a5f756e7069636b6c650a7100284b0158030000003c693271014b024b03867102635f63"
        "6f646563730a656e636f64650a7103580e0000000100c3bec3bf0300040005002c01710458060000006c6174"
        "696e3171058671065271077471085271092e"
    ),
    (
        "80049539000000000000008c05766b6f7073948c095f756e7069636b6c65949394284b018c033c6932944b02"
        "4b038694430c0100feff0300040005002c0194749452942e"
    ),
    (
        "80059540000000000000008c05766b6f7073948c095f756e7069636b6c65949394284b018c033c6932944b02"
        "4b038694960c000000000000000100feff0300040005002c0194749452942e"
    ),
]


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: f"protocol {stored[3]}")
def test_stored_pickles_open(stored):
    assert_same(pickle.loads(bytes.fromhex(stored)), np.int16([[1, -2, 3], [4, 5, 300]]))


def test_the_format_has_not_changed_without_a_stored_example():
    x = vk.asarray([[1, -2, 3], [4, 5, 300]], "int16")
    assert pickle.dumps(x, protocol=4).hex() in STORED


def test_a_pickle_from_a_big_endian_machine_opens():
    assert_same(vk._unpickle(1, ">i2", (2,), b"\0\1\1\0"), np.int16([1, 256]))


def test_a_later_format_is_refused():
    with pytest.raises(pickle.UnpicklingError, match=r"format 3.*upgrade vkops"):
        vk._unpickle(3, "anything")


@pytest.mark.parametrize("dtype", DTYPES)
def test_round_trip(dtype):
    for shape, protocol in [((), 0), ((0, 2), 5), ((2, 3), 4), ((2, 3), 5)]:
        values = sample(shape, dtype)
        assert_same(pickle.loads(pickle.dumps(vk.asarray(values), protocol)), values)


def test_a_view_stores_only_its_own_elements_and_out_of_band():
    values, buffers = sample((100, 100), "float32"), []
    stored = pickle.dumps(vk.asarray(values).T[::50], 5, buffer_callback=buffers.append)
    assert [buffer.raw().nbytes for buffer in buffers] == [2 * 100 * 4]
    assert_same(pickle.loads(stored, buffers=buffers), values.T[::50])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_have_their_own_memory(duplicate):
    values = sample((2, 3), "float32")
    x = on_device(values, "reversed")
    twin = duplicate(x)
    x[...] = 0
    assert_same(twin, values)
