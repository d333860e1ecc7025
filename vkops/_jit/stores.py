"""Lowers each form of elementwise store once for a trace, whose loops may repeat it many times."""

from collections.abc import Hashable, Sequence

from vkops._core.expression import MAX_INPUTS, Call, Expr, Input, Listing
from vkops._core.plan import Plan
from vkops._kernels.elementwise.mapping import assign
from vkops._layout import View, split_offset
from vkops._runtime.launch import Launch, Scalar


class Stores:
    """Adds stores to a plan. Those that differ only in their addresses share one lowering."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._launches: dict[Hashable, list[Launch]] = {}

    def add(self, target: View, listing: Listing) -> None:
        """Write a listing's one result to `target`."""
        leaves: list[Input] = []
        places: list[tuple[int, int]] = []
        for leaf in (target, *listing.inputs):
            if isinstance(leaf, View):
                base, view = split_offset(leaf)
                leaves.append(view.in_slot(len(places)))
                places.append((leaf.slot, base))
            elif isinstance(leaf, Scalar):
                leaves.append(Scalar(leaf.dtype, len(places), leaf.offset))
                places.append((leaf.slot, 0))
            else:
                leaves.append(leaf)
        form = (
            *[x if isinstance(x, tuple) else (x.dtype, x.tobytes()) for x in leaves],
            *[(step.function, *arguments) for step, arguments in listing.steps],
        )
        if form not in self._launches:
            self._launches[form] = self._lowered(leaves, listing)
        self._plan.launches += [launch.relocated(places) for launch in self._launches[form]]

    def _lowered(self, leaves: Sequence[Input], listing: Listing) -> list[Launch]:
        target, *inputs = leaves
        assert isinstance(target, View)
        assert listing.fits
        registers: dict[int, Expr] = dict(enumerate(inputs))
        for register, (step, arguments) in enumerate(listing.steps, MAX_INPUTS):
            args = tuple(registers[each] for each in arguments)
            registers[register] = Call(step.function, args, step.dtype, step.shape)
        plan = Plan(self._plan.device, len(leaves))
        assign(plan, [target], [registers[listing.results[0]]])
        return plan.launches
