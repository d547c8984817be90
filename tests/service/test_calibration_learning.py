"""Learning from features, adding samples, and warnings, on people whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest

from gazeline.calibration.text import read_calibration
from gazeline.errors import BadSamples, CalibrationFailed, CalibrationMismatch
from gazeline.geometry.directions import HeadPose
from simulated import MOVED, NINE, SEATED, SETUP, Sitter, error_cm, report_on
from test_calibration_string import FORMAT_1

SEEDS = range(4)
GLIDE = 0.5 + 0.45 * np.sin(np.outer(np.linspace(0, 2 * np.pi, 180), (3, 4)))


def clicked(sitter, report, spots, **fields):
    for spot in spots:
        report = report_on(sitter.samples([spot], **fields), calibration=report["calibration"])
    return report


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


@pytest.mark.parametrize("seed", SEEDS)
def test_features_teach_what_no_physical_cause_explains(seed):
    sitter = Sitter.drawn(seed, quirk_deg=3, noise_deg=1)
    blind = Sitter.drawn(seed, quirk_deg=3, noise_deg=1, has_features=False)
    with_cm, without_cm = (
        error_cm(each, report_on(each.samples(GLIDE))) for each in (sitter, blind)
    )
    assert with_cm < 0.4 * without_cm


def test_away_from_its_samples_it_is_the_physical_model_and_less_sure():
    sitter = Sitter.drawn(0, quirk_deg=3)
    calibration = read_calibration(report_on(sitter.samples(GLIDE))["calibration"])
    seen = sitter.reading((0.3, 0.3))
    far_back = np.array([0, -2.0, 140]), HeadPose(20, 30, 0)
    strange = replace(sitter.reading((0.3, 0.3), far_back), features=seen.features + 3)
    (near, _), (far, _) = calibration.correct(seen), calibration.correct(strange)
    bare = replace(calibration, memory=None)
    physical, _ = bare.correct(strange)
    assert far.direction == pytest.approx(physical.direction, abs=1e-4)
    assert near.direction != pytest.approx(bare.correct(seen)[0].direction, abs=0.005)
    assert far.uncertainty_deg > 1.2 * near.uncertainty_deg


def test_a_posture_counts_as_moved_until_it_has_a_sample():
    sitter = Sitter.drawn(0)
    report = report_on(sitter.samples())
    nodded = SEATED[0], HeadPose(-9, 0, 0)

    def moved(report, pose):
        return read_calibration(report["calibration"]).correct(sitter.reading(NINE[4], pose))[1]

    assert (moved(report, nodded), moved(report, MOVED)) == (False, True)
    assert not moved(clicked(sitter, report, NINE[:1], pose=MOVED), MOVED)


@pytest.mark.parametrize("drift_deg", [4, 10])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_dozen_clicks_undo_most_of_a_drift(seed, drift_deg):
    sitter = Sitter.drawn(seed, quirk_deg=1)
    report = report_on(sitter.samples(GLIDE))
    sitter.offset_deg = sitter.offset_deg + np.array([drift_deg, 0])
    after = clicked(sitter, report, sitter.random.random((12, 2)))
    assert error_cm(sitter, after) < 0.5 * error_cm(sitter, report)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stray_click_does_little_harm(seed):
    sitter = Sitter.drawn(seed, quirk_deg=1)
    report = report_on(sitter.samples(GLIDE))
    [stray] = sitter.samples([(0.2, 0.3)])
    stray["target"] = sitter.target((0.9, 0.9), "px")
    after = report_on([stray], calibration=report["calibration"])
    assert error_cm(sitter, after) < error_cm(sitter, report) + 0.15


def test_hundreds_of_clicks_from_nothing_some_of_them_stray_are_as_good_as_a_routine():
    sitter = Sitter.drawn(1, quirk_deg=3)
    report = report_on(sitter.samples([NINE[4]]))
    for count, spot in enumerate(sitter.random.random((200, 2))):
        [sample] = sitter.samples([spot])
        if count % 10 == 3:
            sample["target"] = sitter.target(sitter.random.random(2), "px")
        report = report_on([sample], calibration=report["calibration"], screen_px=None)
        assert len(report["calibration"]) < 4000
    assert error_cm(sitter, report) < error_cm(sitter, report_on(sitter.samples(GLIDE))) + 0.6


def test_the_error_of_added_samples_is_that_of_the_calibration_before_them():
    sitter = Sitter(np.random.default_rng(0))
    report = report_on(sitter.samples(NINE, "deg"))
    [sample] = sitter.samples(NINE[4:5], "deg")
    sample["target"]["yaw_deg"] += 4
    assert report_on([sample], calibration=report["calibration"])["error_deg"] == pytest.approx(
        4, abs=0.2
    )


def test_added_pixels_are_read_in_the_screen_that_comes_with_them():
    sitter = Sitter.drawn(0)
    earlier, [sample] = report_on(sitter.samples())["calibration"], sitter.samples(NINE[:1])
    halved = sample | {"target": {name: px / 2 for name, px in sample["target"].items()}}
    whole = report_on([sample], calibration=earlier)
    half = report_on([halved], calibration=earlier, screen_px=(960, 540))
    assert half["error_px"] == pytest.approx(whole["error_px"] / 2, abs=0.1)
    assert read_calibration(half["calibration"]).screen.size_px == (960, 540)


def test_a_string_of_format_1_can_be_added_to_and_keeps_what_it_knew():
    before, sitter = read_calibration(FORMAT_1), Sitter.drawn(0, noise_deg=0)

    def pixels(calibration):
        rays = [calibration.correct(sitter.reading(spot))[0] for spot in NINE]
        return np.array([calibration.screen.pixel_of(ray) for ray in rays])

    [sample] = sitter.samples(NINE[4:5])
    sample["target"] = dict(zip(("x_px", "y_px"), pixels(before)[4] + (100, 0), strict=True))
    after = read_calibration(report_on([sample], calibration=FORMAT_1)["calibration"])
    assert pixels(after) - pixels(before) == pytest.approx(np.tile((80, 0), (9, 1)), abs=40)


def test_what_cannot_be_added_is_refused():
    sitter = Sitter.drawn(0)
    earlier = report_on(sitter.samples(NINE, "cm"))["calibration"]
    with pytest.raises(CalibrationMismatch, match="mirrored"):
        report_on(
            Sitter.drawn(0, setup=replace(SETUP, mirrored=True)).samples(), calibration=earlier
        )
    with pytest.raises(BadSamples, match="need screen_px"):
        report_on(sitter.samples(), calibration=earlier, screen_px=None)
    with pytest.raises(CalibrationFailed, match="dark glasses"):
        report_on(Sitter.drawn(0, uncertainty_deg=19).samples(), calibration=earlier)


def test_a_good_routine_gets_no_warning_though_it_has_blinks():
    samples = Sitter.drawn(0).samples(GLIDE)
    for sample in samples[40:46]:
        sample["face"] = None
    assert codes(report_on(samples)) == codes(report_on(Sitter.drawn(0).samples(each=5))) == []


@pytest.mark.parametrize("lost", ["without a gaze", "read as the top row"])
def test_a_lost_row_is_warned_of_and_counts_in_the_error(lost):
    sitter = Sitter.drawn(0, noise_deg=0.5)
    samples = sitter.samples(each=5)
    whole = report_on(samples)
    for sample, top in zip(samples[30:], samples, strict=False):
        sample["face"] = None if lost == "without a gaze" else top["face"]
    report = report_on(samples)
    assert report["error_px"] > 2.5 * whole["error_px"]
    if lost == "without a gaze":
        assert codes(report) == ["uncovered_area", "dropped_targets"]
        assert "bottom third" in report["warnings"][0]["detail"]
        assert [target["error_px"] > 350 for target in report["targets"]] == [False] * 6 + [
            True
        ] * 3


def test_targets_outside_the_screen_are_warned_of():
    report = report_on(Sitter.drawn(0).samples(), screen_px=(1366, 768))
    assert codes(report) == ["targets_off_screen"]
    assert report["warnings"][0]["detail"].startswith("5 of 9")
