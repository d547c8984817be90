"""Virtual cameras: what the real one would see if it were turned about its lens, and zoomed."""

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.polynomial import chebyshev

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera

_ALIASES_ABOVE = 1.5
"""Bilinear sampling skips pixels when one step in the view spans more of the image than this."""

_KNOTS = 9
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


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

    def to_image(self, points_px: Floats) -> Floats:
        """Pixels (..., 2) of the view, as pixels of the image."""
        rays_from_view = self._rays_from_view()
        return self.camera.project(points_px @ rays_from_view[:2] + rays_from_view[2])

    def from_image(self, points_px: Floats) -> Floats:
        """Pixels (..., 2) of the image, as pixels of the view."""
        return self.lens.project(self.camera.rays(points_px) @ self.view_from_camera.T)

    def cut(self, image: Pixels) -> Pixels:
        """The view's picture. The image's edge is repeated where the view looks past it."""
        step = self.camera.px_per_rad(self.view_from_camera[2]) / self.focal_px
        camera = self.camera
        if step > _ALIASES_ABOVE:
            image, camera = self._reduced(image, step)
        if type(camera) is Camera:
            return cv2.warpPerspective(
                image,
                camera.matrix @ self._rays_from_view().T,
                self.size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        (columns, across), (rows, down) = map(_interpolation, self.size)
        knots = replace(self, camera=camera).to_image(np.dstack(np.meshgrid(columns, rows)))
        x, y = (down @ knots.transpose(2, 0, 1) @ across.T).astype(np.float32)
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _rays_from_view(self) -> Floats:
        """(3, 3): a homogeneous pixel of the view, times this, is a ray of the real camera."""
        (width, height), step = self.size, 1 / self.focal_px
        x, y = (1 - width) / 2 * step, (1 - height) / 2 * step
        rays: Floats = np.array([[step, 0, 0], [0, step, 0], [x, y, 1]]) @ self.view_from_camera
        return rays

    def _reduced(self, image: Pixels, step: float) -> tuple[Pixels, Camera]:
        """The part of the image in view, averaged down by a whole factor, and its camera."""
        height, width = image.shape[:2]
        factor = min(math.ceil(step / _ALIASES_ABOVE), height, width)
        xs, ys = self.to_image(_CORNERS * self.size - 0.5).T.tolist()
        (left, right), (top, bottom) = _cells(xs, factor, width), _cells(ys, factor, height)
        part = image[top * factor : bottom * factor, left * factor : right * factor]
        reduced = cv2.resize(part, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        x, y = ((at + 0.5) / factor - 0.5 for at in self.camera.principal_px)
        focal_px = self.camera.focal_px / factor
        return reduced, replace(self.camera, focal_px=focal_px, principal_px=(x - left, y - top))


@cache
def _interpolation(extent_px: int) -> tuple[Floats, Floats]:
    """Knots (k,) along a side, and the matrix (extent, k) from values there to every pixel's.

    A lens bends so smoothly that a polynomial through a few rays places all the others.
    """
    knots, pixels = chebyshev.chebpts1(_KNOTS), np.linspace(-1, 1, extent_px)
    at_knots, at_pixels = (chebyshev.chebvander(each, _KNOTS - 1) for each in (knots, pixels))
    return (knots + 1) * (extent_px - 1) / 2, at_pixels @ np.linalg.inv(at_knots)


def _cells(places_px: list[float], factor: int, extent_px: int) -> tuple[int, int]:
    """From the first cell of `factor` pixels that covers these places, to past the last."""
    last = extent_px // factor
    low = min(max(min(places_px) // factor - 1, 0), last - 1)
    return int(low), int(min(max(max(places_px) // factor + 2, low + 1), last))
