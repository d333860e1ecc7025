"""Run every family of kernels against NumPy, on this machine's driver."""

import argparse
import importlib
import pkgutil
import time
import traceback
from pathlib import Path

import numpy as np

import vkops as vk
from vkops._cli import checks
from vkops._cli.report import write_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("families", nargs="*", help=f"any of {', '.join(_families())}")
    parser.add_argument(
        "--verbose", action="store_true", help="print each check as it ends, and tracebacks"
    )
    parser.add_argument(
        "--report",
        metavar="FILE",
        type=Path,
        help="write a file to attach to a bug report; it holds no personal paths or user names",
    )


def run(args: argparse.Namespace) -> int:
    if unknown := set(args.families).difference(_families()):
        raise ValueError(f"no family {', '.join(unknown)}; choose from {', '.join(_families())}")
    if args.report:
        return write_report(args.report, args.families or _families())
    device = vk.default_device()
    print(f"Checking {device.name} ({device.driver})")
    failed = 0
    for family in args.families or _families():
        start, passed, problems = time.perf_counter(), 0, []
        module = importlib.import_module(f"{checks.__name__}.{family}")
        try:
            with np.errstate(all="ignore"):
                for check in module.checks():
                    if problem := check.problem():
                        problems.append(f"{check.name}: {problem}")
                    else:
                        passed += 1
                    if args.verbose:
                        print(f"    {check.name}: {problem or 'passed'}", flush=True)
        except Exception as error:  # a driver's fault in one family says nothing of the others
            problems.append(f"{type(error).__name__}: {error}")
            if args.verbose:
                print(traceback.format_exc(), end="")
        verdict = f"{len(problems)} FAILED, {passed} passed" if problems else f"{passed} passed"
        print(f"  {family:<16}{verdict:<24}{time.perf_counter() - start:5.1f} s", flush=True)
        for problem in problems:
            print(f"    {problem}")
        failed += len(problems)
    print(f"{failed} checks FAILED" if failed else "All results match NumPy's.")
    return bool(failed)


def _families() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(checks.__path__)]
