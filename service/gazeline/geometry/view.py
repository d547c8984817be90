"""Virtual cameras: what the real one would see if it were turned about its lens, and zoomed."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera

_ALIASES_ABOVE = 1.5
"""Bilinear sampling skips pixels when one step in the view spans more of the image than this."""

_SAME = np.eye(3)


@dataclass(frozen=True)
class View:
    """A virtual camera of `size` (width, height) that shares the real `camera`'s position."""

    camera: Camera
    view_from_camera: Floats
    focal_px: float
    size: tuple[int, int]

    @property
    def lens(self) -> Camera:
        """The virtual camera's own intrinsics."""
        return Camera.centred(self.focal_px, *self.size)

    @cached_property
    def image_from_view(self) -> Floats:
        """The (3, 3) homography from the view's pixels to a pinhole's."""
        homography: Floats = self.camera.matrix @ self.view_from_camera.T @ self.lens.inverse
        return homography

    def to_image(self, points_px: Floats) -> Floats:
        """Pixels (..., 2) of the view, as pixels of the image."""
        return self.camera.project(self.lens.rays(points_px) @ self.view_from_camera)

    def from_image(self, points_px: Floats) -> Floats:
        """Pixels (..., 2) of the image, as pixels of the view."""
        return self.lens.project(self.camera.rays(points_px) @ self.view_from_camera.T)

    def cut(self, image: Pixels) -> Pixels:
        """The view's picture. The image's edge is repeated where the view looks past it."""
        step = self.camera.px_per_rad(self.view_from_camera[2]) / self.focal_px
        image, to_reduced = self._reduced(image, step) if step > _ALIASES_ABOVE else (image, _SAME)
        if type(self.camera) is Camera:
            return cv2.warpPerspective(
                image,
                to_reduced @ self.image_from_view,
                self.size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        places = self.to_image(np.indices(self.size).T) * to_reduced[0, 0] + to_reduced[:2, 2]
        x, y = places.transpose(2, 0, 1).astype(np.float32, "C")
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _reduced(self, image: Pixels, step: float) -> tuple[Pixels, Floats]:
        """The part of the image in view, averaged down by a whole factor, and the map to it."""
        height, width = image.shape[:2]
        factor = min(math.ceil(step / _ALIASES_ABOVE), height, width)
        outline = self.to_image(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.size - 0.5)
        last = np.array([width // factor, height // factor])
        low = np.clip(outline.min(0) // factor - 1, 0, last - 1)
        high = np.clip(outline.max(0) // factor + 2, low + 1, last)
        (left, top), (right, bottom) = low.astype(int).tolist(), high.astype(int).tolist()
        part = image[top * factor : bottom * factor, left * factor : right * factor]
        reduced = cv2.resize(part, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        shift = 0.5 / factor - 0.5
        return reduced, np.array(
            [[1 / factor, 0, shift - left], [0, 1 / factor, shift - top], [0, 0, 1]]
        )
