"""GazeCapture (Krafka et al., CVPR 2016): a folder a person, with one JSON array a label.

Its frames are upright and unmirrored in all four orientations, and its points are the API's.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from gazeline.geometry.arrays import Floats
from gazeline_training.data.importers.samples import Photo, target_from_point

_ORIENTATIONS = {1: "portrait", 2: "upside down", 3: "home button right", 4: "home button left"}


def read(folder: Path) -> list[Photo]:
    """The frames in which the device found the face and both eyes, as its publishers choose."""
    return [photo for path in sorted(folder.glob("*/info.json")) for photo in _person(path.parent)]


def _person(folder: Path) -> list[Photo]:
    def load(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_bytes())

    info, files, dots, screen = map(load, ("info", "frames", "dotInfo", "screen"))
    face, right, left = map(load, ("appleFace", "appleRightEye", "appleLeftEye"))
    valid = np.all([boxes["IsValid"] for boxes in (face, right, left)], axis=0)
    eyes_px = _pairs(face, "X", "Y")[:, None] + np.stack(
        [_pairs(eye, "X", "Y") + _pairs(eye, "W", "H") / 2 for eye in (right, left)], 1
    )
    return [
        Photo(
            folder / "frames" / files[index],
            folder.name,
            target_cm=target_from_point(dots["XCam"][index], dots["YCam"][index]),
            eyes_px=eyes_px[index],
            split=info["Dataset"],
            groups={
                "device": info["DeviceName"].split()[0],
                "orientation": _ORIENTATIONS[screen["Orientation"][index]],
            },
        )
        for index in np.flatnonzero(valid)
    ]


def _pairs(boxes: dict[str, list[float]], first: str, second: str) -> Floats:
    return np.array([boxes[first], boxes[second]], float).T
