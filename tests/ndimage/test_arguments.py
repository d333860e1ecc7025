import inspect

import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import agree, image
from tests.support import assert_close, assert_same, on_device
from vkops import ndimage

X = image((5, 6), "float32")
CROSS = ndimage.generate_binary_structure(2, 1)
CALLS = {
    "correlate": (CROSS,),
    "gaussian_filter": (1,),
    "uniform_filter": (3,),
    "laplace": (),
    "maximum_filter": (3,),
    "median_filter": (3,),
    "white_tophat": (3,),
    "morphological_gradient": (3,),
    "binary_opening": (),
}


@pytest.mark.parametrize("name", [name for name in dir(ndimage) if not name.startswith("_")])
def test_signatures_are_scipys(name):
    def parameters(module):
        listed = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in listed]

    assert parameters(ndimage) == parameters(scipy.ndimage)


@pytest.mark.parametrize(("name", "args"), CALLS.items())
def test_output_may_be_a_view_a_numpy_array_or_the_input_itself(name, args):
    want = getattr(scipy.ndimage, name)(X, *args).astype(X.dtype)
    x = vk.asarray(X)
    for output in on_device(X * 0, "stepped"), X * 0, x:
        assert getattr(ndimage, name)(x, *args, output=output) is output
        assert_close(vk.asarray(output), want, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "args"), CALLS.items())
def test_empty_arrays(name, args):
    agree(name, X[:0], *args)


@pytest.mark.parametrize(("name", "args"), list(CALLS.items())[1:])
def test_an_array_of_no_axes(name, args):
    agree(name, np.array(2.5, "float32"), *args)


@pytest.mark.parametrize("name", ["gaussian_filter", "uniform_filter", "maximum_filter"])
def test_a_filter_of_no_axes_copies(name):
    x = vk.asarray(X)
    getattr(ndimage, name)(x, 3, axes=())[...] = 0
    assert_same(x, X)


@pytest.mark.parametrize("name", ["uniform_filter", "maximum_filter"])
def test_the_size_of_a_separable_box_is_truncated(name):
    agree(name, X, (3.0, 2.5), tolerance=4)


@pytest.mark.parametrize("mode", ["grid-constant", "grid-mirror", "grid-wrap"])
def test_the_modes_other_names(mode):
    agree("median_filter", X, 3, mode=mode, cval=1)


def test_jit_replays_filters_with_a_new_constant():
    def chain(module, x, cval):
        x = module.maximum_filter(x, 3, mode="constant", cval=cval)
        x = module.median_filter(x, 4, mode="constant", cval=cval)
        return module.correlate(x, CROSS / 5, mode="constant", cval=cval), module.binary_erosion(x)

    compiled = vk.jit(lambda x, cval: chain(ndimage, x, cval))
    for seed, cval in enumerate((1.5, 250.0)):
        x = image((7, 8), "uint8", seed)
        for pair in zip(compiled(vk.asarray(x), cval), chain(scipy.ndimage, x, cval), strict=True):
            assert_same(*pair)


def test_narrow_numpy_scalars_count_as_their_values():
    agree("percentile_filter", X, np.uint8(50), 3)
    agree("percentile_filter", X, np.int8(-50), 3)
    agree("uniform_filter1d", X, np.uint8(200), origin=np.uint8(99), tolerance=100)
    agree("minimum_filter", image((5, 6), "int32"), 3, mode="constant", cval=np.float32(2**31))
    got = ndimage.gaussian_filter(X, 1, radius=np.uint8(2))
    assert_same(got, np.asarray(ndimage.gaussian_filter(X, 1, radius=2)))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("weights", lambda w: ndimage.convolve(X, w)),
        ("structure", lambda w: ndimage.grey_dilation(X, structure=w)),
        ("sigma", lambda w: ndimage.gaussian_filter(X, w[0, :2])),
        ("cval", lambda w: ndimage.median_filter(X, 3, mode="constant", cval=w[0, 0])),
        ("sampling", lambda w: ndimage.distance_transform_edt(X, w[0, 0])),
    ],
)
def test_a_gradient_by_what_the_host_reads_raises(name, function):
    w = vk.ones((3, 3)).requires_grad_()
    with pytest.raises(RuntimeError, match=f"not differentiable in {name}"):
        function(w)
    with vk.no_grad():
        assert_same(function(w), np.asarray(function(np.ones((3, 3)))))


def test_a_footprint_overrides_a_size_with_a_warning():
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        got = ndimage.grey_dilation(X, 5, CROSS)
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(got, scipy.ndimage.grey_dilation(X, footprint=CROSS))


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("correlate", {"weights": [1, 2]}, RuntimeError, r"has 1 axes .*\(2,\) and \(5, 6\)"),
        ("correlate", {"weights": CROSS, "origin": 2}, ValueError, "from -1 to 1, not 2"),
        ("convolve", {"weights": CROSS, "mode": ["wrap"] * 2}, RuntimeError, "only a separable"),
        ("correlate1d", {"weights": []}, RuntimeError, "must not be empty"),
        ("correlate1d", {"weights": CROSS}, RuntimeError, "must have one axis"),
        ("correlate1d", {"weights": [1], "axis": 2}, ValueError, "axis 2 is out of bounds"),
        ("gaussian_filter", {"sigma": [1, 2, 3]}, RuntimeError, "sigma has 3 values for 2 axes"),
        ("gaussian_filter", {"sigma": 1, "order": -1}, ValueError, "order cannot be negative"),
        ("gaussian_filter", {"sigma": 1, "radius": 1.5}, ValueError, "must be an integer"),
        ("laplace", {"mode": "constant", "cval": None}, TypeError, "cval must be a real number"),
        ("correlate1d", {"weights": [1j], "cval": 1j}, ValueError, "cval must be real"),
        ("correlate1d", {"weights": [1j], "output": "f4"}, RuntimeError, "must have complex dtype"),
        ("sobel", {"output": complex}, RuntimeError, "must have real dtype"),
        ("uniform_filter", {"mode": "edge"}, RuntimeError, "mode must be one of"),
        ("uniform_filter", {"axes": (0, 0)}, ValueError, "repeated axis"),
        ("uniform_filter1d", {"size": 0}, RuntimeError, "size must be at least 1"),
        ("maximum_filter", {}, RuntimeError, "give a size or a footprint"),
        ("maximum_filter", {"footprint": CROSS & False}, ValueError, "no true cell"),
        ("median_filter", {}, RuntimeError, "give a size or a footprint"),
        ("median_filter", {"size": 2.5}, TypeError, "size must be one or more integers"),
        ("rank_filter", {"rank": 9, "size": 3}, RuntimeError, "9 cells has no rank 9"),
        ("percentile_filter", {"percentile": 101, "size": 3}, RuntimeError, "from -100 to 100"),
        ("grey_opening", {}, ValueError, "give a size, a footprint or a structure"),
        ("binary_erosion", {"mask": X.T}, RuntimeError, r"mask has shape \(6, 5\)"),
        ("binary_erosion", {"iterations": 1.0}, TypeError, "must be an integer"),
    ],
)
def test_bad_arguments_raise_what_scipy_raises(name, options, error, message):
    with pytest.raises(error):
        getattr(scipy.ndimage, name)(X, **options)
    with pytest.raises(error, match=f"{name}: .*{message}"):
        getattr(ndimage, name)(X, **options)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(TypeError, match="median_filter: dtype complex64 is not supported"):
        ndimage.median_filter(X * 1j, 3)
    with pytest.raises(RuntimeError, match=r"output has shape \(3,\) but the result has \(5, 6\)"):
        ndimage.sobel(X, output=vk.zeros(3))
    with pytest.raises(RuntimeError, match=r"shape \(3, 3\) but structure has \(1, 1\)"):
        ndimage.grey_erosion(X, footprint=CROSS, structure=[[1]])
    with pytest.raises(TypeError, match="bools cannot be subtracted"):
        ndimage.morphological_gradient(X > 0, 3)
    with pytest.raises(ValueError, match="at most 262144 cells, not 360000"):
        ndimage.median_filter(X, 600)
