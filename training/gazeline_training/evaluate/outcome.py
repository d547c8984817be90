"""What a model made of one labelled picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.directions import angles_from_vector, degrees_between, point_on_camera_plane
from gazeline_training.data.importers.samples import Shows

_LAPLACIANS = np.array([[1, -2, 1], [-2, 4, -2], [1, -2, 1]], np.float32)


@dataclass(frozen=True)
class Ray:
    """A (3,) gaze. With `origin_cm` (3,), it is in the real camera's frame and has a point."""

    direction: Floats
    origin_cm: Floats | None = None

    @property
    def point_cm(self) -> tuple[float, float] | None:
        if self.origin_cm is None:
            return None
        return point_on_camera_plane(self.origin_cm, self.direction)


@dataclass(frozen=True)
class Outcome:
    """`predicted` is None where the model gave no gaze, and `noise` is `noise_of` what it saw."""

    name: str
    person: str
    true: Ray | None = None
    predicted: Ray | None = None
    uncertainty_deg: float | None = None
    noise: float | None = None
    groups: Mapping[str, str] = field(default_factory=dict)
    shows: Shows = "gaze"

    def measures(self) -> dict[str, float]:
        """The numbers that can be had, by the names that the report gives them."""
        if not (self.true and self.predicted):
            return {}
        found = {"error_deg": float(degrees_between(self.true.direction, self.predicted.direction))}
        for prefix, ray in (("true", self.true), ("predicted", self.predicted)):
            angles = angles_from_vector(ray.direction)
            found[f"{prefix}_pitch_deg"], found[f"{prefix}_yaw_deg"] = angles
            if point := ray.point_cm:
                found[f"{prefix}_x_cm"], found[f"{prefix}_y_cm"] = point
        if (true := self.true.point_cm) and (predicted := self.predicted.point_cm):
            found["error_cm"] = math.dist(true, predicted)
        others = {"uncertainty_deg": self.uncertainty_deg, "noise": self.noise}
        return found | {name: value for name, value in others.items() if value is not None}


def noise_of(grey: Pixels) -> float:
    """The noise's standard deviation in grey levels (Immerkær 1996; MSGazeNet's equation 9)."""
    response = cv2.filter2D(grey.astype(np.float32), -1, _LAPLACIANS)[1:-1, 1:-1]
    return math.sqrt(np.square(response).mean()) / 6
