"""Stochastic gradient descent."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from vkops._array import Array
from vkops._kernels.elementwise.updates import SGD_UPDATE, coefficients
from vkops._tracing import assumed
from vkops.optim._group import Check, Group, amount, rate, switch
from vkops.optim._optimizer import Optimizer, Params
from vkops.optim._state import State, as_real


class SGD(Optimizer):
    """Gradient descent with momentum and weight decay, in one kernel for each parameter."""

    _checks: ClassVar[Mapping[str, Check]] = {
        "lr": rate,
        "momentum": amount,
        "dampening": amount,
        "weight_decay": amount,
        "nesterov": switch,
        "maximize": switch,
    }
    _state_names = ("momentum_buffer",)

    def __init__(
        self,
        params: Params,
        lr: float | Array = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        values = (lr, momentum, dampening, weight_decay, nesterov, maximize)
        super().__init__(params, dict(zip(self._checks, values, strict=True)))

    def _checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        checked = super()._checked(settings)
        momentum, dampening = (assumed(bool, checked[name]) for name in ("momentum", "dampening"))
        if checked["nesterov"] and (not momentum or dampening):
            raise ValueError(
                "SGD: nesterov needs a momentum and no dampening, not momentum "
                f"{checked['momentum']} and dampening {checked['dampening']}"
            )
        return checked

    def _update(self, group: Group, work: Sequence[tuple[State, Array]]) -> None:
        options = {name: group[name] for name in ("nesterov", "maximize")}
        options["decays"] = group.uses("weight_decay")
        numbers = coefficients(
            group["lr"], group["weight_decay"], group["momentum"], 1 - group["dampening"]
        )
        for state, grad in work:
            operands = (as_real(grad), *numbers(state.dtype, grad.device))
            targets = [*map(as_real, state.weights())]
            if group.uses("momentum"):
                # The first step's gradient is not dampened.
                dampens = group.uses("dampening") and state.started.get()
                targets.append(as_real(state["momentum_buffer"]))
                SGD_UPDATE[len(targets)].results(*targets, *operands, dampens=dampens, **options)
                state.started.set(True)
            else:
                SGD_UPDATE[len(targets)].results(*targets, *operands, **options)
