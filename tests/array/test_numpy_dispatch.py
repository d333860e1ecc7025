import inspect

import numpy as np
import pytest
import scipy.special

import vkops as vk
from tests.support import assert_close, assert_same, sample

HOST = sample((3, 4), "float32", seed=1)

CALLS = {
    "sin": np.sin,
    "an alias": np.absolute,
    "a host array on the left": lambda x: HOST + x,
    "a host scalar on the left": lambda x: np.float32(2) * x,
    "a comparison": lambda x: np.less(HOST, x),
    "a host matrix on the left": lambda x: HOST.T @ x,
    "out": lambda x: np.add(x, 1, out=x),
    "dtype": lambda x: np.add(x > 0, x > 1, dtype="int8"),
    "the dtype of a predicate": lambda x: np.less(x, 1, dtype=bool),
    "a real dtype of complex numbers": lambda x: np.abs(x * 1j, dtype="float32"),
    "a mask that leaves nothing out": lambda x: np.add(x, 1, where=True),
    "initial and where": lambda x: np.maximum.reduce(x, initial=-1, where=HOST > 0),
    "reduce": np.add.reduce,
    "reduce an axis": lambda x: np.maximum.reduce(x, axis=1, keepdims=True),
    "accumulate": lambda x: np.add.accumulate(x, 1),
    "running maximum": np.maximum.accumulate,
    "a function that is not associative": np.subtract.reduce,
    "reduceat": lambda x: np.add.reduceat(x, [0, 2], 1),
    "at": lambda x: np.multiply.at(x, (slice(None), [0, 0]), 2) or x,
    "where and out": lambda x: np.add(x, 1, where=HOST > 0, out=x),
    "outer": lambda x: np.multiply.outer(x[0], HOST),
    "sum": np.sum,
    "positional options": lambda x: np.sum(x, 1, None, None, True),
    "the array by name": lambda x: np.mean(a=x, axis=0),
    "ddof": lambda x: np.std(x, 0, ddof=1),
    "clip": lambda x: np.clip(x, a_min=0, a_max=None),
    "concatenate": lambda x: np.concatenate([HOST, x], 1),
    "where": lambda x: np.where(x > 0, x, HOST),
    "a default that we lack": lambda x: np.broadcast_to(x, (2, 3, 4), subok=False),
    "Fortran order": lambda x: (
        np.reshape(x, (-1, 6), "F") + x.flatten("F")[:6] * np.ravel(x, "F")[6:]
    ),
    "keywords that NumPy collects": lambda x: np.pad(x, 1, constant_values=2),
    "any number of arrays": lambda x: np.meshgrid(x[0], x[1], indexing="ij")[0],
    "zeros_like": lambda x: np.zeros_like(x, "int8", order="C"),
    "take": lambda x: np.take(x, [2, 0], 1),
    "sort": lambda x: np.sort(x, 0, kind="stable"),
    "a submodule": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1),
    "an option that a wrapper passes on": lambda x: np.sum(x, keepdims=np._NoValue),
    "a method's array by name": lambda x: np.add.reduce(array=x),
    "keywords that we collect too": lambda x: np.clip(x, 0, 1, dtype="float64"),
    "like": lambda x: np.ones((2, 3), "float32", like=x),
}


@pytest.mark.parametrize("name", CALLS)
def test_numpys_functions_stay_on_the_device(name):
    values = sample((3, 4), "float32")
    assert_close(CALLS[name](vk.asarray(values)), CALLS[name](values), rtol=1e-5, atol=1e-6)


def test_a_float_scalar_is_weak_on_either_side_of_a_comparison():
    x, tenth = vk.asarray([0.1]), np.float64(0.1)
    assert (tenth == x).item() is (x == tenth).item() is True


def test_questions_about_attributes_are_answered():
    x = vk.zeros((2, 3), "complex64")
    assert (np.shape(x), np.ndim(x), np.size(x, 1), np.iscomplexobj(x)) == ((2, 3), 2, 3, True)
    assert np.result_type(x, np.float64) == vk.complex128


@pytest.mark.parametrize(
    "call",
    [
        np.emath.sqrt,
        np.isnat,
        scipy.special.round,
        lambda x: np.add.at(np.zeros(2), [0], x[0, 0]),
        lambda x: np.add(x, 1, dtype="int32"),
        lambda x: np.less(x, 1, dtype="float32"),
        lambda x: np.add(x, 1, out=np.zeros((2, 2))),
    ],
)
def test_what_is_not_supported_raises_and_never_runs_on_the_host(call):
    with pytest.raises(TypeError):
        call(vk.zeros((2, 2)))


def test_every_function_with_a_numpy_name_can_take_numpys_required_arguments():
    shared = [name for name in dir(vk) if hasattr(getattr(np, name, None), "__wrapped__")]
    assert len(shared) > 70
    for name in shared:
        theirs = getattr(np, name)
        ours = getattr(vk, theirs.__name__)
        parameters = vk._array.dispatch._parameters(theirs).values()
        required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        if required:
            args, options = vk._array.dispatch._translated(theirs, ours, tuple(required), {})
            inspect.signature(ours).bind(*args, **options)


def test_other_array_types_get_their_turn():
    class Other:
        def __array_ufunc__(self, *args, **options):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

        def __radd__(self, other):
            return "operator"

    x = vk.zeros(2)
    got = [np.add(x, Other()), np.concatenate([x, Other()]), x + Other()]
    assert got == ["ufunc", "function", "operator"]
    assert_same(x, np.zeros(2))


def test_only_views_of_one_array_may_share_memory():
    x = vk.zeros(4)
    assert np.may_share_memory(x, x[::-1])
    assert not np.may_share_memory(x, x.copy())
    assert not np.may_share_memory(np.asarray(x), x)
