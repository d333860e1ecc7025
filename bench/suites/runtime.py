"""What surrounds a kernel: the cost of a call, transfers, and start-up."""

import functools
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

import vkops as vk
from bench import first_step
from bench.case import Case, Prepared, SelfTimed, Target, noise
from bench.libraries import cupy, torch
from bench.processes import NO_DRIVER_CACHE, caches_in, in_fresh_process


def start_up(library: str) -> SelfTimed:
    """Imports a library, and NumPy with it, adds, and reads the result."""
    return in_fresh_process("", f"float((__import__('{library}').asarray([1.0, 2.0]) + 1)[1])")


def first_steps(full: bool) -> Iterator[Case]:
    def run(environment: Mapping[str, str]) -> SelfTimed:
        setup = f"from bench.first_step import prepare; step = prepare({full})"
        return in_fresh_process(setup, "step()", environment)

    def cold() -> SelfTimed:
        with tempfile.TemporaryDirectory() as empty:
            return run(caches_in(empty))

    def case(name: str, work: Callable[[], SelfTimed], seconds: float) -> Case:
        def check(ours: SelfTimed, _: None) -> bool:
            return math.isclose(ours.value, first_step.prepare(full, jit=False)(), rel_tol=2e-3)

        name = f"first jitted {'ResNet-18' if full else 'MLP'} training step, {name}"
        return Case(name, (), work, None, targets=[Target(1, seconds)], check=check)

    yield case("cold caches", cold, 3)
    # A case's first run is not timed, and fills the caches.
    for name, more in ("second process", {}), ("second process, no driver cache", NO_DRIVER_CACHE):
        with tempfile.TemporaryDirectory() as kept:
            yield case(name, functools.partial(run, caches_in(kept) | more), 0.6)


def on_new_lengths(library: Any, warm_ups: int) -> Prepared:
    """Four ops on the first rows of y, whose number recurs only after no cache could hold it."""

    def prepare(y: Any, w: Any) -> Callable[[], Any]:
        lengths = itertools.cycle((np.random.default_rng(0).permutation(len(y)) + 1).tolist())

        def run() -> Any:
            return library.sum(library.exp(y[: next(lengths)] * 2) @ w, axis=0)

        # Each library compiles its kernels on lengths that are not timed.
        for _ in range(warm_ups):
            run()
        return run

    return Prepared(prepare)


def cases(full: bool) -> Iterator[Case]:
    small = (noise(1024), noise(1024, seed=1))
    yield Case(
        "queued add, 1,024 elements",
        small,
        vk.add,
        np.add,
        {"cupy": lambda a, b: a + b, "torch": lambda a, b: a + b},
        [Target(1, "cupy")],
    )
    yield Case(
        "that add and reading its result",
        small,
        lambda a, b: np.asarray(a + b),
        np.add,
        {"cupy": lambda a, b: (a + b).get(), "torch": lambda a, b: (a + b).cpu()},
        [Target(1, 80e-6)],
    )
    warm_ups = 256 if full else 2
    yield Case(
        "sum(exp(y * 2) @ w, axis=0), a new length of y each call",
        (noise((4096, 64)), noise((64, 64), seed=1)),
        on_new_lengths(vk, warm_ups),
        on_new_lengths(np, warm_ups),
        {"cupy": on_new_lengths(cupy, warm_ups), "torch": on_new_lengths(torch, warm_ups)},
        [Target(0.7, "cupy")],
        tolerance=1e-4,
    )
    big = (noise(1 << (26 if full else 20)),)
    yield Case(
        "upload",
        big,
        vk.asarray,
        np.copy,
        {"cupy": lambda a: cupy.asarray(a), "torch": lambda a: torch.from_numpy(a).cuda()},
        [Target(1, "cupy")],
        on_host=True,
    )
    yield Case(
        "download",
        big,
        np.asarray,
        np.copy,
        {"cupy": lambda a: a.get(), "torch": lambda a: a.cpu()},
        [Target(1, "cupy")],
    )
    yield Case(
        "import, first op and read-back",
        (),
        lambda: start_up("vkops"),
        lambda: start_up("numpy"),
        targets=[Target(1, 0.7)],
    )
    yield from first_steps(full)
