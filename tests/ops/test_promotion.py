"""The dtype of every function's result, for every dtype and pair of them, is NumPy's."""

import inspect
import itertools
import warnings

import numpy as np
import pytest

import vkops as vk
from tests.support import DTYPES, assert_same, edge_values
from vkops._core.plan import Plan

SCALARS = [True, 2, 2.0, 2j, *(np.dtype(name).type(1) for name in DTYPES)]
FUNCTIONS = {
    name
    for name, value in vars(vk).items()
    if name in np.__all__
    and name[0] != "_"
    and (inspect.isfunction(value) or isinstance(value, vk.ufunc))
    and getattr(np, name, value) is not value
}
UFUNCS = {
    name: ufunc
    for name in sorted(FUNCTIONS)
    if isinstance(ufunc := getattr(np, name), np.ufunc) and ufunc.signature is None
}


def named(names, *args, **options):
    return {
        name: lambda xp, *x, name=name: getattr(xp, name)(*x, *args, **options)
        for name in names.split()
    }


def joining(names):
    return {name: lambda xp, *x, name=name: getattr(xp, name)(x) for name in names.split()}


OF_ONE = {
    **named(" ".join({u.__name__: name for name, u in UFUNCS.items() if u.nin == 1}.values())),
    **named("""
        all amax amin any argmax argmin argsort around array asarray ascontiguousarray atleast_1d
        atleast_2d atleast_3d copy count_nonzero cumprod cumsum diag diagonal diff empty_like flip
        fliplr flipud imag matrix_transpose max mean median min nan_to_num nanmax nanmean nanmin
        nanprod nanstd nansum nanvar ones_like prod ravel real rot90 round sort squeeze std sum
        trace transpose tril triu var zeros_like
    """),
    **named("""
        angle asanyarray asfortranarray average corrcoef cov diagflat ediff1d fix i0 iscomplex
        isneginf isposinf isreal lexsort nancumprod nancumsum nanmedian ptp require sinc
        sort_complex trapezoid unwrap
    """),
    **named("nanpercentile nanquantile percentile quantile", 0.5),
    **named("argpartition delete partition resize rollaxis", 1),
    **named("gradient", axis=0),
    **named("insert", 0, 1),
    **{
        name: lambda xp, x, name=name: getattr(xp, name)(x[0])
        for name in ("polyder", "polyint", "vander")
    },
    "histogram": lambda xp, x: xp.histogram(x[0], 2, (0, 1)) if x.dtype.kind in "iuf" else x,
    **named("expand_dims repeat roll tile", 1),
    **named("moveaxis swapaxes", 0, 1),
    **named("broadcast_to", (2, 2)),
    **named("permute_dims", (1, 0)),
    **named("reshape", -1),
    **named("full_like", 1.5),
    **named("take", [0]),
    **named("take_along_axis", np.zeros((2, 1), int), 1),
    **named("cumulative_prod cumulative_sum", axis=0),
    "round to tens": lambda xp, x: xp.round(x, -1) if x.dtype != bool else x,
    "mean where": lambda xp, x: xp.mean(x, where=np.eye(2, dtype=bool)),
    "var where": lambda xp, x: xp.var(x, ddof=np.float64(1), where=np.eye(2, dtype=bool)),
    "sum initial": lambda xp, x: xp.sum(x, initial=1),
    "pad": lambda xp, x: xp.pad(x, 1, "mean"),
    "meshgrid": lambda xp, x: xp.meshgrid(x[0], x[1])[0],
    "with a list": lambda xp, x: x * [1.5, 2],
    "in a list": lambda xp, x: xp.asarray([x[0, 0], 1]),
}
# Either operand may be a scalar.
OF_TWO = {
    **named(" ".join({u.__name__: name for name, u in UFUNCS.items() if u.nin == 2}.values())),
    **named("append dot inner isclose isin outer result_type"),
    "where": lambda xp, a, b: xp.where(np.ones(2, bool), a, b),
    # NumPy takes a Python int beside an array of exponents as float16, and we as the default float.
    "ldexp": lambda xp, a, b: xp.ldexp(float(a) if type(a) is int else a, b),
    "clip": lambda xp, a, b: xp.clip(a, b, None),
    "linspace": lambda xp, a, b: xp.linspace(a, b, 3),
    "flat concat": lambda xp, a, b: xp.concat([a, b], axis=None),
    "hstack": lambda xp, a, b: xp.hstack([a, b]),
    "einsum": lambda xp, a, b: xp.einsum("...,...", a, b),
    "diff": lambda xp, a, b: xp.diff(a, prepend=b) if np.ndim(a) else xp.asarray(a),
}
OF_TWO_ARRAYS = {
    **named("convolve correlate kron matmul polyadd polysub polyval searchsorted vdot vecdot"),
    "cross": lambda xp, a, b: xp.cross(xp.resize(a, 3), xp.resize(b, 3)),
    "choose": lambda xp, a, b: xp.choose([0, 1], [a, b]),
    "select": lambda xp, a, b: xp.select([np.ones(2, bool)] * 2, [a, b]),
    "interp": lambda xp, a, b: xp.interp(a, a, b),
    "trapezoid at points": lambda xp, a, b: xp.trapezoid(a, b),
    **named("tensordot", 1),
    **joining("block column_stack concat concatenate dstack stack vstack"),
}
# The length of the result depends on the values, so these really run.
COUNTING = named("""
    argwhere asarray_chkfinite flatnonzero nanargmax nanargmin poly real_if_close unique
    unique_values
""")
OF_NONE = {
    "empty": lambda xp: xp.empty(2),
    "zeros": lambda xp: xp.zeros(2),
    "ones": lambda xp: xp.ones(2),
    "eye": lambda xp: xp.eye(2),
    "identity": lambda xp: xp.identity(2),
    "tri": lambda xp: xp.tri(2),
    "arange": lambda xp: xp.arange(0, 1, 0.5),
    "arange of float32": lambda xp: xp.arange(np.float32(3)),
    "arange of int8": lambda xp: xp.arange(np.int8(3)),
    **named("bartlett blackman hamming hanning diag_indices tril_indices triu_indices", 3),
    "kaiser": lambda xp: xp.kaiser(3, 1),
    "indices": lambda xp: xp.indices((2,)),
    "logspace": lambda xp: xp.logspace(0, 1, 2),
    "geomspace": lambda xp: xp.geomspace(1, 2, 2),
    "no values": lambda xp: xp.asarray([]),
    "past int64": lambda xp: xp.asarray([2**63]),
    "past int64 and negative": lambda xp: xp.asarray([2**63, -1]),
    "bincount": lambda xp: xp.bincount([0, 1], np.ones(2, "float32")),
    "random": lambda xp: xp.random.default_rng(0).random(2),
    "standard_normal": lambda xp: xp.random.default_rng(0).standard_normal(2),
    "uniform": lambda xp: xp.random.default_rng(0).uniform(size=2),
    "normal": lambda xp: xp.random.default_rng(0).normal(np.ones(2, "float32")),
    "choice": lambda xp: xp.random.default_rng(0).choice([0.5, 1.5], 2),
}
# These give no array, give views or indices, or are told their dtype.
OTHERS = """
    allclose array_equal array_split astype broadcast_arrays broadcast_shapes can_cast dsplit finfo
    from_dlpack hsplit iinfo isdtype nonzero put_along_axis ravel_multi_index split unique_all
    unique_counts unique_inverse unravel_index unstack vsplit
    array2string array_equiv array_repr array_str common_type copyto einsum_path fill_diagonal
    frombuffer fromfile fromiter fromstring genfromtxt iscomplexobj isfortran isrealobj isscalar ix_
    load loadtxt may_share_memory min_scalar_type ndim nditer place put putmask save savetxt savez
    savez_compressed shape shares_memory show_config size diag_indices_from tril_indices_from
    triu_indices_from mask_indices trim_zeros
"""
# These take functions or need true values, and their own tests compare their dtypes.
OTHERS += """
    apply_along_axis apply_over_axes compress digitize extract fromfunction histogram2d
    histogram_bin_edges histogramdd intersect1d matvec packbits piecewise polydiv polyfit polymul
    roots row_stack setdiff1d setxor1d union1d unpackbits vecmat
"""


@pytest.fixture
def dry(monkeypatch):
    """Ops are lowered and launch nothing, since pipelines are slow to make."""
    monkeypatch.setattr(Plan, "launch", lambda *args, **options: None)


def outcome(function, xp, operands):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = function(xp, *operands)
    except TypeError:
        return "TypeError"
    if isinstance(result, tuple):
        return str([each.dtype for each in result])
    return str(result if isinstance(result, np.dtype) else result.dtype)


def assert_like_numpy(function, cases):
    wrong = []
    for case in cases:
        hosts, ours = zip(*case, strict=True) if case else ((), ())
        got, want = outcome(function, vk, ours), outcome(function, np, hosts)
        if got != want:
            wrong.append((hosts, got, want))
    assert wrong == []


def arrays(shape):
    return [(np.ones(shape, name), vk.asarray(np.ones(shape, name))) for name in DTYPES]


def test_the_tables_cover_the_namespace():
    covered = {*OF_ONE, *OF_TWO, *OF_TWO_ARRAYS, *COUNTING, *OF_NONE, *OTHERS.split(), "full"}
    assert FUNCTIONS - covered - UFUNCS.keys() == set()


@pytest.mark.parametrize("name", OF_ONE)
def test_functions_of_one_array(name, dry):
    assert_like_numpy(OF_ONE[name], zip(arrays((2, 2))))


@pytest.mark.parametrize("name", ["asarray", "sqrt", "mean", "negative", "zeros_like", "full"])
def test_functions_of_one_scalar(name, dry):
    function = {**OF_ONE, "full": lambda xp, x: xp.full(2, x)}[name]
    assert_like_numpy(function, [[(x, x)] for x in SCALARS])


@pytest.mark.parametrize("name", OF_TWO)
def test_functions_of_two_operands(name, dry):
    both, scalars = arrays(2), [(x, x) for x in SCALARS]
    pairs = [
        *itertools.product(both, both + scalars),
        *itertools.product(scalars[:4], both + scalars),
    ]
    assert_like_numpy(OF_TWO[name], pairs)


@pytest.mark.parametrize("name", OF_TWO_ARRAYS)
def test_functions_of_two_arrays(name, dry):
    assert_like_numpy(OF_TWO_ARRAYS[name], itertools.product(arrays(2), repeat=2))


@pytest.mark.parametrize("name", COUNTING)
def test_functions_that_count(name):
    assert_like_numpy(COUNTING[name], [[([0.5, 0], [0.5, 0])]])


@pytest.mark.parametrize("name", OF_NONE)
def test_creation(name):
    assert_like_numpy(OF_NONE[name], [[]])


@pytest.mark.parametrize("name", ["equal", "not_equal", "less", "greater_equal"])
@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_uint64_compares_exactly_with_signed_integers(name, signed):
    a, b = edge_values("uint64")[:, None], edge_values(signed)
    for pair in [(a, b), (b, a), (a, b[6]), (a[-1, 0], b), (a[-1, 0], b[6])]:
        assert_same(getattr(vk, name)(*pair), getattr(np, name)(*pair))


PROGRAMS = {
    "physical units": lambda np: 2 * 6.626e-34 * np.linspace(1e14, 6e14, 3) / 3e8**2,
    "a step count": lambda np: np.ceil(0.07 / 0.01),
    "timestamps": lambda np: np.asarray([1_700_000_000, 1_700_000_030]) - 1.7e9,
    "an integer against a float": lambda np: np.asarray([2**24 + 1], "int32") > 2.0**24,
    "an integer against float32": lambda np: np.asarray([2**24 + 1]) == np.ones(1, "f4") * 2**24,
    "a strong scalar": lambda np: np.asarray([0.1], "float32") > np.asarray(0.1).dtype.type(0.1),
    "a weak scalar": lambda np: np.asarray([0.1], "float32") > 0.1,
    "a mean": lambda np: np.mean([2**40 + 1, 2**40 + 2]),
    "a median": lambda np: np.median([2**40 + 1, 2**40 + 2]),
    "a quotient": lambda np: np.asarray([1], "int8") / 300,
    "mixed signs": lambda np: np.asarray([2**63], "uint64") + np.asarray([-2048]),
    "a product": lambda np: np.asarray([[2**24 + 1]], "int32") @ np.ones(1, "float32"),
    "a search": lambda np: np.searchsorted(np.asarray([0.1], "float32"), 0.1, "right"),
    "a member": lambda np: np.isin(np.asarray([2**24 + 1]), [2.0**24]),
    "a member of mixed sign": lambda np: np.isin(
        np.asarray([2**60, 2**60 + 1, 2**64 - 1], "uint64"), np.asarray([2**60, -1])
    ),
    "closeness": lambda np: np.isclose(np.asarray([2**24 + 1]), 0, 0, 2**24),
    "weights": lambda np: np.bincount([0, 0], np.asarray([2**24, 1], "float32")),
    "a range": lambda np: np.arange(1, 2, 0.1),
    "a range of integers": lambda np: np.arange(-3, 3, 0.5, dtype=int),
    "a range of truncated integers": lambda np: np.arange(0.9, 8, 1.5, dtype="int8"),
    "spaced values": lambda np: np.linspace(0.1, 0.7, 13),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_values_are_numpys_too(name):
    assert_same(PROGRAMS[name](vk), PROGRAMS[name](np))
