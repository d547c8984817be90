"""The API's options as keyword arguments, for type checkers. The service checks their values."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class GazeKeywords(TypedDict, total=False):
    """Those of `POST /gaze`. None stands for the default."""

    model: Literal["msgazenet", "itracker"] | None
    max_faces: int | None
    focal_px: float | None
    fov_deg: float | None
    principal_px: Sequence[float] | None
    mirrored: bool | None
    screen_cm: Sequence[float] | None
    screen_px: Sequence[float] | None
    camera_cm: Sequence[float] | None
    calibration: str | None
    eye_corners: Sequence[float] | None
    head_pose: Sequence[float] | None
    masks: bool | None


class StreamKeywords(GazeKeywords, total=False):
    """Those of the WebSocket."""

    smooth: bool | None
    fixation_deg: float | None
    fixation_ms: float | None
    drop: bool | None
