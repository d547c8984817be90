"""One worker's share of a set: a few dozen people, as rows for training."""

from collections.abc import Iterator

import cv2
import numpy as np

from gazeline.faces.landmarks import view_of_face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.view import View
from gazeline.models.face_crops import frame_face
from gazeline_training.data import rows
from gazeline_training.data.rows import FACE_VIEW_CM, FACE_VIEW_PX, Kind, Row
from gazeline_training.render.backdrop import random_backdrop
from gazeline_training.render.painter import Exposure
from gazeline_training.render.person import Person
from gazeline_training.render.scene import Scene, random_scene
from gazeline_training.render.sensor import Response, random_response
from gazeline_training.render.studio import Studio, Truth, before_backdrop

_CAMERA = Camera(1000, (0, 0))  # any will do: every picture is drawn through a virtual one
_FACELESS_SHARE = 0.15


def person_rows(
    studio: Studio, identity: int, scenes: int, subject: Kind, crop_px: int
) -> Iterator[tuple[Kind, Row]]:
    """Rows of one person. Crops come with their eyes, and faces with both."""
    random = np.random.default_rng([identity, 3])
    person = studio.seat(identity)
    about = describe(identity, person)
    for _ in range(scenes):
        scene = random_scene(random)
        truth, views, eyes = studio.stage(scene, _CAMERA)
        for row in _eye_rows(scene, truth, views, eyes, random):
            yield "eyes", row | about
        if subject != "eyes" and truth.openness.max() > 0.15:
            yield "crops", _crops_row(studio, scene, truth, crop_px, random) | about
        if subject == "faces":
            for row in _face_rows(studio, scene, truth, random):
                yield "faces", row | about


def describe(identity: int, person: Person) -> Row:
    """The columns by which figures are broken down."""
    return {
        "person": identity,
        "skin_tone": person.skin_tone,
        "spectacles": bool(person.spectacles),
    }


def _eye_rows(
    scene: Scene, truth: Truth, views: list[View], eyes: list[Exposure], random: np.random.Generator
) -> Iterator[Row]:
    for side, (view, eye) in enumerate(zip(views, eyes, strict=True)):
        backdrop = np.full(3, 0.4 * random.random() * scene.lighting.backdrop)
        rgb = random_response(random, eye.level).develop(before_backdrop(eye, backdrop))
        grey = cv2.transform(rgb, random.dirichlet((6, 11, 2.5))[None])
        gaze, nose = (view.view_from_camera @ v for v in (truth.gazes[side], scene.head.nose))
        yield rows.eye_row(grey, gaze, nose, truth.openness[side], side == 1, eye.masks)


def _crops_row(
    studio: Studio, scene: Scene, truth: Truth, crop_px: int, random: np.random.Generator
) -> Row:
    framing = frame_face(truth.face, _CAMERA, crop_px, rows.crop_margin(crop_px))
    crops = studio.draw(framing.views)
    backdrop = random_backdrop(random, FACE_VIEW_PX, FACE_VIEW_PX) * scene.lighting.backdrop
    response = random_response(random, crops[2].level)
    pictures = [_on_backdrop(crop, backdrop, response) for crop in crops]
    return rows.crops_row(pictures, framing, truth.gazes.mean(0))


def _face_rows(
    studio: Studio, scene: Scene, truth: Truth, random: np.random.Generator
) -> Iterator[Row]:
    view = view_of_face(truth.face, _CAMERA, FACE_VIEW_PX, FACE_VIEW_CM)
    [whole] = studio.draw([view])
    backdrop = random_backdrop(random, FACE_VIEW_PX, FACE_VIEW_PX) * scene.lighting.backdrop
    picture = random_response(random, whole.level).develop(before_backdrop(whole, backdrop))
    yield rows.face_row(picture, view, truth.face)
    if random.random() < _FACELESS_SHARE:
        empty = random_backdrop(random, FACE_VIEW_PX, FACE_VIEW_PX, least_shapes=10)
        yield rows.faceless_row(random_response(random, float(empty.mean())).develop(empty))


def _on_backdrop(seen: Exposure, backdrop: Floats, response: Response) -> Pixels:
    fitted = cv2.resize(backdrop, seen.coverage.shape, interpolation=cv2.INTER_LINEAR)
    return response.develop(before_backdrop(seen, fitted))
