"""Training on pairs of rows of one person.

Calibration removes the error that a person's pictures share, and only that. So the difference
between two of their errors is a loss of its own: it favours cues that hold as the head moves.
"""

import torch
from torch import Tensor

from gazeline_training.objectives.base import weighted_mean

CONSISTENCY = 0.25
"""The pairs' share of the loss. With much more, each person's own bias grows."""


class Pairs:
    """Rows 0 and 1 of a batch, 2 and 3, and so on, wherever they show the same `person` (n,)."""

    def __init__(self, person: Tensor) -> None:
        rows = torch.arange(len(person), device=person.device)
        self._partner = (rows ^ 1).clamp(max=len(person) - 1)
        self._paired = (person == person[self._partner]) & (rows != self._partner)
        self._leader = torch.where(self._paired, rows & ~1, rows)

    def shared(self, draws: Tensor) -> Tensor:
        """Values (n, ...) in which each pair has its first row's."""
        return draws[self._leader]

    def fit(
        self, errors: Tensor, misses: Tensor, weights: Tensor, share: float = CONSISTENCY
    ) -> Tensor:
        """The loss from angular errors (n,) and their parts on each axis (n, 2), in radians."""
        return weighted_mean(errors, weights).lerp(self.inconsistency(misses, weights), share)

    def inconsistency(self, misses: Tensor, weights: Tensor) -> Tensor:
        """The mean distance of a row's miss (n, 2) from its partner's, per row of the pair."""
        squares = (misses - misses[self._partner]).square().sum(1)
        both = weights * weights[self._partner] * self._paired
        return weighted_mean((squares / 2 + 1e-8).sqrt(), both)
