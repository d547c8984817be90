"""One step of gradient descent, and the learning rate that it takes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gazeline_training.engine import muon
from gazeline_training.objectives.base import Hyperparameters

_WARM_UP = 0.03


def rate_factor(settings: Hyperparameters, progress: float, history: Sequence[float]) -> float:
    """The share of the learning rate at `progress` (0..1), given past validations."""
    epoch = progress * settings.epochs
    match settings.schedule:
        case "one-cycle":
            return min(0.02 + progress / _WARM_UP, 1 - progress)
        case "step":
            return float(0.1 ** (epoch // 5))
        case "halfway":
            return 1 if progress < 0.5 else 0.1
        case "cyclic":
            return 1 / 6 + 5 / 6 * (1 - abs(epoch % 8 / 4 - 1))
        case "plateau":
            factor, stale = 1.0, 0
            for index, figure in enumerate(history):
                stale = stale + 1 if index and figure >= min(history[:index]) else 0
                if stale > 3:
                    factor, stale = factor / 2, 0
            return factor


class Optimiser:
    """One or two of torch's optimisers, which share a network's parameters out between them."""

    def __init__(self, network: nn.Module, settings: Hyperparameters) -> None:
        self._parameters = [p for p in network.parameters() if p.requires_grad]
        self._largest_gradient = settings.largest_gradient
        self.parts = _optimisers(self._parameters, settings)

    def step(self, loss: Tensor, rate: float) -> None:
        """Descend the loss."""
        torch.autograd.backward(loss)
        if self._largest_gradient:
            nn.utils.clip_grad_norm_(self._parameters, self._largest_gradient, foreach=True)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
            part.zero_grad()


def _optimisers(
    parameters: list[nn.Parameter], settings: Hyperparameters
) -> list[torch.optim.Optimizer]:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimiser == "sgd":
        return [torch.optim.SGD(parameters, rate, momentum=0.9, weight_decay=decay)]
    if settings.optimiser == "adam":
        return [torch.optim.Adam(parameters, rate, weight_decay=decay, fused=True)]
    with_muon = settings.optimiser == "muon"
    hidden = [p for p in parameters if with_muon and muon.suits(p)]
    rest = [p for p in parameters if not (with_muon and muon.suits(p))]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, rate, (0.9, 0.98), fused=True)
    return [adam, muon.Muon(hidden, rate, decay)]
