"""Has a driver compile pipelines, through compiler.c, and reads its statistics."""

import array
import hashlib
import json
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import drivers

# A compile is given up after this much CPU time.
PATIENCE_SECONDS = 20
# On its mock device, RADV runs out of memory after several hundred pipelines.
PER_PROCESS = 200

# By the driver's names for them, with compiler.c's "Seconds" and "Subgroup size".
Statistics = dict[str, float]


class Pipeline(NamedTuple):
    """The arguments of vkops's `start_pipeline`."""

    name: str
    code: bytes
    constants: tuple[int, ...]
    subgroup_size: int

    @property
    def request(self) -> bytes:
        head = self.subgroup_size, len(self.constants), len(self.code) // 4
        return array.array("I", head + self.constants).tobytes() + self.code


class Workloads(NamedTuple):
    """The pipelines of each hot kernel, and of each family of `check`."""

    hot: dict[str, list[Pipeline]]
    check: dict[str, list[Pipeline]]


def compile_all(target: str, pipelines: Iterable[Pipeline]) -> dict[Pipeline, Statistics | str]:
    """Each one's statistics, or why it has none. Those of earlier runs are kept."""
    memo = drivers.programs() / f"{target}.jsonl"
    memo.touch()
    known = dict(map(json.loads, memo.read_text("utf-8").splitlines()))
    keys = {each: hashlib.sha256(each.request).hexdigest() for each in pipelines}
    results: dict[Pipeline, Statistics | str] = {
        each: known[key] for each, key in keys.items() if key in known
    }
    with memo.open("a", encoding="utf-8") as file:
        while waiting := [each for each in keys if each not in results]:
            for pipeline, result in _until_failure(target, waiting[:PER_PROCESS]):
                results[pipeline] = result
                if not isinstance(result, str):
                    print(json.dumps([keys[pipeline], result]), file=file, flush=True)
    return results


def _until_failure(
    target: str, pipelines: list[Pipeline]
) -> Iterator[tuple[Pipeline, Statistics | str]]:
    command = [str(drivers.programs() / "compiler"), str(PATIENCE_SECONDS)]
    environment, pipe = drivers.environment(drivers.GPUS[target]), subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment) as child,
    ):
        assert child.stdin
        assert child.stdout
        for pipeline in pipelines:
            child.stdin.write(pipeline.request)
            child.stdin.flush()
            if answer := child.stdout.readline():
                yield pipeline, json.loads(answer)
                continue
            if child.wait() == -signal.SIGPROF:
                yield pipeline, f"was still compiling after {PATIENCE_SECONDS} s"
            else:
                log.seek(0)
                yield pipeline, f"does not compile (status {child.returncode}): {log.read()[-400:]}"
            return
