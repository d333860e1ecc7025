"""Compiles the pipelines of `check` and the hot kernels with AMD's and Intel's Mesa drivers."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .. import toolchain
from ..mesa import drivers
from ..mesa.compiling import Pipeline, Statistics, Workloads, compile_all
from ..mesa.occupancy import Occupancy, occupancy

TARGETS = tuple(drivers.GPUS)
# Of CPU time, so that a busy machine does not fail a compile.
MAX_SECONDS = 5
PAGE = toolchain.ROOT / "docs" / "vendors.md"
CAPTURE = "tools.vendors.mesa.capture"


class Report(NamedTuple):
    """What one GPU's compiler made of its workloads."""

    gpu: drivers.Radeon | drivers.Intel
    workloads: Workloads
    results: dict[Pipeline, Statistics | str]

    def occupancies(self, pipelines: Iterable[Pipeline]) -> Iterator[tuple[Pipeline, Occupancy]]:
        for pipeline in pipelines:
            if not isinstance(result := self.results[pipeline], str):
                yield pipeline, occupancy(self.gpu, pipeline, result)

    def failures(self) -> Iterator[str]:
        checks = {f"check {name}": each for name, each in self.workloads.check.items()}
        for name, pipelines in (self.workloads.hot | checks).items():
            for pipeline in pipelines:
                if isinstance(result := self.results[pipeline], str):
                    yield f"{name}: {pipeline.name} {result}"
                elif result["Seconds"] > MAX_SECONDS:
                    yield f"{name}: {pipeline.name} takes {result['Seconds']:.1f} s to compile"
        for name, pipelines in self.workloads.hot.items():
            if not pipelines:
                yield f"{name}: launches no kernel"
            for pipeline, found in self.occupancies(pipelines):
                if found.spills:
                    yield f"{name}: {pipeline.name} has {found.spills} spills"
                if found.waves < 2:
                    yield f"{name}: {pipeline.name} has one wave per SIMD"

    def summary(self) -> str:
        times = {
            result["Seconds"]: pipeline.name
            for pipeline, result in self.results.items()
            if not isinstance(result, str)
        }
        slowest = max(times, default=0)
        return (
            f"  {self.gpu.title:<12}{len(self.results)} pipelines; "
            f"the slowest takes {slowest:.1f} s: {times.get(slowest)}"
        )

    def cell(self, pipelines: Sequence[Pipeline]) -> str:
        """The fewest waves among these, and on Intel's GPUs that pipeline's subgroup size."""
        found = (each for _, each in self.occupancies(pipelines))
        least = min(found, key=lambda each: (each.waves, each.width))
        return f"{least.waves}" + f" x {least.width}" * isinstance(self.gpu, drivers.Intel)


def _examine(target: str, recording: Path) -> Report:
    gpu, listed = drivers.GPUS[target], recording.with_name(target)
    files = map(str, (recording, drivers.programs() / "empty.spv", listed))
    done = subprocess.run(
        [*toolchain.current_python(), CAPTURE, "list", *files],
        cwd=toolchain.ROOT,
        env=drivers.environment(gpu),
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stderr}vkops failed on the mock of {gpu.title}")
    workloads: Workloads = pickle.loads(listed.read_bytes())
    pipelines = (each for kind in workloads for work in kind.values() for each in work)
    report = Report(gpu, workloads, compile_all(target, pipelines))
    print(report.summary(), flush=True)
    return report


def table(reports: Sequence[Report]) -> str:
    rows = [
        [f"Mesa {drivers.version()}", *(report.gpu.title for report in reports)],
        ["---", *("---:" for _ in reports)],
        ["Pipelines compiled", *(str(len(report.results)) for report in reports)],
        *(
            [name, *(report.cell(report.workloads.hot[name]) for report in reports)]
            for name in reports[0].workloads.hot
        ),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def offer_page(fresh: str) -> None:
    """Writes the manual's page with this table under build/, so that a run changes no source."""
    page = PAGE.read_text("utf-8")
    revised = re.sub(r"(?m)^\| Mesa .*\n(\|.*\n)+", fresh, page)
    copy = toolchain.BUILD / PAGE.name
    copy.write_text(revised, "utf-8")
    if revised != page:
        print(f"The manual's table is out of date. To renew it: cp {copy} {PAGE}", flush=True)


def run(targets: Sequence[str]) -> list[str]:
    # Threads must not race to set these up.
    toolchain.current_spirv()
    drivers.programs()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        recording = Path(scratch, "read-backs")
        record = [sys.executable, "-m", CAPTURE, "record", str(recording)]
        subprocess.run(record, cwd=toolchain.ROOT, check=True)
        # Intel's compiler is the slower, so it starts first.
        reports = [*pool.map(lambda target: _examine(target, recording), targets[::-1])][::-1]
    failures = [f"{each.gpu.title}: {failure}" for each in reports for failure in each.failures()]
    if not failures and len(targets) == len(TARGETS):
        offer_page(table(reports))
    return failures
