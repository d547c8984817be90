"""Blinks, winks and looks down, on made-up eyes at 30 frames a second, whatever the weights are."""

from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from clips import FRAME_MS
from gazeline.geometry.directions import angles_from_vector, vector_from_angles
from gazeline.geometry.ray import Ray
from gazeline.models.estimate import Eye
from gazeline.schema.options import TrackingOptions
from gazeline.tracking.history import History

# The pitch that the network reads, and each eye's openness.
LEVEL, LOWERED, FAR_DOWN = (0, 0.9, 0.9), (-12, 0.66, 0.66), (-30, 0.4, 0.4)
HALF, SHUT, HALF_AND_SHUT = (-12, 0.5, 0.55), (0, 0.05, 0.05), (-12, 0.1, 0.55)
WINK = (0, 0.05, 0.75)


def play(script):
    histories = [History()]
    for n, (pitch_deg, *gaps) in enumerate(script):
        ray = Ray(np.array([0, 0, 50.0]), vector_from_angles(pitch_deg, 0), 4)
        right, left = (
            Eye("open", gap, ray) if gap > 0.2 else Eye("closed", gap, None) for gap in gaps
        )
        eyes = SimpleNamespace(right=right, left=left, ray=right.ray or left.ray)
        histories.append(histories[-1].step(n * FRAME_MS, eyes, eyes.ray, TrackingOptions()))
    return histories[1:]


def pitches(histories):
    return [angles_from_vector(each.ray.direction)[0] for each in histories if each.ray]


def blinks(histories):
    return sum(closed for closed, _ in groupby(each.closed_ms is not None for each in histories))


@pytest.mark.parametrize(
    ("dip", "count"),
    [
        ([HALF] * 6, 0),
        ([HALF, HALF_AND_SHUT, HALF_AND_SHUT, HALF, HALF], 1),
        ([HALF, SHUT, SHUT, SHUT, *[HALF] * 5], 1),
        ([WINK] * 15, 0),
    ],
    ids=["incomplete", "one eye misread", "slow to reopen", "wink"],
)
def test_lids_that_come_back_leave_the_gaze_and_the_fixation_alone(dip, count):
    histories = play([LEVEL] * 10 + (dip + [LEVEL] * 10) * 2)
    assert pitches(histories) == pytest.approx([0] * len(pitches(histories)), abs=0.01)
    assert (histories[-1].fixations, blinks(histories)) == (1, 2 * count)


@pytest.mark.parametrize(("look", "frames"), [(LOWERED, 2), (FAR_DOWN, 8)])
def test_a_look_down_is_followed_and_is_no_blink(look, frames):
    histories = play([LEVEL] * 10 + [look] * 20)
    assert pitches(histories)[9 + frames :] == pytest.approx([look[0]] * (21 - frames))
    assert [each.held for each in histories[10:]] == [n < frames - 1 for n in range(20)]
    assert blinks(histories) == 0
