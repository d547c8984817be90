"""Stored rows as the networks' inputs, exactly as the gateway would cut them."""

from collections.abc import Mapping

import cv2
import numpy as np
import torch
from torch import Tensor

from gazeline.models.eye_patches import PATCH_SIZE
from gazeline_training.data.rows import crop_margin
from gazeline_training.networks.layers import to_ycbcr


def middle(pictures: Tensor, size: tuple[int, int] = PATCH_SIZE) -> Tensor:
    """The part of this width and height round the centre of pictures (n, c, h, w)."""
    width, height = size
    top, left = (pictures.shape[2] - height) // 2, (pictures.shape[3] - width) // 2
    return pictures[:, :, top : top + height, left : left + width]


def equalised(grey: Tensor) -> Tensor:
    """Pictures (n, 1, h, w) in 0..1, rounded to 8 bits and then equalised."""
    levels = (grey[:, 0].clamp(0, 1) * 255).round().byte().cpu().numpy()
    spread = np.array([cv2.equalizeHist(picture) for picture in levels])
    return torch.from_numpy(spread).to(grey.device)[:, None] / 255


def clean_patches(batch: Mapping[str, Tensor]) -> Tensor:
    """The eyes (n, 1, 36, 60) of a batch of `eyes`."""
    return equalised(middle(batch["image"][:, None]) / 255)


def stored_crops(batch: Mapping[str, Tensor], crop_px: int) -> list[Tensor]:
    """Of a batch of `crops`, both eyes and the face in RGB, and the grid, with their margins."""
    if batch["grid"].shape[1] != crop_px + 2 * crop_margin(crop_px):
        raise ValueError(f"this preset needs a set made with --crop-px {crop_px}")
    return [*(batch["images"].permute(1, 0, 4, 2, 3) / 255), batch["grid"][:, None] / 255]


def clean_crops(batch: Mapping[str, Tensor], crop_px: int) -> list[Tensor]:
    """iTracker's four inputs."""
    *crops, grid = (middle(x, (crop_px, crop_px)) for x in stored_crops(batch, crop_px))
    return [*map(to_ycbcr, crops), grid]
