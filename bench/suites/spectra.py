"""vkops.signal's convolutions and spectra, beside cupyx."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from bench.case import Case, Target, noise


def calling(
    title: str,
    name: str,
    inputs: Sequence[NDArray[Any]],
    targets: Sequence[Target] = (),
    **options: Any,
) -> Case:
    """A call of the function `name`, of whose results the last is compared."""

    def of(module: str) -> Callable[..., Any]:
        def run(*arrays: Any) -> Any:
            result = getattr(importlib.import_module(module), name)(*arrays, **options)
            return result[-1] if isinstance(result, tuple) else result

        return run

    peers = {"cupy": of("cupyx.scipy.signal")}
    return Case(
        f"{name} {title}", inputs, of("vkops.signal"), of("scipy.signal"), peers, targets, 1e-4
    )


def cases(full: bool) -> Iterator[Case]:
    side, length = (4096, 1 << 26) if full else (128, 1 << 14)
    image, level = noise((side, side)), [Target(1.0, "cupy")]
    yield calling(
        f"of {side}x{side} with 65x65", "fftconvolve", (image, noise((65, 65), seed=1)), level
    )
    yield calling(
        f"of {side}x{side} with 7x7", "convolve2d", (image, noise((7, 7), seed=1)), mode="same"
    )
    yield calling(f"of {length}", "welch", (noise(length),), level)
    yield calling(f"of {length // 4}", "stft", (noise(length // 4),))
