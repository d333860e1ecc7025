"""Checks a case against NumPy, then times it in each library."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.case import Case, Prepared, Run, SelfTimed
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
    if isinstance(run(), SelfTimed):
        return statistics.median(float(run().seconds) for _ in range(3))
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


def measure(case: Case, libraries: dict[str, Library], check: bool) -> dict[str, float]:
    """Seconds per call for each library that has the case. A wrong result raises."""
    seconds = {}
    ours = bind(case, case.vkops, libraries["vkops"])
    if check:
        reference = bind(case, case.numpy, libraries["numpy"])
        start = time.perf_counter()
        want = reference()
        elapsed = time.perf_counter() - start
        if not (case.check or functools.partial(matches, tolerance=case.tolerance))(ours(), want):
            raise ArithmeticError("the result differs from NumPy's")
        # A long NumPy run is timed once.
        seconds["numpy"] = want.seconds if isinstance(want, SelfTimed) else elapsed
        if elapsed < ROUND_SECONDS:
            seconds["numpy"] = seconds_per_call(reference, libraries["numpy"].wait)
    seconds["vkops"] = seconds_per_call(ours, libraries["vkops"].wait)
    for name, run in case.peers.items():
        if library := libraries.get(name.partition(".")[0]):
            seconds[name] = seconds_per_call(bind(case, run, library), library.wait)
    return seconds
