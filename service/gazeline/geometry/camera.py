"""Cameras and their lenses. Pixel coordinates are whole numbers at the centres of pixels."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import axes_along, unit

Distortion = tuple[float, float, float, float, float]
"""OpenCV's k1, k2, p1, p2 and k3."""

_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7)


@dataclass(frozen=True)
class Camera:
    """A pinhole without distortion. Other lenses override `rays` and `project`."""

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

    def rays(self, points_px: Floats) -> Floats:
        """The rays (..., 3) through the pixels (..., 2). A pinhole's have z = 1."""
        rays = np.ones((*points_px.shape[:-1], 3))
        rays[..., :2] = (points_px - self.principal_px) / self.focal_px
        return rays

    def project(self, points: Floats) -> Floats:
        """The pixels (..., 2) at which points (..., 3) of the camera's frame appear."""
        pixels: Floats = points[..., :2] / points[..., 2:] * self.focal_px + self.principal_px
        return pixels

    def px_per_rad(self, direction: Floats) -> float:
        """How large things appear along a (3,) unit vector, as the mean over both axes."""
        if type(self) is Camera:
            return self.focal_px / math.pow(max(direction[2], 0.1), 1.5)
        steps = axes_along(direction, np.array([1.0, 1e-3, 0])) * np.array([[1e-4], [1e-4], [0]])
        *near, at = self.project(direction + steps)
        return max(math.sqrt(abs(np.linalg.det(near - at))) * 1e4, 0.1 * self.focal_px)

    def mirrored(self, width: int) -> Self:
        """The camera that would take its picture flipped from left to right."""
        x, y = self.principal_px
        return replace(self, principal_px=(width - 1 - x, y))


@dataclass(frozen=True)
class Fisheye(Camera):
    """An equidistant lens: a ray lands as far from the axis as its angle times `focal_px`."""

    def rays(self, points_px: Floats) -> Floats:
        off_axis = (points_px - self.principal_px) / self.focal_px
        angle = np.linalg.norm(off_axis, axis=-1, keepdims=True)
        return np.concatenate([off_axis * np.sinc(angle / np.pi), np.cos(angle)], -1)

    def project(self, points: Floats) -> Floats:
        rays = unit(points)
        angle = np.arctan2(np.linalg.norm(rays[..., :2], axis=-1, keepdims=True), rays[..., 2:])
        pixels: Floats = rays[..., :2] / np.sinc(angle / np.pi) * self.focal_px + self.principal_px
        return pixels


@dataclass(frozen=True)
class Distorted(Camera):
    """A pinhole with radial and tangential distortion, as OpenCV calibrates it."""

    distortion: Distortion

    def rays(self, points_px: Floats) -> Floats:
        rays = super().rays(points_px)
        flat = cv2.undistortPoints(
            rays[..., :2].reshape(-1, 1, 2), np.eye(3), np.array(self.distortion), criteria=_UNTIL
        )
        rays[..., :2] = flat.reshape(points_px.shape)
        return rays

    def project(self, points: Floats) -> Floats:
        """As `cv2.projectPoints`, which would spend most of its time on a Jacobian."""
        k1, k2, p1, p2, k3 = self.distortion
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        r2 = x * x + y * y
        scale = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
        bent = np.stack([x * scale + p2 * r2, y * scale + p1 * r2], -1)
        pixels: Floats = bent * self.focal_px + self.principal_px
        return pixels

    def mirrored(self, width: int) -> Self:
        k1, k2, p1, p2, k3 = self.distortion
        return replace(super().mirrored(width), distortion=(k1, k2, p1, -p2, k3))


def focal_from_fov(fov_deg: float, width: int, height: int, fisheye: bool = False) -> float:
    """The focal length in pixels of a lens with this diagonal field of view."""
    half = math.radians(fov_deg) / 2
    return math.hypot(width, height) / 2 / (half if fisheye else math.tan(half))


def fov_from_focal(focal_px: float, width: int, height: int, fisheye: bool = False) -> float:
    """The diagonal field of view in degrees."""
    reach = math.hypot(width, height) / 2 / focal_px
    return math.degrees(2 * (reach if fisheye else math.atan(reach)))
