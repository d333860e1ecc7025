"""Removes a photograph's background with a top-hat filter, then takes gradients back through it.

The five core ops run on the device. Each step is checked against NumPy and timed beside it.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import photograph
import skimage.data
from numpy.typing import NDArray

import vkops as vk
from vkops import morphology, packed, sparse
from vkops.nn import functional

Host = NDArray[Any]

# Dark details narrower than the ball are kept, and made GAIN times as dark.
RADIUS = 5
GAIN = 2.5
# The largest error allowed, as a share of the largest value. NumPy adds up gradients in float64.
TOLERANCE = 1e-5
TIMING_SECONDS = 0.05
ROW = "{:<42}{:>10}{:>10}{:>10}  {}"


def top_hat(image: Host) -> dict[str, Host]:
    """Run every step, and return the pictures to show."""
    height, width, channels = image.shape
    offsets = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32) / RADIUS
    dome = -0.02 * (offsets[:, None] ** 2 + offsets**2)
    x, ball = vk.asarray(image), vk.asarray(np.dstack([dome] * channels))

    # A closing fills in the dark details, which leaves the background.
    dilated = step("dilation2d", morphology.dilation2d, dilation, x, ball)
    background = step("erosion2d", morphology.erosion2d, erosion, dilated, ball)

    # Texels hold 2x2 blocks of the last two axes, so the channels go in front.
    planes, back_planes = (vk.permute_dims(each, (2, 0, 1)) for each in (x, background))
    packed_x = step("pack the photograph", packed.pack, pack, planes)
    packed_back = step("pack the background", packed.pack, pack, back_planes)
    texels = step("packed subtract and multiply", contrast, contrast, packed_x, packed_back)
    planes = step("unpack", packed.unpack, lambda texels: unpack(texels, planes.shape), texels)
    detail = 1 + vk.permute_dims(planes, (1, 2, 0))
    after = step("clip", lambda x: vk.clip(x, 0, 1), lambda x: x.clip(0, 1), detail)

    # The loss is the ink, (1 - after)^2 / 2, summed over a lattice of probe pixels.
    cell = sparse.COO([[0, 0], [1, 1]], np.ones((2, 1), np.float32), (2, 2, 1))
    reps = (height + 1) // 2, (width + 1) // 2, channels
    lattice = step("sparse tile", lambda a: sparse.tile(a, reps), lambda a: np.tile(a, reps), cell)
    grad_after = (after - 1) * lattice.to_dense()[:height, :width]
    grad_detail = step(
        "clip_backward",
        lambda grad, x: functional.clip_backward(grad, x, 0, 1),
        lambda grad, x: np.where((x < 0) | (x > 1), 0, grad),
        *(grad_after, detail),
    )
    # An erosion is the negated dilation of the negated image, and the ball is symmetric.
    for_input = morphology.dilation2d_backward_input, input_gradient
    for_filter = morphology.dilation2d_backward_filter, filter_gradient
    eroding = -GAIN * grad_detail, -dilated, ball
    grad_dilated = step("dilation2d_backward_input, erosion", *for_input, *eroding)
    grad_ball = -step("dilation2d_backward_filter, erosion", *for_filter, *eroding)
    grad_ball += step("dilation2d_backward_filter, dilation", *for_filter, grad_dilated, x, ball)
    grad_x = step("dilation2d_backward_input, dilation", *for_input, grad_dilated, x, ball)
    grad_x += GAIN * grad_detail

    print(
        f"\nThe ink's gradient for the ball has norm {np.linalg.norm(np.asarray(grad_ball)):.4g}."
    )
    return {
        "Before": image,
        "After: the background removed": np.asarray(after),
        "The background": np.asarray(background).clip(0, 1),
        "The ink's gradient (red > 0, blue < 0)": heat_map(np.asarray(grad_x).sum(-1)),
    }


def contrast(x: Any, background: Any) -> Any:
    return (x - background) * GAIN


def heat_map(values: Host) -> Host:
    level = np.clip(values / (np.percentile(np.abs(values), 98) or 1), -1, 1)
    return np.dstack([1 + level.clip(max=0), 1 - np.abs(level), 1 - level.clip(min=0)])


def step(name: str, ours: Callable[..., Any], numpy: Callable[..., Host], *inputs: Any) -> Any:
    """`ours(*inputs)`, after printing its row of the table. Exits if NumPy's result differs."""
    result, copies = ours(*inputs), [on_host(each) for each in inputs]
    start = time.perf_counter()
    want = numpy(*copies)
    numpy_seconds = time.perf_counter() - start
    got = on_host(result)
    if got.shape != want.shape or not np.abs(got - want).max() <= TOLERANCE * np.abs(want).max():
        raise SystemExit(f"{name}: the result on {vk.default_device().name} differs from NumPy's")
    seconds = seconds_per_call(lambda: ours(*inputs))
    figures = (
        f"{1e3 * seconds:.3f}",
        f"{1e3 * numpy_seconds:.3f}",
        f"{numpy_seconds / seconds:.1f}x",
    )
    print(ROW.format(name, *figures, "matches"), flush=True)
    return result


def seconds_per_call(run: Callable[[], Any]) -> float:
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        vk.synchronize()
        if (seconds := time.perf_counter() - start) >= TIMING_SECONDS:
            return seconds / calls
        calls *= 3


def on_host(x: vk.Array | packed.Packed | sparse.COO) -> Host:
    if isinstance(x, packed.Packed):
        return np.asarray(x.texels)
    return np.asarray(x.to_dense() if isinstance(x, sparse.COO) else x)


# The same ops in NumPy.


def tap_sums(x: Host, ball: Host) -> Iterator[Host]:
    padded = np.pad(x, ((RADIUS, RADIUS), (RADIUS, RADIUS), (0, 0)), constant_values=-np.inf)
    for p, q in np.ndindex(ball.shape[:2]):
        yield padded[p : p + x.shape[0], q : q + x.shape[1]] + np.tile(ball[p, q], (x.shape[1], 1))


def dilation(x: Host, ball: Host) -> Host:
    best = np.full_like(x, -np.inf)
    for sums in tap_sums(x, ball):
        np.maximum(best, sums, out=best)
    return best


def erosion(x: Host, ball: Host) -> Host:
    return -dilation(-x, ball[::-1, ::-1])


def winners(x: Host, ball: Host) -> Host:
    """The number of the first tap that reaches each window's maximum."""
    best, winner = np.full_like(x, -np.inf), np.zeros(x.shape, np.int16)
    for tap, sums in enumerate(tap_sums(x, ball)):
        np.maximum(winner, (sums > best) * np.int16(tap), out=winner)
        np.maximum(best, sums, out=best)
    return winner


def input_gradient(grad: Host, x: Host, ball: Host) -> Host:
    (i, j, c), (p, q) = np.indices(x.shape), np.divmod(winners(x, ball), ball.shape[1])
    pixels = np.ravel_multi_index((i + p - RADIUS, j + q - RADIUS, c), x.shape)
    return np.bincount(pixels.ravel(), grad.ravel(), x.size).reshape(x.shape)


def filter_gradient(grad: Host, x: Host, ball: Host) -> Host:
    cells = winners(x, ball) * x.shape[2] + np.arange(x.shape[2])
    return np.bincount(cells.ravel(), grad.ravel(), ball.size).reshape(ball.shape)


def pack(x: Host) -> Host:
    even = np.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2)))
    return np.stack([even[:, i::2, j::2] for i, j in np.ndindex(2, 2)], -1)


def unpack(texels: Host, shape: tuple[int, ...]) -> Host:
    count, rows, columns, _ = texels.shape
    even = texels.reshape(count, rows, columns, 2, 2).swapaxes(2, 3).reshape(count, 2 * rows, -1)
    return even[:, : shape[1], : shape[2]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: one of scikit-image's")
    parser.add_argument("--output", type=Path, default="demo.png", help="default: %(default)s")
    parser.add_argument(
        "--max-side",
        type=int,
        default=1024,
        help="reduce a larger image to this many pixels, for NumPy's sake (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if arguments.max_side < 1:
        parser.error("--max-side must be at least 1")
    path = (arguments.image or Path(skimage.data.data_dir, "astronaut.png")).expanduser()
    if path.resolve() == arguments.output.resolve():
        parser.error(f"the result would overwrite {path}; name another file with --output")
    image = photograph.read(path, arguments.max_side)
    try:
        device = vk.default_device()
    except vk.DeviceError as error:
        raise SystemExit(str(error)) from None

    print(f"Photograph: {path.name}, shape {image.shape}")
    print(f"Device: {device.name}" + ", a CPU driver: timings mean little" * (device.kind == "cpu"))
    print("\n" + ROW.format("Step", "vkops ms", "NumPy ms", "Speed-up", "Result"))
    photograph.write(arguments.output, top_hat(image))
    print(f"Every step matches NumPy. Wrote {arguments.output}.")


if __name__ == "__main__":
    main()
