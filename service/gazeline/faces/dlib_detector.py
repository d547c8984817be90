"""Squares that may hold a face, from dlib's HOG detector at a low threshold, coarse to fine."""

import copy
import math
import threading
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from gazeline.faces.detector import Proposal
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.timing import checkpoint

_THRESHOLD = -1.0
"""dlib's own is 0, which misses many backlit and turned faces. The face network weeds these out."""

_FIRST_SIDES_PX = (160, 270)
"""With the picture's shorter side scaled to these, dlib sees portraits, then anyone at a webcam."""

_LEAST_EYES_PX = 30
"""dlib finds a face whose eyes are so far apart."""

_CROP_PER_BOX = 1.15
_LEAST_SIDE_PX = 40
_LARGEST_SCALE_STEP = 2.6
_TILE_PX, _OVERLAP_PX = 1280, 220
"""Tiles bound the memory. A face too large for their overlap is found at the scale before."""


class DlibDetector:
    """Slow at its first use, and safe to share between threads."""

    def __init__(self) -> None:
        self._local = threading.local()

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """The proposals at one scale after another, best first. Later scales add smaller faces."""
        if min(grey.shape) < _LEAST_SIDE_PX:
            return
        for scale in _scales(min(grey.shape), least_px):
            scored = [pair for tile in _tiles(grey, scale) for pair in self._search(*tile)]
            yield [proposal for _, proposal in sorted(scored, key=lambda pair: -pair[0])]

    def _search(
        self, tile: Pixels, corner_px: Floats, scale: float
    ) -> Iterator[tuple[float, Proposal]]:
        checkpoint()
        if not hasattr(self._local, "detector"):
            self._local.detector = copy.deepcopy(_original())  # a scan keeps its state in it
        boxes, scores, _ = self._local.detector.run(tile, 0, _THRESHOLD)
        for box, score in zip(boxes, scores, strict=True):
            centre_px = corner_px + np.array([box.dcenter().x, box.dcenter().y]) / scale
            yield score, Proposal(centre_px, box.width() * _CROP_PER_BOX / scale)


@cache
def _original() -> object:
    import dlib  # it is large, and most processes never need it

    return dlib.get_frontal_face_detector()


def _scales(side_px: int, least_px: float) -> list[float]:
    finest = min(_LEAST_EYES_PX / max(least_px, 1), 1)
    first, second = (min(side / side_px, finest) for side in _FIRST_SIDES_PX)
    steps = math.ceil(math.log(finest / second, _LARGEST_SCALE_STEP))
    return sorted({first, *np.geomspace(second, finest, steps + 1).tolist()})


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
