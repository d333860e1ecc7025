"""The measurements behind `python -m vkops tune`."""

import contextlib
import dataclasses
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import vkops as vk
from vkops._core import eager
from vkops._core.expression import call
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._dtypes import DType, float16, float32
from vkops._kernels.elementwise.mapping import copy, layout_of
from vkops._kernels.matmul import tiles
from vkops._layout import View
from vkops._runtime.device import Device
from vkops._runtime.device_profile import DeviceProfile
from vkops._runtime.tuning import Tuning, tuned
from vkops.nn.functional import conv2d

ROUND_SECONDS, ROUNDS = 0.008, 3
# Tiles are timed on the first square product that takes this long, which fills the device.
FULL_SECONDS, SIDES = 0.002, (128, 256, 512, 1024, 2048, 4096)
# A copy's source is at most so large, or this share of the memory budget. No cache holds it.
COPY_BYTES, COPY_SHARE = 256 << 20, 8
CHAIN_LENGTH = 200
# The multiples of the profile's cores to try, and the gain that is more than noise.
CORE_FACTORS = (1 / 4, 1 / 2, 2, 4, 8, 16)
WORTHWHILE = 1.02
# A tile with this speed wins every choice.
CERTAIN = 1e6


def _chain(plan: Plan, x: View) -> View:
    for _ in range(CHAIN_LENGTH):
        x = copy(plan, call("negative", x))
    return x


_CHAIN = Primitive("launch_chain", _chain, infer=lambda device, x: layout_of(x), vjp=None)


class Tuner:
    """Times a device by giving it one profile after another, so nothing else may be using it.

    Attributes:
        steps: How many timings there are to do.
        rates: The multiply-adds a second of each tile that has been timed.
    """

    def __init__(self, device: Device, seconds: float) -> None:
        self._device, self._built_in = device, device._untuned_profile
        self._start, self._seconds = time.monotonic(), seconds
        self._rng = vk.random.default_rng(0, device=device)
        self._dtypes = [float32, float16]
        # Sums of 8 bytes have tiles of their own, but only two, which the built-in speeds rank.
        self._candidates: dict[str, DType] = {}
        for dtype in self._dtypes:
            for name in tiles.candidates(device, dtype):
                self._candidates.setdefault(name, dtype)
        self._left = self.steps = len(self._candidates) + len(CORE_FACTORS) + 4
        self._report: Callable[[int], None] = lambda left: None
        self.rates: dict[str, float] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() - self._start > self._seconds

    def tune(self, report: Callable[[int], None]) -> tuple[Tuning, float]:
        """The best tuning found, and its gain in speed. `report` is told the steps left."""
        self._report = report
        with self._using(self._built_in):
            side = next((n for n in SIDES if self._product_seconds(n) >= FULL_SECONDS), SIDES[-1])
            best = Tuning(self._bandwidth(), self._launch_seconds(), 0, self._built_in.cores, {})
        workload = list(self._workload(side))
        first = least = self._time(workload, best)
        peak, speeds = self._time_tiles(side)
        best = best._replace(peak=peak)
        cores = [{"cores": max(round(best.cores * factor), 1)} for factor in CORE_FACTORS]
        # Measured speeds may only pay once the cores are right.
        trials: list[dict[str, Any]] = [{"tile_speeds": speeds}, *cores, {"tile_speeds": speeds}]
        for change in trials:
            if self.is_late:
                break
            if (seconds := self._time(workload, best._replace(**change))) * WORTHWHILE < least:
                best, least = best._replace(**change), seconds
        return best, first / least

    def _time_tiles(self, side: int) -> tuple[float, dict[str, float]]:
        """The device's peak, and each tile's share of it."""
        for name, dtype in self._candidates.items():
            if self.is_late:
                return 0, {}
            with self._using(dataclasses.replace(self._built_in, tile_speeds={name: CERTAIN})):
                self.rates[name] = side**3 / self._product_seconds(side, dtype)
        plain = (rate for name, rate in self.rates.items() if self._candidates[name] == float32)
        peak = max(plain) / tiles.ROOMY_TILE.speed
        return peak, {name: rate / peak for name, rate in self.rates.items()}

    def _workload(self, side: int) -> Iterator[Callable[[], Any]]:
        """Products that fill the device, small ones, thin ones, deep ones, and convolutions."""
        shares = (1, 2, 1), (4, 4, 4), (8, 4, 1), (16, 1 / 4, 16), (32, 2, 2), (1, 4, 32)
        for dtype in self._dtypes:
            for rows, depth, columns in [[int(side / n) for n in each] for each in shares]:
                a, b = self._noise(dtype, rows, depth), self._noise(dtype, depth, columns)
                yield functools.partial(vk.matmul, a, b)
            images, channels = max(side // 128, 1), max(side // 32, 32)
            x = self._noise(dtype, images, channels, 28, 28)
            yield functools.partial(
                conv2d, x, self._noise(dtype, channels, channels, 3, 3), padding=1
            )

    def _time(self, workload: list[Callable[[], Any]], tuning: Tuning) -> float:
        with self._using(tuned(self._built_in, tuning)):
            return statistics.geometric_mean(map(self._seconds_of, workload))

    def _product_seconds(self, side: int, dtype: DType = float32) -> float:
        x = self._noise(dtype, side, side)
        return self._seconds_of(lambda: x @ x)

    def _bandwidth(self) -> float:
        x = self._noise(float32, min(COPY_BYTES, self._built_in.memory_budget // COPY_SHARE) // 4)
        return 2 * x.nbytes / self._seconds_of(x.copy)

    def _launch_seconds(self) -> float:
        return self._seconds_of(functools.partial(_CHAIN, self._noise(float32, 4))) / CHAIN_LENGTH

    def _noise(self, dtype: DType, *shape: int) -> vk.Array:
        """Zeros would run faster than real data."""
        return self._rng.random(shape, float32).astype(dtype, copy=False)

    def _seconds_of(self, function: Callable[[], Any]) -> float:
        def timed(calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls):
                function()
            vk.synchronize(self._device)
            return (time.perf_counter() - start) / calls

        timed(1)
        self._report(self._left)
        calls = int(ROUND_SECONDS / timed(1)) + 1
        return min(timed(calls) for _ in range(ROUNDS))

    @contextlib.contextmanager
    def _using(self, profile: DeviceProfile) -> Iterator[None]:
        """One step, under this profile."""
        usual, self._device._profile = self._device._profile, profile
        eager.forget_plans()
        try:
            yield
        finally:
            self._device._profile = usual
            eager.forget_plans()
            self._left -= 1
