"""Random numbers, one for each picture of a batch."""

import torch
from torch import Tensor


class Sampler:
    """Draws tensors of shape (n, 1, 1, 1), which broadcast against the batch."""

    def __init__(self, batch: Tensor) -> None:
        self.count, self.device = len(batch), batch.device

    def uniform(self, low: float = 0, high: float = 1, skew: float = 1) -> Tensor:
        """Between the bounds; a `skew` above 1 favours the lower one."""
        draws = torch.rand(self.count, 1, 1, 1, device=self.device)
        return low + (high - low) * (draws if skew == 1 else draws**skew)

    def normal(self, sigma: float | Tensor = 1) -> Tensor:
        """Around zero."""
        return torch.randn(self.count, 1, 1, 1, device=self.device) * sigma

    def chance(self, probability: float) -> Tensor:
        """True with this probability."""
        return self.uniform() < probability

    def shared(self, draws: Tensor, group: int) -> Tensor:
        """Draws in which each run of `group` pictures has its first one's."""
        return draws[torch.arange(self.count, device=self.device) // group * group]

    def field(self, cells: tuple[int, int], like: Tensor) -> Tensor:
        """Smooth noise (n, 1, h, w) with about so many hills and hollows down and across."""
        coarse = torch.randn(self.count, 1, *cells, device=self.device)
        down, across = (
            self._stretching(*sides) for sides in zip(cells, like.shape[2:], strict=True)
        )
        return down @ (coarse @ across.T)

    def _stretching(self, cells: int, pixels: int) -> Tensor:
        """Linear interpolation as a matrix, which on a CPU is far faster than `interpolate`."""
        places = torch.linspace(0, cells - 1, pixels, device=self.device)[:, None]
        return (1 - (places - torch.arange(cells, device=self.device)).abs()).clamp(min=0)
