"""Muon (Jordan et al. 2024): momentum, with each layer's update made orthogonal.

torch's own takes only matrices, and no convolution's kernel.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def suits(parameter: Tensor) -> bool:
    """Whether it is a hidden layer's kernel. The narrow first and last layers are left to Adam."""
    return parameter.ndim > 1 and min(len(parameter), parameter[0].numel()) >= 16


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of Adam's, so both can share one learning rate."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float
    ) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            if not self.state[kernel]:
                self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
            ahead = kernel.grad.lerp(momentum, _MOMENTUM).flatten(1)
            update = _orthogonal(ahead).view_as(kernel) * (0.2 * max(ahead.shape) ** 0.5)
            kernel.sub_(update.add(kernel, alpha=group["weight_decay"]), alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with every singular value pushed towards one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
