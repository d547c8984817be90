"""Enhanced iTracker (Sharma et al.): one gaze from both eyes and the whole face."""

import math
from collections.abc import Sequence

import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.ray import Ray
from gazeline.inference.backend import Tensors
from gazeline.inference.manifest import Version
from gazeline.media.frame import Frame
from gazeline.models.estimate import Estimate, Eye, eye_state
from gazeline.models.face_crops import cut_crops

_INPUTS = ("right_eye", "left_eye", "face", "grid")


class Batch:
    """It holds a row for each face. The face network says which eyes are open."""

    colour = True
    needs_landmarks = True

    def __init__(self, frame: Frame, faces: Sequence[Face], version: Version) -> None:
        crop_px = version.networks.gaze.inputs["face"][-1]
        self._faces = faces
        self._crops = [cut_crops(frame.rgb, face, frame.camera, crop_px) for face in faces]
        self._eyes = [_eyes(frame, face) for face in faces]
        self.inputs: Tensors = {
            name: np.array([getattr(crops, name) for crops in self._crops]) for name in _INPUTS
        }
        for side, name in enumerate(_INPUTS[:2]):  # a closed eye would read as a glance down
            self.inputs[name][[not pair[side].is_open for pair in self._eyes]] = 0

    def estimates(self, outputs: Tensors) -> list[Estimate]:
        estimates = []
        for row, (face, (right, left)) in enumerate(zip(self._faces, self._eyes, strict=True)):
            ray = None
            if right.is_open or left.is_open:
                direction = self._crops[row].framing.gaze_in_camera(*outputs["point"][row].tolist())
                ray = Ray(face.origin_cm, direction, math.degrees(outputs["uncertainty"][row, 0]))
            features = outputs["features"][row : row + 1] if "features" in outputs else None
            estimates.append(Estimate(face, right, left, ray, features))
        return estimates


def _eyes(frame: Frame, face: Face) -> list[Eye]:
    """The right and the left."""
    assert face.openness is not None, "only the face network's faces reach iTracker"
    return [
        Eye(*eye_state(openness, frame.shows(x, y)))
        for openness, (x, y) in zip(face.openness.tolist(), face.eye_centres_px, strict=True)
    ]
