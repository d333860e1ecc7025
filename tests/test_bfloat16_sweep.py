"""Every public function that takes float16 takes bfloat16, and gives float32's values, rounded.

All are checked for their dtypes. One in `VKOPS_TEST_EVERY` is run, for its values and gradients.
"""

import contextlib
import inspect
import os

import numpy as np
import pytest

import vkops as vk
from tools.api import exports
from vkops import sparse
from vkops._ops import files

EVERY = int(os.environ.get("VKOPS_TEST_EVERY", "60"))
# Both narrow floats hold these exactly.
VALUES = np.random.default_rng(0).permutation(np.arange(1, 256)) / 256

# A parameter's value, by its name. All others get an array.
SETTINGS = {
    **dict.fromkeys(("kernel_size", "num_groups", "n", "N", "k", "kth", "obj", "new_shape"), 2),
    **dict.fromkeys(("output_size", "indices_or_sections", "repeats", "reps", "size"), 2),
    **dict.fromkeys(("axis1", "source", "axis", "start"), 0),
    **dict.fromkeys(("axis2", "destination", "shift", "pad_width", "rank", "sigma"), 1),
    "shape": (4, 4),
    "normalized_shape": (4,),
    "axes": (1, 0),
    "pad": (1, 2),
    "num_classes": 4,
    "fill_value": 0.5,
    "val": 0.5,
    "q": 0.25,
    "percentile": 50,
    "angle": 30,
    "zoom": 1.5,
    "dtype": "float32",
    **dict.fromkeys(("indices", "segment_ids"), (1, 0, 3, 1)),
}
LISTS = ("arrays", "tup")
SQUARE = np.arange(16).reshape(4, 4) % 4


def coo(x):
    return sparse.COO([[0, 1], [1, 1], [3, 0], [3, 2]], x(4), (4, 4))


# Where those do not fit: the arguments, from a function that makes an array of a shape.
SPECIAL = {
    "affine_transform": lambda x: (x(4, 4), x(2, 2)),
    "batch_norm": lambda x: (x(2, 4), x(4), x(4), x(4), x(4)),
    "bincount": lambda x: ([1, 0, 3, 1], x(4)),
    "clip": lambda x: (x(4, 4), 0.25, 0.75),
    "cumulative_prod": lambda x: (x(4),),
    "cumulative_sum": lambda x: (x(4),),
    "choose": lambda x: (SQUARE % 2, [x(4, 4), x(4, 4)]),
    "compress": lambda x: ([1, 0, 1], x(4)),
    "cross": lambda x: (x(2, 3), x(3)),
    "dilation2d": lambda x: (x(1, 4, 4, 2), x(2, 2, 2)),
    "dilation2d_backward_filter": lambda x: (x(1, 4, 4, 2), x(1, 4, 4, 2), x(1, 1, 2)),
    "dilation2d_backward_input": lambda x: (x(1, 4, 4, 2), x(1, 4, 4, 2), x(1, 1, 2)),
    "dropout": lambda x: (x(4, 4), 0.0),
    "dsplit": lambda x: (x(2, 2, 2), 2),
    "eigsh": lambda x: (x(4, 4), 2),
    "einsum": lambda x: ("ij,jk,kl", x(4, 4), x(4, 4), x(4, 4)),
    "embedding": lambda x: (vk.asarray([1, 0, 3, 1]), x(4, 4)),
    "erosion2d": lambda x: (x(1, 4, 4, 2), x(2, 2, 2)),
    "instance_norm": lambda x: (x(2, 2, 4),),
    "interpolate": lambda x: (x(1, 2, 4, 4), (6, 5), None, "bilinear"),
    "map_coordinates": lambda x: (x(4, 4), x(2, 4)),
    "nll_loss": lambda x: (x(4, 4), vk.asarray([1, 0, 3, 1])),
    "prelu": lambda x: (x(4, 4) - 0.5, x(4)),
    "put": lambda x: (x(4).detach(), [1, 0], x(2).detach()),
    "put_along_axis": lambda x: (x(4, 4).detach(), SQUARE, x(4, 4).detach(), 1),
    "scatter_add": lambda x: (x(4).detach(), [1, 0, 3, 1], x(4).detach()),
    "searchsorted": lambda x: (vk.sort(x(8)), x(4)),
    "select": lambda x: ([SQUARE > 1], [x(4, 4)]),
    "sparse.divide": lambda x: (coo(x), 3),
    "sparse.matmul": lambda x: (coo(x), x(4, 4)),
    "sparse.pow": lambda x: (coo(x), 3),
    "take": lambda x: (x(4), [1, 0, 3, 1]),
    "take_along_axis": lambda x: (x(4, 4), SQUARE, 1),
    "where": lambda x: (SQUARE > 1, x(4, 4), x(4, 4)),
    **dict.fromkeys(("convolve", "correlate", "polyval", "polyadd"), lambda x: (x(5), x(3))),
    **dict.fromkeys(("vander", "polyder", "polyint", "poly"), lambda x: (x(4),)),
}
# These take no arrays of floats.
OTHERS = ("vkops.random.", "vkops.onnx.", "vkops.optim.", "vkops.nn.utils.", "vkops.testing.")
FUNCTIONS = {
    function: path
    for path, function in sorted(exports())
    if (inspect.isfunction(function) or isinstance(function, vk.ufunc))
    and not path.startswith(OTHERS)
    and path.count(".") == function.__module__.count(".") + 1
    and not function.__name__.startswith(("_", "set_", "manual_", "load", "save", "show_"))
    and function.__name__ not in files.__all__
    and not function.__name__.endswith("_memory")
}
FUNCTIONS = {path.removeprefix("vkops."): function for function, path in FUNCTIONS.items()}


def arguments(path, dtype, trained=False):
    """A call's arguments and options, and the arrays among them."""
    made, name = [], path.rpartition(".")[2]

    def x(*shape):
        values = np.resize(np.roll(VALUES, 17 * len(made)), shape)
        made.append(vk.asarray(values, dtype, requires_grad=trained))
        return made[-1]

    def argument(parameter):
        if parameter in SETTINGS and not (parameter == "q" and path.startswith("nn.")):
            return SETTINGS[parameter]
        if parameter in LISTS:
            return [argument("x"), argument("x")]
        if path.startswith("sparse.") and name != "from_dense":
            return coo(x)
        if path.startswith("packed.") and name != "pack":
            return vk.add if parameter == "op" else vk.packed.pack(x(3, 5))
        if name[-2:] in ("1d", "2d", "3d") and path.startswith("nn."):
            return x(2, 2, *[4] * int(name[-2]))
        return x(3) if parameter == "weights" and name.endswith("1d") else x(4, 4)

    parameters = inspect.signature(FUNCTIONS[path]).parameters
    if special := SPECIAL.get(path if path.rpartition(".")[0] == "sparse" else name):
        return special(x), {}, made
    needed = [each for each in parameters.values() if each.default is each.empty]
    args = [
        argument("x" if each.kind is each.VAR_POSITIONAL else each.name)
        for each in needed
        if each.kind is not each.VAR_KEYWORD
    ]
    options = {"size": 3} if "size" in parameters and "footprint" in parameters else {}
    if "nperseg" in parameters:
        options["nperseg"] = 4
    if "dtype" in parameters and not made:
        options["dtype"] = dtype
    return args, options, made


def arrays_in(result):
    if isinstance(result, (list, tuple)):
        return [x for each in result for x in arrays_in(each)]
    if isinstance(result, sparse.COO):
        return [result.values]
    if isinstance(result, vk.packed.Packed):
        return [result.texels]
    return [result] if isinstance(result, vk.Array) else []


def results(path, dtype, trained=False):
    args, options, made = arguments(path, dtype, trained)
    result = FUNCTIONS[path](*args, **options)
    return arrays_in(args[:1] if result is None else result), made


class Traced(BaseException):
    """Ends a trace before it makes any pipeline."""


def dtypes(path, dtype):
    """Those of the results; none if the function refuses these arguments."""
    try:
        return [x.dtype for x in results(path, dtype)[0]]
    except vk.TraceError:
        raise
    except (AttributeError, TypeError, ValueError):
        return []


def traced_dtypes(dtype):
    """`dtypes` of each function, but for those that need values."""

    @vk.jit
    def trace():
        found = {}
        for path in FUNCTIONS:
            with contextlib.suppress(vk.TraceError):
                found[path] = dtypes(path, dtype)
        raise Traced(found)

    with pytest.raises(Traced) as caught:
        trace()
    return caught.value.args[0]


@pytest.mark.slow
def test_all_give_bfloat16_where_they_give_float16():
    want = {
        path: [vk.bfloat16 if each == vk.float16 else each for each in found]
        for path, found in traced_dtypes(vk.float16).items()
    }
    assert traced_dtypes(vk.bfloat16) == want
    assert sum(map(bool, want.values())) >= 300


def values_and_gradients(path, dtype):
    got, _ = results(path, dtype)
    # Some functions write to their argument, or have no gradient, as a complex result has none.
    lacking = (TypeError,) * (path == "sort_complex")
    with contextlib.suppress(NotImplementedError, RuntimeError, *lacking):
        outputs, made = results(path, dtype, trained=True)
        if outputs and outputs[0].requires_grad:
            weights = vk.asarray(np.resize(VALUES, outputs[0].shape), outputs[0].dtype)
            outputs[0].backward(weights)
            got += [x.grad for x in made if x.grad is not None]
    return [np.asarray(x.detach()).astype("complex128") for x in got]


# Their values are random, unset, or depend on the format.
UNLIKE = (
    "empty",
    "nextafter",
    "spacing",
    "nn.init.kaiming",
    "nn.init.xavier",
    "nn.init.normal",
    "nn.init.uni",
)


@pytest.mark.parametrize("path", [x for x in FUNCTIONS if not x.startswith(UNLIKE)][::EVERY])
def test_values_and_gradients_are_those_of_float32(path):
    if not dtypes(path, vk.float16):
        assert not dtypes(path, vk.bfloat16)
        return
    pairs = zip(*(values_and_gradients(path, x) for x in ("bfloat16", "float32")), strict=True)
    for got, want in pairs:
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=2**-6, atol=2**-7 * scale)
