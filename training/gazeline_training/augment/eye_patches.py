"""The patches that AERI and MSGazeNet see: as the gateway cuts them, or as it might."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.augment.paper import equalised, randomised
from gazeline_training.augment.placement import Placement
from gazeline_training.augment.sampler import Sampler
from gazeline_training.augment.webcam import covered, through_webcam, unevenly_lit
from gazeline_training.objectives.base import Batch

NO_POSE_SHARE = 0.15
"""Of the patches, those cut as for a caller who gives eye corners without the head's pose."""


@dataclass(frozen=True)
class Patches:
    """Randomised eyes (n, 1, h, w), not yet equalised, and how much of each pixel is covered."""

    grey: Tensor
    placement: Placement
    cover: Tensor

    def masks(self, batch: Batch) -> Tensor:
        """The true masks (n, 2, h, w) of what shows."""
        height, width = self.grey.shape[2:]
        whole = self.placement.cut(batch["masks"] / 255, (width, height))
        return (whole * (1 - self.cover)).clamp(0, 1)


def clean_patches(batch: Batch) -> Tensor:
    """The eyes (n, 1, 36, 60) exactly as the gateway would cut them."""
    return equalised(middle(batch["image"][:, None]) / 255)


def middle(pictures: Tensor, size: tuple[int, int] = PATCH_SIZE) -> Tensor:
    """The part of this width and height round the centre of pictures (n, c, h, w)."""
    width, height = size
    top, left = (pictures.shape[2] - height) // 2, (pictures.shape[3] - width) // 2
    return pictures[:, :, top : top + height, left : left + width]


def random_patches(
    batch: Batch, no_pose: Tensor, paper: bool, size: tuple[int, int] = PATCH_SIZE
) -> Patches:
    """Misplaced, spoiled and sometimes covered; where `no_pose`, cut without the head's pose."""
    pictures = batch["image"][:, None] / 255
    sampler = Sampler(pictures)
    # Without the head's pose, the gateway takes a turned head for a distant one and zooms in.
    foreshortening = (1 - batch["nose"][:, 0].square()).clamp(min=0.3).sqrt().view(-1, 1, 1, 1)
    roughness = sampler.uniform(0.6, 1.8, 2)
    # Landmark detectors let the corners drift up and down with the lids, each by its own amount.
    # A network that read pitch off the iris's place in the patch would lose a third of it.
    drift = batch["gaze"][:, 1].view(-1, 1, 1, 1) * sampler.uniform(0, 11)
    placement = Placement(
        sampler.normal(2.0 * roughness),
        sampler.normal(2.0 * roughness) + drift,
        sampler.normal(0.07).exp() * torch.where(no_pose, foreshortening, 1),
        sampler.normal(math.radians(2.5)),
        torch.ones_like(roughness),
    )
    grey, cover = covered(placement.cut(pictures, size), sampler, 0.06, (0.15, 0.9), 0.22)
    if not paper:
        grey = through_webcam(unevenly_lit(grey, sampler), sampler, coarsest=3.4)
    return Patches(randomised(grey, sampler, 0.5 if paper else 0.04), placement, cover)
