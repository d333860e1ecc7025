"""Adam, and Adam with decoupled weight decay."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from vkops._array import Array
from vkops._dtypes import accumulator_of
from vkops._kernels.elementwise.updates import ADAM_COUNT, ADAM_UPDATE, coefficients
from vkops.optim._group import Check, Group, amount, rate, switch, two_fractions
from vkops.optim._optimizer import Optimizer, Params
from vkops.optim._state import State, as_real


class Adam(Optimizer):
    """Adam, in one pass over each parameter. The count of steps is kept on the device."""

    _checks: ClassVar[Mapping[str, Check]] = {
        "lr": rate,
        "betas": two_fractions,
        "eps": amount,
        "weight_decay": amount,
        "amsgrad": switch,
        "maximize": switch,
        "decoupled_weight_decay": switch,
    }
    _state_names = ("step", "exp_avg", "exp_avg_sq")
    _optional_state_names = ("max_exp_avg_sq",)

    def __init__(
        self,
        params: Params,
        lr: float | Array = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        values = (lr, betas, eps, weight_decay, amsgrad, maximize, decoupled_weight_decay)
        super().__init__(params, dict(zip(self._checks, values, strict=True)))

    def _checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        # Older PyTorch checkpoints lack this setting.
        return super()._checked({"decoupled_weight_decay": False, **settings})

    def _update(self, group: Group, work: Sequence[tuple[State, Array]]) -> None:
        lr, betas, decay = group["lr"], group["betas"], group["weight_decay"]
        if isinstance(lr, Array):
            # In a narrow float, 1 - lr * decay would be 1.
            lr = lr.astype(accumulator_of(lr.dtype), copy=False)
        # A beta of 0 has no logarithm, and the least float has the same powers.
        early = coefficients(lr, *(np.log(beta + sys.float_info.min) for beta in betas))
        # All counts come first, so that no launch has to wait for the one before it.
        corrections = [
            ADAM_COUNT.results(state["step"], *early(state.dtype, grad.device), dtype=state.dtype)
            for state, grad in work
        ]

        decoupled = group["decoupled_weight_decay"]
        decays = group.uses("weight_decay") and ("weights" if decoupled else "gradient")
        decay = 1 - lr * decay if decays == "weights" else decay
        late = coefficients(decay, 1 - betas[0], betas[1], 1 - betas[1], group["eps"])
        names = self._state_names[1:] + (self._optional_state_names if group["amsgrad"] else ())
        for (state, grad), correction in zip(work, corrections, strict=True):
            targets = [*state.weights(), *(state[name] for name in names)]
            operands = (
                *map(as_real, (*targets, grad)),
                *correction,
                *late(state.dtype, grad.device),
            )
            ADAM_UPDATE[len(targets)].results(*operands, decays=decays, maximize=group["maximize"])
            state.started.set(True)


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights themselves, and is no part of the gradient."""

    def __init__(
        self,
        params: Params,
        lr: float | Array = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)

    def _checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return super()._checked({**settings, "decoupled_weight_decay": True})
