"""vkops.signal's recursive filters and polyphase resampling, beside cupyx."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from bench.case import Case, Prepared, Target, noise
from bench.libraries import cupy
from bench.suites.spectra import calling
from vkops import signal


def cases(full: bool) -> Iterator[Case]:
    rows, columns = (1024, 1 << 16) if full else (16, 1 << 10)
    length, scipy_signal = rows * columns, importlib.import_module("scipy.signal")
    sos = scipy_signal.butter(8, 0.1, output="sos").astype("float32")

    def in_cupy(x: Any) -> Callable[[], Any]:
        function = importlib.import_module("cupyx.scipy.signal").sosfilt
        return functools.partial(function, cupy.asarray(sos), x)

    def sections(title: str, shape: tuple[int, ...]) -> Case:
        return Case(
            f"sosfilt of order 8 on {title}",
            (noise(shape),),
            lambda x: signal.sosfilt(sos, x),
            lambda x: scipy_signal.sosfilt(sos, x),
            {"cupy": Prepared(in_cupy)},
            [Target(1.5, "cupy")],
            1e-4,
        )

    yield sections(str(length), (length,))
    yield sections(f"{rows} rows of {columns}", (rows, columns))
    for up, down in (3, 2), (160, 147), (1, 4):
        title, level = f"of {length} by {up}/{down}", [Target(1.0, "cupy")]
        yield calling(title, "resample_poly", (noise(length),), level, up=up, down=down)
