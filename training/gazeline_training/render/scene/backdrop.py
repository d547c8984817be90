"""Rooms and landscapes made of nothing: what stands behind a head, or instead of one."""

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels


def random_backdrop(
    random: np.random.Generator, width: int, height: int, least_shapes: int = 0
) -> Floats:
    """A picture (height, width, 3) of linear light in 0..1, from a bare wall to dense clutter."""
    wall = random.uniform(30, 250) * random.uniform(0.75, 1, 3)
    canvas = np.empty((height, width, 3), np.uint8)
    canvas[:] = wall
    scatter_shapes(
        canvas, random, least_shapes + int(160 * random.random() ** 2.5), max(width, height) / 2
    )
    picture = canvas.astype(np.float32) / 255
    roughness, decay = 0.5 * random.random() ** 2, random.uniform(0.4, 1.1)
    for octave, cells in enumerate((3, 9, 27, 81)):
        coarse = random.standard_normal(
            (cells, int(cells * random.uniform(0.4, 2)) + 1), np.float32
        )
        grain = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        picture *= np.exp(grain * float(roughness * decay**octave))[..., None]
    blurred = cv2.GaussianBlur(picture, (0, 0), 0.4 + 2.5 * random.random() ** 4)
    return np.square(np.minimum(blurred, 1))


def scatter_shapes(canvas: Pixels, random: np.random.Generator, count: int, largest: float) -> None:
    """Draw boxes, blobs, rods and rows over one another, the large ones first."""
    height, width = canvas.shape[:2]
    lean, saturation = random.normal(0, 8), random.random()
    for size in np.sort(largest * np.exp(random.uniform(-3.5, 0, count)))[::-1]:
        x, y, kind, stretch, shade, turn, *hue = random.random(9).tolist()
        centre = (x * width, y * height)
        sides = (size * 2 * stretch + 1, size * 2 * (1 - stretch) + 1)
        colour = [255 * shade * (1 - saturation * part * 0.7) for part in hue]
        if kind < 0.3:
            cv2.ellipse(
                canvas, (centre, sides, 180 * turn), colour, -1 if kind < 0.25 else 2, cv2.LINE_AA
            )
            continue
        if kind > 0.8:
            sides = (4 * size, 1 + size / 12)
        angle = 180 * turn if turn < 0.35 or kind > 0.9 else lean + 90 * (turn > 0.7)
        box = cv2.boxPoints((centre, sides, angle))
        for repeat in range(4 if 0.7 < kind < 0.85 else 1):
            shifted = box + (box[0] - box[1]) * 1.4 * repeat
            cv2.fillConvexPoly(canvas, shifted.astype(np.int32), colour, cv2.LINE_AA)
