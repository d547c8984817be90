"""What calibration gains on rendered people, and how much of it survives a head movement.

    python benchmarks/calibration.py ICT-FaceKit --frames /tmp/calibration-frames

Each person looks at nine targets: with the head held still, or turning it at four as the page asks.
They then look at further points, once from the same place and once with the head moved by 10 cm and
turned by 15°. Errors are in cm on a 34.5 x 19.4 cm screen.
Frames that are already in the folder are reused: empty it when the renderer changes.
"""

import argparse
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import gazeline
from gazeline.geometry.arrays import Floats
from gazeline.geometry.camera import focal_from_fov
from gazeline.geometry.directions import HeadPose, axes_along, unit
from gazeline.schema.answer import FaceAnswer
from gazeline_training.render.head.facekit import FaceKit
from gazeline_training.render.scene.lighting import random_lighting
from gazeline_training.render.scene.scene import LAPTOP, Scene
from gazeline_training.render.sets.frames import SIZE
from gazeline_training.render.studio import Studio

FIRST_PERSON = 91_000_000  # no set holds these people
FOV_DEG, SCREEN_PX = 70, (1920, 1080)
MOVE_CM, TURN_DEG = 10, 15
ASKED_TURN_DEG, NECK_CM = 14, 9
NINE = [(x, y) for y in (0.1, 0.5, 0.9) for x in (0.1, 0.5, 0.9)]
TRIALS = 8
WAYS = ("head held", "head turning")


@dataclass(frozen=True)
class Shot:
    """A frame in which the person looks at `spot`, in fractions of the screen."""

    path: Path
    scene: Scene
    spot: tuple[float, float]


def script(person: int, folder: Path) -> dict[str, list[Shot]]:
    """One person's shots. Each of those "moved" goes its own way, and turns its own way."""
    random = np.random.default_rng([person, 9])
    lighting = random_lighting(np.random.default_rng([person, 10]))  # apart: kept frames stay true
    seat_cm = random.uniform((-3, -5, 50), (3, 0, 60))
    facing = axes_along(seat_cm - LAPTOP.point(0.5, 0.3), np.array([1.0, 0, 0])).T

    def shot(name: str, spot: tuple[float, float], shift_cm: Floats, turn_deg: Floats) -> Shot:
        turn = HeadPose(turn_deg[0], turn_deg[1], 0).camera_from_head
        head = HeadPose.from_rotation(facing @ turn)
        scene = Scene(head, seat_cm + shift_cm, LAPTOP.point(*spot), lighting)
        return Shot(folder / f"{person}-{name}.jpg", scene, spot)

    def seated(name: str, spot: tuple[float, float]) -> Shot:
        return shot(name, spot, random.normal(0, 0.3, 3), random.normal(0, 1, 2))

    def moved(name: str, spot: tuple[float, float]) -> Shot:
        shift_cm = MOVE_CM * unit(random.normal(0, (1, 0.5, 1)))
        return shot(name, spot, shift_cm, TURN_DEG * unit(random.normal(0, 1, 2)))

    def turned(name: str, spot: tuple[float, float]) -> Shot:
        """Towards a target at the middle of an edge. The eyes swing about the neck."""
        way = unit(np.subtract(0.5, spot[::-1])) * (1, -1)
        turn_deg = way * random.normal(ASKED_TURN_DEG, 3) + random.normal(0, 2, 2)
        shift_cm = -NECK_CM * np.radians([*turn_deg[::-1], 0]) + random.normal(0, 0.3, 3)
        return shot(name, spot, shift_cm, turn_deg)

    trials = [(x, y) for x, y in random.random((TRIALS, 2)).tolist()]
    return {
        "targets": [seated(f"target{n}", spot) for n, spot in enumerate(NINE)],
        "still": [seated(f"still{n}", spot) for n, spot in enumerate(trials)],
        "moved": [moved(f"moved{n}", spot) for n, spot in enumerate(trials)],
        "turned": [turned(f"turned{n}", NINE[n]) for n in range(1, 9, 2)],
    }


@cache
def studio(head_model: Path) -> Studio:
    return Studio(FaceKit.open(head_model))


def render(head_model: Path, person: int, shots: list[Shot]) -> None:
    """Draw the frames that are not yet in the folder."""
    missing = {grain: shot for grain, shot in enumerate(shots) if not shot.path.exists()}
    if missing:
        studio(head_model).seat(person)
    focal_px = focal_from_fov(FOV_DEG, *SIZE)
    for grain, shot in missing.items():
        frame = studio(head_model).photograph(shot.scene, focal_px, SIZE, person, grain)
        Image.fromarray(frame.pixels).save(shot.path, quality=85)


def errors_cm(predictor: gazeline.Predictor, model: str, shots: dict[str, list[Shot]]) -> Floats:
    """(2, TRIALS, 3): still and moved, uncalibrated and by each of `WAYS`; NaN without a point."""

    def face(shot: Shot, **options: object) -> FaceAnswer | None:
        answer = predictor.predict(shot.path, model=model, fov_deg=FOV_DEG, **options)
        return next(iter(answer["faces"]), None)

    def miss_cm(shot: Shot, options: dict[str, object]) -> float:
        found = face(shot, **options)
        if not (found and (pixel := found["screen"])):
            return math.nan
        spot = np.divide((pixel["x_px"], pixel["y_px"]), SCREEN_PX)
        return math.hypot(*(spot - shot.spot) * LAPTOP.size_cm)

    def sample(shot: Shot) -> dict[str, object]:
        x_px, y_px = np.multiply(shot.spot, SCREEN_PX).tolist()
        return {"face": face(shot), "target": {"x_px": x_px, "y_px": y_px}}

    def calibrated(samples: list[dict[str, object]]) -> dict[str, object]:
        try:
            report = predictor.calibrate(samples, screen_px=SCREEN_PX)
        except gazeline.GazelineError as error:
            print(f"{model}: a person stays uncalibrated. {error}")
            return before
        return {"calibration": report["calibration"]}

    before: dict[str, object] = {"screen_cm": LAPTOP.size_cm, "screen_px": SCREEN_PX}
    held, turned = ([sample(shot) for shot in shots[part]] for part in ("targets", "turned"))
    choices = before, calibrated(held), calibrated(held[::2] + turned)
    return np.array(
        [
            [[miss_cm(shot, options) for options in choices] for shot in shots[pose]]
            for pose in ("still", "moved")
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head_model", type=Path, help="a checkout of ICT-FaceKit, or its .npz")
    parser.add_argument("--frames", type=Path, required=True, help="a folder that keeps them")
    parser.add_argument("--people", type=int, default=60)
    arguments = parser.parse_args()

    arguments.frames.mkdir(parents=True, exist_ok=True)
    people = range(FIRST_PERSON, FIRST_PERSON + arguments.people)
    scripts = {person: script(person, arguments.frames) for person in people}
    for person, shots in scripts.items():
        render(arguments.head_model, person, [shot for part in shots.values() for shot in part])

    predictor = gazeline.Predictor()
    for model in ("msgazenet", "itracker"):
        errors = np.array([errors_cm(predictor, model, shots) for shots in scripts.values()])
        still, moved = np.nanmean(errors, (0, 2))
        for column, way in enumerate(WAYS, 1):
            gain_cm = still[0] - still[column]
            kept = f"{(moved[0] - moved[column]) / gain_cm:.0%}" if gain_cm > 0 else "none to keep"
            print(
                f"{model:10} {way:12} answered {np.isfinite(errors).mean():.0%}"
                f"  still {still[0]:.2f} -> {still[column]:.2f} cm"
                f"  moved {moved[0]:.2f} -> {moved[column]:.2f} cm"
                f"  gain kept {kept}"
            )


if __name__ == "__main__":
    main()
