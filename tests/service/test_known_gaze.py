"""Every sign and axis, through a real server, on frames whose truth is known."""

import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from frames import TRUTH, frame, in_dark_glasses, opened
from gazeline.geometry.directions import degrees_between, vector_from_angles
from pictures import encoded

SHAPES = ["narrow", "wide", "monolid", "heavy-lidded", "dark"]


@pytest.fixture(params=["msgazenet", "itracker"])
def look(request, server):
    def face(name, image=None, **options):
        options |= {"focal_px": TRUTH[name]["focal_px"], "model": request.param}
        return server.face(image or frame(name), **options)

    return face


def error_deg(face, name):
    truth = vector_from_angles(TRUTH[name]["pitch_deg"], TRUTH[name]["yaw_deg"])
    return degrees_between(np.array(face["gaze"]["vector"]), truth)


def point(face):
    return face["point"]["x_cm"], face["point"]["y_cm"]


@pytest.mark.parametrize("name", ["ahead", "right", "left", "up", "down", "rolled", "turned"])
def test_gaze_is_near_the_truth(look, name):
    assert error_deg(look(name), name) < 8


def test_yaw_and_x_grow_to_the_persons_right(look):
    right, left = look("right"), look("left")
    assert right["gaze"]["yaw_deg"] > 12 > -12 > left["gaze"]["yaw_deg"]
    assert right["point"]["x_cm"] > 9 > -9 > left["point"]["x_cm"]


def test_pitch_and_y_grow_upwards(look):
    up, down = look("up"), look("down")
    assert up["gaze"]["pitch_deg"] > 7 > -10 > down["gaze"]["pitch_deg"]
    assert up["point"]["y_cm"] > 8 > -5 > down["point"]["y_cm"]


def test_a_face_in_the_corner_that_looks_into_the_lens_points_at_the_lens(look):
    face = look("corner")
    assert error_deg(face, "corner") < 8  # the optical axis is 20° off
    assert math.hypot(*point(face)) < 8
    assert face["gaze"]["origin_cm"] == pytest.approx(TRUTH["corner"]["origin_cm"], rel=0.12)


@pytest.mark.parametrize("name", ["ahead", "corner", "rolled", "turned"])
def test_head_pose_and_eye_centres(look, name):
    face = look(name)
    assert face["head"] == pytest.approx(TRUTH[name]["head"], abs=7)
    right, left = np.reshape(TRUTH[name]["eye_corners_px"], (2, 2, 2)).mean(1)
    assert math.dist(face["eyes"]["right"]["center_px"], right) < 3
    assert math.dist(face["eyes"]["left"]["center_px"], left) < 3


@pytest.mark.parametrize("name", ["rolled", "corner"])
def test_a_mirrored_frame_gives_the_true_view(look, name):
    mirror = encoded(ImageOps.mirror(opened(name)))
    true, told = look(name), look(name, mirror, mirrored=True)
    assert told["gaze"]["vector"] == pytest.approx(true["gaze"]["vector"], abs=0.01)
    assert told["head"] == pytest.approx(true["head"], abs=0.5)
    x, y = true["eyes"]["left"]["center_px"]
    assert told["eyes"]["left"]["center_px"] == pytest.approx([479 - x, y], abs=0.5)
    untold = look(name, mirror)
    assert untold["gaze"]["yaw_deg"] == pytest.approx(-true["gaze"]["yaw_deg"], abs=4)


@pytest.mark.parametrize("shape", SHAPES)
def test_closed_eyes_give_no_gaze(look, shape):
    face = look(f"closed-{shape}")
    assert face["gaze"] is None
    assert face["point"] is None
    assert [eye["open"] for eye in face["eyes"].values()] == [False, False]


@pytest.mark.parametrize("shape", SHAPES)
def test_eyes_that_look_30_degrees_down_are_open(look, shape):
    assert look(f"lowered-{shape}")["gaze"]["pitch_deg"] < -18


def test_in_a_wink_the_other_eye_gives_the_gaze(look):
    wink = look("wink")
    assert (wink["eyes"]["right"]["open"], wink["eyes"]["left"]["open"]) == (False, True)
    assert error_deg(wink, "wink") < 8


@pytest.mark.parametrize("look", ["msgazenet"], indirect=True)
def test_a_wink_leaves_the_point(look):
    assert math.dist(point(look("wink")), point(look("no-wink"))) < 3


def test_a_face_in_a_very_dim_and_noisy_frame_is_found(look):
    grey = np.asarray(opened("ahead").convert("L"))
    noisy = grey * 0.1 + np.random.default_rng(0).normal(10, 5, grey.shape)
    dim = encoded(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))
    right = np.mean(TRUTH["ahead"]["eye_corners_px"][:2], 0)
    assert math.dist(look("ahead", dim)["eyes"]["right"]["center_px"], right) < 5


def dark(image):
    noise = np.random.default_rng(0).normal(0, 2, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) * 0.08 + noise).clip(0, 255).astype(np.uint8))


def blurred(image):
    return image.filter(ImageFilter.GaussianBlur(3))


def one_eye_covered(image):
    x, y = np.mean(TRUTH["ahead"]["eye_corners_px"][:2], 0)
    ImageDraw.Draw(image).ellipse((x - 24, y - 20, x + 24, y + 20), (150, 110, 80))
    return image


@pytest.mark.parametrize("spoil", [dark, blurred, one_eye_covered])
def test_a_poor_view_raises_the_uncertainty(look, spoil):
    poor = encoded(spoil(opened("ahead")))
    clear_deg = look("ahead")["gaze"]["uncertainty_deg"]
    assert look("ahead", poor)["gaze"]["uncertainty_deg"] > 1.05 * clear_deg


@pytest.mark.parametrize("name", ["ahead", "rolled", "turned"])
def test_dark_glasses_give_no_gaze(look, name):
    face = look(name, encoded(in_dark_glasses(name)))
    assert face["gaze"] is None
    assert [eye["open"] for eye in face["eyes"].values()] == [False, False]


@pytest.mark.parametrize("name", ["right", "rolled", "turned"])
def test_a_callers_own_corners_give_the_gaze(server, name):
    truth = TRUTH[name]
    face = server.face(
        frame(name),
        focal_px=truth["focal_px"],
        eye_corners=",".join(map(str, np.ravel(truth["eye_corners_px"]))),
        head_pose=",".join(map(str, truth["head"].values())),
    )
    assert error_deg(face, name) < 8
    assert face["gaze"]["origin_cm"] == pytest.approx(truth["origin_cm"], rel=0.12, abs=0.5)
