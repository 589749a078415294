"""What a step saw in one layer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LayerNorms:
    """The norms of one tensor at one step. They describe training and bound nothing.

    Attributes
    ----------
    step
        Counted from 0.
    name
        As in `named_parameters()`, if the optimiser was given those. Otherwise the tensor's
        number in the optimiser's `state_dict`.
    weight_norm, gradient_norm
        Euclidean norms over the whole tensor, before the step.
    update_norm
        The norm of the direction that the trust ratio scales, weight decay included.
    norm_ratio
        `weight_norm / gradient_norm`, the layer norm ratio. It is infinite if only the gradient
        is zero, and NaN if both are.
    trust_ratio
        The factor applied to the direction. It is 1 for an excluded tensor.
    lr
        The rate applied to this tensor, after any schedule.
    """

    step: int
    name: str
    weight_norm: float
    gradient_norm: float
    update_norm: float
    norm_ratio: float
    trust_ratio: float
    lr: float
