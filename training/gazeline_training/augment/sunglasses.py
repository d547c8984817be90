"""Sunglasses as people wear them, drawn onto stored faces for the face network's last stage."""

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline_training.augment.face_pictures import PX_PER_CM, paste

_TURN = np.linspace(0, 2 * np.pi, 28, endpoint=False)
_DARKER_THAN_SKIN = 0.62


def wear_sunglasses(
    picture: Pixels, points: Floats, other: Pixels, random: np.random.Generator
) -> None:
    """Round, square or drooping lenses on a bridge and arms, which reflect the `other` picture."""
    eyes = points[36:48].reshape(2, 6, 2).mean(1)
    half_width = np.linalg.norm(eyes[1] - eyes[0]) * random.uniform(0.35, 0.48)
    half_height, droop = PX_PER_CM * random.uniform(1.2, 2.6), random.uniform(-0.1, 0.25)
    squareness = random.uniform(0.45, 1)
    u, v = (np.sign(f(_TURN)) * abs(f(_TURN)) ** squareness for f in (np.cos, np.sin))
    shift = (0.8 * (points[28, 0] - eyes[:, 0].mean()), half_height * random.uniform(0, 0.4))
    outlines = [
        np.column_stack(
            [side * half_width * (u + 0.1), half_height * v * (1 + droop * u * (v > 0))]
        )
        for side in (-1, 1)
    ]
    right, left = (
        np.rint(o + eye + shift).astype(np.int32) for o, eye in zip(outlines, eyes, strict=True)
    )
    shape = np.zeros_like(picture)
    cv2.fillPoly(shape, [right, left], 255, cv2.LINE_AA)

    skin = float(np.median(picture[100:112, 75:117]))
    mirroring = random.uniform(0.3, 1) if random.random() < 0.4 else 0.35 * random.random() ** 3
    reflection = cv2.resize(other, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    reflection = np.roll(np.tile(reflection, (4, 4)), random.integers(48, size=2), (0, 1))
    reflection = 255 * (reflection / max(reflection.max(), 1)) ** random.uniform(1, 4)  # lamps
    downwards = np.clip((np.arange(len(picture))[:, None] - eyes[0, 1]) / half_height, 0, 1.5)
    showing = 0.1 * random.random() ** 2 + 0.35 * random.random() ** 3 * downwards
    lenses = showing * picture + mirroring * reflection + skin * 0.3 * random.random() ** 2
    paste(picture, cv2.convertScaleAbs(lenses), shape)

    level, thickness = 230 * random.random() ** 4, int(random.integers(1, 4))
    bridge, arms = [right[16], left[16]], [[right[26], points[0]], [left[26], points[16]]]
    lines = [np.array(line, np.int32) for line in (bridge, *arms)]
    cv2.polylines(picture, lines, False, level, thickness, cv2.LINE_AA)
    if random.random() < 0.75:
        cv2.polylines(picture, [right, left], True, level, thickness, cv2.LINE_AA)
    if random.random() < 0.4:
        glint = random.uniform(-0.6, 0.6, 2) * (half_width, half_height)
        for x, y in (eyes + shift + glint).astype(int).tolist():
            cv2.circle(picture, (x, y), 1, 240, -1, cv2.LINE_AA)


def has_dark_eyes(picture: Pixels, points: Floats) -> bool:
    """Whether a portrait, which has no label for it, may show someone in sunglasses."""
    eyes = points[36:48].reshape(2, 6, 2).mean(1).astype(int)
    lightest = max(picture[y - 2 : y + 10, x - 8 : x + 8].mean() for x, y in eyes)
    return bool(lightest < _DARKER_THAN_SKIN * picture[100:112, 75:117].mean())
