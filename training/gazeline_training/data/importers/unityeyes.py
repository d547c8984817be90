"""UnityEyes (Wood et al., ETRA 2016): `N.jpg` and `N.json`, a left eye in parallel projection.

Its y runs up, from the picture's bottom; x runs right and z away from the camera, as ours do.
"""

import hashlib
import json
import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.media.decode import decode
from gazeline.models.eye_patches import DISTANCE_CM, FOCAL_PX
from gazeline_training.data.importers.samples import CutEye
from gazeline_training.data.rows import EYE_VIEW_SIZE, Row, eye_row

_IRIS_CM = 1.2
"""The diameter at an `iris_size` of 1, which gives the picture its scale."""

_UPPER_LID, _OUTER_CORNER, _LOWER_LID = 4, 8, 12
_Y_DOWN = np.array([1, -1, 1])
_FINER = 4
"""Pictures are cut at this many times their size and then averaged down, against aliasing."""


def read(folder: Path) -> list[CutEye]:
    """Eyes with the same shape of face count as one person."""
    eyes = []
    for path in sorted(folder.glob("[0-9]*.json"), key=lambda path: (len(path.name), path)):
        labels = json.loads(path.read_bytes())
        shape = json.dumps(labels["eye_region_details"]["pca_shape_coeffs"])
        person = hashlib.sha256(shape.encode()).hexdigest()[:12]
        label = tuple(_numbers(labels["eye_details"]["look_vec"]).tolist())
        eyes.append(CutEye(person, label, partial(_row, path)))
    return eyes


def _row(path: Path) -> Row:
    labels = json.loads(path.read_bytes())
    grey = decode(path.with_suffix(".jpg").read_bytes(), 1 << 26).pixels
    lids, caruncle, iris = (
        np.array([_numbers(point)[:2] for point in labels[name]]) * (1, -1) + (0, len(grey))
        for name in ("interior_margin_2d", "caruncle_2d", "iris_2d")
    )
    iris_px = np.linalg.norm(iris - iris[:, None], axis=2).max()
    px_per_cm = iris_px / (_IRIS_CM * float(labels["eye_details"]["iris_size"]))

    nose, rightward = _head_axes(labels["head_pose"])
    cos, sin = rightward[:2] / math.hypot(*rightward[:2])
    view_from_camera = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    size = np.array(EYE_VIEW_SIZE) * _FINER
    turn = view_from_camera[:2, :2] * _FINER * FOCAL_PX / DISTANCE_CM / px_per_cm
    shift = (size - 1) / 2 - turn @ (caruncle.mean(0) + lids[_OUTER_CORNER]) / 2

    def filled(outline: Floats) -> Pixels:
        corners = (outline @ turn.T + shift).round().astype(np.int32)
        return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], [255])

    warp = np.column_stack([turn, shift])
    fine = cv2.warpAffine(grey, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    eyeball = filled(np.vstack([lids, caruncle.mean(0)]))  # 17 points, as for MSGazeNet
    image, *masks = (
        cv2.resize(picture, EYE_VIEW_SIZE, interpolation=cv2.INTER_AREA)
        for picture in (fine, eyeball, np.minimum(eyeball, filled(iris)))
    )
    gaze = _numbers(labels["eye_details"]["look_vec"])[:3] * _Y_DOWN
    openness = min(math.dist(lids[_UPPER_LID], lids[_LOWER_LID]) / px_per_cm, 1.0)
    return eye_row(
        image, view_from_camera @ gaze, view_from_camera @ nose, openness, True, np.stack(masks)
    )


def _head_axes(head_pose: str) -> tuple[Floats, Floats]:
    """The nose's direction and the head's x axis. `head_pose` is in fact the camera's rotation."""
    pitch, yaw, _ = np.radians(_numbers(head_pose))
    nose = [-math.sin(yaw), math.sin(pitch) * math.cos(yaw), math.cos(pitch) * math.cos(yaw)]
    leftward = [math.cos(yaw), math.sin(pitch) * math.sin(yaw), math.cos(pitch) * math.sin(yaw)]
    return np.array(nose) * _Y_DOWN, -np.array(leftward) * _Y_DOWN


def _numbers(text: str) -> Floats:
    """From a string such as "(1.5, 2, 3)"."""
    return np.array(text.strip("() ").split(","), float)
