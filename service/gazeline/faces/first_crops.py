"""First crops for version 1 of the face network, where the first release put them.

Its landmarks depend a little on the crop that it starts from, which moves the gaze by about a
degree. A calibration that was made from photos has learnt that shift, from dlib's squares.
"""

import math
from collections.abc import Iterator
from itertools import islice

from gazeline.faces.detector import Detector, Proposal
from gazeline.geometry.arrays import Pixels

FIRST_FACE_NETWORK = "c3dd038616b71da5"
_DLIB_SCALES = 2
"""These take a few milliseconds on a picture of any size, and see anyone who sits at a webcam."""


class WithDlibsSquares:
    """One detector's proposals, after dlib's squares for the same faces."""

    def __init__(self, detector: Detector, dlib: Detector) -> None:
        self._detector, self._dlib = detector, dlib

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """dlib runs only once something has been proposed, and no further than is needed."""
        scales, squares = islice(self._dlib.by_scale(grey, 0), _DLIB_SCALES), list[Proposal]()
        for proposals in self._detector.by_scale(grey, least_px):
            if proposals and not _on_any(squares, proposals):
                for found in scales:
                    squares += found
                    if _on_any(found, proposals):
                        break
            yield _on_any(squares, proposals) + proposals


def _on_any(squares: list[Proposal], proposals: list[Proposal]) -> list[Proposal]:
    return [
        square
        for square in squares
        if any(math.dist(square.centre_px, p.centre_px) < p.side_px / 3 for p in proposals)
    ]
