"""A face's rough pattern of light and shade, to notice a cut from one frame to the next.

It changes with pose and light as much as with the person, so it can recognise nobody.
"""

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels

_ALIGNED_PX, _PATTERN_PX, _SHADING_PX = 48, 16, 5
_MIDDLE = _PATTERN_PX // 2
_HALVES = np.s_[:_MIDDLE], np.s_[_MIDDLE:], np.s_[:, :_MIDDLE], np.s_[:, _MIDDLE:]
_EYES_AND_MOUTH_PX = np.array([[15, 18], [33, 18], [24, 37]], np.float32)
_MIDPOINTS = np.eye(68, dtype=np.float32)[[[36, 39], [42, 45], [48, 54]]].mean(1)
"""From the landmarks to the middles of the eyes and the mouth."""


def appearance(crop: Pixels, landmarks_px: Floats) -> Floats:
    """A small square of norm one, from a grey picture and the float32 landmarks (68, 2) in it."""
    warp = cv2.getAffineTransform(_MIDPOINTS @ landmarks_px, _EYES_AND_MOUTH_PX)
    aligned = cv2.warpAffine(
        crop, warp, (_ALIGNED_PX, _ALIGNED_PX), borderMode=cv2.BORDER_REPLICATE
    )
    small = cv2.resize(aligned, (_PATTERN_PX, _PATTERN_PX), interpolation=cv2.INTER_AREA)
    pattern = small.astype(np.float32)
    pattern -= cv2.blur(pattern, (_SHADING_PX, _SHADING_PX))
    return pattern / (cv2.norm(pattern) + 1e-6)


def difference(a: Floats, b: Floats) -> float:
    """From 0 for the same pattern to about 1 for unrelated ones.

    It is that of the half which differs least, since a hand or a passer-by comes from one side.
    """
    return min(cv2.norm(a[half], b[half], cv2.NORM_L2SQR) for half in _HALVES)
