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
