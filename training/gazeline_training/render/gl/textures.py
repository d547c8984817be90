"""The textures that every person shares."""

import cv2
import numpy as np

from gazeline.geometry.arrays import Pixels
from gazeline_training.render.scene.backdrop import scatter_shapes


def noise_texture() -> Pixels:
    """Four channels of tiling noise with detail at every scale."""
    white = np.tile(np.random.default_rng(0).standard_normal((256, 256, 4), np.float32), (2, 2, 1))
    octaves = [cv2.GaussianBlur(white, (0, 0), sigma) * sigma for sigma in (1, 2, 4, 8)]
    noise = np.sum(octaves, axis=0)[128:384, 128:384]
    levels: Pixels = np.clip(128 + 36 * noise / noise.std(), 0, 255).astype(np.uint8)
    return levels


def room_texture() -> Pixels:
    """Things for eyes and lenses to reflect."""
    room = np.full((1024, 1024, 3), 60, np.uint8)
    scatter_shapes(room, np.random.default_rng(4), 2500, 70)
    return cv2.GaussianBlur(room, (0, 0), 1)
