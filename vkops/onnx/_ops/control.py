"""Ops that run a subgraph: If, Loop, Scan, and those that ONNX defines as functions."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

import vkops as vk
from vkops import Array
from vkops.onnx._edges import NodeArg
from vkops.onnx._ops.registry import Ints, Op, op
from vkops.onnx._values import Placement, Value, only


class Body(Protocol):
    outputs: Sequence[NodeArg]

    def __call__(self, *inputs: Value) -> list[Value]: ...


def defined_as_function(schema: Any) -> Op | None:
    """The op that runs ONNX's own definition, if it has one."""
    if not (schema.has_function or schema.has_context_dependent_function):
        return None
    return Op(schema.name, _call, place="any")


def _call(*inputs: Value, expand: Callable[..., list[Value]]) -> tuple[Value, ...]:
    return tuple(expand(*inputs))


@op("If", settings=["condition"])
def branch(condition: Any, *, then_branch: Body, else_branch: Body) -> tuple[Value, ...]:
    return tuple((then_branch if only(condition) else else_branch)())


@op("Loop", settings=["count", "condition"], alone=True)
def loop(
    count: Any = None, condition: Any = None, *state: Value, body: Body, placement: Placement
) -> tuple[Value, ...]:
    """As in ONNX Runtime, the body's condition counts even if no first one is given."""
    going, rows = condition is None or only(condition), []
    for index in itertools.count() if count is None else range(only(count)):
        if not going:
            break
        more, *results = body(np.array(index, np.int64), np.array(True), *state)
        state = tuple(results[: len(state)])
        rows.append(results[len(state) :])
        going = more.item()
    return *state, *_stacked(rows, body.outputs[1 + len(state) :], placement)


def _stacked(
    rows: list[list[Value]], edges: Sequence[NodeArg], placement: Placement
) -> list[Array]:
    """Each output of the iterations as one tensor. With none, its shape is the declared one."""
    if rows:
        return [vk.stack(placement.on_device(list(each))) for each in zip(*rows, strict=True)]
    return [
        placement.on_device(
            np.empty(
                [0, *(n if isinstance(n, int) else 0 for n in edge.shape)], edge._dtype or "f4"
            )
        )
        for edge in edges
    ]


@op("Scan", since=9, alone=True)
def scan(
    *inputs: Array,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    placement: Placement,
) -> tuple[Value, ...]:
    if not 0 < num_scan_inputs <= len(inputs):
        raise ValueError(f"Scan: num_scan_inputs is {num_scan_inputs}, of {len(inputs)} inputs")
    state: Sequence[Value] = inputs[:-num_scan_inputs]
    lines = [
        vk.moveaxis(x, axis or 0, 0)[:: -1 if backward else 1]
        for x, axis, backward in itertools.zip_longest(
            inputs[-num_scan_inputs:], scan_input_axes, scan_input_directions
        )
    ]
    if len({len(each) for each in lines}) > 1:
        raise ValueError(f"Scan: its inputs have the lengths {[len(each) for each in lines]}")
    rows = []
    for elements in zip(*lines, strict=True):
        results = body(*state, *elements)
        state = results[: len(state)]
        rows.append(results[len(state) :])
    stacks = _stacked(rows, body.outputs[len(state) :], placement)
    return *state, *(
        vk.moveaxis(x[:: -1 if backward else 1], 0, axis or 0)
        for x, axis, backward in itertools.zip_longest(
            stacks, scan_output_axes, scan_output_directions
        )
    )


@op("Scan", since=8, settings=["lengths"], alone=True)
def batched_scan(
    lengths: Ints | None,
    *inputs: Array,
    body: Body,
    num_scan_inputs: int,
    directions: Ints = (),
    placement: Placement,
) -> tuple[Value, ...]:
    """Every tensor has a batch axis first, and outputs are padded past each sequence's length."""
    states, longest, rows = len(inputs) - num_scan_inputs, inputs[-1].shape[1], []
    for at, length in enumerate(lengths or [longest] * len(inputs[-1])):
        results = scan(
            *(x[at] for x in inputs[:states]),
            *(x[at, :length] for x in inputs[states:]),
            body=body,
            num_scan_inputs=num_scan_inputs,
            scan_input_directions=directions,
            placement=placement,
        )
        padded = (
            vk.pad(x, [(0, longest - len(x)), *[(0, 0)] * (x.ndim - 1)]) for x in results[states:]
        )
        rows.append([*results[:states], *padded])
    return tuple(_stacked(rows, body.outputs, placement))


@op("SequenceMap", alone=True)
def sequence_map(first: list[Array], *others: Value, body: Body) -> tuple[Value, ...]:
    lists = (x if isinstance(x, list) else [x] * len(first) for x in others)
    rows = [body(*elements) for elements in zip(first, *lists, strict=True)]
    return tuple([row[at] for row in rows] for at in range(len(body.outputs)))
