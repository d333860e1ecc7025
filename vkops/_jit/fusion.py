"""Lowers the records of a trace to launches, fusing as it goes.

An elementwise result is not stored but kept as an expression, which its readers take in. It is
stored when something needs it in memory, when computing it again would cost more, or before an
array that it reads is overwritten. A product is put off likewise, in case an epilogue follows.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vkops._core.eager import conflicts
from vkops._core.expression import Expr, Listing, cast
from vkops._core.plan import Plan
from vkops._jit.rewriting import arrays_of, replace_arrays, seen_through
from vkops._jit.stores import Stores
from vkops._jit.trace import Record
from vkops._jit.usage import Usage, find_usage
from vkops._kernels.elementwise.mapping import TUNED_SIZE, assign, evaluate, layout_of
from vkops._kernels.elementwise.pointwise import EMPTY, PointwisePrimitive
from vkops._layout import View

# An expression this short is cheaper to repeat for each element than to store and load.
CHEAP_STEPS = 3


class _Pending(NamedTuple):
    whole: View  # where it would be stored
    node: Expr
    listing: Listing


class Fuser:
    """Adds the launches for `records` to `plan`, whose first slots are those of the trace.

    Attributes:
        aliases: For a slot of the trace, the plan's slot that a lowering made in its place.
    """

    def __init__(self, plan: Plan, records: Sequence[Record], results: Sequence[View]) -> None:
        self.aliases: dict[int, int] = {}
        self._plan = plan
        self._stores = Stores(plan)
        self._records = records
        self._usage = find_usage(records, results)
        self._pending: dict[int, _Pending] = {}
        # Empty arrays that nothing has used yet. To fill one is to make it.
        self._unused: dict[int, View] = {}
        self._products: dict[int, Record] = {}
        # For each slot, the expressions and products that have read it since it was last written.
        self._readers: dict[int, list[int]] = defaultdict(list)
        for self._index, record in enumerate(records):
            if isinstance(record.primitive, PointwisePrimitive):
                self._add_pointwise(record.primitive, record)
            elif record.primitive is EMPTY:
                self._unused[record.results[0].slot] = record.results[0]
            else:
                self._add_other(record)
            for x in record.operands:
                if isinstance(x, View):
                    self._unused.pop(x.slot, None)
            for x in (*record.operands, *record.results):
                if isinstance(x, View) and self._usage[x.slot].last_read <= self._index:
                    self._pending.pop(x.slot, None)
        for view in results:
            self._store(view.slot)

    def _add_pointwise(self, primitive: PointwisePrimitive, record: Record) -> None:
        target = record.operands[0] if primitive.writes else record.results[0]
        assert isinstance(target, View)
        operands = record.operands[primitive.writes :]
        while True:
            inputs = [self._read(operand) for operand in operands]
            node = cast(primitive.expression(*inputs, **dict(record.params)), target.dtype)
            inlined = [x.slot for x in operands if isinstance(x, View) and x.slot in self._pending]
            listing = Listing([node])
            if (listing.fits and listing.is_light(self._plan.device)) or not inlined:
                break
            self._store(max(inlined, key=lambda slot: _length(self._pending[slot].listing)))

        replaced = self._pending.get(target.slot)
        fills = self._unused.get(target.slot) == target and target.slot not in self._slots(operands)
        if primitive.writes and not (fills or (replaced and replaced.whole == target)):
            self._write(target, node, listing)
            return
        self._pending[target.slot] = _Pending(target, node, listing)
        self._add_reader(target.slot, listing.inputs)
        usage = self._usage[target.slot]
        is_shared = self._index in usage.shared and len(listing.steps) > CHEAP_STEPS
        if is_shared or (
            usage.last_write <= self._index and _worth_storing(target, listing, usage)
        ):
            self._store(target.slot)

    def _write(self, target: View, node: Expr, listing: Listing) -> None:
        arrays = arrays_of(listing)
        self._compute_products(arrays)
        self._before_writing(target.slot)
        if any(conflicts(x.broadcast_to(target.shape), target, True) for x in arrays):
            apart = self._plan.allocate(layout_of(node, listing=listing))
            self._stores.add(apart, listing)
            listing = Listing([apart])
        self._stores.add(target, listing)

    def _add_other(self, record: Record) -> None:
        primitive = record.primitive
        targets = [x for x in record.operands[: primitive.writes] if isinstance(x, View)]
        for target in targets:
            self._before_writing(target.slot)
        operands: list[Expr] = list(targets)
        for position in range(len(targets), len(record.operands)):
            node = self._read_for(record, position)
            arrays = arrays_of(node)
            self._compute_products(arrays)
            if any(conflicts(x, target, primitive.pointwise) for x in arrays for target in targets):
                node = evaluate(self._plan, node)
            operands.append(node)

        if primitive.takes_epilogue:
            self._put_off(record._replace(operands=operands))
        else:
            self._adopt(record, primitive.lowered(self._plan, operands, record.params))

    def _put_off(self, product: Record) -> None:
        result = product.results[0]
        usage = self._usage[result.slot]
        self._add_reader(result.slot, product.operands)
        uses = [*usage.writes, *(index for index, _ in usage.reads if index < usage.last_write)]
        if uses and all(_replaces(self._records[index], result) for index in uses):
            # With a slot of its own, the product can take what is done in place as its epilogue.
            own = result.in_slot(self._plan.empty(result.shape, result.dtype).slot)
            self._products[own.slot] = product._replace(results=[own])
            self._pending[result.slot] = _Pending(result, own, Listing([own]))
            usage.needs_memory = True
            return
        self._products[result.slot] = product
        if usage.needs_memory or len(usage.sinks) > 1:
            self._store(result.slot)

    def _read_for(self, record: Record, position: int) -> Expr:
        """An operand of a primitive that is not elementwise."""
        operand = record.operands[position]
        if not isinstance(operand, View):
            return operand
        if any(view.slot == operand.slot for view in record.results):
            self._store(operand.slot)
        if position == 0 and record.primitive.takes_expression:
            node = self._read(operand)
            if arrays_of(node):
                return node
        self._store(operand.slot)
        return operand

    def _read(self, operand: Expr) -> Expr:
        """An operand as an expression of what is in memory."""
        if isinstance(operand, View) and operand.slot in self._pending:
            whole, node, _ = self._pending[operand.slot]
            if (seen := seen_through(node, whole, operand)) is not None:
                return seen
            self._store(operand.slot)
        return operand

    def _before_writing(self, slot: int) -> None:
        """Store the slot, and everything still to be used that reads its present values."""
        self._store(slot)
        readers = [x for x in self._readers.pop(slot, ()) if self._usage[x].last_read > self._index]
        for other in readers:
            if other in self._pending and slot in self._slots(self._pending[other].listing.inputs):
                self._store(other)
        for other in readers:
            if other in self._products:
                self._store(other)

    def _add_reader(self, reader: int, inputs: Iterable[Expr]) -> None:
        for slot in self._slots(inputs):
            self._readers[slot].append(reader)

    def _slots(self, inputs: Iterable[Expr]) -> set[int]:
        """Where the arrays lie, and the operands of those that are products still to compute."""
        slots = {x.slot for x in inputs if isinstance(x, View)}
        products = [self._products[slot] for slot in slots if slot in self._products]
        return slots.union(*(self._slots(product.operands) for product in products))

    def _store(self, slot: int) -> None:
        """See that a slot's values are in its memory."""
        if product := self._products.pop(slot, None):
            self._adopt(product, product.primitive.lowered(self._plan, *product[1:3]))
        elif (pending := self._pending.pop(slot, None)) and not self._store_as_epilogue(*pending):
            self._compute_products(arrays_of(pending.listing))
            self._stores.add(pending.whole, pending.listing)

    def _store_as_epilogue(self, whole: View, node: Expr, listing: Listing) -> bool:
        arrays = arrays_of(listing)
        for array in reversed(arrays):
            product = self._products.get(array.slot)
            alone = sum(x.slot == array.slot for x in arrays) == 1
            if product and alone and array == product.results[0] and array[1:3] == whole[1:3]:
                break
        else:
            return False
        self._compute_products(x for x in arrays if x != array)

        def epilogue(value: Expr) -> Expr:
            return replace_arrays(node, lambda x: value if x == array else x, whole.shape)

        params = (*product.params, ("epilogue", epilogue))
        lowered = product.primitive.lowered(self._plan, product.operands, params)
        self._adopt(product._replace(results=[whole]), lowered)
        return True

    def _compute_products(self, arrays: Iterable[View]) -> None:
        for array in arrays:
            if array.slot in self._products:
                self._store(array.slot)

    def _adopt(self, record: Record, lowered: Sequence[View]) -> None:
        """Put what a lowering gave where the trace expects the record's results."""
        operands = {x.slot for x in record.operands if isinstance(x, View)}
        for expected, view in zip(record.results, lowered, strict=True):
            if expected.slot in operands:
                continue
            if view.slot >= self._plan.operands and view.lies_like(expected):
                self.aliases[expected.slot] = view.slot
            else:
                assign(self._plan, [expected], [view])


def _replaces(record: Record, whole: View) -> bool:
    """Whether a record writes all of an array elementwise."""
    primitive, (target, *_) = record.primitive, record.operands
    return isinstance(primitive, PointwisePrimitive) and primitive.writes > 0 and target == whole


def _length(listing: Listing) -> int:
    return len(listing.inputs) + len(listing.steps)


def _worth_storing(whole: View, listing: Listing, usage: Usage) -> bool:
    """Whether to store an elementwise result now, and not leave it to its readers."""
    if usage.needs_memory:
        return True
    steps, views = len(listing.steps), {view for _, view in usage.reads}
    # How often it would be computed, counted only where its uses branch.
    repeats = max(len(usage.sinks), len(views)) if len(usage.reads) > 1 else 1
    loaded = sum(map(_bytes_of, arrays_of(listing))) if repeats > 1 else 0
    if (repeats - 1) * loaded >= (repeats + 1) * _bytes_of(whole):
        return True
    return steps > CHEAP_STEPS and (len(views) > 1 or usage.widest > max(whole.size, TUNED_SIZE))


def _bytes_of(view: View) -> int:
    """The memory that a view reads, counting a repeated element once."""
    sizes = (size for size, stride in zip(view.shape, view.strides, strict=True) if stride)
    return math.prod(sizes) * view.dtype.itemsize
