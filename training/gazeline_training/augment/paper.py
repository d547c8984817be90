"""The six randomisations in Table IV of the MSGazeNet paper."""

import math
from collections.abc import Collection

import torch
from torch import Tensor
from torch.nn import functional

from gazeline_training.augment.sampler import Sampler


def randomised(
    x: Tensor, sampler: Sampler, share: float, used: Collection[str] | None = None
) -> Tensor:
    """Apply each of the six, or of those `used`, to this share of the grey pictures."""
    for name, change in RANDOMISATIONS.items():
        rows = sampler.chance(share).flatten().nonzero()[:, 0]
        if len(rows) and (used is None or name in used):
            x = x.index_copy(0, rows, change(x[rows], Sampler(rows)))
    return x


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


RANDOMISATIONS = {
    "blur": _blur,
    "scale": _downscale,
    "lines": _lines,
    "cutout": _cutout,
    "contrast": _contrast,
    "noise": _noise,
}
