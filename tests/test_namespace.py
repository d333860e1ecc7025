import inspect

import pytest

import vkops as vk

# The names of the Array API standard, version 2025.12, by chapter.
STANDARD = {
    "constants": """
        e inf nan newaxis pi
    """,
    "creation": """
        arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones
        ones_like tril triu zeros zeros_like
    """,
    "data type": """
        astype can_cast finfo iinfo isdtype result_type
    """,
    "elementwise": """
        abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert
        bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign
        cos cosh divide equal exp expm1 floor floor_divide greater greater_equal hypot imag
        isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp logical_and
        logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal
        positive pow real reciprocal remainder round sign signbit sin sinh sqrt square subtract
        tan tanh trunc
    """,
    "indexing": """
        take take_along_axis
    """,
    "linear algebra": """
        matmul matrix_transpose tensordot vecdot
    """,
    "manipulation": """
        broadcast_arrays broadcast_shapes broadcast_to concat expand_dims flip moveaxis
        permute_dims repeat reshape roll squeeze stack tile unstack
    """,
    "searching": """
        argmax argmin count_nonzero nonzero searchsorted where
    """,
    "set": """
        isin unique_all unique_counts unique_inverse unique_values
    """,
    "sorting": """
        argsort sort
    """,
    "statistical": """
        cumulative_prod cumulative_sum max mean min prod std sum var
    """,
    "utility": """
        all any diff
    """,
    "dtypes": """
        bool complex64 complex128 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64
    """,
    "inspection": "__array_api_version__ __array_namespace_info__",
}
MEMBERS = """
    T __abs__ __add__ __and__ __array_namespace__ __bool__ __complex__ __dlpack__
    __dlpack_device__ __eq__ __float__ __floordiv__ __ge__ __getitem__ __gt__ __index__ __int__
    __invert__ __le__ __lshift__ __lt__ __matmul__ __mod__ __mul__ __ne__ __neg__ __or__ __pos__
    __pow__ __rshift__ __setitem__ __sub__ __truediv__ __xor__ device dtype mT ndim shape size
    to_device
"""


@pytest.mark.parametrize("chapter", STANDARD)
def test_every_name_of_the_standard_is_exported(chapter):
    assert [name for name in STANDARD[chapter].split() if not hasattr(vk, name)] == []


def test_the_array_has_every_member_of_the_standard():
    assert set(MEMBERS.split()).difference(dir(vk.Array)) == set()


def test_every_public_function_has_a_docstring():
    members = inspect.getmembers(vk, inspect.isfunction)
    members += inspect.getmembers(vk, lambda each: isinstance(each, vk.ufunc))
    members += inspect.getmembers(vk.Array, inspect.isfunction)
    assert [name for name, each in members if name[0] != "_" and not each.__doc__] == []


def test_an_array_leads_to_its_namespace():
    x = vk.zeros(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is vk
    assert vk.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match="not among"):
        x.__array_namespace__(api_version="2020.01")


def test_inspection():
    info = vk.__array_namespace_info__()
    assert info.default_device() is vk.zeros(1).device is info.devices()[vk.default_device().index]
    assert info.capabilities()["max dimensions"] == vk.zeros((1,) * 32).ndim
    assert sorted(info.dtypes()) == sorted(STANDARD["dtypes"].split())
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    defaults = [vk.asarray(value).dtype for value in (0.5, 1j, 1)] + [vk.argmax([1]).dtype]
    assert list(info.default_dtypes().values()) == defaults
