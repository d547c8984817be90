from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gazeline.faces.face import EYE_DISTANCE_CM, Face, place_eyes
from gazeline.geometry.camera import Camera, focal_from_fov, fov_from_focal
from gazeline.geometry.directions import (
    HeadPose,
    angles_from_vector,
    cross,
    degrees_between,
    point_on_camera_plane,
    unit,
    vector_from_angles,
)
from gazeline.models.eye_patches import DISTANCE_CM, FOCAL_PX, eye_patches, eye_views


def within(limit):
    return st.floats(-limit, limit)


heads = st.builds(HeadPose, within(35), within(35), within(180))
places_cm = st.tuples(within(12), within(12), st.floats(40, 150)).map(np.array)
cameras = st.builds(Camera, st.floats(300, 3000), st.tuples(st.floats(0, 640), st.floats(0, 480)))


def face_at(origin_cm, head, camera):
    across = head.camera_from_head[:, 0]
    corners_cm = origin_cm + np.outer([-4.65, -1.65, 1.65, 4.65], across)
    return Face(camera.project(corners_cm), corners_cm.reshape(2, 2, 3).mean(1), head)


def test_pitch_is_up_and_yaw_is_towards_the_left_of_the_image():
    assert_allclose(vector_from_angles(0, 0), [0, 0, -1], atol=1e-12)
    assert_allclose(vector_from_angles(90, 0), [0, -1, 0], atol=1e-12)
    assert_allclose(vector_from_angles(0, 90), [-1, 0, 0], atol=1e-12)


def test_roll_is_clockwise_in_the_image():
    assert_allclose(HeadPose(0, 0, 90).camera_from_head[:, 0], [0, 1, 0], atol=1e-12)


@given(within(89), within(179), st.floats(0.01, 100))
def test_angles_survive_a_vector_of_any_length(pitch, yaw, length):
    found = angles_from_vector(length * vector_from_angles(pitch, yaw))
    assert_allclose(found, (pitch, yaw), atol=1e-6)


@given(within(80), within(80))
def test_degrees_between_two_pitches_is_their_difference(a, b):
    apart = degrees_between(vector_from_angles(a, 20), vector_from_angles(b, 20))
    assert apart == pytest.approx(abs(a - b), abs=1e-6)


@given(places_cm, places_cm)
def test_cross_agrees_with_numpy(a, b):
    assert_allclose(cross(a, b), np.cross(a, b), atol=1e-9)


@given(heads)
def test_a_head_pose_is_a_rotation_that_converts_back(head):
    rotation = head.camera_from_head
    assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-9)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert_allclose(rotation @ [0, 0, -1], head.nose, atol=1e-9)
    assert_allclose(HeadPose.from_rotation(rotation).camera_from_head, rotation, atol=1e-9)


@given(places_cm, within(50), within(50))
def test_the_point_is_the_target_with_x_to_the_right_of_the_person_and_y_up(origin, x, y):
    direction = np.array([-x, -y, 0]) - origin
    assert_allclose(point_on_camera_plane(origin, direction), (x, y), atol=1e-6)
    assert point_on_camera_plane(origin, -direction) is None


@given(cameras, places_cm)
def test_the_ray_through_a_projection_meets_the_point(camera, place):
    assert_allclose(camera.rays(camera.project(place)) * place[2], place, atol=1e-6)


@given(st.floats(1, 160), st.integers(1, 8000), st.integers(1, 8000))
def test_field_of_view_survives_a_focal_length(fov, width, height):
    assert fov_from_focal(focal_from_fov(fov, width, height), width, height) == pytest.approx(fov)


@given(places_cm, heads, cameras)
def test_eyes_are_placed_where_they_were(origin, head, camera):
    eyes = face_at(origin, head, camera).eye_centres_cm
    placed = place_eyes(camera.project(eyes), camera, head)
    assert_allclose(placed, eyes, atol=0.02 * origin[2])
    assert np.linalg.norm(placed[1] - placed[0]) == pytest.approx(EYE_DISTANCE_CM, rel=0.02)


@given(places_cm, heads, cameras)
def test_a_normalised_eye_is_centred_level_and_of_one_scale(origin, head, camera):
    face = face_at(origin, head, camera)
    for view, eye in zip(eye_views(face, camera), face.eye_centres_cm, strict=True):
        along = eye + head.camera_from_head[:, 0]
        below = eye + view.view_from_camera[1]
        pixels = camera.project(np.array([eye, along, below]))
        centre, along_px, below_px = seen = view.from_image(pixels)
        assert_allclose(centre, (29.5, 17.5), atol=1e-6)
        assert along_px[0] > centre[0]
        assert along_px[1] == pytest.approx(centre[1])
        assert_allclose(below_px - centre, (0, FOCAL_PX / DISTANCE_CM), atol=1e-6)
        assert_allclose(view.to_image(seen), pixels, atol=1e-6)


@given(places_cm, heads, cameras)
def test_a_patch_maps_its_angles_back_to_the_camera(origin, head, camera):
    face = face_at(origin, head, camera)
    patches = eye_patches(np.zeros((480, 640), np.uint8), face, camera)
    for patch, eye in zip(patches, face.eye_centres_cm, strict=True):
        nose = np.radians(angles_from_vector(patch.head))
        assert_allclose(patch.gaze_in_camera(0, 0), -unit(eye), atol=1e-9)
        assert_allclose(patch.gaze_in_camera(*nose), head.nose, atol=1e-5)


@given(places_cm, heads, st.floats(500, 8000))
def test_a_spot_in_a_view_maps_back_to_the_spot_in_the_image(origin, head, focal_px):
    camera = Camera(focal_px, (0, 0))
    view = eye_views(face_at(origin, head, camera), camera)[0]
    spot = view.to_image(np.array([40.0, 14.0]))
    view = replace(view, camera=Camera(focal_px, tuple(400 - spot)))
    y, x = np.ogrid[:801, :801]
    sigma = 3 * focal_px / view.focal_px
    image = (255 * np.exp(-((x - 400) ** 2 + (y - 400) ** 2) / (2 * sigma**2))).astype(np.uint8)
    cut = view.cut(image)
    centroid = (np.indices(cut.shape) * cut).sum((1, 2))[::-1] / cut.sum()
    assert_allclose(centroid, (40, 14), atol=0.15)
