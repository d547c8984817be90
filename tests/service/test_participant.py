"""In a file, the participant is whoever is there for most of it, and nobody else is calibrated."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

import gazeline
from clips import CENTRE, jpeg, pose, record, room
from gazeline.offline.paths import Source
from gazeline.offline.reader import Reader
from gazeline.offline.study.quality import unlike_calibration
from gazeline.offline.study.samples import Sample
from gazeline.offline.track import track_participant
from gazeline.pipeline.pipeline import photo_job
from gazeline.pipeline.stored import read_estimate, write_estimate
from gazeline.schema.options import TrackingOptions
from gazeline.settings import Settings

SEATED = CENTRE, 300, 1.0
HELPER = "visitor", 700, 1.35
BEHIND = "visitor", 780, 0.5
LENS = {"focal_px": 620}


@pytest.fixture(scope="module")
def reader():
    return Reader(Settings(), 1)


@pytest.fixture(scope="module")
def calibration():
    [face] = gazeline.predict(room(SEATED), **LENS)["faces"]
    return gazeline.calibrate([{"face": face, "target": {"x_cm": 0, "y_cm": -10}}])["calibration"]


def film(folder, *scenes):
    """A scene is (frames, *people), at 5 frames a second."""
    frames = [frame for count, *people in scenes for frame in [room(*people)] * count]
    return record(folder / "a.mkv", frames, [200 * n for n in range(len(frames))])


def predicted(reader, path, **options):
    """For each frame, (x, user, calibrated) of each face; and the warnings."""
    options = TrackingOptions(**LENS, **options)
    items = list(reader.records(Source(path, path), options, None, lambda _: None))
    return [
        [
            (
                round(face["box"]["x"] + face["box"]["width"] / 2, -2),
                face["user"],
                face["calibrated"],
            )
            for face in item.faces
        ]
        for item in items
        if not isinstance(item, str)
    ], [item for item in items if isinstance(item, str)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenes",
    [
        [(5, SEATED, HELPER), (30, SEATED)],
        [(20, SEATED, HELPER), (20, SEATED)],
        [(5, HELPER), (30, SEATED)],
        [(40, SEATED), (10, SEATED, HELPER), (35, HELPER)],
        [(40, SEATED), (6,), (30, HELPER)],
        [(5, SEATED, BEHIND), (15, BEHIND), (15, SEATED, BEHIND)],
    ],
    ids=["starts it", "stays a while", "alone first", "stays on", "comes later", "sits behind"],
)
def test_someone_else_never_stands_in_for_the_participant(reader, calibration, tmp_path, scenes):
    path = film(tmp_path, *scenes)
    there = [SEATED in people for count, *people in scenes for _ in range(count)]
    frames, _ = predicted(reader, path, calibration=calibration)
    assert {face for faces in frames for face in faces} == {(300, True, True)}
    assert sum(bool(faces) != each for faces, each in zip(frames, there, strict=True)) <= 2
    with track_participant(reader, path, TrackingOptions(**LENS), lambda _: None) as track:
        assert [frame.has_face for frame in track.frames()] == [bool(faces) for faces in frames]


@pytest.mark.slow
def test_others_are_listed_as_such_and_the_choice_is_told(reader, calibration, tmp_path):
    path = film(tmp_path, (20, SEATED, HELPER), (25, SEATED), (8,), (5, HELPER))
    frames, [warning] = predicted(reader, path, calibration=calibration, max_faces=2)
    assert frames[0] == [(300, True, True), (700, False, False)]
    assert (frames[-1], "78% of the frames" in warning) == ([(700, False, False)], True)
    assert predicted(reader, path)[0][0] == [(300, True, False)]


@pytest.mark.slow
def test_someone_who_comes_back_to_their_seat_is_one_person(reader, tmp_path):
    frames, warnings = predicted(
        reader, film(tmp_path, (20, SEATED), (10,), (20, (CENTRE, 340, 1.1)))
    )
    assert (frames[0], frames[-1], warnings) == (*[[(300, True, False)]] * 2, [])


def test_a_study_warns_of_other_eyes_in_the_same_seat():
    own = [Sample(100 * n, pixel=(0, 0)) for n in range(80)]
    other = [Sample(8000 + n, pixel=(0, 0), advice=["unlike_calibration"]) for n in range(20)]
    assert unlike_calibration(own + other[:4]) is None
    assert unlike_calibration(own + other).startswith("In 20% of the frames, first at 8 s")


def test_a_padded_video_that_fades_in_has_one_set_up(reader, tmp_path):
    fading = ((pose(CENTRE) * min(n / 30, 1)).astype(np.uint8) for n in range(45))
    path = record(tmp_path / "a.mkv", (np.pad(each, ((0, 0), (80, 80))) for each in fading))
    with track_participant(reader, path, TrackingOptions(), lambda _: None) as track:
        widths = [frame.setup.width for frame in track.estimates() if frame.people]
    assert widths == pytest.approx([480] * len(widths), abs=4)
    assert len(widths) > 15


def test_ctrl_c_in_a_video_still_gives_the_frames_so_far(reader, tmp_path):
    def progress(share):
        if 0.5 < share < 0.9:
            raise KeyboardInterrupt

    path, records = film(tmp_path, (25, SEATED)), []
    with pytest.raises(KeyboardInterrupt):
        records += reader.records(Source(path, path), TrackingOptions(), None, progress)
    assert [each.status for each in records] == ["ok"] * 16


def flat(value, name=""):
    if name.endswith(("landmarks_px", "box_px", "appearance")):
        return
    if is_dataclass(value):
        for each in fields(value):
            yield from flat(getattr(value, each.name), f"{name}.{each.name}")
    elif isinstance(value, tuple):
        for number, each in enumerate(value):
            yield from flat(each, f"{name}.{number}")
    else:
        yield name, value


@pytest.mark.parametrize("model", ["msgazenet", "itracker"])
@pytest.mark.parametrize("name", [CENTRE, "wink", "closed", None])
def test_a_stored_estimate_has_all_but_the_landmarks(reader, name, model):
    job = photo_job(jpeg(pose(name)), TrackingOptions(model=model, mirrored=True))
    frame = reader.pipeline.estimate_one(job).estimate
    json.loads(line := write_estimate(frame))
    read = dict(flat(read_estimate(line)))
    for name, value in flat(frame):
        if isinstance(value, np.ndarray):
            np.testing.assert_allclose(read[name], value, 1e-3 * ("features" in name), 1e-6)
        else:
            assert read[name] == value, name
