"""A recording's user, frame by frame and uncalibrated: all that the later steps need of a video."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gazeline.errors import DamagedVideo
from gazeline.geometry.directions import angles_from_vector
from gazeline.models.estimate import Estimate
from gazeline.offline.reader import Progress, Reader
from gazeline.offline.records import face_status
from gazeline.schema.answer import EyeState, TrackedAnswer
from gazeline.schema.options import TrackingOptions


class UserFrame(NamedTuple):
    """One frame, in values that JSON can hold.

    Attributes:
        status: as in the CSV of frames.
        gaze_deg: pitch and yaw.
        eyes: the right and the left one's state, openness and own direction.
        head_deg: pitch, yaw and roll.
    """

    t_ms: float
    status: str = "no_face"
    raw: str | None = None
    gaze_deg: tuple[float, float] | None = None
    eyes: tuple[tuple[EyeState, float, list[float] | None], ...] = ()
    head_deg: tuple[float, float, float] | None = None
    advice: tuple[str, ...] = ()


@dataclass(frozen=True)
class Track:
    """Frames in order of time. `damage` says why some are missing."""

    frames: list[UserFrame]
    model_version: int
    damage: str | None = None


def track_user(
    reader: Reader,
    path: Path,
    options: TrackingOptions,
    progress: Progress,
    until_ms: float = math.inf,
) -> Track:
    """What can be read of a video. Other people in it are left out."""
    frames: list[UserFrame] = []
    version, damage = 0, None
    try:
        for answer, user in reader.track(path, options, progress):
            version = answer["model_version"]
            frames.append(_user_frame(answer, user))
            if answer["t_ms"] >= until_ms:
                break
    except DamagedVideo as error:
        if not frames:
            raise
        damage = str(error)
    return Track(sorted(frames, key=lambda frame: frame.t_ms), version, damage)


def _user_frame(answer: TrackedAnswer, user: Estimate | None) -> UserFrame:
    if user is None:
        return UserFrame(answer["t_ms"])
    face = answer["faces"][0]
    head = face["head"]
    return UserFrame(
        answer["t_ms"],
        face_status(face),
        face["raw"],
        angles_from_vector(user.ray.direction) if user.ray else None,
        tuple(
            (eye.state, float(eye.openness), eye.ray.direction.tolist() if eye.ray else None)
            for eye in (user.right, user.left)
        ),
        (head["pitch_deg"], head["yaw_deg"], head["roll_deg"]) if head else None,
        tuple(face["advice"]),
    )
