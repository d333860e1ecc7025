"""Inference, with ONNX Runtime's interface."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

import vkops as vk
from vkops._dtypes import as_dtype, float32, is_floating
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import is_tracing
from vkops.onnx._building import build_graph
from vkops.onnx._edges import ModelMetadata, NodeArg, checked, metadata_of, with_float_type
from vkops.onnx._mixed_precision.rewriting import (
    in_mixed_precision,
    narrow_constants,
    only_narrowed,
)
from vkops.onnx._mixed_precision.running import Float16Program
from vkops.onnx._optimizing import optimized, pin_constants
from vkops.onnx._program import Program
from vkops.onnx._reading import Source, read_model
from vkops.onnx._values import Placement, Value

# From this version of the format on, a weight that is listed as an input may be fed.
_OVERRIDES_SINCE = 4
_REMEMBERED_SELECTIONS = 8


class InferenceSession:
    """An optimized ONNX model on a device. Threads may share one.

    Args:
        path_or_bytes: The model's file, or its contents.
        sess_options: Ignored, like the next two, so that calls written for ONNX Runtime work.
        providers: Ignored.
        provider_options: Ignored.
        precision: With "float16" or "bfloat16", the model's float32 tensors are kept in that dtype,
            but for those that need more range or digits. Its inputs and outputs keep their dtypes.
        device: Where it runs; the default device if None.

    Raises:
        ModelError: The file, or a weight file, is missing parts or is not valid.
        UnsupportedModelError: The model has ops or types that vkops lacks.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        precision: Literal["float32", "float16", "bfloat16"] = "float32",
        device: DeviceLike = None,
    ) -> None:
        if precision not in ("float32", "float16", "bfloat16"):
            raise ValueError(
                f"precision must be 'float32', 'float16' or 'bfloat16', not {precision!r}"
            )
        model, path = read_model(path_or_bytes)
        self._metadata = metadata_of(model)
        narrow = self._narrow = None if precision == "float32" else as_dtype(precision)
        placement = self._placement = Placement(as_device(device))
        graph = build_graph(model, path, placement.device)
        if model.ir_version < _OVERRIDES_SINCE:
            graph.inputs = [each for each in graph.inputs if each.name not in graph.constants]
        placement.expect(graph.dtypes())
        self._inputs = {each.name: each for each in with_float_type(graph.inputs, graph.dtypes())}
        self._outputs = {each.name: each for each in graph.outputs}
        defaults = self._defaults = {
            name: placement.settled(graph.constants.pop(name))
            for name in self._inputs
            if name in graph.constants
        }
        with vk.no_grad(), vk.set_default_dtype("float32"):
            graph = optimized(graph, placement)
            if narrow is not None:
                graph = in_mixed_precision(
                    graph, narrow, defaults=defaults, weights={}, narrow_outputs=False
                )
                narrow_constants(graph, narrow)
                for name, value in defaults.items():
                    if value.dtype == float32 and only_narrowed(graph, name):
                        defaults[name] = value.astype(narrow)
            pin_constants(graph, placement)
        # The nodes that were folded have run, and will not run again.
        self._raise_faults()
        placement.may_fault = False
        outputs = dict(zip((each.name for each in model.graph.output), graph.outputs, strict=True))
        kind = Float16Program if precision == "float16" else Program
        self._program = functools.lru_cache(_REMEMBERED_SELECTIONS)(
            lambda names: kind(graph.pruned(outputs[name] for name in names), placement)
        )

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default, in the model's order."""
        return [each for name, each in self._inputs.items() if name not in self._defaults]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default in the model."""
        return [self._inputs[name] for name in self._defaults]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the model's order."""
        return list(self._outputs.values())

    def get_modelmeta(self) -> ModelMetadata:
        """The model's description, and its table of such things as class names."""
        return self._metadata

    def get_providers(self) -> list[str]:
        """The one provider, whichever were asked for."""
        return ["VulkanExecutionProvider"]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        """The named outputs, or all of them if None. `run_options` is ignored.

        They are vkops arrays if any input is one, and otherwise NumPy arrays.

        Raises:
            IndexError: An index is out of range.
            OverflowError: A value does not fit in float16, with that precision, or in int32, on a
                device without int64.
        """
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list of names, such as [{output_names!r}]")
        if not isinstance(input_feed, Mapping):
            raise TypeError(
                f"input_feed must map the names {[each.name for each in self.get_inputs()]} to "
                f"arrays, and is of type {type(input_feed).__name__}"
            )
        names = tuple(output_names or self._outputs)
        for kind, given, known in (
            ("output", names, self._outputs),
            ("input", input_feed, self._inputs),
        ):
            if unknown := [name for name in given if name not in known]:
                raise ValueError(f"the model has no {kind} {unknown[0]!r}; it has {list(known)}")
        inputs = [
            self._defaults[name]
            if name in self._defaults and name not in input_feed
            else checked(each, input_feed.get(name), self._placement, self._narrow)
            for name, each in self._inputs.items()
        ]
        on_device = any(map(_is_on_device, input_feed.values()))
        try:
            # Under this rule, integers that meet floats do not bring float64.
            with vk.no_grad(), vk.set_default_dtype("float32"):
                results = self._program(names)(inputs, {}, replay=True)
                return [
                    self._exported(self._outputs[name], result, on_device)
                    for name, result in zip(names, results, strict=True)
                ]
        finally:
            self._raise_faults()

    def _raise_faults(self) -> None:
        """Results that stay on the device, or never were there, would not wait for an error."""
        if self._placement.may_fault and not is_tracing():
            vk.synchronize(self._placement.device)

    def _exported(self, edge: NodeArg, value: Value, on_device: bool) -> Any:
        """A result in memory of its own, and in the dtype that the model declares."""
        if value is None:
            return None
        if isinstance(value, list):
            return [self._exported(edge, each, on_device) for each in value]
        dtype = value.dtype
        if edge._dtype is not None and (
            dtype == self._placement.stored(edge._dtype)
            or (self._narrow is not None and is_floating(dtype) and is_floating(edge._dtype))
        ):
            dtype = edge._dtype
        if on_device:
            value = value if isinstance(value, vk.Array) else self._placement.upload(value)
            return value.astype(dtype if is_floating(dtype) else value.dtype)
        if isinstance(value, np.ndarray):
            return value.astype(dtype)
        return np.asarray(value.astype(dtype, copy=False) if is_floating(dtype) else value, dtype)


def _is_on_device(feed: Any) -> bool:
    first = feed[0] if isinstance(feed, (list, tuple)) and feed else feed
    return isinstance(first, vk.Array)
