"""Whole frames of someone who calibrates at a laptop and then works, to try calibration on."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from gazeline.geometry.camera import focal_from_fov
from gazeline_training.cache import replacing
from gazeline_training.render.head.posing import Expression
from gazeline_training.render.scene.sitting import Posture, Sitting, random_sitting
from gazeline_training.render.sets.frames import SIZE, labels, write_frame
from gazeline_training.render.sets.rows import describe
from gazeline_training.render.studio import Studio

Step = tuple[str, Posture, tuple[float, float]]
"""The part of the sitting, the posture, and the target in fractions of the screen."""

_NO_SHIFT = np.zeros(3)
_TURNS_AT_DOTS = {1: (-10, 0, 0), 3: (0, -14, 0), 5: (0, 14, 0), 7: (10, 0, 0)}
_PIVOT_CM = 9.0
"""How far behind the eyes the head turns."""


def write_routines(studio: Studio, identity: int, folder: Path) -> None:
    """Write `ID-N.jpg` for each frame in time order, and then `ID.json` with the labels.

    A frame's `part` is `dots` (nine, with the head turned at four), `glide` (a moving dot), `turns`
    (a central dot, while the head nods and turns), or `round1` to `round3` (later work, each round
    in a posture of its own).
    """
    random = np.random.default_rng([identity, 5])
    about = describe(identity, studio.seat(identity, spectacles=identity % 5 < 2))
    sitting = random_sitting(random, laptop=True)
    focal_px = focal_from_fov(random.uniform(60, 80), *SIZE)
    about |= {"focal_px": focal_px, "screen_cm": sitting.display.size_cm}
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for index, (part, posture, target) in enumerate(_steps(sitting, random)):
        unsteady = posture.moved(random.normal(0, 0.3, 3), random.normal(0, 0.8, 3))
        scene = sitting.scene(random, unsteady, sitting.display.point(*target))
        if not part.startswith("round"):  # nobody smiles or talks while they calibrate
            upper_mm, lower_mm = random.normal(0, (0.2, 0.1))
            calm = Expression(
                (0, 0), upper_mm, lower_mm, downward_droop_mm=sitting.downward_droop_mm
            )
            scene = replace(scene, expression=calm)
        frame = studio.photograph(scene, focal_px, SIZE, room=identity, grain=index)
        name = f"{identity}-{index}.jpg"
        write_frame(folder / name, frame.pixels)
        where = {"file": name, "part": part, "target": target}
        records.append(where | about | {"face": labels(scene, frame)})
    with replacing(folder / f"{identity}.json") as partial:
        partial.write_text(json.dumps(records))


def _steps(sitting: Sitting, random: np.random.Generator) -> Iterator[Step]:
    still = sitting.posture
    for index, (down, across) in enumerate(product((0.1, 0.5, 0.9), repeat=2)):
        yield "dots", _turned(still, *_TURNS_AT_DOTS.get(index, (0, 0, 0))), (across, down)
    for phase in np.linspace(0, 2 * np.pi, 25, endpoint=False):
        yield "glide", still, (0.5 + 0.45 * np.sin(3 * phase), 0.5 + 0.45 * np.sin(2 * phase + 0.4))
    nod_deg, shake_deg = random.uniform((8, 10), (16, 20))
    for nods, shakes in ((1, 0), (0, 1), (0.7, 0.7)):
        for phase in np.linspace(0.9, 0.9 + 2 * np.pi, 5, endpoint=False):
            pitch_deg, yaw_deg = nods * nod_deg * np.sin(phase), shakes * shake_deg * np.cos(phase)
            yield "turns", _turned(still, pitch_deg, yaw_deg, 0), (0.5, 0.5)
    for number in (1, 2, 3):
        shift_cm = np.clip(random.normal((0, 1, 0), (4, 2.5, 6)), -10, 10)
        posture = still.moved(shift_cm, random.normal(0, (8, 6, 3.5)))
        for across, down in random.uniform(0.03, 0.97, (16, 2)).tolist():
            yield f"round{number}", posture.moved(_NO_SHIFT, random.normal(0, 2, 3)), (across, down)


def _turned(posture: Posture, pitch_deg: float, yaw_deg: float, roll_deg: float) -> Posture:
    """The head turns about the neck, which carries the eyes along."""
    shift_cm = -_PIVOT_CM * np.sin(np.radians([yaw_deg, pitch_deg, 0]))
    return posture.moved(shift_cm, np.array([pitch_deg, yaw_deg, roll_deg]))
