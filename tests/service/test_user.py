"""Whose face is first on a stream, and who gets the calibration."""

import pytest

import gazeline
from clips import CENTRE, room

USER = CENTRE, 300, 1.2
COLLEAGUE = "visitor", 700, 1.2
POSTER = "visitor", 780, 0.5
LENS = {"focal_px": 620}


@pytest.fixture(scope="module")
def play():
    predictor = gazeline.Predictor()
    [face] = predictor.predict(room(USER), **LENS)["faces"]
    report = predictor.calibrate([{"face": face, "target": {"x_cm": 0, "y_cm": -10}}])

    def play(*scenes, **options):
        """For each frame, the x of the calibrated face or None. A scene is (frames, *people)."""
        frames = [frame for count, *people in scenes for frame in [room(*people)] * count]
        places = []
        for answer in predictor.track(frames, calibration=report["calibration"], **LENS | options):
            faces = answer["faces"]
            assert [face["user"] for face in faces] == [face["calibrated"] for face in faces]
            assert not any(face["user"] for face in faces[1:])
            assert "max_faces" in options or all(face["user"] for face in faces)
            box = faces[0]["box"] if faces and faces[0]["user"] else None
            places.append(box and round(box["x"] + box["width"] / 2, -2))
        return places

    return play


@pytest.mark.parametrize("options", [{}, {"max_faces": 2}], ids=["one face", "two"])
@pytest.mark.parametrize("together", [1, 20])
@pytest.mark.parametrize("other", [COLLEAGUE, POSTER], ids=["colleague", "poster"])
def test_nobody_beside_the_user_takes_over_and_the_user_gets_all_back(
    play, other, together, options
):
    places = play((3, USER), (together, USER, other), (50, other), (16, USER, other), **options)
    assert set(places[: 3 + together]) == {300}
    assert set(places[3 + together : -16]) == {None}
    assert places[-2:] == [300, 300]


def test_a_colleague_who_looks_away_too_or_slides_into_the_seat_stays_a_bystander(play):
    slide = [(1, ("visitor", x, 1.2)) for x in range(700, 290, -20)]
    places = play((2, USER), (2, USER, COLLEAGUE), (5, COLLEAGUE), (40,), (20, COLLEAGUE), *slide)
    assert set(places[4:]) == {None}


@pytest.mark.parametrize("model_version", [2, 3])
def test_a_colleague_who_sways_through_the_users_very_place_stays_a_bystander(model_version):
    tracker = gazeline.Tracker(model_version=model_version, max_faces=2, **LENS)
    path = [*range(700, 330, -20), *[330, 300, 270, 300] * 2]
    scenes = (
        [[USER], [USER, COLLEAGUE]] + [[COLLEAGUE]] * 35 + [[("visitor", x, 1.2)] for x in path]
    )
    answers = [tracker.update(room(*people), 33 * n) for n, people in enumerate(scenes)]
    assert not any(face["user"] for answer in answers[2:] for face in answer["faces"])


def test_a_poster_that_the_user_hid_is_not_taken_for_them(play):
    assert set(play((3, USER), (60, ("visitor", 300, 0.5)))[3:]) == {None}


def test_a_poster_gives_way_to_someone_who_sits_down(play):
    places = play((20, POSTER), (16, USER, POSTER), (40, POSTER))
    assert (places[19], places[35]) == (800, 300)
    assert set(places[36:]) == {None}


def test_someone_who_leans_in_takes_nothing(play):
    assert set(play((3, (CENTRE, 300, 0.8)), (30, (CENTRE, 300, 0.8), ("visitor", 700, 1.38)))) == {
        300
    }


def test_a_user_who_walks_away_leaves_nothing_to_the_colleague(play):
    leaving = [(2, (CENTRE, 300, scale / 20), COLLEAGUE) for scale in range(24, 9, -1)]
    assert set(play((2, USER), *leaving, (14, (CENTRE, 300, 0.5), COLLEAGUE), (40, COLLEAGUE))) == {
        300,
        None,
    }


def test_a_user_who_comes_back_to_another_seat_is_the_user(play):
    assert play((3, USER), (5,), (40, (CENTRE, 700, 1.2)))[-5:] == [700] * 5


def test_a_user_takes_their_seat_back_from_someone_who_came_meanwhile(play):
    places = play((3, USER), (35,), (15, COLLEAGUE), (15, USER, COLLEAGUE))
    assert (places[52], places[-1]) == (700, 300)


def tracked(tracker, *scenes, start_ms=0):
    """The first face of each frame, at ten frames a second. A scene is (seconds, *people)."""
    frames = [frame for s, *people in scenes for frame in [room(*people)] * round(10 * s)]
    answers = [tracker.update(frame, start_ms + 100 * n) for n, frame in enumerate(frames)]
    return [next(iter(answer["faces"]), None) for answer in answers]


@pytest.fixture(scope="module")
def calibration():
    [face] = gazeline.predict(room(USER), **LENS)["faces"]
    return gazeline.calibrate([{"face": face, "target": {"x_cm": 0, "y_cm": -10}}])["calibration"]


def test_someone_who_stays_becomes_the_user_but_not_the_calibrations_owner(calibration):
    tracker = gazeline.Tracker(calibration=calibration, **LENS)
    faces = tracked(tracker, (1, (CENTRE, 300, 1.35), COLLEAGUE), (6, COLLEAGUE))
    assert faces[10:55] == [None] * 45
    for face in faces[62:]:
        assert (face["user"], face["calibrated"]) == (True, False)
        assert "user_changed" in face["advice"]
    tracker.change(calibration=calibration)
    [face] = tracked(tracker, (0.1, COLLEAGUE), start_ms=7000)
    assert (face["calibrated"], "user_changed" in face["advice"]) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize(("stayed_s", "is_back"), [(11, True), (1, False)])
def test_a_user_who_had_settled_gets_all_back_after_a_long_break(calibration, stayed_s, is_back):
    tracker = gazeline.Tracker(calibration=calibration, **LENS)
    tracked(tracker, (0.1, USER), (stayed_s, USER, COLLEAGUE), (6, COLLEAGUE))
    later = tracked(tracker, (0.1, COLLEAGUE), (1, USER, COLLEAGUE), start_ms=300_000)
    assert (later[-1]["box"]["x"] < 500, later[-1]["calibrated"]) == (is_back, is_back)


def test_a_poster_never_becomes_the_user():
    assert tracked(gazeline.Tracker(**LENS), (1, USER, POSTER), (8, POSTER))[-1] is None


def test_a_cut_to_another_speaker_ends_the_track():
    speakers = [room((name, 450, 1.2)) for name in (CENTRE, "visitor", CENTRE)]
    answers = list(gazeline.Predictor().track([each for each in speakers for _ in range(6)]))
    faces = [answer["faces"][0] for answer in answers]
    assert [face["id"] for face in faces] == [1] * 6 + [2] * 6 + [3] * 6
    assert [bool(face["fixation"]) for face in faces[5:7]] == [True, False]
    assert [(each["type"], each["face"]) for each in answers[6]["events"]] == [
        ("face_leave", 1),
        ("face_enter", 2),
    ]
