"""The pinhole camera. Pixel coordinates are whole numbers at the centres of pixels."""

import math
from dataclasses import dataclass

import numpy as np

from gazeline.geometry.arrays import Floats


@dataclass(frozen=True)
class Camera:
    """A lens without distortion."""

    focal_px: float
    principal_px: tuple[float, float]

    @classmethod
    def centred(cls, focal_px: float, width: int, height: int) -> "Camera":
        """A camera whose axis passes through the middle of its picture."""
        return cls(focal_px, ((width - 1) / 2, (height - 1) / 2))

    @property
    def matrix(self) -> Floats:
        """(3, 3), from a ray to a homogeneous pixel."""
        x, y = self.principal_px
        return np.array([[self.focal_px, 0, x], [0, self.focal_px, y], [0, 0, 1]])

    @property
    def inverse(self) -> Floats:
        """(3, 3), from a homogeneous pixel to a ray."""
        (x, y), step = self.principal_px, 1 / self.focal_px
        return np.array([[step, 0, -x * step], [0, step, -y * step], [0, 0, 1]])

    def rays(self, points_px: Floats) -> Floats:
        """The rays (..., 3), with z = 1, through the pixels (..., 2)."""
        rays = np.ones((*points_px.shape[:-1], 3))
        rays[..., :2] = (points_px - self.principal_px) / self.focal_px
        return rays

    def project(self, points: Floats) -> Floats:
        """The pixels (..., 2) at which points (..., 3) of the camera's frame appear."""
        pixels: Floats = points[..., :2] / points[..., 2:] * self.focal_px + self.principal_px
        return pixels


def focal_from_fov(fov_deg: float, width: int, height: int) -> float:
    """The focal length in pixels of a lens with this diagonal field of view."""
    return math.hypot(width, height) / 2 / math.tan(math.radians(fov_deg) / 2)


def fov_from_focal(focal_px: float, width: int, height: int) -> float:
    """The diagonal field of view in degrees."""
    return math.degrees(2 * math.atan(math.hypot(width, height) / 2 / focal_px))
