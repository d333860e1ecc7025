"""Orders a trace's launches in waves, whose members need no barrier between them.

A small launch leaves most of a GPU idle, and a barrier waits for it. A bias's gradient, say, costs
almost nothing once it runs beside the next layer's matmul.
"""

from collections import defaultdict, deque

from vkops._core.plan import Plan
from vkops._runtime.launch import Launch

# The most that the new order adds to the peak of memory.
EARLY_BYTES = 32 << 20


def in_waves(plan: Plan) -> list[Launch]:
    """The plan's launches, each in the earliest wave that its operands and EARLY_BYTES allow."""
    written: dict[int, int] = defaultdict(int)  # the first wave that may read a slot
    used: dict[int, int] = {}  # and the first that may write it
    # The launches that a later one may overtake: each one's wave, and the bytes it allocates.
    recent: deque[tuple[int, int]] = deque()
    waves, recent_bytes, floor = [], 0, 0
    for launch in plan.launches:
        accesses = [(slot, writes) for _, slot, *_, writes in launch.pointers]
        new = {slot for slot, _ in accesses if slot >= plan.operands and slot not in used}
        allocated = sum(plan.sizes[slot - plan.operands] for slot in new)
        recent_bytes += allocated
        while recent and recent_bytes - recent[0][1] > EARLY_BYTES:
            passed, size = recent.popleft()
            floor, recent_bytes = max(floor, passed), recent_bytes - size
        wave = max([floor, *(used.get(s, 0) if writes else written[s] for s, writes in accesses)])
        for slot, writes in accesses:
            used[slot] = max(used.get(slot, 0), wave + 1)
            if writes:
                written[slot] = wave + 1
        recent.append((wave, allocated))
        waves.append(wave)
    return [plan.launches[index] for index in sorted(range(len(waves)), key=waves.__getitem__)]
