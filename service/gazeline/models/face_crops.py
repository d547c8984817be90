"""What iTracker sees: eyes, face and face grid, after Sharma et al. (2021).

The crops are cut by a canonical camera that faces the eyes from 60 cm and is rolled by the angle
of a minimum-area rectangle. iTracker answers with a point on that camera's plane, so its weights
depend on no lens, and the point is mapped back as a direction.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import axes_along, unit
from gazeline.geometry.view import View
from gazeline.models.eye_patches import DISTANCE_CM

_EYE_CM, _FACE_CM, _GRID_CM = 4.4, 17.0, 30.0
_BROWS_AND_EYES = [*range(17, 27), *range(36, 48)]


@dataclass(frozen=True)
class Framing:
    """Where the crops of one face lie.

    Attributes:
        views: of the right eye, the left eye and the face.
        grid: (s, s) uint8, the rotated face box as the canonical camera sees it before it rolls.
    """

    canonical_from_camera: Floats
    views: list[View]
    grid: Pixels

    def gaze_in_camera(self, x_cm: float, y_cm: float) -> Floats:
        """iTracker's point as a (3,) unit vector in the real camera's frame."""
        return unit(np.array([-x_cm, -y_cm, -DISTANCE_CM])) @ self.canonical_from_camera

    def point_of(self, gaze: Floats) -> Floats:
        """The inverse of `gaze_in_camera`: the (2,) point that iTracker should give."""
        canonical = self.canonical_from_camera @ gaze
        point: Floats = canonical[:2] / min(canonical[2], -0.2) * DISTANCE_CM
        return point


@dataclass(frozen=True)
class Crops:
    """iTracker's inputs in 0..1: three (3, s, s) crops in YCbCr, and the (1, s, s) grid."""

    right_eye: Floats
    left_eye: Floats
    face: Floats
    grid: Floats
    framing: Framing


def frame_face(face: Face, camera: Camera, crop_px: int, margin_px: int = 0) -> Framing:
    """Lay out crops of `crop_px`, with a margin on each side for training to crop at random."""
    if face.landmarks_px is None:
        raise ValueError("iTracker needs the landmarks of a whole face")
    facing = axes_along(face.origin_cm, np.array([1.0, 0, 0]))
    distance_cm, size = math.hypot(*face.origin_cm), crop_px + 2 * margin_px
    rays = camera.rays(face.landmarks_px) @ facing.T
    landmarks_cm = rays[:, :2] / rays[:, 2:] * distance_cm
    box_axes = _box_axes(landmarks_cm)
    in_box = landmarks_cm @ box_axes.T
    middle, half = (in_box.max(0) + in_box.min(0)) / 2, np.ptp(in_box, axis=0) / 2

    rightward = np.append(box_axes[0], 0) @ facing
    face_centre = np.append(middle @ box_axes, distance_cm) @ facing
    views = [
        View(camera, axes_along(at, rightward), crop_px * math.hypot(*at) / span_cm, (size, size))
        for at, span_cm in zip(
            [*face.eye_centres_cm, face_centre], (_EYE_CM, _EYE_CM, _FACE_CM), strict=True
        )
    ]
    cells = (np.arange(size) - (size - 1) / 2) * _GRID_CM / crop_px
    x, y = (
        abs(cells * a + cells[:, None] * b - at)
        for (a, b), at in zip(box_axes, middle, strict=True)
    )
    inside = np.minimum(half[0] - x, half[1] - y) * crop_px / _GRID_CM + 0.5
    grid = (np.clip(inside, 0, 1) * 255).astype(np.uint8)
    return Framing(axes_along(face.origin_cm, rightward), views, grid)


def cut_crops(rgb: Pixels, face: Face, camera: Camera, crop_px: int) -> Crops:
    """The inputs for one face."""
    framing = frame_face(face, camera, crop_px)
    right, left, whole = (ycbcr_planes(view.cut(rgb)) / np.float32(255) for view in framing.views)
    return Crops(right, left, whole, framing.grid[None] / np.float32(255), framing)


def ycbcr_planes(rgb: Pixels | Floats) -> Floats:
    """(3, h, w) from a picture (h, w, 3), in its own range: 0..255 for uint8, 0..1 for float32."""
    planes: Floats = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1)[[0, 2, 1]]
    return planes


def _box_axes(landmarks: Floats) -> Floats:
    """(2, 2): the face's rightward and downward directions among its landmarks (68, 2).

    The rectangle goes round the brows and eyes. Round the whole face it would be nearly square,
    and its angle would leap between frames.
    """
    turn = math.radians(cv2.minAreaRect(landmarks[_BROWS_AND_EYES].astype(np.float32))[2])
    dx, dy = landmarks[45] - landmarks[36]
    turn += round((math.atan2(dy, dx) - turn) / (math.pi / 2)) * math.pi / 2
    return np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
