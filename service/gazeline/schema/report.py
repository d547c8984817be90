"""The answer of `POST /calibration`."""

from typing import Literal

from typing_extensions import TypedDict


class Score(TypedDict):
    """How many samples were used, and the mean error under fits that never saw their target.

    The errors are null where there is no other target, and `error_px` without pixel targets.
    """

    samples: int
    error_deg: float | None
    error_px: float | None


class TargetScore(Score):
    """The score of one target."""

    target: dict[str, float]


class Rejection(TypedDict):
    """A sample that was left out, by its place in the request, from 0."""

    index: int
    reason: Literal["no_gaze", "outlier"]


class CalibrationWarning(TypedDict):
    """Something that makes the calibration worse than it could be. `detail` is for people."""

    code: Literal["uncovered_area", "dropped_targets", "targets_off_screen"]
    detail: str


class Report(Score):
    """`calibration` is the value for the option of that name, with this `model`."""

    calibration: str
    model: str
    model_version: int
    targets: list[TargetScore]
    rejected: list[Rejection]
    warnings: list[CalibrationWarning]
