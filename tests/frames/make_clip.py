"""Renders the poses from which tests put clips together: `python make_clip.py ICT-FaceKit`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.directions import HeadPose
from gazeline.geometry.screen import Screen
from gazeline_training.render.head.facekit import FaceKit
from gazeline_training.render.head.posing import Expression
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import Scene
from gazeline_training.render.studio import Studio

FOLDER = Path(__file__).parent / "clip"
FOCAL_PX, SIZE = 520, (480, 360)
SITTER, VISITOR = 92_000_001, 92_000_002  # no set holds these people
SCREEN = Screen.given((34.5, 19.4), (1920, 1080), None)


def shoot(studio, name, x_px, y_px, closure=(0, 0)):
    target = SCREEN.in_camera(np.array([x_px, y_px]))
    lighting = random_lighting(np.random.default_rng(11))
    expression = Expression(closure)
    scene = Scene(HeadPose(-6, 0, 0), np.array([0, -2.0, 50]), target, lighting, expression)
    grey = cv2.cvtColor(studio.photograph(scene, FOCAL_PX, SIZE, room=3).pixels, cv2.COLOR_RGB2GRAY)
    cv2.imwrite(FOLDER / f"{name}.jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])


def main():
    FOLDER.mkdir(exist_ok=True)
    studio = Studio(FaceKit.open(Path(sys.argv[1])))
    studio.seat(SITTER, spectacles=False)
    for x_px in (160, 960, 1760):
        for y_px in (90, 540, 990):
            shoot(studio, f"{x_px}-{y_px}", x_px, y_px)
    shoot(studio, "half-closed", 960, 540, closure=(0.55, 0.55))
    shoot(studio, "closed", 960, 540, closure=(1, 1))
    shoot(studio, "half-wink", 960, 540, closure=(0.55, 0.05))
    shoot(studio, "wink", 960, 540, closure=(1, 0.15))
    shoot(studio, "one-eyed", 160, 990, closure=(1, 0.15))
    studio.seat(VISITOR, spectacles=False)
    shoot(studio, "visitor", 960, 540)


if __name__ == "__main__":
    main()
