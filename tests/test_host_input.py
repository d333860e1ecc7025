"""Host arrays as users have them: masked, to be written to, 64 bits wide, or behind DLPack."""

import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.support import assert_same, run_python
from vkops import ndimage, nn, sparse
from vkops.nn import functional as F

FLOATS = np.ma.array([0.5, 0.5, 1e20], mask=[0, 0, 1])
INTEGERS = np.ma.array([0, 1, 2], mask=[0, 0, 1])


class Variable:
    """Reads as a masked array, as a netCDF variable does."""

    def __array__(self, dtype=None, copy=None):
        return FLOATS


MASKED = {
    "asarray": lambda x: vk.asarray(FLOATS),
    "behind __array__": lambda x: vk.asarray(Variable()),
    "in lists": lambda x: vk.asarray([[FLOATS], [FLOATS]]),
    "beside an array": lambda x: vk.asarray([x, FLOATS]),
    "the constant in a list": lambda x: vk.asarray([1.0, np.ma.masked]),
    "mean": lambda x: vk.mean(FLOATS),
    "an operator": lambda x: x + FLOATS,
    "a ufunc": lambda x: np.add(FLOATS, x),
    "the constant": lambda x: x * np.ma.masked,
    "concat": lambda x: vk.concat([x, FLOATS]),
    "astype": lambda x: vk.astype(FLOATS, "float32"),
    "zeros_like": lambda x: vk.zeros_like(FLOATS),
    "full": lambda x: vk.full(2, np.ma.masked),
    "arange": lambda x: vk.arange(np.ma.masked),
    "linspace": lambda x: vk.linspace(0, FLOATS),
    "from_dlpack": lambda x: vk.from_dlpack(FLOATS),
    "an index": lambda x: x[INTEGERS],
    "an index in a list": lambda x: x[[INTEGERS]],
    "a mask": lambda x: x[FLOATS > 1],
    "a value": lambda x: x.__setitem__(0, np.ma.masked),
    "take": lambda x: vk.take(x, INTEGERS),
    "repeat": lambda x: vk.repeat(x, INTEGERS),
    "bincount": lambda x: vk.bincount(INTEGERS),
    "isin": lambda x: vk.isin(x, [FLOATS]),
    "where=": lambda x: vk.sum(x, where=FLOATS > 1),
    "pad": lambda x: vk.pad(x, 1, constant_values=np.ma.masked),
    "integers": lambda x: vk.random.default_rng(0).integers(INTEGERS, 5),
    "choice": lambda x: vk.random.default_rng(0).choice(3, p=FLOATS),
    "a filter's weights": lambda x: ndimage.correlate1d(x, FLOATS),
    "sparse indices": lambda x: sparse.COO(INTEGERS[:, None], x, (3,)),
    "a layer": lambda x: nn.Linear(3, 1)(FLOATS),
    "a target": lambda x: F.mse_loss(x, FLOATS),
    "a state dict": lambda x: nn.PReLU(3).load_state_dict({"weight": FLOATS}),
    "jit": lambda x: vk.jit(vk.negative)(FLOATS),
    "grad": lambda x: vk.grad(vk.sum)(FLOATS),
}


@pytest.mark.parametrize("name", MASKED)
def test_a_masked_array_is_refused(name):
    with pytest.raises(TypeError, match="masked array"):
        MASKED[name](vk.ones(3))


IN_PLACE = {
    "nan_to_num": lambda a: vk.nan_to_num(a, copy=False),
    "nan_to_num of integers": lambda a: vk.nan_to_num(a.astype(int), copy=False),
    "out of a ufunc": lambda a: vk.negative(a, out=a),
    "out of round": lambda a: vk.round(a, 1, out=a),
    "out of a reduction": lambda a: vk.nanmax(a, 0, out=a[0]),
    "out of matmul": lambda a: vk.matmul(a, a, out=a),
    "an operator": lambda a: a.__iadd__(vk.ones(2)),
    "scatter_add": lambda a: vk.scatter_add(a, 0, 1),
    "put_along_axis": lambda a: vk.put_along_axis(a, [[0], [0]], 1, 1),
    "shuffle": lambda a: vk.random.default_rng(0).shuffle(a),
    "out of random": lambda a: vk.random.default_rng(0).random(out=a),
    "relu": lambda a: F.relu(a, inplace=True),
    "dropout": lambda a: F.dropout(a, inplace=True),
    "running statistics": lambda a: F.batch_norm(a, a[0], a[1], training=True),
    "max_norm": lambda a: F.embedding([0], a, max_norm=0.5),
    "zeros_": nn.init.zeros_,
    "xavier_uniform_": nn.init.xavier_uniform_,
    "kaiming_normal_": nn.init.kaiming_normal_,
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_host_array_is_not_changed_in_place(name):
    with pytest.raises(TypeError, match="vkops array"):
        IN_PLACE[name](np.ones((2, 2)))


@pytest.mark.parametrize(
    ("name", "target"),
    [("uniform_filter", "output"), ("label", "output"), ("distance_transform_edt", "distances")],
)
def test_ndimage_writes_to_a_host_array(name, target):
    got, want = (np.array([[9.0, 0, 9], [9, 0, 18]]) for _ in range(2))
    getattr(ndimage, name)(got, **{target: got})
    getattr(scipy.ndimage, name)(want.copy(), **{target: want})
    np.testing.assert_allclose(got, want, rtol=1e-15)


class OldProducer:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()

    def __dlpack_device__(self):
        return 1, 0


class RemoteProducer(OldProducer):
    """Its memory is on another device, so it exports only when it is asked for the host's."""

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert dl_device == (1, 0)
        return self.values.__dlpack__()

    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize("producer", [OldProducer, RemoteProducer])
def test_from_dlpack_takes_each_version_of_the_protocol(producer):
    values = np.arange(6, dtype="int16").reshape(2, 3).T
    assert_same(vk.from_dlpack(producer(values)), values)


def test_without_int64_host_integers_narrow_or_raise():
    code = """
        from vkops.nn import functional as F
        x, wide, top = vk.arange(3), np.array([2, 0, -1]), np.array([2**32 - 1], "uint64")
        fitting = {
            "int32": [
                vk.asarray(wide),
                vk.asarray([wide[0], 0, -1]),
                vk.from_dlpack(wide),
                vk.concat([x[:0], wide]),
                vk.zeros_like(wide) + wide,
                vk.asarray(wide + 1) - np.ones(3, "uint64"),
                vk.full(3, np.int64(0)) + wide * np.int64(1),
                vk.where(x < 9, wide, np.int64(7)),
                vk.jit(vk.positive)(wide),
                vk.sparse.COO([[0], [1], [2]], wide, (3,)).to_dense(),
            ],
            "uint32": [vk.asarray(top), vk.full(1, top[0])],
        }
        for dtype, results in fitting.items():
            for result in results:
                assert result.dtype == dtype
                assert result.tolist() == ([2, 0, -1] if dtype == "int32" else [2**32 - 1])
        assert (x.astype("uint32") > wide).tolist() == [False, True, True]
        assert vk.isin(x, wide).tolist() == [True, False, True]
        assert vk.searchsorted(x, np.int64(1)) == 1
        loss = F.cross_entropy(vk.ones((3, 3)), np.array([2, 0, 1]))
        assert abs(float(loss) - np.log(3)) < 1e-6

        for big in (np.array([0, 1, 2**31]), np.array([0, 1, 2**32], "uint64"), np.int64(-(2**40))):
            for use in (
                vk.asarray, vk.sum, x.__add__, vk.jit(vk.positive), lambda a: vk.asarray([a, a]),
                lambda a: x.__setitem__(..., a), lambda a: vk.full(3, a),
                lambda a: vk.asarray(a.tolist()),
            ):
                with pytest.raises(OverflowError):
                    use(big)
        print("done")
    """
    assert run_python(code, VKOPS_DISABLE="int64") == "done"
