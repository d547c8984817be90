"""From a model's estimates to where each person looks: calibrated, and with their screen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gazeline.calibration.correction import Calibration
from gazeline.calibration.reading import Reading
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Screen
from gazeline.models.estimate import Estimate
from gazeline.schema.options import Options


@dataclass(frozen=True)
class Look:
    """One face, ready to be described.

    Attributes:
        reading: what the model said, for `raw`. None without an open eye, as is `ray`.
        ray: what the answer reports. A later stage may replace it, and leaves `reading` alone.
    """

    estimate: Estimate
    reading: Reading | None
    ray: Ray | None
    screen: Screen | None
    calibrated: bool


def looks(
    estimates: Sequence[Estimate], options: Options, calibration: Calibration | None
) -> list[Look]:
    """A look for each estimate. The calibration applies to the first."""
    screen = None
    if options.screen_cm and options.screen_px:
        screen = Screen.given(options.screen_cm, options.screen_px, options.camera_cm)
    return [
        _look(estimate, screen, None if index else calibration)
        for index, estimate in enumerate(estimates)
    ]


def _look(estimate: Estimate, screen: Screen | None, calibration: Calibration | None) -> Look:
    reading = Reading.of(estimate)
    if calibration is None:
        return Look(estimate, reading, reading.ray if reading else None, screen, calibrated=False)
    if fitted := calibration.screen:  # it was fitted with the gains, and is only right with them
        screen = replace(fitted, size_px=screen.size_px) if screen else fitted
    ray = calibration.correct(reading) if reading else None
    return Look(estimate, reading, ray, screen, calibrated=True)
