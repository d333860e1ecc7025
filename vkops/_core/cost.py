"""What an expression's arithmetic costs, going by the length of its functions' code."""

import functools
from collections.abc import Iterable
from typing import Any

from vkops._core.expression import Listing
from vkops._runtime.kernel import iterates, library_of

# The words of SPIR-V that only unpack a function's arguments, which a driver folds away.
WRAPPER_WORDS = 90
# Of the rest, so many take about as long as a byte of memory traffic.
WORDS_PER_BYTE = 300
# A function that sums a series runs about this many times its length.
ITERATION_FACTOR = 4


def work_of(listing: Listing, functions: Iterable[str], count: int) -> dict[str, Any]:
    """`Plan.launch`'s work for `count` calls of these functions, the listing's among them."""
    work, narrow = (
        count * sum(map(_words, each)) // WORDS_PER_BYTE
        for each in (functions, listing.functions_without_doubles)
    )
    return {"work": work, "float64_work": work - narrow}


@functools.cache
def _words(name: str) -> int:
    """A function's length once it is inlined. The few that a kernel has of its own are short."""
    library = library_of(name)
    function = library.functions.get(name)
    words = max(library.inlined_size(function) - WRAPPER_WORDS, 0) if function else WRAPPER_WORDS
    return words * ITERATION_FACTOR if iterates(name) else words
