"""A face as the later stages need it, whether we found it or the caller did."""

import math
from dataclasses import dataclass, field

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import HeadPose, dot, normalised, scaled

EYE_DISTANCE_CM = 6.3
"""The adult mean between the eyes' centres: the yardstick for every distance from the camera."""

EYE_CORNERS = [36, 39, 42, 45]
"""Where the corners stand among the 68 Multi-PIE landmarks, from the image's left to its right."""

_MOST_FORESHORTENING = math.cos(math.radians(70))


@dataclass(slots=True)
class Face:
    """One face in an unmirrored image. Pairs hold the person's right eye, then the left.

    Attributes:
        eye_corners_px: (4, 2), from the outer corner of the right eye to that of the left.
        eye_centres_cm: (2, 3), in the camera's frame.
        eye_centres_px: (2, 2), each the midpoint of an eye's corners.
        origin_cm: (3,), the midpoint between the eyes.
        head: None for a caller's corners that came without a pose.
        landmarks_px: (68, 2). It and the fields after it come from the face network alone.
        openness: (2,), the gap between the lids in cm, at most 1; 0 for a hidden eye.
        eye_states: (2, 3), the chances that each is open, closed or hidden. Version 1 gives none.
        appearance: its rough pattern of light and shade, to compare with the next frame's.
        box_px: left, top, width and height of the landmarks.
    """

    eye_corners_px: Floats
    eye_centres_cm: Floats
    head: HeadPose | None
    landmarks_px: Floats | None = None
    confidence: float | None = None
    openness: Floats | None = None
    eye_states: Floats | None = None
    appearance: Floats | None = None
    eye_centres_px: Floats = field(init=False)
    origin_cm: Floats = field(init=False)
    box_px: tuple[float, float, float, float] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.eye_centres_px = (self.eye_corners_px[::2] + self.eye_corners_px[1::2]) / 2
        self.origin_cm = (self.eye_centres_cm[0] + self.eye_centres_cm[1]) / 2
        if self.landmarks_px is not None:
            xs, ys = self.landmarks_px.T.tolist()
            left, top = min(xs), min(ys)
            self.box_px = left, top, max(xs) - left, max(ys) - top

    @property
    def distance_cm(self) -> float:
        """From the lens to `origin_cm`."""
        return math.hypot(*self.origin_cm.tolist())


def place_eyes(
    centres_px: Floats, camera: Camera, head: HeadPose | None, distance_cm: float | None = None
) -> Floats:
    """The eyes (2, 3) in cm, on their rays (2, 2), and as far apart in depth as `head` implies.

    Without `distance_cm` to their midpoint, it follows from the angle between the rays.
    """
    right, left = map(normalised, camera.rays(centres_px).tolist())
    middle = normalised((right[0] + left[0], right[1] + left[1], right[2] + left[2]))
    lean = dot(head.axes[0], middle) if head else 0.0
    if distance_cm is None:
        foreshortening = max(math.sqrt(max(1 - lean**2, 0)), _MOST_FORESHORTENING)
        distance_cm = EYE_DISTANCE_CM * foreshortening / math.dist(right, left)
    depth_cm = lean * min(EYE_DISTANCE_CM, distance_cm) / 2
    return np.array([scaled(right, distance_cm - depth_cm), scaled(left, distance_cm + depth_cm)])


def face_from_corners(corners_px: Floats, camera: Camera, head: HeadPose | None) -> Face:
    """The face with these eye corners (4, 2), whose two eyes must not coincide."""
    centres_px = (corners_px[::2] + corners_px[1::2]) / 2
    return Face(corners_px, place_eyes(centres_px, camera, head), head)
