"""One person's sitting, as rows for training."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gazeline.faces.face import Face
from gazeline.faces.landmarks import CROP_CM, CROP_PX, view_of_face
from gazeline.geometry.arrays import Floats, Pixels
from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import HeadPose
from gazeline.geometry.view import View
from gazeline.models.eye_patches import eye_views
from gazeline.models.face_crops import frame_face
from gazeline_training.data import rows
from gazeline_training.data.first_face_network import first_face_network
from gazeline_training.data.rows import EYE_VIEW_SIZE, FACE_VIEW_CM, FACE_VIEW_PX, Kind, Row
from gazeline_training.render.gl.renderer import RenderedView
from gazeline_training.render.head.person import Person
from gazeline_training.render.scene.backdrop import random_backdrop
from gazeline_training.render.scene.scene import Scene
from gazeline_training.render.scene.sensor import add_grain, random_response
from gazeline_training.render.scene.sitting import lowered_scenes, random_scenes
from gazeline_training.render.studio import GroundTruth, Studio, before_backdrop

_CAMERA = Camera(1000, (0, 0))  # any will do: every picture is drawn through a virtual one
_FACELESS_SHARE = 0.05
_SUNGLASSES_SHARE, _FACE_MASK_SHARE = 0.045, 0.1
_LOST_FROM_CM = 0.6


@dataclass(frozen=True)
class _Room:
    """The backdrop and the camera's settings, which stay the same through a sitting."""

    seed: int
    backdrop: Floats
    grey_weights: Floats

    def develop(self, seen: RenderedView, level: float) -> Pixels:
        """The view before the backdrop in RGB, exposed for a subject of this mean `level`."""
        fitted = cv2.resize(self.backdrop, seen.coverage.shape[::-1])
        response = random_response(np.random.default_rng(self.seed), level)
        return response.develop(before_backdrop(seen, fitted))


def eye_rows(
    studio: Studio, identity: int, scenes: int, lowered: bool = False
) -> Iterator[tuple[Kind, Row]]:
    """The right and the left eye of each scene, cut where the eyes truly are."""
    random = np.random.default_rng([identity, 3])
    sunglasses = random.random() < _SUNGLASSES_SHARE and not lowered
    person = studio.seat(identity, sunglasses=sunglasses, drooping_lashes=lowered)
    sitting = list((lowered_scenes if lowered else random_scenes)(random, scenes))
    wall = np.full((1, 1, 3), 0.4 * random.random(), np.float32)
    room = _random_room(random, wall * sitting[0].lighting.backdrop)
    for scene in sitting:
        truth, views, eyes = studio.stage(scene, _CAMERA)
        for row in _eyes(scene, truth, views, eyes, room):
            yield "eyes", row | describe(identity, person)


def face_rows(
    studio: Studio, identity: int, scenes: int, crop_px: int, lowered: bool = False
) -> Iterator[tuple[Kind, Row]]:
    """The face of each scene, with its eyes and iTracker's crops cut where it is found."""
    random = np.random.default_rng([identity, 3])
    sunglasses, face_mask = random.random(2) < (_SUNGLASSES_SHARE, _FACE_MASK_SHARE)
    outfit = {"sunglasses": sunglasses and not lowered, "face_mask": face_mask}
    about = describe(identity, studio.seat(identity, None, **outfit, drooping_lashes=lowered))
    sitting = list((lowered_scenes if lowered else random_scenes)(random, scenes))
    backdrop = random_backdrop(random, FACE_VIEW_PX, FACE_VIEW_PX)
    room = _random_room(random, backdrop * sitting[0].lighting.backdrop)
    for scene in sitting:
        face, gazes = studio.pose(scene, _CAMERA)
        view = view_of_face(face, _CAMERA, FACE_VIEW_PX, FACE_VIEW_CM)
        [whole] = studio.draw([view])
        picture = room.develop(whole, whole.level)
        found = _as_found(face, add_grain(picture, 2, random), view)

        views = eye_views(found, _CAMERA, EYE_VIEW_SIZE)
        eyes = studio.draw(views)
        truth = studio.truth(face, gazes, eyes)
        for row in _eyes(scene, truth, views, eyes, room):
            yield "eyes", row | about

        states = {"state": truth.states, "openness": truth.openness}
        framing = frame_face(found, _CAMERA, crop_px, rows.crop_margin(crop_px))
        pictures = [room.develop(crop, whole.level) for crop in studio.draw(framing.views)]
        yield "crops", rows.crops_row(pictures, framing, gazes.mean(0)) | states | about
        yield "faces", rows.face_row(picture, view, truth.face, truth.states) | about
        if random.random() < _FACELESS_SHARE:
            empty = random_backdrop(random, FACE_VIEW_PX, FACE_VIEW_PX, least_shapes=10)
            row = rows.faceless_row(random_response(random, float(empty.mean())).develop(empty))
            yield "faces", row | about


def describe(identity: int, person: Person) -> Row:
    """The columns by which figures are broken down."""
    return {
        "person": identity,
        "skin_tone": person.skin_tone,
        "spectacles": bool(person.spectacles),
    }


def _random_room(random: np.random.Generator, backdrop: Floats) -> _Room:
    return _Room(int(random.integers(1 << 31)), backdrop, random.dirichlet((6, 11, 2.5)))


def _eyes(
    scene: Scene, truth: GroundTruth, views: list[View], eyes: list[RenderedView], room: _Room
) -> Iterator[Row]:
    for side, (view, eye) in enumerate(zip(views, eyes, strict=True)):
        grey = cv2.transform(room.develop(eye, eye.level), room.grey_weights[None])
        gaze, nose = (view.view_from_camera @ v for v in (truth.gazes[side], scene.head.nose))
        row = rows.eye_row(grey, gaze, nose, truth.openness[side], side == 1, eye.masks)
        yield row | {"state": truth.states[side], "left": side == 1}


def _as_found(face: Face, rgb: Pixels, view: View) -> Face:
    """The face as the face network reads it from the view's picture, unless it loses it."""
    focal_px = view.focal_px * (CROP_PX / CROP_CM) / (FACE_VIEW_PX / FACE_VIEW_CM)
    crop = View(view.lens, np.eye(3), focal_px, (CROP_PX, CROP_PX))
    read = first_face_network().read(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), crop)
    assert read.head and read.landmarks_px is not None
    missed_px = np.linalg.norm(read.eye_centres_px - view.from_image(face.eye_centres_px), axis=1)
    if missed_px.max() > _LOST_FROM_CM * FACE_VIEW_PX / FACE_VIEW_CM:
        return face
    return Face(
        view.to_image(read.eye_corners_px),
        read.eye_centres_cm @ view.view_from_camera,
        HeadPose.from_rotation(view.view_from_camera.T @ read.head.camera_from_head),
        view.to_image(read.landmarks_px),
    )
