"""A picture as the networks need it: the true view, with its camera, and the way back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from gazeline.errors import BadOption
from gazeline.faces.face import Face, face_from_corners
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera, focal_from_fov
from gazeline.geometry.directions import HeadPose
from gazeline.media.decode import Picture
from gazeline.schema.options import DEFAULT_FOV_DEG, WIDEST_FOV_DEG, Options

LensSource = Literal["given", "exif", "default"]

_FILM_DIAGONAL_MM = math.hypot(36, 24)
_BELIEVABLE_35MM = (8, 2000)
_STEEPEST_RAY = math.tan(math.radians(WIDEST_FOV_DEG / 2))


@dataclass(frozen=True)
class Frame:
    """Undoes a mirror view.

    `pixels`, `grey` and `camera` belong to the true view. `lens` is in the pixels that were sent.
    """

    picture: Picture
    lens: Camera
    lens_source: LensSource
    mirrored: bool

    @cached_property
    def pixels(self) -> Pixels:
        """The true view, in grey or RGB as it was decoded."""
        return cv2.flip(self.picture.pixels, 1) if self.mirrored else self.picture.pixels

    @cached_property
    def grey(self) -> Pixels:
        """The true view in grey."""
        pixels = self.pixels
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def rgb(self) -> Pixels:
        """The true view in RGB, even of a grey picture."""
        pixels = self.pixels
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)

    @cached_property
    def camera(self) -> Camera:
        """The camera that took `pixels`."""
        x, y = self.from_sent(np.array(self.lens.principal_px)).tolist()
        return Camera(self.lens.focal_px, (x, y))

    def to_sent(self, points_px: Floats) -> Floats:
        """Pixels (..., 2) of the frame, as pixels of the image that was sent."""
        if not self.mirrored:
            return points_px
        sent: Floats = points_px * (-1, 1) + (self.picture.size[0] - 1, 0)
        return sent

    def from_sent(self, points_px: Floats) -> Floats:
        """The inverse of `to_sent`, which a mirror is of itself."""
        return self.to_sent(points_px)


def make_frame(picture: Picture, options: Options) -> Frame:
    """The picture through the lens that the options give, or else EXIF, or else the default."""
    width, height = picture.size
    focal_px, source = _focal_px(picture, options)
    lens = Camera(focal_px, options.principal_px or ((width - 1) / 2, (height - 1) / 2))
    x, y = lens.principal_px
    if math.hypot(max(x, width - 1 - x), max(y, height - 1 - y)) > _STEEPEST_RAY * focal_px:
        raise BadOption(
            f"With this lens the image reaches over {WIDEST_FOV_DEG / 2:g} degrees from the "
            "optical axis. Check that focal_px and principal_px are in pixels of this image."
        )
    return Frame(picture, lens, source, options.mirrored)


def given_face(
    frame: Frame, eye_corners: tuple[float, ...], head_pose: tuple[float, float, float] | None
) -> Face:
    """The face whose eye corners the caller found. The image's edge may cut off one eye."""
    corners_px = np.array(eye_corners).reshape(4, 2)
    size = np.array(frame.picture.size)
    if (abs(corners_px - size / 2) > size).any():
        raise BadOption(
            f"eye_corners lie far outside the {size[0]}x{size[1]} image. "
            "Give them in its pixels, after its EXIF orientation."
        )
    corners_px = frame.from_sent(corners_px[::-1] if frame.mirrored else corners_px)
    return face_from_corners(corners_px, frame.camera, HeadPose(*head_pose) if head_pose else None)


def _focal_px(picture: Picture, options: Options) -> tuple[float, LensSource]:
    if options.focal_px:
        return options.focal_px, "given"
    if options.fov_deg:
        return focal_from_fov(options.fov_deg, *picture.size), "given"
    if picture.focal_35mm and _BELIEVABLE_35MM[0] <= picture.focal_35mm <= _BELIEVABLE_35MM[1]:
        return picture.focal_35mm * math.hypot(*picture.size) / _FILM_DIAGONAL_MM, "exif"
    return focal_from_fov(DEFAULT_FOV_DEG, *picture.size), "default"
