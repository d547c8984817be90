"""Rows of iTracker's crops, randomised as its paper does or as a webcam would."""

import math
from collections.abc import Collection
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler
from gazeline_training.augment.webcam import covered, through_webcam, unevenly_lit, unless_covered
from gazeline_training.data.inputs import middle, stored_crops
from gazeline_training.data.rows import HIDDEN
from gazeline_training.networks.layers import to_ycbcr

INPUTS = ("right_eye", "left_eye", "face", "grid")
PAPER_AUGMENTATIONS = ("crop", "jitter", "mirror")

_NEUTRAL = 128 / 255
_Batch = dict[str, Tensor]


def papers_crops(batch: _Batch, crop_px: int, used: Collection[str]) -> _Batch:
    """The paper's §4.2: crops of 224 from 240, colour jitter of a tenth, and mirroring."""
    sampler = Sampler(batch["grid"])
    mirrored = sampler.chance(0.5 * ("mirror" in used))
    one, reach = torch.ones_like(mirrored).float(), crop_px // 28 * ("crop" in used)
    whole = Placement(0 * one, 0 * one, one, 0 * one, 1 - 2 * mirrored.float())
    (*pictures, grid), size = _sides_swapped(batch, crop_px, mirrored), (crop_px, crop_px)
    crops = []
    for picture in pictures:
        x, y = (sampler.uniform(-reach, reach + 1).floor() for _ in range(2))
        rgb = replace(whole, x=x, y=y).cut(picture, size)
        crops.append(_jittered(rgb, sampler) if "jitter" in used else to_ycbcr(rgb))
    return _labels(batch, whole) | dict(zip(INPUTS, [*crops, whole.cut(grid, size)], strict=True))


def random_crops(batch: _Batch, crop_px: int, group: int) -> _Batch:
    """Misplace, spoil, tint and sometimes cover rows that come in runs of `group` of one person."""
    sampler, size = Sampler(batch["grid"]), (crop_px, crop_px)
    mirrored = sampler.shared(sampler.chance(0.5), group)
    jitter = crop_px * sampler.uniform(0.015, 0.045, 2)
    zoom, turn = sampler.normal(0.07).exp(), sampler.normal(math.radians(3))
    whole = Placement(0 * jitter, 0 * jitter, zoom, turn, 1 - 2 * mirrored.float())
    right, left, face, grid = (
        replace(whole, x=sampler.normal(jitter * by), y=sampler.normal(jitter * by * 1.2)).cut(
            picture, size
        )
        for picture, by in zip(
            _sides_swapped(batch, crop_px, mirrored), (1, 1, 0.7, 0.3), strict=True
        )
    )
    eyes, covers = zip(
        *(covered(x, sampler, 0.05, (0.1, 0.7), 0.22) for x in (right, left)), strict=True
    )
    face, _ = covered(face, sampler, 0.1, (0.1, 0.6), 0.25)
    crops = [*(_spoiled(eye, sampler, 3.2) for eye in eyes), _spoiled(face, sampler, 1.3)]
    hue, saturation = sampler.normal(0.3), sampler.uniform(0.3, 1.4) * sampler.chance(0.8)
    crops = [_tinted(crop, hue, saturation) for crop in crops]

    labels = _labels(batch, whole)
    over_eyes = middle(torch.cat(covers, 1), (crop_px // 2, crop_px // 6))
    labels["state"] = state = unless_covered(labels["state"], over_eyes)
    labels["openness"] = torch.where(state == HIDDEN, 0, labels["openness"])
    return labels | dict(zip(INPUTS, [*crops, grid], strict=True))


def _sides_swapped(batch: _Batch, crop_px: int, mirrored: Tensor) -> list[Tensor]:
    right, left, face, grid = stored_crops(batch, crop_px)
    return [torch.where(mirrored, left, right), torch.where(mirrored, right, left), face, grid]


def _labels(batch: _Batch, placement: Placement) -> _Batch:
    mirrored = placement.sign.view(-1, 1) < 0
    of_eyes = {n: torch.where(mirrored, batch[n].flip(1), batch[n]) for n in ("state", "openness")}
    return of_eyes | {"point": placement.directions(batch["point"]), "person": batch["person"]}


def _spoiled(rgb: Tensor, sampler: Sampler, coarsest: float) -> Tensor:
    """In YCbCr. A webcam keeps colour at a lower resolution than brightness."""
    luma, chroma = torch.split(to_ycbcr(unevenly_lit(rgb, sampler)), [1, 2], 1)
    coarse = functional.avg_pool2d(chroma, 4)
    coarse = coarse + torch.randn_like(coarse) * sampler.uniform(0, 0.012, 2)
    chroma = functional.interpolate(coarse, luma.shape[2:], mode="bilinear")
    return torch.cat([through_webcam(luma, sampler, coarsest), chroma], 1)


def _jittered(rgb: Tensor, sampler: Sampler) -> Tensor:
    """In YCbCr, with brightness, contrast and saturation changed by a tenth, and hue of a turn."""
    lit = (rgb * sampler.uniform(0.9, 1.1)).clamp(0, 1)
    grey = to_ycbcr(lit)[:, :1].mean((2, 3), keepdim=True)
    ycbcr = to_ycbcr(torch.lerp(grey, lit, sampler.uniform(0.9, 1.1)).clamp(0, 1))
    return _tinted(ycbcr, sampler.uniform(-0.1, 0.1) * 2 * math.pi, sampler.uniform(0.9, 1.1))


def _tinted(ycbcr: Tensor, hue: Tensor, saturation: Tensor) -> Tensor:
    cos, sin = hue.cos() * saturation, hue.sin() * saturation
    luma, blue, red = torch.split(ycbcr - _NEUTRAL, 1, 1)
    return torch.cat([luma, cos * blue - sin * red, sin * blue + cos * red], 1) + _NEUTRAL
