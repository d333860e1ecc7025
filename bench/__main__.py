"""Run the benchmarks, and write JSON, a table and a chart."""

import argparse
import functools
import multiprocessing
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import vkops as vk
from bench import report, suites
from bench.libraries import available
from bench.measure import copy_bandwidth
from bench.running import run_suite, take_turns

# Its figures are the host's, which other suites' work would disturb.
ALONE = "runtime"


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only cases that match")
    parser.add_argument("--small", action="store_true", help="small arrays, as on a CPU driver")
    parser.add_argument("--unchecked", action="store_true", help="leave NumPy out, for tuning")
    parser.add_argument(
        "--jobs", type=int, default=1, help="suites at a time; they time their work in turn"
    )
    parser.add_argument("--output", type=Path, default=Path("bench/results"))
    args = parser.parse_args()
    if unknown := set(args.suites).difference(known):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(known)}")

    device = vk.default_device()
    full = device.kind != "cpu" and not args.small
    bandwidth = copy_bandwidth(full)
    versions = ", ".join(f"{name} {library.version}" for name, library in available().items())
    setting = f"{device.name}, {device.driver}; copies at {bandwidth / 1e9:.0f} GB/s; {versions}."
    setting += "" if full else " Small arrays: the targets do not apply."
    print(f"{setting}\n\n{report.HEADER}")

    run = functools.partial(
        run_suite, pattern=args.k, full=full, check=not args.unchecked, bandwidth=bandwidth
    )
    outcomes: dict[str, report.Outcome] = {}
    try:
        for suite in args.suites:
            if args.jobs == 1 or suite == ALONE:
                outcomes[suite] = run(suite)
        if rest := [suite for suite in args.suites if suite not in outcomes]:
            spawn = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(args.jobs, spawn, take_turns, (spawn.Lock(),)) as pool:
                futures = {pool.submit(run, suite): suite for suite in rest}
                for future in as_completed(futures):
                    outcomes[futures[future]] = future.result()
    finally:
        # An interrupted run keeps the suites that ended.
        ended = {suite: outcomes[suite] for suite in args.suites if suite in outcomes}
        report.save(ended, setting, device.name, args.output)
        print(f"\nWrote results.json, results.md and chart.png in {args.output}")
    return any(outcome.failures for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
