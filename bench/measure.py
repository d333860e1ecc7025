"""Checks a case against NumPy, then times it in each library."""

import functools
import gc
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, Run, SelfTimed, noise
from bench.libraries import Library

# Clocks ramp up, so a figure is the median of several rounds, after as long a warm-up.
ROUND_SECONDS = 0.02
ROUNDS = 5


def timed(run: Callable[[], Any], wait: Callable[[], Any], calls: int) -> float:
    """Seconds for each of several calls in a row, with one wait at the end."""
    start = time.perf_counter()
    for _ in range(calls):
        run()
    wait()
    return (time.perf_counter() - start) / calls


def seconds_per_call(run: Callable[[], Any], wait: Callable[[], Any]) -> float:
    if isinstance(first := run(), SelfTimed):
        return statistics.median(float(each.seconds) for each in (first, run(), run()))
    del first
    wait()
    calls = 1
    while (each := timed(run, wait, calls)) * calls < ROUND_SECONDS:
        calls = min(8 * calls, int(1.2 * ROUND_SECONDS / each) + 1)
    return statistics.median(timed(run, wait, calls) for _ in range(ROUNDS))


def bind(case: Case, run: Run, library: Library) -> Callable[[], Any]:
    inputs = case.inputs if case.on_host else [library.upload(each) for each in case.inputs]
    return run.prepare(*inputs) if isinstance(run, Prepared) else functools.partial(run, *inputs)


def matches(ours: Any, reference: Any, tolerance: float) -> bool:
    if isinstance(reference, SelfTimed):
        return matches(ours.value, reference.value, tolerance)
    if isinstance(reference, tuple):
        return all(matches(a, b, tolerance) for a, b in zip(ours, reference, strict=True))
    got, want = np.asarray(ours), np.asarray(reference)
    if got.shape != want.shape or not tolerance:
        return np.array_equal(got, want)
    return bool(np.abs(got - want).max() <= tolerance * np.abs(want).max())


def copy_bandwidth(full: bool) -> float:
    """Bytes read and written per second by a plain copy on the device."""
    x = vk.asarray(noise(1 << (26 if full else 18)))
    return 2 * x.nbytes / seconds_per_call(lambda: vk.asarray(x, copy=True), vk.synchronize)


def check_against_numpy(case: Case, result: Any, numpy: Library) -> dict[str, float]:
    """NumPy's seconds per call, if it has the case. Raises if `result` is wrong."""
    if case.numpy is None:
        if not (case.check and case.check(result, None)):
            raise ArithmeticError("the result fails its check")
        return {}
    reference = bind(case, case.numpy, numpy)
    start = time.perf_counter()
    want = reference()
    elapsed = time.perf_counter() - start
    if not (case.check or functools.partial(matches, tolerance=case.tolerance))(result, want):
        raise ArithmeticError("the result differs from NumPy's")
    if elapsed < ROUND_SECONDS:
        return {"numpy": seconds_per_call(reference, numpy.wait)}
    # A long NumPy run is timed once.
    return {"numpy": want.seconds if isinstance(want, SelfTimed) else elapsed}


def measure(
    case: Case, libraries: dict[str, Library], check: bool, turn: AbstractContextManager[Any]
) -> dict[str, float]:
    """Seconds per call for each library that has the case, timed while holding `turn`."""
    seconds: dict[str, float] = {}
    ready = {}
    for name, run in {"vkops": case.vkops, **case.peers}.items():
        if library := libraries.get(name.partition(".")[0]):
            bound = bind(case, run, library)
            ready[name] = bound, library.wait
            # The first call compiles.
            result = bound()
            library.wait()
            if check and name == "vkops":
                seconds |= check_against_numpy(case, result, libraries["numpy"])
            del result
    with turn:
        return seconds | {name: seconds_per_call(*each) for name, each in ready.items()}


def peak_bytes(case: Case, libraries: dict[str, Library]) -> dict[str, int]:
    """For each library, the most memory in use during a call, with the inputs and the set-up's."""
    peaks = {}
    for name, run in {"vkops": case.vkops, **case.peers}.items():
        if (library := libraries.get(name.partition(".")[0])) and library.take_peak:
            gc.collect()
            library.take_peak()
            before = library.take_peak()
            bound = bind(case, run, library)
            for _ in range(2):
                library.take_peak()
                bound()
            peaks[name] = library.take_peak() - before
            del bound
    return peaks
