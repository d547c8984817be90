"""Renders the frames in this folder, and the page's sample: `python make.py ICT-FaceKit`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.camera import Camera, focal_from_fov
from gazeline.geometry.directions import HeadPose
from gazeline.geometry.view import View
from gazeline_training.render.head.facekit import FaceKit
from gazeline_training.render.head.posing import Expression
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import LAPTOP, Scene
from gazeline_training.render.scene.sensor import Response, add_grain
from gazeline_training.render.studio import Studio, before_backdrop

FOLDER = Path(__file__).parent
SAMPLE = FOLDER.parents[2] / "service/gazeline/server/web/sample.jpg"
PERSON = 93_000_014  # no set holds this person
SIZE = (640, 480)
EYES = np.s_[208:256, 256:384]  # camera.js pastes this part over ahead.jpg
COLUMNS, ROWS = 13, 9  # of the points that are looked at, from edge to edge of the screen
HEADS = {"left": (-5, -14, 0), "right": (-5, 14, 0), "up": (9, 0, 0), "down": (-19, 0, 0)}
SMILE = {"mouthSmile": 0.55, "cheekSquint": 0.15, "browOuterUp": 0.1}


def scene(target_cm, head=(-5, 0, 0), closure=(0, 0), distance_cm=42):
    lighting = random_lighting(np.random.default_rng(11))
    expression = Expression(closure, shapes=SMILE)
    return Scene(HeadPose(*head), np.array([0, -0.5, distance_cm]), target_cm, lighting, expression)


def wall(width, height):
    y, x = np.ogrid[-0.8 : 1.2 : height * 1j, -0.8 : 1.2 : width * 1j]
    return np.exp(-0.6 * (x * x + y * y))[..., None] * (0.11, 0.17, 0.23)


def light(studio, one, size):
    focal_px = focal_from_fov(70, *size)
    camera = Camera.centred(focal_px, *size)
    studio.stage(one, camera)
    [seen] = studio.draw([View(camera, np.eye(3), focal_px, size)])
    return before_backdrop(seen, wall(*size))


def save(path, linear):
    pixels = Response(np.array([2.3, 2.2, 2.15]), 0.3, 2.0).develop(linear)
    pixels = add_grain(pixels, 0.6, np.random.default_rng(0))
    cv2.imwrite(path, pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])


def main():
    studio = Studio(FaceKit.open(Path(sys.argv[1])))
    studio.seat(PERSON, spectacles=False)
    centre = LAPTOP.point(0.5, 0.5)
    scenes = {f"head-{name}": scene(centre, head) for name, head in HEADS.items()}
    scenes |= {"ahead": scene(centre), "closed": scene(centre, closure=(1, 1))}
    for name, one in scenes.items():
        save(FOLDER / f"{name}.jpg", light(studio, one, SIZE))
    save(FOLDER / "nobody.jpg", wall(*SIZE))
    eyes = [
        [light(studio, scene(LAPTOP.point(x, y)), SIZE)[EYES] for x in np.linspace(0, 1, COLUMNS)]
        for y in np.linspace(0, 1, ROWS)
    ]
    save(FOLDER / "eyes.jpg", np.vstack([np.hstack(row) for row in eyes]))
    glance = scene(LAPTOP.point(0.98, 0.7), head=(-4, 6, 2), distance_cm=36)
    save(SAMPLE, light(studio, glance, (1280, 794)))


if __name__ == "__main__":
    main()
