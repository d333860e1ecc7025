"""Run an ONNX model, and print its inputs, its outputs and its timing."""

import argparse
import importlib
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np

from vkops._dtypes import category_of, is_floating


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="[NAME=]FILE.npy",
        help="inputs, in the model's order or by name; those left out are made up",
    )
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="NAME=SIZE",
        help="the size of a dynamic axis in made-up inputs (default: as in given inputs, or 1)",
    )
    parser.add_argument(
        "--precision", choices=["float32", "float16", "bfloat16"], default="float32"
    )
    parser.add_argument("--repeat", type=int, default=10, help="timed runs (default: 10)")


def run(args: argparse.Namespace) -> int:
    # Only this command needs the onnx package.
    runtime = importlib.import_module("vkops.onnx")
    start = time.perf_counter()
    session = runtime.InferenceSession(args.model, precision=args.precision)
    loading = time.perf_counter() - start

    edges = session.get_inputs()
    feeds = _given(args.inputs, [edge.name for edge in edges])
    sizes = {
        axis: size
        for edge in edges
        if edge.name in feeds
        for axis, size in zip(edge.shape, feeds[edge.name].shape, strict=False)
        if isinstance(axis, str)
    }
    sizes |= _sizes(args.dim, {axis for x in edges for axis in x.shape if isinstance(axis, str)})
    for edge in edges:
        origin = "" if edge.name in feeds else ", made up"
        if origin:
            feeds[edge.name] = _made_up(edge, sizes)
        print(f"input  {edge.name}: {_summary(feeds[edge.name])}{origin}")

    seconds = []
    for _ in range(2 + max(args.repeat, 1)):
        start = time.perf_counter()
        results = session.run(None, feeds)
        seconds.append(time.perf_counter() - start)
    for edge, result in zip(session.get_outputs(), results, strict=True):
        print(f"output {edge.name}: {_summary(result)}")
    print(
        f"load {loading:.2f} s, first run {seconds[0]:.2f} s, trace {seconds[1]:.2f} s, "
        f"then {statistics.median(seconds[2:]) * 1e3:.3f} ms a run (median of {len(seconds) - 2})"
    )
    return 0


def _given(arguments: list[str], names: list[str]) -> dict[str, Any]:
    if len(arguments) > len(names):
        raise ValueError(f"{len(arguments)} inputs are given, but the model takes {names}")
    feeds = {}
    for default, argument in zip(names, arguments, strict=False):
        named = "=" in argument and not Path(argument).exists()
        name, path = argument.split("=", 1) if named else (default, argument)
        if name in feeds:
            raise ValueError(f"the input {name!r} is given twice")
        try:
            with open(path, "rb") as file:
                feeds[name] = np.lib.format.read_array(file)
        except ValueError as error:
            raise ValueError(f"{path} is not an array saved by numpy.save: {error}") from None
    return feeds


def _sizes(arguments: list[str], axes: set[str]) -> dict[str, int]:
    pairs = [each.rpartition("=") for each in arguments]
    if not all(axis in axes and size.isdecimal() for axis, _, size in pairs):
        raise ValueError(f"--dim takes NAME=SIZE, where the model's axes are {sorted(axes)}")
    return {axis: int(size) for axis, _, size in pairs}


def _made_up(edge: Any, sizes: dict[str, int]) -> Any:
    """Normal floats, or else ones, which are valid as tokens and as masks."""
    if edge.type.startswith("optional"):
        return None
    shape = [axis if isinstance(axis, int) else sizes.get(axis, 1) for axis in edge.shape]
    dtype = np.dtype(edge._dtype or "float32")
    values = (
        np.random.default_rng(0).standard_normal(shape) if is_floating(dtype) else np.ones(shape)
    )
    return [values.astype(dtype)] if "seq" in edge.type else values.astype(dtype)


def _summary(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return "absent" if value is None else f"a sequence of {len(value)}"
    ranged = value.size and category_of(value.dtype) in "fiu"
    span = f", from {value.min().item():.4g} to {value.max().item():.4g}" if ranged else ""
    return f"{value.dtype} {list(value.shape)}{span}"
