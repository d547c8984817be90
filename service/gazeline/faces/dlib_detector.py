"""Squares that may hold a face, from dlib's HOG detector at a low threshold, coarse to fine."""

import copy
import math
import threading
from collections.abc import Iterator
from functools import cache

import cv2
import dlib
import numpy as np

from gazeline.faces.detector import Proposal
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.timing import checkpoint

_THRESHOLD = -1.0
"""dlib's own is 0, which misses many backlit and turned faces. The face network weeds these out."""

_FIRST_SIDES_PX = (160, 270)
"""With the picture's shorter side scaled to these, dlib sees portraits, then anyone at a webcam."""

_NEAR_SIDE_PX = 220
"""The one scale of a search for near faces, which sees nearly anyone at a webcam."""

_FINEST_SCALE = 1.0
"""Enough to find a face whose eyes are 30 px apart."""

_LEAST_SIDE_PX = 40
_LARGEST_SCALE_STEP = 2.6
_TILE_PX, _OVERLAP_PX = 1280, 220
"""Tiles bound the memory. A face too large for their overlap is found at the scale before."""


class DlibDetector:
    """Slow to build, and safe to share between threads."""

    def __init__(self) -> None:
        self._local = threading.local()

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """The proposals at one scale after another, best first. Later scales add smaller faces."""
        side_px, near = min(grey.shape), least_px > 0
        if side_px < _LEAST_SIDE_PX:
            return
        for scale in _scales(side_px, near):
            found = [proposal for tile in _tiles(grey, scale) for proposal in self._search(*tile)]
            yield sorted(found, key=lambda proposal: -proposal.score)
        if not near:
            yield _guesses(*grey.shape)

    def _search(self, tile: Pixels, corner_px: Floats, scale: float) -> list[Proposal]:
        checkpoint()
        if not hasattr(self._local, "detector"):
            self._local.detector = copy.deepcopy(_original())  # a scan keeps its state in it
        boxes, scores, _ = self._local.detector.run(tile, 0, _THRESHOLD)
        return [
            Proposal(
                corner_px + np.array([box.dcenter().x, box.dcenter().y]) / scale,
                box.width() / scale,
                score=score,
            )
            for box, score in zip(boxes, scores, strict=True)
        ]


@cache
def _original() -> object:
    return dlib.get_frontal_face_detector()


def _scales(side_px: int, near: bool) -> list[float]:
    if near:
        return [min(_NEAR_SIDE_PX / side_px, _FINEST_SCALE)]
    first, second = (min(side / side_px, _FINEST_SCALE) for side in _FIRST_SIDES_PX)
    steps = math.ceil(math.log(_FINEST_SCALE / second, _LARGEST_SCALE_STEP))
    return sorted({first, *np.geomspace(second, _FINEST_SCALE, steps + 1).tolist()})


def _guesses(height: int, width: int) -> list[Proposal]:
    """Where someone at a webcam usually is, for faces too dim or too far turned for dlib."""
    side_px = 0.42 * min(height, width)
    centre_px = np.array([width, height]) / 2
    shifts = [(x, y) for x in (0, -0.35, 0.35) for y in (0.15, -0.2)]
    return [Proposal(centre_px + np.multiply(at, side_px), side_px, _THRESHOLD) for at in shifts]


def _tiles(grey: Pixels, scale: float) -> Iterator[tuple[Pixels, Floats, float]]:
    """Overlapping parts of the picture at this scale, each with its corner in the picture."""
    side, overlap = int(_TILE_PX / scale), int(_OVERLAP_PX / scale)
    tops, lefts = (range(0, max(extent - overlap, 1), side - overlap) for extent in grey.shape)
    for top in tops:
        for left in lefts:
            part, remaining = grey[top : top + side, left : left + side], scale
            if (factor := int(1.05 / scale)) > 1:  # averaging whole pixels is several times faster
                part = cv2.resize(
                    part, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
                )
                remaining *= factor
            yield cv2.resize(part, None, fx=remaining, fy=remaining), np.array([left, top]), scale
