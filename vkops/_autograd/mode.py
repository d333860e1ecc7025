"""Whether ops are recorded. Each thread has its own mode."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from vkops._tracing import state

F = TypeVar("F", bound=Callable[..., Any])


class GradMode:
    """A block in which ops are recorded or not. As a decorator it also takes generators."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(state.grad_enabled)
        state.grad_enabled = self._enabled

    def __exit__(self, *error: object) -> None:
        state.grad_enabled = self._before.pop()

    def __call__(self, function: F) -> F:
        def in_mode(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            # A block of its own, since threads may share the function.
            with GradMode(self._enabled):
                return call(*args, **kwargs)

        def called(*args: Any, **kwargs: Any) -> Any:
            return in_mode(function, *args, **kwargs)

        def resumed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            steps = function(*args, **kwargs)
            resume, message = steps.send, cast(Any, None)
            while True:
                try:
                    item = in_mode(resume, message)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, message = steps.send, (yield item)
                except BaseException as error:
                    resume, message = steps.throw, error

        wrapper = resumed if inspect.isgeneratorfunction(function) else called
        return cast(F, functools.wraps(function)(wrapper))


def no_grad() -> GradMode:
    """A block, or a decorator, in which nothing is recorded and leaves may be written to."""
    return GradMode(False)


def enable_grad() -> GradMode:
    """A block, or a decorator, that undoes `no_grad`."""
    return GradMode(True)


def is_grad_enabled() -> bool:
    """Whether this thread records ops on arrays that require gradients."""
    return state.grad_enabled
