"""Whole frames of people at a laptop, written as ordinary files with their labels."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gazeline.geometry.arrays import Pixels
from gazeline.geometry.camera import focal_from_fov
from gazeline.geometry.directions import HeadPose, angles_from_vector, axes_along, unit
from gazeline_training.cache import replacing
from gazeline_training.render.scene.backdrop import random_backdrop
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import LAPTOP, Scene, random_expression
from gazeline_training.render.scene.sensor import random_response
from gazeline_training.render.sets.rows import describe
from gazeline_training.render.studio import LabelledFrame, Studio

SIZE = (640, 480)

_FACELESS_SHARE = 0.03


def laptop_scene(random: np.random.Generator) -> Scene:
    """Someone 40 to 70 cm away, whose head pose says nothing of where on the screen they look."""
    origin_cm = np.append(random.uniform((-0.2, -0.16), (0.2, 0.08)), 1) * random.uniform(40, 70)
    facing_screen = axes_along(origin_cm - LAPTOP.point(0.5, 0.3), np.array([1.0, 0, 0])).T
    turned = HeadPose(*np.clip(random.normal(0, (8, 12, 5)), -28, 28)).camera_from_head
    return Scene(
        HeadPose.from_rotation(facing_screen @ turned),
        origin_cm,
        LAPTOP.point(*random.random(2)),
        random_lighting(random),
        random_expression(random, blinks=0.04),
    )


def labels(scene: Scene, frame: LabelledFrame) -> dict[str, Any]:
    """A frame's truth, in the API's axes and units."""
    truth = frame.truth
    pitch_deg, yaw_deg = angles_from_vector(unit(scene.target_cm - truth.face.origin_cm))
    return {
        "pitch_deg": pitch_deg,
        "yaw_deg": yaw_deg,
        "target_cm": scene.target_cm.tolist(),
        "origin_cm": truth.face.origin_cm.tolist(),
        "head": asdict(scene.head),
        "openness": truth.openness.tolist(),
        "states": truth.states.tolist(),
        "landmarks_px": np.round(np.asarray(truth.face.landmarks_px), 2).tolist(),
    }


def write_frame(path: Path, rgb: Pixels) -> None:
    """As a JPEG of a webcam's quality."""
    cv2.imwrite(path, rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])


def write_frames(studio: Studio, identity: int, count: int, folder: Path) -> None:
    """Write `ID-N.jpg` and `ID-N.masks.png` for each frame, and then `ID.json` with the labels."""
    random = np.random.default_rng([identity, 4])
    about = describe(identity, studio.seat(identity))
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for index in range(count):
        path = folder / f"{identity}-{index}.jpg"
        focal_px = focal_from_fov(random.uniform(55, 90), *SIZE)
        record = {"file": path.name, "focal_px": focal_px, **about}
        if random.random() < _FACELESS_SHARE:
            empty = random_backdrop(random, *SIZE, least_shapes=10)
            pixels = random_response(random, float(empty.mean())).develop(empty)
            records.append(record | {"face": None})
        else:
            scene = laptop_scene(random)
            frame = studio.photograph(scene, focal_px, SIZE, room=int(random.integers(1 << 31)))
            pixels = frame.pixels
            x, y, _ = scene.target_cm
            records.append(record | {"face": labels(scene, frame) | {"x_cm": -x, "y_cm": -y}})
            cv2.imwrite(path.with_suffix(".masks.png"), frame.masks.mean(0).astype(np.uint8))
        write_frame(path, pixels)
    with replacing(folder / f"{identity}.json") as partial:
        partial.write_text(json.dumps(records))
