import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeline.geometry.directions import unit
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Screen

EYES_CM = np.array([4.0, -3, 55])
LAPTOP = Screen.given((32, 18), (1920, 1080), None)


def towards(point_cm):
    return Ray(EYES_CM, unit(np.subtract(point_cm, EYES_CM)), 4)


@pytest.mark.parametrize(
    ("point_cm", "pixel", "inside"),
    [
        ((0, 1, 0), (960, 60), True),
        ((-15, 17, 0), (1860, 1020), True),  # the person's right is the camera's left
        ((20, -1, 0), (-240, -60), False),
    ],
)
def test_a_ray_meets_its_pixel(point_cm, pixel, inside):
    assert LAPTOP.pixel_of(towards(point_cm)) == pytest.approx(pixel)
    assert LAPTOP.shows(*pixel) == inside


def test_a_ray_that_leads_away_meets_none():
    assert LAPTOP.pixel_of(towards((0, 0, 100))) is None


@given(st.floats(-500, 2500), st.floats(-500, 1500), st.floats(-20, 20))
def test_pixels_and_points_of_a_tilted_screen_agree(x_px, y_px, tilt_deg):
    screen = Screen((32, 18), (1920, 1080), (5, 20), tilt_deg)
    ray = towards(screen.in_camera(np.array([x_px, y_px])))
    assert screen.pixel_of(ray) == pytest.approx((x_px, y_px), abs=1e-6)
