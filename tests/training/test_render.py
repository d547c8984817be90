"""The renderer's labels, against what it draws."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import HeadPose, vector_from_angles
from gazeline.models.eye_patches import eye_views
from gazeline_training.data.rows import EYE_VIEW_SIZE, read_shard, shard_paths
from gazeline_training.render.batches import eye_rows
from gazeline_training.render.facekit import FaceKit
from gazeline_training.render.lighting import random_lighting
from gazeline_training.render.posing import Expression
from gazeline_training.render.scene import Scene
from gazeline_training.render.studio import Studio

CAMERA = Camera.centred(900, 640, 480)


@pytest.fixture(scope="module")
def studio(facekit):
    return Studio(FaceKit.open(facekit))


@pytest.fixture(scope="module")
def short_sighted(studio):
    """Of twenty people, the one whose lenses shrink the most, and their spectacles."""
    pairs = {n: studio.seat(n, spectacles=True).spectacles for n in range(20)}
    return min(pairs.items(), key=lambda item: item[1].magnification)


def scene(pitch_deg=0, yaw_deg=0, **changes):
    origin = np.array([0, 0, 60.0])
    target = origin + 200 * vector_from_angles(pitch_deg, yaw_deg)
    lighting = random_lighting(np.random.default_rng(0))
    return replace(Scene(HeadPose(0, 0, 0), origin, target, lighting), **changes)


def centroid(mask):
    rows, columns = np.indices(mask.shape)
    return np.array([(columns * mask).sum(), (rows * mask).sum()]) / mask.sum()


def test_the_iris_moves_as_the_label_says(studio):
    studio.seat(1, spectacles=False)
    right, left, up, down = (
        centroid(studio.stage(scene(*gaze), CAMERA)[2][0].masks[1])
        for gaze in ((0, 20), (0, -20), (20, 0), (-20, 0))
    )
    # The iris swings on an arm of 10 mm, at 1.6 px to the mm. The lids hide some of its rise.
    assert left[0] - right[0] == pytest.approx(2 * 16 * np.sin(np.radians(20)), rel=0.2)
    assert down[1] - up[1] > 5


@pytest.mark.parametrize("dioptres", [-8, -3, 0, 4])
def test_a_lens_bends_the_sight_by_prentices_rule(studio, dioptres):
    pair = studio.seat(1, spectacles=True).spectacles
    pair = replace(pair, magnification=1 / (1 - 0.016 * dioptres))
    [(x, _, z)] = pair.bent(np.array([[0.4, 0, 1]]))
    off_axis_m = 0.027 * x / z
    assert x / z - dioptres * off_axis_m == pytest.approx(0.4)


def test_an_eye_turns_less_behind_a_lens_that_shrinks_it(studio, short_sighted):
    identity, pair = short_sighted

    def swing_px(spectacles):
        studio.seat(identity, spectacles)
        right, left = (studio.stage(scene(0, yaw), CAMERA)[2][0].masks[1] for yaw in (20, -20))
        return centroid(left)[0] - centroid(right)[0]

    assert pair.magnification < 0.92
    # It looks smaller by the scale, and turns less by about the scale to the power of 1.7.
    assert swing_px(True) / swing_px(False) == pytest.approx(pair.magnification**2.7, abs=0.04)


def test_a_look_into_the_camera_stays_one_through_a_lens(studio, short_sighted):
    """Light takes the same path both ways, so the eye is seen from where it points."""
    identity, pair = short_sighted

    def glance_px(spectacles, turn_deg):
        studio.seat(identity, spectacles)
        turned = [scene(head=HeadPose(0, side * turn_deg, 0)) for side in (1, -1)]
        right, left = (
            [centroid(e.masks[1])[0] for e in studio.stage(s, CAMERA)[2]] for s in turned
        )
        return np.mean(right) - np.mean(left)

    expected = pair.magnification * pair.bending
    assert glance_px(True, 20) / glance_px(False, 20) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("spectacles", [False, True])
def test_drawn_eye_views_are_what_the_gateway_cuts_from_a_frame(studio, spectacles):
    studio.seat(2, spectacles)
    aside = scene(-10, 5, origin_cm=np.array([12.0, -7, 55]), head=HeadPose(-8, 20, 15))
    truth, _, eyes = studio.stage(aside, CAMERA)
    frame = studio.photograph(aside, CAMERA.focal_px, (640, 480), room=0)
    for view, eye in zip(eye_views(truth.face, CAMERA, EYE_VIEW_SIZE), eyes, strict=True):
        cut = view.cut(np.ascontiguousarray(frame.masks[1]))
        assert centroid(cut) == pytest.approx(centroid(eye.masks[1]), abs=0.3)


@pytest.mark.parametrize("identity", range(12))
def test_everyone_can_shut_their_eyes_and_can_see_downwards(studio, identity):
    studio.seat(identity, spectacles=False)
    truth, _, eyes = studio.stage(scene(expression=Expression((1, 1))), CAMERA)
    assert truth.openness.tolist() == [0, 0]
    assert max(eye.masks[1].sum() for eye in eyes) / 255 < 8
    assert studio.stage(scene(-30), CAMERA)[0].openness.max() > 0.25


def test_the_same_seeds_give_the_same_picture(studio):
    pictures = []
    for identity in (3, 4, 3):
        studio.seat(identity)
        pictures.append(studio.photograph(scene(), 200, (96, 96), room=1).pixels)
    assert np.array_equal(pictures[0], pictures[2])
    assert not np.array_equal(pictures[0], pictures[1])


def test_a_set_has_every_kind_of_row_and_a_contact_sheet(rendered_set):
    [eyes], [faces], [crops] = (
        list(map(read_shard, shard_paths(rendered_set, kind)))
        for kind in ("eyes", "faces", "crops")
    )
    assert np.linalg.norm(eyes["gaze"], axis=1) == pytest.approx(1, abs=1e-4)
    assert set(eyes["spectacles"]) == {False, True}
    assert np.ptp(eyes["skin_tone"]) > 0.7
    assert set(faces["present"]) == {0, 1}
    assert crops["images"].shape[1:] == (3, 80, 80, 3)
    [labels] = rendered_set.glob("frames/*.json")
    for frame in json.loads(labels.read_text()):
        assert cv2.imread(rendered_set / "frames" / frame["file"]).shape == (480, 640, 3)
    assert cv2.imread(rendered_set / "sheet.jpg").std() > 20


def test_a_sitting_gives_the_right_and_then_the_left_eye_of_each_scene(studio):
    assert [row["left"] for _, row in eye_rows(studio, 1, 2)] == [False, True, False, True]


def test_rendering_again_keeps_what_is_there(command, facekit, rendered_set):
    [shard] = shard_paths(rendered_set, "faces")
    written = shard.stat().st_mtime_ns
    arguments = ("render", facekit, rendered_set, "--eyes", 0, "--faces", 1, "--frames", 1)
    assert command(*arguments).returncode == 0
    assert shard.stat().st_mtime_ns == written
    assert "holds another set" in command(*arguments, "--seed", 1).stderr


def test_a_folder_without_the_head_model_is_named(command, tmp_path):
    done = command("render", tmp_path, tmp_path / "set")
    assert done.returncode == 1
    assert "ICT-FaceKit" in done.stderr
    assert "Traceback" not in done.stderr
