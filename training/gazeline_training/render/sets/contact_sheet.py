"""A contact sheet, to judge a set by eye."""

import json
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline_training.data.rows import read_shard, shard_paths

_WIDTH = 1536
_GREEN, _RED = (0, 255, 0), (255, 60, 60)


def write_contact_sheet(folder: Path) -> Path:
    """Eyes with their masks and gaze, and faces and frames with their landmarks."""
    bands = []
    for path in shard_paths(folder, "eyes")[:1]:
        eyes = read_shard(path)
        bands += _bands(
            [
                _eye(*row)
                for row in zip(
                    *(eyes[n][::8][:32] for n in ("image", "masks", "gaze")), strict=True
                )
            ],
            8,
        )
    for path in shard_paths(folder, "faces")[:1]:
        faces = read_shard(path)
        bands += _bands(
            [
                _dotted(*row)
                for row in zip(faces["image"][::3][:24], faces["landmarks"][::3][:24], strict=True)
            ],
            8,
        )
    frames = [
        json.loads(path.read_text())[0] for path in sorted(folder.glob("frames/[!.]*.json"))[:4]
    ]
    pictures = [
        np.asarray(cv2.imread(folder / "frames" / frame["file"]))[..., ::-1] for frame in frames
    ]
    marks = [np.array(frame["face"]["landmarks_px"] if frame["face"] else []) for frame in frames]
    bands += _bands([_dotted(*pair) for pair in zip(pictures, marks, strict=True)], 4)
    path = folder / "sheet.jpg"
    cv2.imwrite(path, np.vstack(bands)[..., ::-1])
    return path


def _eye(grey: Pixels, masks: Pixels, gaze: Floats) -> Pixels:
    picture = cv2.cvtColor(cv2.resize(grey, None, fx=2, fy=2), cv2.COLOR_GRAY2RGB)
    for mask, colour in zip(masks, (_GREEN, _RED), strict=True):
        inside = (cv2.resize(mask, None, fx=2, fy=2) > 127).astype(np.uint8)
        outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, colour)
    cv2.arrowedLine(picture, (30, 30), (30 + 45 * gaze[:2]).astype(int).tolist(), _GREEN)
    return picture


def _dotted(rgb: Pixels, points_px: Floats) -> Pixels:
    picture = rgb.copy()
    for point in points_px:
        cv2.circle(picture, point.round().astype(int).tolist(), len(rgb) // 400, _GREEN, -1)
    return picture


def _bands(pictures: list[Pixels], columns: int) -> list[Pixels]:
    pictures = pictures + [np.zeros_like(p) for p in pictures[:1]] * (-len(pictures) % columns)
    bands = [np.hstack(pictures[at : at + columns]) for at in range(0, len(pictures), columns)]
    return [cv2.resize(band, (_WIDTH, len(band) * _WIDTH // band.shape[1])) for band in bands]
