"""Enhanced iTracker (Sharma et al.): one gaze from both eyes and the whole face."""

import math
from collections.abc import Sequence

import numpy as np

from gazeline.errors import BadRepository
from gazeline.faces.face import Face
from gazeline.inference.backend import Job, Tensors
from gazeline.inference.repository import ModelInfo
from gazeline.media.frame import Frame
from gazeline.models.estimate import Estimate, Eye, Gaze
from gazeline.models.face_crops import Framing, cut_crops
from gazeline.schema.options import Options

_INPUTS = ("right_eye", "left_eye", "face", "grid")


class ITracker:
    """The batch holds a row for each face. The face network says which eyes are open."""

    colour = True

    def __init__(self, info: ModelInfo) -> None:
        if not info.crop_px:
            raise BadRepository("manifest.json gives itracker no crop_px. Export it again.")
        self._crop_px = info.crop_px

    def job(self, frame: Frame, faces: Sequence[Face], options: Options) -> Job[list[Estimate]]:
        crops = [cut_crops(frame.rgb, face, frame.camera, self._crop_px) for face in faces]
        inputs = {name: np.array([getattr(one, name) for one in crops]) for name in _INPUTS}
        eyes = [_eyes(frame, face) for face in faces]
        for side, name in enumerate(_INPUTS[:2]):  # a closed eye would read as a glance down
            inputs[name][[not pair[side].is_open for pair in eyes]] = 0

        def read(outputs: Tensors) -> list[Estimate]:
            estimates = []
            for row, (face, (right, left)) in enumerate(zip(faces, eyes, strict=True)):
                sees = right.is_open or left.is_open
                gaze = _gaze(crops[row].framing, outputs, row) if sees else None
                estimates.append(Estimate(face, right, left, gaze))
            return estimates

        return Job("itracker", inputs, read)


def _gaze(framing: Framing, outputs: Tensors, row: int) -> Gaze:
    direction = framing.gaze_in_camera(*outputs["point"][row].tolist())
    return Gaze(direction, math.degrees(outputs["uncertainty"][row, 0]))


def _eyes(frame: Frame, face: Face) -> list[Eye]:
    """The right and the left. One beyond the image's edge is not open."""
    assert face.openness is not None, "only the face network's faces reach iTracker"
    height, width = frame.pixels.shape[:2]
    return [
        Eye(openness if 0 <= x < width and 0 <= y < height else 0.0)
        for openness, (x, y) in zip(face.openness.tolist(), face.eye_centres_px, strict=True)
    ]
