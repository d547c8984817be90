"""Dark glasses. The networks see crops whose contrast is stretched, and take them for dim eyes."""

import math
from dataclasses import replace

import numpy as np

from gazeline.faces.face import Face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.directions import axes_along
from gazeline.geometry.view import View
from gazeline.media.frame import Frame
from gazeline.models.estimate import Estimate

_UNSURE_DEG = 10.5
_DARK = 0.35
"""A share of the skin's grey level. Real eyes in shadow behind clear lenses reach 0.4."""

_PX_PER_CM = 2
_EYE_CM, _FOREHEAD_TO_LIP_CM = (3, 2), (4, 12)


def unless_shaded(estimate: Estimate, frame: Frame) -> Estimate:
    """The estimate, or one with both eyes hidden if its gaze is a guess at two dark lenses."""
    face, gaze = estimate.face, estimate.ray
    if not gaze or gaze.uncertainty_deg <= _UNSURE_DEG:
        return estimate
    eyes = max(np.median(_cut(frame, face, at, _EYE_CM)) for at in face.eye_centres_cm)
    skin = np.percentile(_cut(frame, face, face.origin_cm, _FOREHEAD_TO_LIP_CM), 60)
    if eyes >= _DARK * skin:
        return estimate
    right, left = (
        replace(eye, state="hidden", openness=0.0, ray=None)
        for eye in (estimate.right, estimate.left)
    )
    return Estimate(face, right, left, None)


def _cut(frame: Frame, face: Face, at_cm: Floats, size_cm: tuple[int, int]) -> Pixels:
    right, left = face.eye_centres_cm
    size = size_cm[0] * _PX_PER_CM, size_cm[1] * _PX_PER_CM
    view = View(
        frame.camera, axes_along(at_cm, left - right), _PX_PER_CM * math.hypot(*at_cm), size
    )
    return view.cut(frame.grey)
