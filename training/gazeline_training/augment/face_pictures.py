"""Stored faces in grey, with masks, sunglasses and tight crops, and decoys that are no face.

The detector and the face network share these. They are drawn with OpenCV, one picture at a time.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from gazeline.geometry.arrays import Floats, Pixels
from gazeline_training.data.rows import FACE_VIEW_CM, FACE_VIEW_PX, HIDDEN

PX_PER_CM = FACE_VIEW_PX / FACE_VIEW_CM

_LUMA = np.array([0.299, 0.587, 0.114])
_MASKED, _IN_SUNGLASSES, _CROPPED = 0.09, 0.07, 0.14
_MIRRORED, _SPOTTED = 0.45, 0.35
_SHAPE = (FACE_VIEW_PX, FACE_VIEW_PX)


@dataclass(frozen=True)
class FacePictures:
    """Grey pictures (n, 192, 192), and the state (n, 2) of each eye in them."""

    grey: Pixels
    states: Floats


def generator() -> np.random.Generator:
    """One that follows from torch's seed, so that a resumed run repeats."""
    return np.random.default_rng(int(torch.randint(1 << 62, ())))


def varied_faces(batch: dict[str, Tensor], random: np.random.Generator) -> FacePictures:
    """The batch's `faces` rows, with their landmarks still where they were."""
    images, present, landmarks, states = (
        batch[name].cpu().numpy() for name in ("image", "present", "landmarks", "state")
    )
    weights = _LUMA * np.exp(random.normal(0, 0.4, (len(images), 3)))
    plain = [cv2.transform(rgb, w[None] / w.sum()) for rgb, w in zip(images, weights, strict=True)]
    grey, states = np.array(plain), states.copy()
    for index, picture in enumerate(grey):
        other, points = plain[random.integers(len(plain))], landmarks[index]
        if not present[index]:
            _make_decoy(picture, random)
            continue
        if random.random() < _MASKED:
            _add_mask(picture, points, other, random)
        if random.random() < _IN_SUNGLASSES:
            _add_sunglasses(picture, points, other, random)
            states[index] = HIDDEN
        if random.random() < _CROPPED:
            _crop_tightly(picture, points, random)
    return FacePictures(grey, states)


def _add_mask(picture: Pixels, points: Floats, other: Pixels, random: np.random.Generator) -> None:
    """From the nose to the jaw, plain or patterned."""
    top = points[27] + (points[30] - points[27]) * random.uniform(0.25, 0.95)
    jaw = points[random.integers(1, 3) : 16]
    cheeks = [(top + jaw[end]) / 2 + (0, random.uniform(0, 4)) for end in (-1, 0)]
    jaw = jaw + (jaw - points[33]) * random.uniform(-0.08, 0.12)
    outline = np.vstack([top, cheeks[1], jaw, cheeks[0], points[[30, 33, 57]]])
    shape = np.zeros(_SHAPE, np.uint8)
    cv2.fillConvexPoly(shape, cv2.convexHull(outline.round().astype(np.int32)), 255, cv2.LINE_AA)
    level = random.choice([random.uniform(5, 45), random.uniform(45, 250)])
    pattern = random.random() ** 4
    cloth = cv2.convertScaleAbs(np.roll(other, 70, 1), alpha=pattern, beta=level * (1 - pattern))
    paste(picture, cloth, shape)


def _add_sunglasses(
    picture: Pixels, points: Floats, other: Pixels, random: np.random.Generator
) -> None:
    """Dark lenses, or mirrors that show another of the pictures, which may be a face."""
    eyes = points[36:48].reshape(2, 6, 2).mean(1)
    apart = float(np.linalg.norm(eyes[1] - eyes[0]))
    width, height = apart * random.uniform(0.75, 0.98), PX_PER_CM * random.uniform(3, 5.2)
    drop = np.array([0, random.uniform(0, 0.14) * height])
    reflection, shape = np.zeros(_SHAPE, np.uint8), np.zeros(_SHAPE, np.uint8)
    zoom, turn_deg = np.exp(random.uniform(-1.7, 0.3)), random.normal(0, 10)
    strength = random.uniform(0.3, 1.1) if random.random() < 0.55 else 0.2 * random.random()
    lenses = [((eye + drop).tolist(), (width, height), 0) for eye in eyes]
    for lens in lenses:
        warp = cv2.getRotationMatrix2D((FACE_VIEW_PX / 2,) * 2, turn_deg, zoom)
        warp[:, 2] += np.subtract(lens[0], FACE_VIEW_PX / 2)
        seen = cv2.warpAffine(other, warp, _SHAPE, borderMode=cv2.BORDER_REFLECT)
        own = cv2.ellipse(np.zeros(_SHAPE, np.uint8), lens, 255, -1, cv2.LINE_AA)
        cv2.copyTo(seen, own, reflection)
        np.bitwise_or(shape, own, out=shape)
    paste(
        picture, cv2.convertScaleAbs(reflection, alpha=strength, beta=random.uniform(0, 20)), shape
    )
    level, thickness = 220 * random.random() ** 3, int(random.integers(1, 4))
    for lens in lenses:
        cv2.ellipse(picture, lens, level, thickness, cv2.LINE_AA)


def _crop_tightly(picture: Pixels, points: Floats, random: np.random.Generator) -> None:
    """As the gateway sees a picture that holds little but the face: with its edges repeated."""
    low = points.min(0) - PX_PER_CM * random.uniform((-1, 0.5), (3, 5))
    high = points.max(0) + PX_PER_CM * random.uniform((-1, -2), (3, 4))
    low, high = np.minimum(low, points[36:48].min(0)), np.maximum(high, points[36:48].max(0))
    (left, top), (right, bottom) = np.clip([low, high], 0, FACE_VIEW_PX - 1).astype(int)
    picture[:top], picture[bottom:] = picture[top], picture[bottom]
    picture[:, :left], picture[:, right:] = picture[:, left, None], picture[:, right, None]


def _make_decoy(picture: Pixels, random: np.random.Generator) -> None:
    """Symmetry, and two spots above a third, are what animals and things share with faces."""
    middle = FACE_VIEW_PX // 2
    picture[:] = np.roll(
        np.rot90(picture, int(random.integers(4))), random.integers(-40, 40, 2), (0, 1)
    )
    if random.random() < _MIRRORED:
        picture[:, middle:] = picture[:, middle - 1 :: -1]
    if random.random() > _SPOTTED:
        return
    fur = cv2.resize(random.normal(0, 1, random.integers(12, 90, 2)).astype(np.float32), _SHAPE)
    calm = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 5))
    picture[:] = cv2.convertScaleAbs(calm * (1 + random.uniform(0, 0.2) * fur))
    spots = picture.copy()
    reach, radius = PX_PER_CM * random.uniform((2.4, 0.7), (4.2, 1.7))
    eye_y, slant_deg = middle - PX_PER_CM * random.uniform(1.5, 3.5), random.uniform(-5, 25)
    dark, bright, roundness, slit = random.uniform((0, 20, 0.6, 0.2), (40, 220, 1, 0.9))
    for side in (-1, 1):
        at, size = (middle + side * reach, eye_y), np.array([2, 2 * roundness]) * radius
        cv2.ellipse(spots, (at, (size + 3).tolist(), -side * slant_deg), dark, -1, cv2.LINE_AA)
        cv2.ellipse(spots, (at, size.tolist(), -side * slant_deg), bright, -1, cv2.LINE_AA)
        cv2.ellipse(spots, (at, (size[1] * slit, size[1] * 0.9), 0), dark, -1, cv2.LINE_AA)
    nose_y, half = eye_y + PX_PER_CM * random.uniform(3, 6), PX_PER_CM * random.uniform(0.6, 1.6)
    nose = np.array([[-1, -0.6], [1, -0.6], [0, 0.7]]) * half + (middle, nose_y)
    cv2.fillConvexPoly(spots, nose.astype(np.int32), random.uniform(0, 130), cv2.LINE_AA)
    for side in (-1, 0, 1):
        start = (middle, int(nose_y + half * (1 + abs(side))))
        end = (int(middle + side * 1.8 * half), int(nose_y + 2.6 * half * abs(side)))
        cv2.line(
            spots, start, end if side else (middle, int(nose_y + 2 * half)), dark, 1, cv2.LINE_AA
        )
    picture[:] = cv2.GaussianBlur(spots, (0, 0), random.uniform(0.5, 1.5))


def paste(picture: Pixels, patch: Pixels, shape: Pixels) -> None:
    """Blend the patch in, by the levels of `shape`."""
    alpha = shape.astype(np.float32) / 255
    picture[:] = cv2.blendLinear(patch, picture, alpha, 1 - alpha)
