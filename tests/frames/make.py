"""Renders the frames in this folder, and their labels: `python make.py ICT-FaceKit`."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from gazeline.geometry.directions import HeadPose, unit, vector_from_angles
from gazeline_training.render.head.facekit import FaceKit
from gazeline_training.render.head.posing import Expression
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import Scene
from gazeline_training.render.sets.frames import labels
from gazeline_training.render.studio import Studio

FOLDER = Path(__file__).parent
FOCAL_PX, SIZE = 520, (480, 360)
FIRST_PERSON = 90_000_000  # no set holds these people
AHEAD = np.array([0, -3.0, 45])


def scene(gaze=(0, 0), head=(0, 0, 0), origin=AHEAD, closure=(0, 0)):
    direction = -unit(origin) if gaze == "lens" else vector_from_angles(*gaze)
    target = origin - direction * origin[2] / direction[2]
    lighting = random_lighting(np.random.default_rng(11))
    return Scene(HeadPose(*head), origin, target, lighting, Expression(closure))


def eye_shapes(studio):
    """The most extreme of 200 people, by several measures."""
    people = {n: studio.seat(n) for n in range(FIRST_PERSON, FIRST_PERSON + 200)}
    measures = {
        "narrow": lambda p: -(p.anatomy.upper_lid + p.anatomy.lower_lid).mean(),
        "wide": lambda p: (p.anatomy.upper_lid + p.anatomy.lower_lid).mean(),
        "monolid": lambda p: p.anatomy.monolid,
        "heavy-lidded": lambda p: p.anatomy.upper_follow - p.anatomy.lower_follow,
        "dark": lambda p: p.skin_tone,
    }
    return {name: max(people, key=lambda n: of(people[n])) for name, of in measures.items()}


def main():
    studio = Studio(FaceKit.open(Path(sys.argv[1])))
    scenes = {
        "ahead": scene(),
        "right": scene((0, 20)),
        "left": scene((0, -20)),
        "up": scene((15, 0)),
        "down": scene((-18, 0)),
        "corner": scene("lens", (-8, 12, 0), np.array([15.0, -11, 52])),
        "rolled": scene((0, 20), (0, 0, 25)),
        "turned": scene((-5, 10), (-12, 30, 0)),
        "wink": scene((-10, 0), closure=(1, 0)),
        "no-wink": scene((-10, 0)),
    }
    shots = {name: (FIRST_PERSON + 1, one) for name, one in scenes.items()}
    for shape, person in eye_shapes(studio).items():
        shots[f"lowered-{shape}"] = person, scene((-30, 0))
        shots[f"closed-{shape}"] = person, scene(closure=(1, 1))
    truths = {}
    for name, (person, one) in shots.items():
        studio.seat(person, spectacles=False)
        frame = studio.photograph(one, FOCAL_PX, SIZE, room=3)
        cv2.imwrite(FOLDER / f"{name}.jpg", frame.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
        truth = labels(one, frame)
        del truth["landmarks_px"]
        truths[name] = truth | {
            "focal_px": FOCAL_PX,
            "eye_corners_px": frame.truth.face.eye_corners_px.tolist(),
        }
    rounded = json.loads(json.dumps(truths), parse_float=lambda text: round(float(text), 2))
    lines = ",\n".join(
        f" {json.dumps(name)}: {json.dumps(truth)}" for name, truth in rounded.items()
    )
    (FOLDER / "labels.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
