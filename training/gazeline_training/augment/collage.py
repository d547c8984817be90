"""Scenes for the detector: faces of any size and roll, pasted over one another on a backdrop."""

import math

import cv2
import numpy as np

from gazeline.faces.landmarks import CROP_CM
from gazeline.faces.learned_detector import LARGEST_SIDE_PX, SMALLEST_SIDE_PX
from gazeline.geometry.arrays import Floats, Pixels
from gazeline_training.augment.face_pictures import PX_PER_CM
from gazeline_training.data.rows import FACE_VIEW_PX

SIZE_PX = 112
PICTURES_PER_COLLAGE = 4

_FACE_PX = CROP_CM * PX_PER_CM
_ANY_ROLL_SHARE = 0.35
_ACROSS = np.linspace(-1, 1, FACE_VIEW_PX // 4, dtype=np.float32)


def collages(
    grey: Pixels, present: Floats, random: np.random.Generator, natural: bool = False
) -> tuple[Pixels, Floats]:
    """From stored pictures (n, 192, 192), of which those that are `present` (n,) show a face.

    Args:
        natural: in half of them, the first picture is upright and has no outline, as in a photo.

    Returns:
        The collages (m, s, s), and their faces (m, 4, 4) as the centre's x and y, the side and the
        roll. A side of 0 marks a place without a face.
    """
    count = max(len(grey) // PICTURES_PER_COLLAGE, 1)
    canvases = np.array([_backdrop(grey, present, random) for _ in range(count + count // 4)])
    faces = np.zeros((len(canvases), PICTURES_PER_COLLAGE, 4), np.float32)
    for number, (canvas, placed) in enumerate(zip(canvases[:count], faces, strict=False)):
        sizes = np.sort(random.random(PICTURES_PER_COLLAGE))[::-1] ** 1.1
        sides = SMALLEST_SIDE_PX * (LARGEST_SIDE_PX / SMALLEST_SIDE_PX) ** sizes
        indices = range(number, len(grey), count)
        for slot, (index, side) in enumerate(zip(indices, sides, strict=False)):
            if (centre := _free_place(placed, side, random)) is None:
                continue
            upright = random.random() > _ANY_ROLL_SHARE
            roll = random.normal(0, 0.25) if upright else random.uniform(-math.pi, math.pi)
            fills = natural and slot == 0 and number % 2 == 0
            roll = random.normal(0, 0.2) if fills else roll
            _paste(canvas, grey[index], centre, side, roll, random, fills)
            placed[slot] = (*centre, side * present[index], roll)
    return canvases, faces


def _backdrop(grey: Pixels, present: Floats, random: np.random.Generator) -> Pixels:
    """A plain wall, part of a face that is far too large to count, or pictures without a face."""
    kind, empty = random.random(), np.flatnonzero(present == 0)
    if kind < 0.08:
        return np.full((SIZE_PX, SIZE_PX), random.integers(256), np.uint8)
    if kind < 0.2 or not len(empty):
        picture, side = grey[random.integers(len(grey))], random.integers(40, 85)
    else:
        picture = cv2.vconcat([cv2.hconcat(grey[random.choice(empty, 2)]) for _ in range(2)])
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5) if kind < 0.6 else picture
        side = random.integers(SIZE_PX, 170)
    left, top = random.integers(len(picture) - side + 1, size=2)
    part: Pixels = picture[top : top + side, left : left + side]
    return cv2.resize(part, (SIZE_PX, SIZE_PX))


def _free_place(placed: Floats, side: float, random: np.random.Generator) -> Floats | None:
    """Somewhere that covers little of the faces already there, and may be at the edge."""
    centres = random.uniform(0.22 * side, SIZE_PX - 0.22 * side, (12, 2))
    faces = placed[placed[:, 2] > 0]
    apart = np.linalg.norm(centres[:, None] - faces[:, :2], axis=2)
    free = centres[(apart > 0.8 * side + 0.3 * faces[:, 2]).all(1)]
    return np.asarray(free[0]) if len(free) else None


def _paste(
    canvas: Pixels,
    picture: Pixels,
    centre: Floats,
    side: float,
    roll: float,
    random: np.random.Generator,
    fills: bool,
) -> None:
    """With a soft or hard outline round the head or the picture, unless it `fills` the canvas."""
    factor = next(f for f in (6, 4, 3, 2, 1) if f <= 1.15 * _FACE_PX / side)
    size = FACE_VIEW_PX // factor
    small = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
    small = cv2.convertScaleAbs(small, alpha=np.exp(random.normal(-0.15, 0.3)))
    power, (width, height) = random.choice([2, 2, 6]), random.uniform((0.5, 0.7), 1)
    reach = abs(_ACROSS / width) ** power + abs(_ACROSS[:, None] / height) ** power
    outline = np.clip((1 - reach) * random.uniform(2.5, 12), 0, 1).astype(np.float32)
    stretch = np.exp(random.normal(0, 0.04)) ** np.array([1, -1]) * (random.choice([-1, 1]), 1)
    turn = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]]) * stretch

    def warped(layer: Pixels, border: int) -> Pixels:
        linear = turn * side / _FACE_PX * FACE_VIEW_PX / len(layer)
        warp = np.column_stack([linear, centre - linear.sum(1) * (len(layer) - 1) / 2])
        return cv2.warpAffine(layer, warp, (SIZE_PX, SIZE_PX), borderMode=border)

    alpha = np.maximum(warped(outline, cv2.BORDER_CONSTANT), fills)
    canvas[:] = cv2.blendLinear(warped(small, cv2.BORDER_REPLICATE), canvas, alpha, 1 - alpha)
