"""A calibration, and how it corrects a reading."""

from dataclasses import dataclass

from gazeline.calibration.errors import CalibrationMismatch
from gazeline.calibration.reading import Reading
from gazeline.calibration.setup import Setup
from gazeline.geometry.directions import angles_from_vector, vector_from_angles
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Pair, Screen


@dataclass(frozen=True)
class Calibration:
    """The causes of one person's error at one camera.

    With pitch and yaw in the facing frame, the model reads
    `gains @ true + head_leaks * head + offset_deg`.

    Attributes:
        gains: a 2x2 matrix, by rows.
        head_leaks: the share of the head's turn that is taken for gaze.
        distance_scale: the true distance to the eyes over the estimated one.
        uncertainty_scale: the error that remains, over the one that the model expects.
        screen: the screen on which pixel targets lay, if there were any.
    """

    setup: Setup
    offset_deg: Pair
    gains: tuple[float, float, float, float]
    head_leaks: Pair
    distance_scale: float
    uncertainty_scale: float = 1.0
    screen: Screen | None = None

    def check(self, setup: Setup) -> None:
        """Raises `CalibrationMismatch` unless it may be applied to estimates from `setup`."""
        if differences := self.setup.differences(setup):
            raise CalibrationMismatch(
                f"The calibration was made with {differences}. "
                "Calibrate again, or restore that set-up."
            )

    def correct(self, reading: Reading) -> Ray:
        """The true ray behind a reading."""
        ray, facing_from_camera = reading.ray, reading.facing_from_camera
        read = angles_from_vector(facing_from_camera @ ray.direction)
        head = angles_from_vector(facing_from_camera @ reading.nose)
        pitch, yaw = (read[i] - self.head_leaks[i] * head[i] - self.offset_deg[i] for i in (0, 1))
        a, b, c, d = self.gains
        area = a * d - b * c
        true = vector_from_angles((d * pitch - b * yaw) / area, (a * yaw - c * pitch) / area)
        return Ray(
            ray.origin_cm * self.distance_scale,
            true @ facing_from_camera,
            ray.uncertainty_deg * self.uncertainty_scale,
        )
