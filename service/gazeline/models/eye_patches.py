"""Perspective normalisation of eyes, after Zhang, Sugano and Bulling (ETRA 2018).

A virtual camera points at the eye from 600 mm and rolls with the head. Directions are only
rotated into its frame, never scaled. Left eyes are then flipped, so the networks know one side.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import axes_along, vector_from_angles
from gazeline.geometry.view import View

PATCH_SIZE = (60, 36)
DISTANCE_CM = 60.0
FOCAL_PX = 960.0

_FLIP = np.array([-1.0, 1.0, 1.0])


def flip_pixels(pixels: Pixels, left: bool) -> Pixels:
    """A left eye's picture (..., h, w) as a right eye's."""
    return pixels[..., ::-1] if left else pixels


def flip_vectors(vectors: Floats, left: bool) -> Floats:
    """Directions (..., 3) in an eye's view, as they are after `flip_pixels`, or the other way."""
    return vectors * _FLIP if left else vectors


@dataclass(frozen=True)
class EyePatch:
    """One eye as the ensemble takes it, and the way back.

    Attributes:
        pixels: (1, 36, 60) float32 in 0..1, grey and equalised.
        head: (3,) float32, the nose's direction in the patch's frame; zeros if it is unknown.
        in_image: whether the eye's centre lies inside the image.
    """

    pixels: Floats
    head: Floats
    view: View
    flipped: bool
    in_image: bool

    def gaze_in_camera(self, pitch_rad: float, yaw_rad: float) -> Floats:
        """The network's angles as a (3,) unit vector in the real camera's frame."""
        gaze = vector_from_angles(math.degrees(pitch_rad), math.degrees(yaw_rad))
        return flip_vectors(gaze, self.flipped) @ self.view.view_from_camera

    def to_image(self, points_px: Floats) -> Floats:
        """Pixels (n, 2) of the patch, such as a mask's outline, as pixels of the image."""
        if self.flipped:
            points_px = points_px * (-1, 1) + (PATCH_SIZE[0] - 1, 0)
        return self.view.to_image(points_px)


def eye_views(face: Face, camera: Camera, size: tuple[int, int] = PATCH_SIZE) -> list[View]:
    """The normalised cameras of the right and the left eye. A larger `size` adds a margin."""
    right, left = face.eye_centres_cm
    return [
        View(
            camera,
            axes_along(eye, left - right),
            FOCAL_PX * math.hypot(*eye.tolist()) / DISTANCE_CM,
            size,
        )
        for eye in (right, left)
    ]


def eye_patches(grey: Pixels, face: Face, camera: Camera) -> list[EyePatch]:
    """The right and the left eye, ready for the ensemble."""
    height, width = grey.shape
    nose = face.head.nose if face.head else np.zeros(3)
    patches = []
    for view, (x, y), flipped in zip(
        eye_views(face, camera), face.eye_centres_px.tolist(), (False, True), strict=True
    ):
        pixels = flip_pixels(cv2.equalizeHist(view.cut(grey)), flipped)
        head = flip_vectors(view.view_from_camera @ nose, flipped)
        in_image = 0 <= x < width and 0 <= y < height
        scaled = pixels[None].astype(np.float32) / 255
        patches.append(EyePatch(scaled, head.astype(np.float32), view, flipped, in_image))
    return patches
