"""What the loaders read from a data set: labelled photographs, or eyes that come cut out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import unit
from gazeline_training.data.rows import Row
from gazeline_training.data.splits import Split

Shows = Literal["gaze", "closed eyes", "no face"]


@dataclass(frozen=True)
class Distortion:
    """OpenCV's model of a real lens, and the (3, 3) matrix of the pinhole that replaces it."""

    matrix: Floats
    coefficients: Floats
    pinhole: Floats


@dataclass(frozen=True)
class Photo:
    """A whole frame. Its labels are in the true view's camera frame, whether or not it is mirrored.

    Attributes:
        target_cm: (3,), what the person looks at. Without it, `direction` (3,) is the gaze.
        origin_cm: (3,), the midpoint between the eyes, if the set measured it.
        eyes_px: (2, 2), roughly where the right and the left eye are, if the set says.
        options: those of `POST /gaze` that describe the camera.
        groups: labels to break the figures down by.
    """

    path: Path
    person: str
    target_cm: Floats | None = None
    direction: Floats | None = None
    origin_cm: Floats | None = None
    eyes_px: Floats | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    distortion: Distortion | None = None
    split: Split | None = None
    groups: Mapping[str, str] = field(default_factory=dict)
    shows: Shows = "gaze"

    @property
    def label(self) -> tuple[float, ...]:
        """The same for all frames that look at one target."""
        known = self.direction if self.target_cm is None else self.target_cm
        return () if known is None else tuple(known.tolist())

    def read(self) -> bytes:
        """The image's file, with the lens's distortion taken out."""
        data, lens = self.path.read_bytes(), self.distortion
        if not (lens and data):
            return data
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            return data  # for the gateway's decoder to say what is wrong with it
        straight = cv2.undistort(pixels, lens.matrix, lens.coefficients, None, lens.pinhole)
        return cv2.imencode(".bmp", straight)[1].tobytes()

    def ray(self, found_origin_cm: Floats) -> tuple[Floats, Floats]:
        """The true origin and unit direction; the origin that was found stands in for none."""
        origin_cm = found_origin_cm if self.origin_cm is None else self.origin_cm
        if self.target_cm is not None:
            return origin_cm, unit(self.target_cm - origin_cm)
        if self.direction is None:
            raise ValueError(f"{self.path} has no target")
        return origin_cm, self.direction


@dataclass(frozen=True)
class CutEye:
    """An eye that its publisher has normalised. `row` reads it; NaN marks an unknown openness."""

    person: str
    label: tuple[float, ...]
    row: Callable[[], Row]
    split: Split | None = None


def target_from_point(x_cm: float, y_cm: float) -> Floats:
    """A point of the API, x to the person's right and y up, as (3,) in the camera's frame."""
    return np.array([-x_cm, -y_cm, 0.0])
