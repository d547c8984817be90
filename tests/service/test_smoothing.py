"""The filter alone, on made-up gaze at 30 frames a second, whatever the weights are."""

import numpy as np
import pytest

from gazeline.geometry.directions import angles_from_vector, vector_from_angles
from gazeline.geometry.ray import Ray
from gazeline.tracking.smoothing import Smoother


def smooth(yaws_deg, noise_deg=0.0, moving_lids=(), frame_ms=1000 / 30):
    noise = np.random.default_rng(0).normal(0, noise_deg, (len(yaws_deg), 2))
    rays = [
        Ray(np.array([0, 0, 50.0]), vector_from_angles(pitch, yaw + wobble), 4)
        for yaw, (pitch, wobble) in zip(yaws_deg, noise, strict=True)
    ]
    states = [Smoother.start(0, rays[0])]
    for n, ray in enumerate(rays[1:], 1):
        states.append(states[-1].step(n * frame_ms, ray, n not in moving_lids))
    return np.array([angles_from_vector(state.ray(4).direction)[1] for state in states])


@pytest.mark.parametrize("noise_deg", [0.3, 1, 2])
def test_noise_is_halved(noise_deg):
    assert smooth([0] * 600, noise_deg)[30:].std() < noise_deg / 2


@pytest.mark.parametrize("size_deg", [6, 30])
def test_saccades_take_two_frames(size_deg):
    yaws = smooth(([0] * 20 + [size_deg] * 20) * 20, noise_deg=1).reshape(20, 40)
    assert yaws[:, 21].mean() > 0.9 * size_deg


def test_one_wild_sample_or_several_between_moving_lids_are_ignored():
    yaws = [0] * 5 + [30] + [0] * 5 + [20, 25, 20] + [0] * 5
    assert smooth(yaws, moving_lids={11, 12, 13}) == pytest.approx(0)


@pytest.mark.parametrize("deg_per_frame", [0.3, 1, 2])
def test_pursuit_is_followed(deg_per_frame):
    yaws = np.arange(-20, 20) * deg_per_frame
    assert abs(smooth(yaws) - yaws).mean() < 1.5 + deg_per_frame


def test_sparse_frames_are_not_held_back():
    assert smooth([0, 20, -20], frame_ms=500) == pytest.approx([0, 20, -20])
