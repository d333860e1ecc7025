"""Run the benchmarks, and write JSON, a table and a chart."""

import argparse
import importlib
import json
import pkgutil
import re
import sys
from pathlib import Path

import vkops as vk
from bench import report, suites
from bench.case import noise
from bench.libraries import available
from bench.measure import measure, seconds_per_call


def copy_bandwidth(full: bool) -> float:
    """Bytes read and written per second by a plain copy on the device."""
    x = vk.asarray(noise(1 << (26 if full else 18)))
    return 2 * x.nbytes / seconds_per_call(lambda: vk.asarray(x, copy=True), vk.synchronize)


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only cases that match")
    parser.add_argument("--small", action="store_true", help="small arrays, as on a CPU driver")
    parser.add_argument("--unchecked", action="store_true", help="leave NumPy out, for tuning")
    parser.add_argument("--output", type=Path, default=Path("bench/results"))
    args = parser.parse_args()
    if unknown := set(args.suites).difference(known):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(known)}")

    device, libraries = vk.default_device(), available()
    full = device.kind != "cpu" and not args.small
    bandwidth = copy_bandwidth(full)
    versions = ", ".join(f"{name} {library.version}" for name, library in libraries.items())
    setting = f"{device.name}, {device.driver}; copies at {bandwidth / 1e9:.0f} GB/s; {versions}."
    lines = [setting + ("" if full else " Small arrays: the targets do not apply.")]
    print(lines[0])

    def emit(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    rows: list[report.Row] = []
    failures = []
    for suite in args.suites:
        emit(f"\n### {suite}\n\n{report.HEADER}")
        first = len(rows)
        for case in importlib.import_module(f"bench.suites.{suite}").cases(full):
            if not re.search(args.k, case.name):
                continue
            try:
                seconds = measure(case, libraries, check=not args.unchecked)
            except Exception as error:  # one broken case must not cost the whole run
                failures.append(case.name)
                emit(f"| {case.name} | FAILED: {type(error).__name__}: {error} | | | |")
                continue
            rows.append(report.make_row(case, seconds, rows, bandwidth))
            emit(report.table_line(rows[-1]))
        for mean in report.group_means(rows[first:]):
            rows.append(mean)
            emit(report.table_line(mean))

    args.output.mkdir(parents=True, exist_ok=True)
    saved = {"setting": setting, "full": full, "results": rows, "failures": failures}
    (args.output / "results.json").write_text(json.dumps(saved, indent=1), "utf-8")
    (args.output / "results.md").write_text("\n".join(lines) + "\n", "utf-8")
    report.draw_chart(rows, device.name, args.output / "chart.png")
    print(f"\nWrote results.json, results.md and chart.png in {args.output}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
