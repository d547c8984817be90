"""Blinks, winks and looks down, on made-up eyes, whatever the weights are."""

from itertools import groupby

import numpy as np
import pytest

from made_up import refined

# The pitch that the network reads, and the right and the left eye's openness.
LEVEL, LOWERED, FAR_DOWN = (0, 0.9, 0.9), (-12, 0.66, 0.66), (-30, 0.4, 0.4)
HALF, SHUT, HALF_AND_SHUT = (-12, 0.5, 0.55), (0, 0.05, 0.05), (-12, 0.1, 0.55)
WINK, WINK_WITH_CHEEK, KEYBOARD = (0, 0.05, 0.75), (-3, 0.58, 0.15), (-35, 0.22, 0.22)
RATES = [10, 30, 60]


def play(script, fps=30):
    """A face for each row of the script."""
    rows = [{"pitch_deg": pitch_deg, "gaps": gaps} for pitch_deg, *gaps in script]
    return [answer["faces"][0] for answer in refined(rows, fps)]


def timed(fps, *moments, noise=0.0):
    """A script that passes through each (ms after the last, row) in a straight line."""
    times_ms = np.cumsum([ms for ms, _ in moments])
    frames_ms = np.arange(0, times_ms[-1], 1000 / fps)
    columns = zip(*(row for _, row in moments), strict=True)
    script = np.array([np.interp(frames_ms, times_ms, column) for column in columns]).T
    script[:, 1:] += np.random.default_rng(0).normal(0, noise, (len(script), 2))
    return play(script.clip((-90, 0, 0), 1).tolist(), fps)


def pitches(faces):
    return [face["gaze"]["pitch_deg"] for face in faces if face["gaze"]]


def runs(faces, field):
    """The last report of each blink or wink."""
    grouped = groupby((face[field] for face in faces), bool)
    return [list(run)[-1] for reported, run in grouped if reported]


@pytest.mark.parametrize(
    ("dip", "count"),
    [
        ([HALF] * 6, 1),
        ([HALF, HALF_AND_SHUT, HALF_AND_SHUT, HALF, HALF], 1),
        ([HALF, SHUT, SHUT, SHUT, *[HALF] * 5], 1),
        ([WINK] * 15, 0),
    ],
    ids=["incomplete", "one eye misread", "slow to reopen", "wink"],
)
def test_lids_that_come_back_leave_the_gaze_and_the_fixation_alone(dip, count):
    faces = play([LEVEL] * 10 + (dip + [LEVEL] * 10) * 2)
    assert pitches(faces) == pytest.approx([0] * len(pitches(faces)), abs=0.01)
    assert (faces[-1]["fixation"]["id"], len(runs(faces, "blink"))) == (1, 2 * count)


@pytest.mark.parametrize(("look", "frames"), [(LOWERED, 2), (FAR_DOWN, 8)])
def test_a_look_down_is_followed_and_is_no_blink(look, frames):
    faces = play([LEVEL] * 10 + [look] * 20 + [LEVEL] * 10)
    assert pitches(faces)[9 + frames : 30] == pytest.approx([look[0]] * (21 - frames))
    assert [face["gaze"]["held"] for face in faces[10:30]] == [n < frames - 1 for n in range(20)]
    assert runs(faces, "blink") == []


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("shut_ms", [100, 2000])
@pytest.mark.parametrize("level", [LEVEL, (0, 0.05, 0.8), (0, 0.4, 0.45)], ids=str)
def test_each_blink_is_found_once_with_its_length(fps, shut_ms, level):
    """With both eyes, with one that is always shut, and with narrow ones."""
    blink = [(1000, level), (70, SHUT), (shut_ms, SHUT), (130, level)]
    faces = timed(fps, (0, level), *blink * 3, (500, level), noise=0.02)
    durations_ms = [each["duration_ms"] for each in runs(faces, "blink")]
    assert durations_ms == pytest.approx([shut_ms + 100] * 3, abs=120)
    assert runs(faces, "wink") == []


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(("wink", "side"), [(WINK, "right"), (WINK_WITH_CHEEK, "left")])
def test_a_wink_has_its_side_and_is_no_blink(fps, wink, side):
    moments = [(0, LEVEL), (1000, LEVEL), (100, wink), (500, wink), (150, LEVEL), (500, LEVEL)]
    faces = timed(fps, *moments, noise=0.02)
    assert runs(faces, "wink") == [{"side": side, "duration_ms": pytest.approx(650, abs=120)}]
    assert runs(faces, "blink") == []


@pytest.mark.parametrize("fps", RATES)
def test_lids_that_waver_over_a_keyboard_blink_once_at_most(fps):
    """The state flickers between open and closed there."""
    faces = timed(fps, (0, LEVEL), (1000, LEVEL), (250, KEYBOARD), (5000, KEYBOARD), noise=0.04)
    assert len(runs(faces, "blink")) <= 1


def test_one_noisy_frame_of_low_lids_is_no_blink():
    low, lower = (-30, 0.6, 0.3), (-30, 0.3, 0.21)
    assert runs(play(([low] * 10 + [lower]) * 3 + [low]), "blink") == []


def test_a_blink_that_opens_on_a_look_down_is_no_long_blink():
    faces = play([LEVEL] * 10 + [SHUT] * 3 + [(-20, 0.5, 0.5)] * 30)
    [blink] = runs(faces, "blink")
    assert blink["duration_ms"] <= 250
    assert pitches(faces)[-1] == -20


def test_in_a_blink_an_eye_that_is_misread_as_open_is_closed_too():
    *_, face = play([LEVEL] * 10 + [SHUT, (-25, 0.05, 0.3)])
    assert [eye["state"] for eye in face["eyes"].values()] == ["closed", "closed"]
    assert (face["gaze"], face["raw"]) == (None, None)


def test_one_noisy_eye_of_two_lowered_ones_does_not_blink():
    """The steadier eye is narrow, but it is not always shut."""
    gaps = [0.34, 0.25, 0.36, 0.08, 0.1, 0.3] * 10
    assert runs(play([(-35, gap, 0.15) for gap in gaps]), "blink") == []


def test_a_slow_squint_with_one_sealed_frame_is_no_blink():
    sinking = [(-20, gap, gap + 0.05) for gap in np.linspace(0.5, 0.15, 10)]
    squint = [(-20, 0.06, 0.3)] * 2 + [(-20, 0.08, 0.14)]
    level = [(0, 0.5, 0.55)]
    assert runs(play(level * 30 + sinking + squint * 5 + level * 10), "blink") == []
