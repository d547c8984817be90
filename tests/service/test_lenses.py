"""Fisheyes, distortion, regions and crops all give the gaze of the plain picture."""

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import gazeline
from clips import DOTS, pose
from gazeline.geometry.camera import Camera, Distorted, Fisheye
from gazeline.geometry.directions import (
    HeadPose,
    axes_along,
    degrees_between,
    unit,
    vector_from_angles,
)
from gazeline.geometry.view import View
from pictures import degrees_apart, eye_centres

BARREL = (-0.3, 0.1, 0.01, -0.02, -0.01)
PICTURE = cv2.resize(pose(DOTS[0]), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
LENSES = [Fisheye(400, (600, 350)), Distorted(700, (600, 350), BARREL), Camera(700, (600, 350))]


def face_in(image, **options):
    [face] = gazeline.predict(image, **options)["faces"]
    return face


@pytest.mark.parametrize("lens", LENSES)
@given(st.floats(-25, 25), st.floats(-35, 35))
def test_a_lens_and_its_mirror_image_map_rays_to_pixels_and_back(lens, pitch, yaw):
    ray = -vector_from_angles(pitch, yaw)
    pixel = lens.project(ray)
    assert unit(lens.rays(pixel)) == pytest.approx(ray, abs=1e-5)
    flipped = lens.mirrored(1280).project(ray * (-1, 1, 1))
    assert flipped == pytest.approx((1279 - pixel[0], pixel[1]))


def test_distortion_is_opencvs():
    points = np.random.default_rng(0).uniform((-30, -20, 50), (30, 20, 90), (20, 3))
    expected, _ = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), LENSES[1].matrix, np.array(BARREL)
    )
    assert LENSES[1].project(points) == pytest.approx(expected[:, 0])


@pytest.mark.parametrize("model", ["msgazenet", "itracker"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("lens", "off_axis_deg", "options"),
    [
        (Fisheye.centred(561, 1280, 720), 45, {"projection": "fisheye", "fov_deg": 150}),
        (Distorted(800, (639.5, 359.5), BARREL), 28, {"distortion": BARREL, "focal_px": 800}),
    ],
    ids=["fisheye", "distortion"],
)
def test_a_face_far_off_a_curved_lens_axis_gets_its_true_gaze(
    lens, off_axis_deg, options, mirrored, model
):
    turn, sharp = HeadPose(0, off_axis_deg, 0).camera_from_head, Camera.centred(1040, 960, 720)
    taking = lens.mirrored(1280) if mirrored else lens
    rays = taking.rays(np.indices((1280, 720)).T.astype(float)) @ turn
    rays[..., 2] = rays[..., 2].clip(0.01)
    image = cv2.remap(PICTURE, sharp.project(rays).astype(np.float32), None, cv2.INTER_LINEAR)
    image = image[:, ::-1] if mirrored else image
    plain = face_in(PICTURE, focal_px=1040, model=model)["gaze"]
    found = face_in(image, mirrored=mirrored, model=model, **options)["gaze"]
    assert degrees_between(np.array(found["vector"]), turn @ plain["vector"]) < 2.5
    assert found["origin_cm"] == pytest.approx(turn @ plain["origin_cm"], abs=2.5)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_region_is_the_picture_alone_in_the_pixels_of_the_whole(mirrored):
    gallery = np.block([[pose("visitor"), pose("closed")], [pose(None), pose(DOTS[0])]])
    options = {"mirrored": mirrored, "max_faces": 4, "masks": True, "landmarks": True}
    alone, tile = (
        face_in(pose(DOTS[0]), **options),
        face_in(gallery, region=(480, 360, 480, 360), **options),
    )
    assert (tile["gaze"], tile["raw"]) == (alone["gaze"], alone["raw"])
    assert eye_centres(tile) == pytest.approx(eye_centres(alone) + np.array([480, 360]))
    assert tile["box"]["x"] == alone["box"]["x"] + 480


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_crop_is_answered_and_calibrated_as_its_frame(mirrored):
    whole = gazeline.predict(PICTURE, mirrored=mirrored)
    report = gazeline.calibrate([{"face": whole["faces"][0], "target": {"x_cm": 0, "y_cm": 0}}])
    options = {"mirrored": mirrored, "calibration": report["calibration"]}
    part = gazeline.predict(PICTURE[120:640, 250:760], crop=(250, 120, 960, 720), **options)
    assert part | {"faces": None} == whole | {"faces": None}
    assert degrees_apart(part["faces"][0], face_in(PICTURE, **options)) < 1.5
    assert eye_centres(part["faces"][0]) == pytest.approx(eye_centres(whole["faces"][0]), abs=2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"region": (400, 0, 200, 200)}, "reaches past the 480x360"),
        ({"crop": (100, 0, 500, 360)}, "reaches past the 500x360"),
        ({"crop": (0, 0, 999, 999), "region": (500, 0, 99, 99)}, "outside the region"),
        ({"fov_deg": 170}, "needs projection=fisheye"),
        ({"projection": "fisheye"}, "give fov_deg or focal_px"),
        ({"projection": "fisheye", "fov_deg": 170, "distortion": BARREL}, "for a pinhole"),
        ({"distortion": (-9, 0, 0, 0, 0)}, "folds over"),
    ],
)
def test_a_lens_or_a_part_that_cannot_be_is_refused(options, named):
    with pytest.raises(gazeline.GazelineError, match=named):
        gazeline.predict(pose(DOTS[0]), **options)


@pytest.mark.parametrize("lens", LENSES[:2])
@given(st.floats(-12, 12), st.floats(-20, 20), st.floats(-1, 1))
def test_a_view_through_a_bent_lens_takes_each_pixel_from_its_own_ray(lens, pitch, yaw, lean):
    turn = axes_along(-vector_from_angles(pitch, yaw), np.array([1, lean, 0]))
    view = View(lens, turn, lens.focal_px, (200, 160))
    expected = view.to_image(np.indices(view.size).T)
    assume((expected > 0).all() and (expected < (1279, 719)).all())
    places = np.indices((1280, 720), np.float32).T.copy()
    assert np.abs(view.cut(places) - expected).max() < 0.04
