"""Losses as layers. Class weights are buffers, so they move and are saved with the module."""

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops.nn import functional
from vkops.nn._layers.base import Layer
from vkops.nn.functional._losses import Reduction


class _Loss(Layer):
    def __init__(self, *, reduction: Reduction = "mean") -> None:
        self.reduction = reduction

    def _add_buffers(self, **buffers: ArrayLike | None) -> None:
        for name, values in buffers.items():
            self.register_buffer(name, None if values is None else as_array(values))


class MSELoss(_Loss):
    """See `functional.mse_loss`."""

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.mse_loss(input, target, reduction=self.reduction)


class L1Loss(_Loss):
    """See `functional.l1_loss`."""

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.l1_loss(input, target, reduction=self.reduction)


class CrossEntropyLoss(_Loss):
    """See `functional.cross_entropy`."""

    def __init__(
        self,
        weight: ArrayLike | None = None,
        *,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        self.ignore_index, self.reduction = ignore_index, reduction
        self.label_smoothing = label_smoothing
        self._add_buffers(weight=weight)

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class NLLLoss(_Loss):
    """See `functional.nll_loss`."""

    def __init__(
        self,
        weight: ArrayLike | None = None,
        *,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        self.ignore_index, self.reduction = ignore_index, reduction
        self._add_buffers(weight=weight)

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.nll_loss(
            input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction
        )


class BCELoss(_Loss):
    """See `functional.binary_cross_entropy`."""

    def __init__(self, weight: ArrayLike | None = None, *, reduction: Reduction = "mean") -> None:
        self.reduction = reduction
        self._add_buffers(weight=weight)

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(_Loss):
    """See `functional.binary_cross_entropy_with_logits`."""

    def __init__(
        self,
        weight: ArrayLike | None = None,
        *,
        reduction: Reduction = "mean",
        pos_weight: ArrayLike | None = None,
    ) -> None:
        self.reduction = reduction
        self._add_buffers(weight=weight, pos_weight=pos_weight)

    def forward(self, input: ArrayLike, target: ArrayLike) -> Array:
        return functional.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )
