"""Which part of a camera's next frame to send: the face, and now and then all of it."""

import math

import cv2
import numpy as np

from gazeline.geometry.arrays import Pixels
from gazeline.schema.answer import FaceAnswer, StreamAnswer

_MARGIN = 0.25  # of the face's size, on each side
_BLOCK_PX = 16  # on JPEG's grid, a crop decodes to the pixels that the whole frame would
_STALE_MS = 150
_WHOLE_EVERY_MS = 3000

_SHARP_EYE_DISTANCES = np.array([0.55, 0.45])
_BLUR_EYE_DISTANCES = 1 / 60
"""The networks see all but the eyes more coarsely than this, so its detail need not be sent."""


class Cropper:
    """`see` gets the answers, and `cut` the frames. Times are the frames' own."""

    def __init__(self) -> None:
        self._seen: tuple[StreamAnswer, float] | None = None
        self._whole_ms = -math.inf

    def see(self, answer: StreamAnswer, t_ms: float) -> None:
        """Follow the face in this answer."""
        self._seen = answer, t_ms

    def cut(self, pixels: Pixels, t_ms: float) -> tuple[Pixels, tuple[int, int, int, int] | None]:
        """What to send, and its `crop`. That is None if the face is lost or may have moved far."""
        height, width = pixels.shape[:2]
        if self._seen and 0 <= t_ms - self._whole_ms < _WHOLE_EVERY_MS:
            answer, seen_ms = self._seen
            box = answer["faces"][0]["box"] if answer["faces"] else None
            same_size = answer["image"] == {"width": width, "height": height}
            if box and same_size and 0 <= t_ms - seen_ms <= _STALE_MS:
                margin = _MARGIN * max(box["width"], box["height"])
                across = _span(box["x"], box["width"], margin)
                down = _span(box["y"], box["height"], margin)
                if (part := pixels[down, across]).size:
                    corner = across.start, down.start
                    return _softened(part, corner, answer["faces"][0]), (*corner, width, height)
        self._whole_ms = t_ms
        return pixels, None


def _span(start: int, length: int, margin: float) -> slice:
    low = math.floor((start - margin) / _BLOCK_PX) * _BLOCK_PX
    return slice(max(low, 0), max(math.ceil(start + length + margin), 0))


def _softened(part: Pixels, corner: tuple[int, int], face: FaceAnswer) -> Pixels:
    eyes_px = np.array([face["eyes"]["right"]["center_px"], face["eyes"]["left"]["center_px"]])
    apart_px = math.dist(*eyes_px)
    if (sigma_px := _BLUR_EYE_DISTANCES * apart_px) < 1.3:
        return part
    reach_px = _SHARP_EYE_DISTANCES * apart_px
    bounds = np.array([eyes_px.min(0) - reach_px, eyes_px.max(0) + reach_px]) - corner
    (left, top), (right, bottom) = bounds.clip(0).astype(int).tolist()
    soft = cv2.GaussianBlur(part, (0, 0), sigma_px)
    soft[top:bottom, left:right] = part[top:bottom, left:right]
    return soft
