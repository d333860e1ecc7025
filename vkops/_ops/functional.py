"""Applying users' functions to the elements, the lines or some parts of arrays."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, as_scalar, device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, as_dtype, bool_
from vkops._kernels.batching import batched
from vkops._layout import Shape, ShapeLike, as_axis, as_ints, broadcast_shapes, is_sequence
from vkops._ops.creation import asarray, empty, zeros_like
from vkops._ops.joining import concat
from vkops._ops.manipulation import broadcast_to, expand_dims, moveaxis, ravel, reshape
from vkops._ops.python_numbers import call_on_numbers, converted
from vkops._promotion import type_of
from vkops._runtime.device import Device
from vkops._tracing import is_tracing

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise", "vectorize"]

# For each argument or result, the names of its core axes.
_Cores: TypeAlias = list[list[str]]
# The user's function of the arrays' elements, with its results as a tuple.
_Call: TypeAlias = Callable[..., tuple[Any, ...]]

_CORES = r"\((\w+(,\w+)*)?\)(,\((\w+(,\w+)*)?\))*"


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Where each condition holds, its function of those elements of `x`, or its constant.

    A later condition wins. One more function serves where none holds; without it the result is 0
    there. A function gets `args` and `kw` too, and makes this wait for the device.
    """
    array = as_array(x, device_of((x, condlist)))
    is_single = not is_sequence(condlist) or (array.ndim and not is_sequence(condlist[0]))
    masks = asarray([condlist] if is_single else condlist, bool_, device=array.device)
    if len(funclist) == len(masks) + 1:
        masks = concat([masks, ~masks.any(0, keepdims=True)])
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: {len(masks)} conditions need as many functions or one more, "
            f"not {len(funclist)}"
        )
    result = zeros_like(array)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := array[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result


def apply_over_axes(func: Callable[..., ArrayLike], a: ArrayLike, axes: ShapeLike) -> Array:
    """`a = func(a, axis)` for each axis in turn. An axis that it removes is kept, with size 1."""
    x = as_array(a)
    for axis in [as_axis(each, x.ndim, "apply_over_axes") for each in as_ints(axes)]:
        result = as_array(func(x, axis), x.device)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(f"apply_over_axes: the function gave {result.shape} for {x.shape}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: SupportsIndex, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """`func1d(line, *args, **kwargs)` of each line along an axis, in place of that axis.

    The first result sets the shape and the dtype. The function is called once for all lines if it
    has no side effects and reads no values, and otherwise for each.
    """
    x = as_array(arr)
    along = as_axis(axis, x.ndim, "apply_along_axis")
    lines = moveaxis(x, along, -1)
    if 0 in lines.shape[:-1]:
        raise ValueError(f"apply_along_axis: shape {x.shape} has no lines along axis {along}")

    def call(line: Array) -> list[Array]:
        return [as_array(func1d(line, *args, **kwargs), line.device)]

    (result,) = _mapped(call, [lines], lines.shape[:-1])
    added = range(x.ndim - 1, result.ndim)
    return moveaxis(result, added, range(along, along + len(added)))


def _mapped(call: Callable[..., list[Array]], arrays: Sequence[Array], batch: Shape) -> list[Array]:
    """The results for each index into the leading axes, `batch`."""
    if math.prod(batch) > 1 and (whole := batched(call, arrays, batch)) is not None:
        return whole
    outputs: list[Array] = []
    for index in itertools.product(*map(range, batch)):
        results = call(*(x[index] for x in arrays))
        outputs = outputs or [empty((*batch, *x.shape), x.dtype, device=x.device) for x in results]
        for output, result in zip(outputs, results, strict=True):
            output[index] = result
    return outputs


class vectorize:
    """A function of scalars, made one of arrays that broadcast.

    It is called once for all elements if it has no side effects and reads no values, and otherwise
    for each. Its numbers stay on the device, and follow Python's rules.
    Without `pyfunc`, this is a decorator.

    Args:
        pyfunc: The function. It may return a tuple.
        otypes: The results' dtypes, as a list or a string of codes. By default they are those of
            an extra call, on the first elements.
        doc: The docstring, if not that of the function.
        excluded: The positions and the names of arguments that are passed as they are.
        cache: Whether that extra call also serves for the first elements.
        signature: For a function of arrays, their axes, as in "(m,n),(n)->(m)".
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: str | Iterable[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if not (pyfunc is None or callable(pyfunc)):
            raise TypeError("vectorize: pyfunc must be callable; a decorator takes only keywords")
        if isinstance(otypes, str) and not set(otypes) <= set(np.typecodes["All"]):
            raise ValueError(f"vectorize: otypes {otypes!r} is not a string of dtypes' codes")
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = self.__doc__ if doc is None else doc
        self.pyfunc, self.cache, self.signature, self._doc = pyfunc, cache, signature, doc
        self.otypes = otypes if otypes is None or isinstance(otypes, str) else list(otypes)
        self.excluded = set(excluded or ())
        self._cores = None if signature is None else _parsed(signature)

    @property
    def _dtypes(self) -> list[DType] | None:
        return None if self.otypes is None else [as_dtype(each) for each in self.otypes]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (function := self.pyfunc) is None:
            (decorated,) = args
            options = self.otypes, self._doc, self.excluded, self.cache, self.signature
            return vectorize(decorated, *options)
        given: dict[Any, Any] = dict(enumerate(args)) | kwargs
        mapped = {key: value for key, value in given.items() if key not in self.excluded}
        if not mapped:
            return function(*args, **kwargs)
        device = device_of(given.values())
        arrays = {key: as_array(x, device) for key, x in mapped.items() if _is_array(x)}
        others = {key: x for key, x in mapped.items() if key not in arrays}

        def call(scalars: dict[Any, Any], *elements: Any) -> tuple[Any, ...]:
            values = given | scalars | dict(zip(arrays, elements, strict=True))
            positional = [values.pop(place) for place in range(len(args))]
            returned = function(*positional, **values)
            return returned if isinstance(returned, tuple) else (returned,)

        typed = functools.partial(call, {k: _numpy_scalar(x, device) for k, x in others.items()})
        if self._cores:
            results = self._by_cores(typed, [*map(arrays.get, mapped)], *self._cores, device)
        else:
            plain = {key: x.item() if isinstance(x, np.generic) else x for key, x in others.items()}
            results = self._elementwise(
                typed, functools.partial(call, plain), [*arrays.values()], device
            )
        return results[0] if len(results) == 1 else tuple(results)

    def _elementwise(
        self, probe: _Call, call: _Call, arrays: Sequence[Array], device: Device
    ) -> list[Array]:
        """As in NumPy, the call for the dtypes gets NumPy's scalars, and the others Python's."""
        shape, wanted = broadcast_shapes("vectorize", *(x.shape for x in arrays)), self._dtypes
        if 0 in shape:
            return [empty(shape, dtype, device=device) for dtype in _needed(wanted)]
        rows = []
        if wanted is None:
            corners = [x[(0,) * x.ndim] for x in arrays]
            first = probe(*corners)
            # Beside an array, NumPy's float64 scalars follow the float32 rule.
            wanted = [as_arrays(np.empty(0, bool), *corners, x)[-1].dtype for x in first]
            rows = [first] if self.cache else []
        dtypes, wide = wanted, [broadcast_to(x, shape) for x in arrays]

        def stored(values: Sequence[Any]) -> list[Any]:
            pairs = _paired(values, dtypes)
            return [converted(x, dtype) if isinstance(x, Array) else x for x, dtype in pairs]

        def traced(*numbers: Array) -> list[Array]:
            return _results(stored(call(*numbers)), dtypes, device)

        results = None
        if math.prod(shape) > 1 or (arrays and is_tracing()):
            results = batched(functools.partial(call_on_numbers, traced), wide, shape)
        if results is None:
            columns, rest = [ravel(x) for x in wide], range(len(rows), math.prod(shape))
            rows += [call_on_numbers(call, *(x[i] for x in columns)) for i in rest]
            flat = _results([*zip(*map(stored, rows), strict=True)], dtypes, device)
            results = [reshape(x, (*shape, *x.shape[1:])) for x in flat]
        if any(x.shape != shape for x in results):
            raise ValueError("vectorize: a function that returns arrays needs a signature")
        return results

    def _by_cores(
        self,
        call: _Call,
        arguments: Sequence[Array | None],
        inputs: _Cores,
        outputs: _Cores,
        device: Device,
    ) -> list[Array]:
        """Maps over the axes before those that the signature names. None is a host scalar."""
        if len(arguments) != len(inputs):
            raise TypeError(f"vectorize: got {len(arguments)} arguments for {self.signature!r}")
        sizes: dict[str, int] = {}
        pairs = list(zip(arguments, inputs, strict=True))
        outer = [_outer(() if x is None else x.shape, core, sizes) for x, core in pairs]
        batch = broadcast_shapes("vectorize", *outer)
        if 0 in batch:
            if not all(name in sizes for core in outputs for name in core):
                raise ValueError("vectorize: with no elements, the results' sizes are unknown")
            return [
                empty((*batch, *(sizes[name] for name in core)), dtype, device=device)
                for core, dtype in zip(outputs, _needed(self._dtypes), strict=True)
            ]

        def checked(*parts: Array) -> list[Array]:
            # A copy, since a trace would take a change to `sizes` for a side effect.
            results, known = _results(call(*parts), self._dtypes, device), dict(sizes)
            if len(results) != len(outputs) or any(
                _outer(x.shape, core, known) for x, core in zip(results, outputs, strict=True)
            ):
                shapes = [x.shape for x in results]
                raise ValueError(f"vectorize: results of shapes {shapes} for {self.signature!r}")
            return results

        arrays = [
            broadcast_to(x, (*batch, *(sizes[name] for name in core)))
            for x, core in pairs
            if x is not None
        ]
        return _mapped(checked, arrays, batch)


def _outer(shape: Shape, core: Sequence[str], sizes: dict[str, int]) -> Shape:
    """The axes before the named ones, whose sizes are noted, and must agree with those known."""
    count = len(shape) - len(core)
    named = zip(core, shape[count:], strict=True)
    if count < 0 or any(sizes.setdefault(name, size) != size for name, size in named):
        raise ValueError(
            f"vectorize: shape {shape} does not end in ({','.join(core)}), given {sizes}"
        )
    return shape[:count]


def _is_array(value: object) -> bool:
    is_scalar = issubclass(type_of(value), (np.generic, int, float))
    return not is_scalar and (
        isinstance(value, (list, tuple, range)) or hasattr(value, "__array__")
    )


def _numpy_scalar(value: Any, device: Device) -> Any:
    kind = type_of(value)
    is_number = kind in (bool, int, float, complex)
    return as_scalar(value, rule_of(device).of_number(kind)) if is_number else value


def _results(values: Sequence[Any], dtypes: Sequence[DType] | None, device: Device) -> list[Array]:
    if dtypes is None:
        return [as_array(x, device) for x in values]
    return [asarray(x, dtype, device=device) for x, dtype in _paired(values, dtypes)]


def _paired(values: Sequence[Any], dtypes: Sequence[DType]) -> Iterable[tuple[Any, DType]]:
    if len(values) != len(dtypes):
        raise ValueError(f"vectorize: the function gave {len(values)} results, not {len(dtypes)}")
    return zip(values, dtypes, strict=True)


def _needed(dtypes: list[DType] | None) -> list[DType]:
    if dtypes is None:
        raise ValueError("vectorize: with no elements to call the function on, it needs otypes")
    return dtypes


def _parsed(signature: str) -> tuple[_Cores, _Cores]:
    text = "".join(signature.split())
    if not re.fullmatch(f"{_CORES}->{_CORES}", text):
        raise ValueError(f"vectorize: {signature!r} is not a signature such as '(m,n),(n)->(m)'")
    sides = [re.findall(r"\(.*?\)", side) for side in text.split("->")]
    inputs, outputs = ([re.findall(r"\w+", core) for core in side] for side in sides)
    return inputs, outputs
