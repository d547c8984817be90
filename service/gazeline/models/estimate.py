"""What any model says of one face, before it is rounded into an answer."""

from dataclasses import dataclass

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats

OPEN_FROM_CM = 0.18
"""The least gap between the lids through which an eye gives a gaze."""


@dataclass(frozen=True)
class Gaze:
    """A (3,) unit vector in the camera's frame, and its expected angular error."""

    direction: Floats
    uncertainty_deg: float


@dataclass(frozen=True)
class Eye:
    """One eye.

    Attributes:
        openness: the gap between the lids in cm, at most 1; 0 for an eye that is out of sight.
        outlines_px: on request, a polygon (n, 2) in the frame for "eyeball" and for "iris".
    """

    openness: float
    outlines_px: dict[str, Floats] | None = None

    @property
    def is_open(self) -> bool:
        return self.openness >= OPEN_FROM_CM


@dataclass(frozen=True)
class Estimate:
    """A face and its gaze, which starts at `face.origin_cm` and is None without an open eye."""

    face: Face
    right: Eye
    left: Eye
    gaze: Gaze | None
