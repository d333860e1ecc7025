"""A shader of your own: compile mandelbrot.comp, launch it under jit, and draw the result."""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import vkops as vk

LIMIT = 40


def load_kernel() -> vk.Kernel:
    source = Path(__file__).with_suffix(".comp")
    with tempfile.TemporaryDirectory() as folder:
        spirv = Path(folder, "mandelbrot.spv")
        subprocess.run([sys.executable, "-m", "vkops", "compile", source, "-o", spirv], check=True)
        return vk.Kernel(spirv)


def steps_in_numpy(points: NDArray[np.complex64]) -> NDArray[np.int32]:
    x, y, steps = (
        np.zeros_like(points.real),
        np.zeros_like(points.real),
        np.zeros(points.shape, np.int32),
    )
    for _ in range(LIMIT):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, [x * x - y * y + points.real, 2 * x * y + points.imag], [x, y])
        steps += inside
    return steps


def main() -> None:
    kernel = load_kernel()

    @vk.jit
    def escape_steps(points: vk.Array, radius: float) -> vk.Array:
        steps = vk.empty(points.shape, vk.int32)
        groups = math.ceil(points.size / kernel.workgroup_size[0])
        kernel(groups, points=points, steps=steps, count=points.size, limit=LIMIT, radius=radius)
        return steps

    points = (np.linspace(-2.1, 0.7, 78) + 1j * np.linspace(-1.2, 1.2, 25)[:, None]).astype("F")
    steps = np.asarray(escape_steps(vk.asarray(points), 2.0))
    for row in steps:
        print("".join(" .:-=+*#@"[int(8 * math.sqrt(n / LIMIT))] for n in row))
    np.testing.assert_array_equal(steps, steps_in_numpy(points))
    print("The counts match NumPy's.")


if __name__ == "__main__":
    main()
