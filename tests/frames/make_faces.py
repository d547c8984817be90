"""Renders faces that are hard to find or read: `python make_faces.py ICT-FaceKit`."""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.directions import HeadPose, vector_from_angles
from gazeline_training.render.head.facekit import FaceKit
from gazeline_training.render.head.occluders import Hand
from gazeline_training.render.head.posing import Expression
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import Scene
from gazeline_training.render.studio import Studio

FOLDER = Path(__file__).parent / "faces"
FOCAL_PX, SIZE = 440, (224, 256)
PEOPLE = range(93_000_000, 93_000_004)  # no set holds these
ORIGIN = np.array([0, -1.0, 50])


def looking(pitch_deg, yaw_deg):
    return ORIGIN + 60 * vector_from_angles(pitch_deg, yaw_deg)


def main():
    FOLDER.mkdir(exist_ok=True)
    studio = Studio(FaceKit.open(Path(sys.argv[1])))
    slit = Expression(narrowed_to_mm=3.2)
    kinds = {
        "plain": ({}, {}),
        "masked": ({"face_mask": True}, {}),
        "sunglasses": ({"sunglasses": True}, {}),
        "hand": ({}, {"hand": Hand(1, np.array([-15.0, 20]), 0, 0)}),
        "profile": ({}, {"head": HeadPose(0, 65, 0), "target_cm": looking(0, 50)}),
        "lowered": (
            {"drooping_lashes": True},
            {"head": HeadPose(-22, 0, 0), "target_cm": looking(-38, 0), "expression": slit},
        ),
    }
    for number, person in enumerate(PEOPLE):
        lighting = random_lighting(np.random.default_rng(number))
        plain = Scene(HeadPose(-4, 0, 0), ORIGIN, looking(-8, 0), lighting)
        for kind, (outfit, changes) in kinds.items():
            studio.seat(person, spectacles=False, **outfit)
            rgb = studio.photograph(replace(plain, **changes), FOCAL_PX, SIZE, room=number).pixels
            grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
            cv2.imwrite(FOLDER / f"{kind}-{number}.jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 80])


if __name__ == "__main__":
    main()
