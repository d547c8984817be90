"""MPIIGaze (Zhang et al., CVPR 2015): eyes that its publishers normalised, in MATLAB files.

Its normalised camera, its axes and its head's axes are ours, and neither eye comes flipped. But its
normalisation scales the gaze's depth along with the picture, and that is undone here.
"""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.directions import unit
from gazeline.models.eye_patches import DISTANCE_CM, PATCH_SIZE
from gazeline_training.data.importers.samples import CutEye
from gazeline_training.data.rows import EYE_VIEW_SIZE, Row, eye_row

_LISTS = Path("Evaluation Subset/sample list for eye image")
_EYE_CENTRES = {"right": slice(35, 38), "left": slice(38, 41)}


def read(folder: Path) -> list[CutEye]:
    """The evaluation subset, on which the papers train and test. It lists some eyes twice."""
    lists = sorted((folder / _LISTS).glob("p*.txt"))
    if not lists:
        raise FileNotFoundError(f"{folder} lacks {_LISTS}/pNN.txt, which MPIIGaze comes with")
    eyes = []
    for path in lists:
        wanted = defaultdict(list)
        for line in filter(str.strip, path.read_text().splitlines()):
            day, file, side = line.replace("/", " ").split()
            wanted[day].append((file, side))
        for day, listed in wanted.items():
            distances_cm = _distances(folder / "Data/Original" / path.stem / day / "annotation.txt")
            eyes += _day(
                folder / "Data/Normalized" / path.stem / f"{day}.mat", listed, distances_cm
            )
    return eyes


def _distances(path: Path) -> dict[str, Floats]:
    """For each side, the eye's distance in cm in each frame of a day."""
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is missing. MPIIGaze comes with it, and its angles cannot be mended without."
        )
    table = np.loadtxt(path, ndmin=2)
    return {side: np.linalg.norm(table[:, at], axis=1) / 10 for side, at in _EYE_CENTRES.items()}


def _day(
    path: Path, listed: list[tuple[str, str]], distances_cm: dict[str, Floats]
) -> list[CutEye]:
    with path.open("rb") as file:
        content = loadmat(file, simplify_cells=True)
    files = np.atleast_1d(content["filenames"]).tolist()  # a day of one frame loses that axis
    eyes = []
    for name, side in listed:
        index, columns = files.index(name), content["data"][side]
        image = columns["image"].reshape(-1, *PATCH_SIZE[::-1])[index].astype(np.uint8)
        gaze, pose = (columns[column].reshape(-1, 3)[index] for column in ("gaze", "pose"))
        gaze = gaze * (1, 1, distances_cm[side][int(Path(name).stem) - 1] / DISTANCE_CM)
        row = partial(_row, image, gaze, pose, side == "left")
        eyes.append(CutEye(path.parent.name, tuple(gaze.tolist()), row))
    return eyes


def _row(image: Pixels, gaze: Floats, pose: Floats, left: bool) -> Row:
    across, down = np.subtract(EYE_VIEW_SIZE, PATCH_SIZE) // 2
    padded = np.pad(image, ((down, down), (across, across)), "edge")
    nose = -cv2.Rodrigues(pose.astype(float))[0][:, 2]
    return eye_row(padded, unit(gaze.astype(float)), nose, math.nan, left)
