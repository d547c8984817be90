"""What a stream makes of rendered clips. With `-s`, the first tests print their figures."""

import itertools
import math

import cv2
import numpy as np
import pytest

from clips import BLINK, CENTRE, DOTS, FRAME_MS, OPTIONS, filmed, pose, room

LOOKS = [CENTRE, DOTS[0], DOTS[2], DOTS[8], DOTS[7], CENTRE, DOTS[3], DOTS[5], DOTS[6]]
LENGTH = 30
BLINKS_AT = [12, 5 * LENGTH + 15]
SCRIPT = [dot for dot in LOOKS for _ in range(LENGTH)]
for start in BLINKS_AT:
    SCRIPT[start : start + len(BLINK)] = BLINK


def play(client, frames, **options):
    with client.stream(**options) as stream:
        return [stream.gaze(frame, n * FRAME_MS)["faces"] for n, frame in enumerate(frames)]


def points(faces):
    """(look, frame, 2) in cm; NaN where there is none."""
    rows = [list(face["point"].values()) if face["point"] else [math.nan] * 2 for face in faces]
    return np.reshape(rows, (len(LOOKS), LENGTH, 2))


@pytest.fixture(scope="module")
def smoothed(client):
    return [face for [face] in play(client, filmed(SCRIPT), **OPTIONS)]


@pytest.fixture(scope="module")
def raw(client):
    return [face for [face] in play(client, filmed(SCRIPT), smooth=False, **OPTIONS)]


@pytest.fixture(scope="module")
def centres(raw):
    """Where the weights, right or wrong, put each look."""
    return np.nanmedian(points(raw), 1)


def test_smoothing_halves_the_jitter(raw, smoothed):
    def jitter_cm(faces):
        """About each look's mean and from frame to frame, in the looks without a blink."""
        steady = np.delete(points(faces), [start // LENGTH for start in BLINKS_AT], 0)[:, 5:]
        steps = np.diff(steady, axis=1)
        return np.sqrt([steady.var(1).sum(1).mean(), (steps**2).sum(2).mean()])

    print("\njitter in cm, raw and smoothed:", jitter_cm(raw), jitter_cm(smoothed))
    assert (jitter_cm(smoothed) <= jitter_cm(raw) / 2).all()


def test_the_point_makes_a_saccade_within_three_frames(smoothed, centres):
    saccades = np.diff(centres, axis=0)
    travelled = points(smoothed)[1:] - centres[:-1, None]
    shares = np.einsum("lfi,li->lf", travelled, saccades) / (saccades**2).sum(1)[:, None]
    frames = (shares >= 0.9).argmax(1) + 1
    print("\nframes to 90% of each saccade:", frames)
    assert (shares[:, :3].max(1) >= 0.9).all()


def test_every_blink_is_found_and_leaves_the_point_alone(smoothed, centres):
    runs = itertools.groupby(enumerate(smoothed), lambda pair: pair[1]["blink"] is not None)
    blinks = [list(run) for closed, run in runs if closed]
    assert len(blinks) == len(BLINKS_AT)
    for start, blink in zip(BLINKS_AT, blinks, strict=True):
        assert start + 3 in dict(blink).keys() <= {*range(start, start + len(BLINK))}
        assert blink[0][1]["gaze"] is None
        assert blink[-1][1]["blink"]["duration_ms"] == pytest.approx(len(blink) * FRAME_MS, abs=1)
        look = start // LENGTH
        assert np.nanmax(np.hypot(*(points(smoothed)[look, 5:] - centres[look]).T)) < 2


@pytest.mark.parametrize("model", ["msgazenet", "itracker"])
def test_a_wink_leaves_the_point_and_the_fixation_alone(client, model):
    script = [CENTRE] * 15 + ["half-wink", *["wink"] * 18, "half-wink"] + [CENTRE] * 5
    faces = [face for [face] in play(client, filmed(script), model=model, **OPTIONS)][14:]
    moved_cm = max(math.dist(face["point"].values(), faces[0]["point"].values()) for face in faces)
    print(f"\n{model} moves by {moved_cm:.2f} cm in a wink")
    assert moved_cm < 1
    assert not faces[10]["eyes"]["right"]["open"]
    assert {(face["fixation"]["id"], face["blink"]) for face in faces} == {(1, None)}


def test_one_eye_takes_over_after_a_second_or_at_a_long_saccade(client):
    def strayed_cm(script):
        frames = list(filmed(script))
        steady, unsteady = (play(client, frames, smooth=on, **OPTIONS) for on in (True, False))
        recent = [list(face["point"].values()) for [face] in unsteady[-3:]]
        return math.dist(steady[-1][0]["point"].values(), np.mean(recent, 0))

    assert strayed_cm([DOTS[1]] * 5 + ["wink"] * 40) < 2
    assert strayed_cm([DOTS[2]] * 5 + ["one-eyed"] * 5) < 2


@pytest.mark.parametrize("smooth", [True, False])
@pytest.mark.parametrize("model", ["msgazenet", "itracker"])
def test_the_open_eye_ends_a_wink_by_moving_and_what_is_held_says_so(client, model, smooth):
    script = [CENTRE] * 20 + ["wink"] * 10 + ["one-eyed"] * 20
    answers = play(client, filmed(script), model=model, smooth=smooth, **OPTIONS)
    faces = [face for [face] in answers]
    assert [face["gaze"]["held"] for face in faces[21:30]] == [smooth] * 9
    assert sum(face["gaze"]["held"] for face in faces[1:20] + faces[34:]) <= 5 * smooth
    assert faces[34]["screen"]["x_px"] < faces[19]["screen"]["x_px"] - 500
    first = [face["fixation"] for face in faces if face["fixation"] and face["fixation"]["id"] == 1]
    assert first[-1]["duration_ms"] == pytest.approx(1000, abs=3.1 * FRAME_MS)


def test_every_fixation_is_found_once(smoothed, centres):
    fixations = {face["fixation"]["id"]: face["fixation"] for face in smoothed if face["fixation"]}
    assert list(fixations) == list(range(1, len(LOOKS) + 1))
    for look, fixation in enumerate(fixations.values()):
        assert fixation["start_ms"] == pytest.approx(look * LENGTH * FRAME_MS, abs=2.1 * FRAME_MS)
        assert fixation["duration_ms"] == pytest.approx(LENGTH * FRAME_MS, abs=3.1 * FRAME_MS)
        assert math.dist(fixation["point"].values(), centres[look]) < 1
        x_px = (fixation["point"]["x_cm"] / 34.5 + 0.5) * 1920
        assert fixation["screen"]["x_px"] == pytest.approx(x_px, abs=1)
    assert {face["id"] for face in smoothed} == {1}


def test_smoothing_leaves_raw_alone(raw, smoothed):
    assert [face["raw"] for face in raw] == [face["raw"] for face in smoothed]


def test_thresholds_are_options(client):
    frames = list(filmed([DOTS[3]] * 8 + [DOTS[5]] * 8))
    assert play(client, frames, fixation_deg=45)[-1][0]["fixation"]["start_ms"] == 0
    assert not any(face["fixation"] for [face] in play(client, frames, fixation_ms=400))


def test_a_long_closure_or_a_clock_that_runs_back_ends_a_fixation(client):
    with client.stream(fixation_ms=0) as stream:
        moments = [(CENTRE, 0), ("closed", 300), ("closed", 900), (CENTRE, 950), (CENTRE, 10)]
        faces = [stream.gaze(pose(name), t_ms)["faces"][0] for name, t_ms in moments]
    assert [face["fixation"] and face["fixation"]["id"] for face in faces] == [1, 1, None, 2, 3]
    assert faces[2]["blink"] == {"duration_ms": 900}


def middle_px(face):
    return face["box"]["x"] + face["box"]["width"] / 2


def test_ids_stay_with_people_who_cross(client):
    places = range(200, 701, 14)
    frames = [room(("visitor", 900 - x, 0.9), (CENTRE, x, 1.15)) for x in places]
    answers = play(client, frames, max_faces=2, focal_px=700)
    for x, faces in zip(places, answers, strict=True):
        for face in faces:
            assert middle_px(face) == pytest.approx({1: x, 2: 900 - x}[face["id"]], abs=40)
    assert [[face["id"] for face in answers[n]] for n in (0, -1)] == [[1, 2], [1, 2]]


@pytest.mark.parametrize("max_faces", [1, 2])
def test_a_newcomer_takes_neither_the_answer_nor_the_calibration(client, max_faces):
    sitter, newcomer = (CENTRE, 250, 0.9), ("visitor", 650, 1.3)
    [face] = client.gaze(room(sitter))["faces"]
    report = client.calibrate([{"face": face, "target": {"x_cm": 0, "y_cm": -10}}])
    both, hidden = room(sitter, newcomer), room(newcomer)
    frames = [room(sitter)] + [both] * 17 + [hidden] * 4 + [both] * 2
    answers = play(client, frames, max_faces=max_faces, calibration=report["calibration"])
    for face in itertools.chain(*answers):
        assert (face["id"] == 1) == face["calibrated"] == (middle_px(face) < 450)
    assert [face["id"] for face in answers[-1]] == [1, 2][:max_faces]
    assert len(answers[19]) == max_faces - 1


def test_a_face_is_found_at_once_and_gets_a_new_id_after_a_long_absence(client):
    moments = [(None, 0), (CENTRE, 33), (None, 66), (CENTRE, 99), (None, 133), (CENTRE, 5000)]
    with client.stream() as stream:
        answers = [stream.gaze(pose(name), t_ms)["faces"] for name, t_ms in moments]
    assert [[face["id"] for face in faces] for faces in answers] == [[], [1], [], [1], [], [2]]


def test_a_change_of_resolution_keeps_the_face(client):
    frames = [cv2.resize(pose(CENTRE), None, fx=scale, fy=scale) for scale in (1, 3, 0.75)]
    faces = [face for [face] in play(client, frames)]
    assert [face["id"] for face in faces] == [1, 1, 1]
    assert [middle_px(face) for face in faces] == pytest.approx([240, 720, 180], rel=0.05)
