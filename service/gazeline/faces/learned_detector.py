"""Our own detector: a small network that runs on the picture at a third, a sixth and so on."""

import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from gazeline.faces.detector import Proposal
from gazeline.faces.face import EYE_DISTANCE_CM
from gazeline.faces.landmarks import CROP_CM
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.inference.backend import Backend
from gazeline.inference.manifest import Network
from gazeline.timing import checkpoint

CELL_PX = 8
SMALLEST_SIDE_PX, LARGEST_SIDE_PX = 14, 84
"""The faces that the network knows, by the side of their square in the reduced picture."""

LOG_GREY = np.log(np.arange(256, dtype=np.float32) / 255 + 0.04) + 1
"""What the network sees of each grey level, so that a face in the dark keeps its contrast."""

LEAST_LOGIT = -0.4
"""It is low, since the face network rejects a wrong proposal in a third of a millisecond."""

_SIDE_PER_EYES = CROP_CM / EYE_DISTANCE_CM
_FINEST_FACTOR = 3
"""The finest scale sees eyes that are 30 px apart well, and most at 20 px."""

_WELL_SEEN_PX = 24
"""A smaller face is left to the next scale, which places it better."""

_UPRIGHT_RAD, _LEAST_ROLLED_LOGIT = math.radians(30), 0.5

_CLOSEST = 1.4
"""The largest face that is looked for, over the picture's shorter side."""

_TILE_PX, _OVERLAP_PX = 512, 96
"""In the reduced picture. A tile takes a few milliseconds, after which the work may be given up."""


class LearnedDetector:
    """Finds faces at any roll. Safe to share between threads."""

    def __init__(self, backend: Backend, network: Network) -> None:
        self._backend, self._network = backend, network

    def by_scale(self, grey: Pixels, least_px: float) -> Iterator[list[Proposal]]:
        """The proposals at one scale after another, the largest first."""
        levels = _pyramid(grey, least_px * _SIDE_PER_EYES)
        while levels:
            factor, picture = levels.pop()
            cells = np.concatenate([self._cells(*tile) for tile in _tiles(picture)])
            found = [
                Proposal(np.array([x + 0.5, y + 0.5]) * factor - 0.5, side * factor, each)
                for logit, x, y, side, roll in _merged(cells)
                if side >= _WELL_SEEN_PX or not levels
                for each in _rolls(roll, logit)
            ]
            yield sorted(found, key=lambda proposal: -proposal.side_px)

    def _cells(self, tile: Pixels, left: int, top: int) -> Floats:
        """Those (n, 6) that see a face: the logit, x, y, side, and the roll's cosine and sine."""
        checkpoint()
        down, across = (-extent % (2 * CELL_PX) for extent in tile.shape)
        above, before = down // 2, across // 2
        padded = cv2.copyMakeBorder(
            tile, above, down - above, before, across - before, cv2.BORDER_REPLICATE
        )
        log_grey = cv2.LUT(padded, LOG_GREY)[None, None]
        outputs = self._backend.run(self._network, {"log_grey": log_grey})
        logit, square = outputs["logit"][0, 0], outputs["square"][0]
        rows, columns = np.nonzero(logit > LEAST_LOGIT)
        if not len(rows):
            return np.empty((0, 6))
        x, y, log_side, cos, sin = square[:, rows, columns]
        middle = (CELL_PX - 1) / 2
        x = (columns + x) * CELL_PX + (middle + left - before)
        y = (rows + y) * CELL_PX + (middle + top - above)
        return np.array([logit[rows, columns], x, y, np.exp(log_side) * CELL_PX, cos, sin]).T


def _pyramid(grey: Pixels, least_side_px: float) -> list[tuple[int, Pixels]]:
    """The reduced pictures with their factors, from the finest that is needed to the coarsest."""
    if min(grey.shape) < _FINEST_FACTOR * SMALLEST_SIDE_PX:
        return []
    rest = 2 / _FINEST_FACTOR  # halving first is several times faster than averaging in one step
    factor, picture = _FINEST_FACTOR, cv2.resize(_halved(grey), None, fx=rest, fy=rest)
    levels = [(factor, picture)]
    while _CLOSEST * min(picture.shape) > LARGEST_SIDE_PX:
        factor, picture = 2 * factor, _halved(picture)
        if least_side_px / factor > _WELL_SEEN_PX:
            levels.clear()
        levels.append((factor, picture))
    return levels


def _halved(picture: Pixels) -> Pixels:
    height, width = (extent // 2 for extent in picture.shape)
    whole = picture[: 2 * height, : 2 * width]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _tiles(picture: Pixels) -> Iterator[tuple[Pixels, int, int]]:
    """Overlapping parts, each with its left and top."""
    starts = (range(0, max(n - _OVERLAP_PX, 1), _TILE_PX - _OVERLAP_PX) for n in picture.shape)
    for top, left in product(*starts):
        yield picture[top : top + _TILE_PX, left : left + _TILE_PX], left, top


def _rolls(roll_rad: float, logit: float) -> tuple[float, ...]:
    """Far more faces are upright in use than in training, so a large roll is the second choice."""
    if abs(roll_rad) < _UPRIGHT_RAD:
        return (roll_rad,)
    return (0.0, roll_rad) if logit > _LEAST_ROLLED_LOGIT else (0.0,)


def _merged(cells: Floats) -> Iterator[tuple[float, float, float, float, float]]:
    """Each face's best logit, and its mean x, y, side and roll over the cells that agree on it."""
    while len(cells):
        logit, x, y, side, _, _ = cells[cells[:, 0].argmax()].tolist()
        same = np.hypot(cells[:, 1] - x, cells[:, 2] - y) <= 0.3 * side
        weights = np.exp(cells[same, 0] / 2)
        _, x, y, side, cos, sin = (weights @ cells[same] / weights.sum()).tolist()
        yield logit, x, y, side, math.atan2(sin, cos)
        cells = cells[~same]
