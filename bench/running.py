"""Runs one suite, in this process or in one of several that share the GPU."""

import contextlib
import importlib
import re
from typing import Any

from bench import report
from bench.libraries import available
from bench.measure import measure, peak_bytes
from bench.report import Outcome

_turn: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()


def take_turns(lock: contextlib.AbstractContextManager[Any]) -> None:
    """Make this process hold `lock` while it times work on the GPU."""
    global _turn
    _turn = lock


def run_suite(suite: str, pattern: str, full: bool, check: bool, bandwidth: float) -> Outcome:
    """Measure the cases whose names match, and print each as it ends."""
    libraries, (rows, failures) = available(), Outcome([], [])
    for case in importlib.import_module(f"bench.suites.{suite}").cases(full):
        if not re.search(pattern, case.name):
            continue
        try:
            seconds = measure(case, libraries, check, _turn)
            peaks = peak_bytes(case, libraries) if case.memory else {}
        except Exception as error:  # one broken case must not cost the whole run
            failures.append(f"{case.name}: {type(error).__name__}: {error}")
            print(f"FAILED: {failures[-1]}", flush=True)
            continue
        rows.append(report.make_row(case, seconds, rows, bandwidth))
        print(report.table_line(rows[-1]), flush=True)
        if case.memory:
            rows.append(report.memory_row(case.name, case.memory, peaks))
            print(report.table_line(rows[-1]), flush=True)
    for mean in report.group_means(rows):
        rows.append(mean)
        print(report.table_line(mean), flush=True)
    for library in libraries.values():
        library.free()
    return Outcome(rows, failures)
