"""The rules of the primitives that do not own theirs yet."""

from vkops._core.vjp import Function, Vjp

RULES: dict[str, Vjp] = {}
NOT_DIFFERENTIABLE: set[str] = set()


def define(primitive: str, signature: str, /, **functions: Function | None) -> None:
    RULES[primitive] = Vjp(signature, **functions)


def not_differentiable(*primitives: str) -> None:
    NOT_DIFFERENTIABLE.update(primitives)
