"""Matrix products against cuBLAS. float32 is true float32 on both sides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise

Shape = tuple[int, ...]


def in_float32(a: NDArray[Any], b: NDArray[Any]) -> Any:
    """NumPy's product through BLAS, which has no narrow floats."""
    wide = (x.astype(np.float32, copy=False) for x in (a, b))
    return np.matmul(*wide).astype(a.dtype, copy=False)


def product(a: Shape, b: Shape, dtype: str = "float32", **options: Any) -> Case:
    return Case(
        f"matmul {dtype} {'x'.join(map(str, a))} @ {'x'.join(map(str, b))}",
        [noise(a, dtype), noise(b, dtype, seed=1)],
        vk.matmul,
        in_float32,
        {"torch": lambda x, y: x @ y},
        tolerance=1e-3 if dtype == "float16" else 2e-5,
        **options,
    )


def in_bfloat16(half: Case) -> Case:
    """The twin of a float16 case, which it should keep up with."""
    return Case(
        half.name.replace("float16", "bfloat16"),
        [x.astype(vk.bfloat16) for x in half.inputs],
        vk.matmul,
        in_float32,
        targets=[Target(0.9, half.name)],
        tolerance=8e-3,
    )


def cases(full: bool) -> Iterator[Case]:
    def scaled(shape: Shape) -> Shape:
        return shape if full else tuple(size // 16 for size in shape)

    square = scaled((4096, 4096))
    yield product(square, square, targets=[Target(0.85, "torch")])
    for a, b in [
        ((512, 512), (512, 512)),
        ((1000, 1000), (1000, 1000)),
        ((1023, 777), (777, 1531)),
        ((96, 128, 64), (96, 64, 128)),
        ((64, 65536), (65536, 64)),
        ((8192, 8192), (8192,)),
    ]:
        group = "matmul float32, other shapes"
        yield product(scaled(a), scaled(b), targets=[Target(0.75, "torch")], group=group)
    half = product(square, square, "float16", targets=[Target(0.4, "torch")])
    yield from (half, in_bfloat16(half))
    for a, b in [((512, 2048), (2048, 8192)), ((8192, 8192), (8192,))]:
        half = product(scaled(a), scaled(b), "float16")
        yield from (half, in_bfloat16(half))
