"""Non-maximum suppression."""

import math
from typing import Any, Literal

import vkops as vk
from vkops import Array
from vkops.onnx._ops.indexing import places
from vkops.onnx._ops.registry import op
from vkops.onnx._values import only, widened

# Picks between two looks at whether any box is left, which wait for the device.
PICKS_PER_LOOK = 8


@op("NonMaxSuppression", settings=["most", "overlap", "least_score"])
def suppress(
    boxes: Array,
    scores: Array,
    most: Any = None,
    overlap: Any = None,
    least_score: Any = None,
    *,
    center_point_box: Literal[0, 1] = 0,
) -> Array:
    """Each round picks the best box left in every image and class, and drops its neighbours."""
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ValueError(
            f"NonMaxSuppression: boxes of shape {boxes.shape} do not suit scores of {scores.shape}"
        )
    a, b = vk.split(widened(boxes), 2, axis=2)
    low, high = (a - b / 2, a + b / 2) if center_point_box else (vk.minimum(a, b), vk.maximum(a, b))
    areas, images = vk.prod(high - low, axis=2), places(scores, 0)
    alive = scores > (-math.inf if least_score is None else only(least_score))
    picks = [vk.zeros_like(images, shape=(*scores.shape[:2], 0))]
    for turn in range(min(only(most or 0), scores.shape[2])):
        if turn % PICKS_PER_LOOK == 0 and not alive.any():
            break
        best = vk.argmax(vk.where(alive, scores, -math.inf), axis=2, keepdims=True)
        picks.append(vk.where(alive.any(axis=2, keepdims=True), best, -1))
        start = vk.maximum(low[:, None], low[images, best])
        sides = vk.maximum(vk.minimum(high[:, None], high[images, best]) - start, 0)
        shared = sides[..., 0] * sides[..., 1]
        ratio = shared / (areas[:, None] + areas[images, best] - shared)
        alive = alive & ~(ratio > only(overlap or 0)) & (places(scores, 2) != best)
    picked = vk.concat(picks, axis=2)
    image, category, rank = vk.nonzero(picked >= 0)
    return vk.stack([image, category, picked[image, category, rank]], axis=1)
