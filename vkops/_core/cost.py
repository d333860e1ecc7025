"""What an expression's arithmetic costs, going by the length of its functions' code."""

import functools
from collections.abc import Iterable

from vkops._runtime.kernel import math_library

# The words of SPIR-V that only unpack a function's arguments, which a driver folds away.
WRAPPER_WORDS = 90
# Of the rest, so many take about as long as a byte of memory traffic.
WORDS_PER_BYTE = 300


def work_of(functions: Iterable[str], count: int) -> int:
    """The time to call each of these functions `count` times, as `Plan.launch` takes it."""
    return count * sum(map(_words, functions)) // WORDS_PER_BYTE


@functools.cache
def _words(name: str) -> int:
    """A function's length once it is inlined. The few that a kernel has of its own are short."""
    function = math_library().functions.get(name)
    return max(_inlined(function) - WRAPPER_WORDS, 0) if function else WRAPPER_WORDS


@functools.cache
def _inlined(function_id: int) -> int:
    function = math_library().function(function_id)
    words = function.body.words
    return len(words) + sum(_inlined(each) * words.count(each) for each in function.callees)
