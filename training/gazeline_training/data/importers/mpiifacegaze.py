"""MPIIFaceGaze (Zhang et al., CVPRW 2017): whole frames, with places in mm in the camera frame."""

from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from gazeline.geometry.camera import Camera
from gazeline_training.data.importers.samples import Distortion, Photo

_EYE_CORNERS, _HEAD_TRANSLATION, _TARGET = slice(3, 11), slice(18, 21), slice(24, 27)


def read(folder: Path) -> list[Photo]:
    """Every annotated frame of `pNN/pNN.txt`."""
    return [photo for path in sorted(folder.glob("p??/p??.txt")) for photo in _person(path)]


def _person(annotations: Path) -> list[Photo]:
    with (annotations.parent / "Calibration/Camera.mat").open("rb") as file:
        calibration = loadmat(file)
    matrix = calibration["cameraMatrix"].astype(float)
    (fx, _, x), (_, fy, y), _ = matrix.tolist()
    camera = Camera((fx + fy) / 2, (x, y))
    lens = Distortion(matrix, calibration["distCoeffs"].astype(float).ravel(), camera.matrix)
    options = {"focal_px": camera.focal_px, "principal_px": f"{x},{y}"}
    photos = []
    for line in filter(str.strip, annotations.read_text().splitlines()):
        fields = line.split()
        corners_px = np.array(fields[_EYE_CORNERS], float).reshape(4, 1, 2)
        straight_px = cv2.undistortPoints(corners_px, matrix, lens.coefficients, P=lens.pinhole)
        photos.append(
            Photo(
                annotations.parent / fields[0],
                annotations.stem,
                target_cm=np.array(fields[_TARGET], float).reshape(3) / 10,
                # Their head model's origin is between the eyes; their "face centre" is lower.
                origin_cm=np.array(fields[_HEAD_TRANSLATION], float) / 10,
                eyes_px=straight_px.reshape(2, 2, 2).mean(1),
                options=options,
                distortion=lens,
            )
        )
    return photos
