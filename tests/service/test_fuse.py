import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gazeline.geometry.directions import angles_from_vector, vector_from_angles
from gazeline.geometry.ray import Ray
from gazeline.models.fuse import fuse

errors_deg = st.floats(0.5, 30)


def looking(yaw_deg, uncertainty_deg):
    return Ray(np.array([0, 0, 50.0]), vector_from_angles(0, yaw_deg), uncertainty_deg)


def test_no_open_eye_gives_no_gaze():
    assert fuse([]) is None


@given(st.floats(-60, 60), errors_deg)
def test_one_eye_gives_its_own_gaze(yaw, error):
    fused = fuse([looking(yaw, error)])
    assert_allclose(fused.direction, vector_from_angles(0, yaw), atol=1e-9)
    assert fused.uncertainty_deg == pytest.approx(error)


def test_an_eye_twice_as_sure_weighs_twice_as_much():
    fused = fuse([looking(0, 2), looking(3, 4)])
    assert angles_from_vector(fused.direction) == pytest.approx((0, 1), abs=0.01)


@given(errors_deg, errors_deg)
def test_two_eyes_are_surer_than_the_worse_and_less_sure_than_independent_ones(a, b):
    both = fuse([looking(0, a), looking(0, b)]).uncertainty_deg
    assert (a**-2 + b**-2) ** -0.5 < both < max(a, b)


def test_eyes_that_disagree_are_less_sure():
    near, far = (fuse([looking(0, 5), looking(yaw, 5)]).uncertainty_deg for yaw in (2, 30))
    assert far > 1.5 * near


def test_an_eye_that_claims_no_error_does_not_break_the_mean():
    fused = fuse([looking(10, 0), looking(0, 5)])
    assert angles_from_vector(fused.direction) == pytest.approx((0, 10), abs=0.25)
