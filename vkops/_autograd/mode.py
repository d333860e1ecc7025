"""Whether ops are recorded. Each thread has its own mode."""

import contextlib
from collections.abc import Iterator

from vkops._tracing import state


@contextlib.contextmanager
def grad_mode(enabled: bool) -> Iterator[None]:
    before, state.grad_enabled = state.grad_enabled, enabled
    try:
        yield
    finally:
        state.grad_enabled = before


def no_grad() -> "contextlib._GeneratorContextManager[None]":
    """A block, or a decorator, in which nothing is recorded and leaves may be written to."""
    return grad_mode(False)


def enable_grad() -> "contextlib._GeneratorContextManager[None]":
    """A block, or a decorator, that undoes `no_grad`."""
    return grad_mode(True)


def is_grad_enabled() -> bool:
    """Whether this thread records ops on arrays that require gradients."""
    return state.grad_enabled
