"""The six randomisations in Table IV of the MSGazeNet paper, and the equalisation after them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from gazeline_training.augment.sampler import Sampler


def randomised(x: Tensor, sampler: Sampler, share: float) -> Tensor:
    """Apply each of the six to this share of the grey pictures."""
    for change in (_blur, _downscale, _lines, _cutout, _contrast, _noise):
        x = torch.where(sampler.chance(share), change(x, sampler), x)
    return x


def equalised(x: Tensor) -> Tensor:
    """What `cv2.equalizeHist` makes of each picture, once it is rounded to 8 bits."""
    levels = (x.clamp(0, 1) * 255).round().long().flatten(1)
    counts = x.new_zeros(len(x), 256).scatter_add_(1, levels, torch.ones_like(x).flatten(1))
    ranks = counts.cumsum(1).gather(1, levels)
    darkest = ranks.amin(1, keepdim=True)
    spread = (ranks - darkest) * (255 / (levels.shape[1] - darkest).clamp(min=1))
    return (spread.round() / 255).view_as(x)


def _noise(x: Tensor, sampler: Sampler) -> Tensor:
    return x + torch.randn_like(x) * sampler.uniform(0, 10 / 255)


def _blur(x: Tensor, sampler: Sampler) -> Tensor:
    side = (-0.5 / sampler.uniform(0.01, 2).square()).exp()
    padded = functional.pad(x, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., 1:-1] + side * (padded[..., :-2] + padded[..., 2:])
    return (rows[:, :, 1:-1] + side * (rows[:, :, :-2] + rows[:, :, 2:])) / (1 + 2 * side).square()


def _downscale(x: Tensor, sampler: Sampler) -> Tensor:
    scale = 1 - sampler.uniform(0, 0.5)
    down, across = (((axis * scale).floor() + 0.5) / scale for axis in _axes(x))
    rows = x.gather(2, down.long().clamp(max=x.shape[2] - 1).expand_as(x))
    return rows.gather(3, across.long().clamp(max=x.shape[3] - 1).expand_as(x))


def _lines(x: Tensor, sampler: Sampler) -> Tensor:
    down, across = _axes(x)
    for _ in range(2):
        turn = sampler.uniform(0, math.pi)
        offset = (across - sampler.uniform(0, x.shape[3])) * turn.cos() + (
            down - sampler.uniform(0, x.shape[2])
        ) * turn.sin()
        x = torch.lerp(x, sampler.uniform(), (1 - offset.abs()).clamp(min=0) * sampler.chance(0.6))
    return x


def _cutout(x: Tensor, sampler: Sampler) -> Tensor:
    down, across = (
        (axis - sampler.uniform(0, side)).abs() < sampler.uniform(0.5, 5)
        for axis, side in zip(_axes(x), x.shape[2:], strict=True)
    )
    return torch.where(down & across, sampler.uniform(), x)


def _contrast(x: Tensor, sampler: Sampler) -> Tensor:
    low, high = sampler.uniform(0, 100 / 255), sampler.uniform(155 / 255, 1)
    return low + (high - low) * x


def _axes(x: Tensor) -> tuple[Tensor, Tensor]:
    down, across = (torch.arange(side, device=x.device) for side in x.shape[2:])
    return down[:, None], across
