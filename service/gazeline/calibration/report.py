"""From a request to a calibration, with its cross-validated error."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazeline.calibration.checks import check_explains, check_follows_targets, check_sees_eyes
from gazeline.calibration.fit import Fit, fit, refit
from gazeline.calibration.prior import CAUSES, Prior
from gazeline.calibration.request import CalibrationRequest, PixelTarget
from gazeline.calibration.samples import Samples, gather
from gazeline.calibration.shrink import shrunk
from gazeline.calibration.text import write_calibration
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import degrees_between
from gazeline.inference.repository import Repository

_MOST_FOLDS = 16
_UNCERTAINTY_SCALES = (0.5, 2.0)


class Score(TypedDict):
    """How many samples were used, and their mean error under fits that never saw their target.

    The errors are null where there is no other target, and `error_px` without pixel targets.
    """

    samples: int
    error_deg: float | None
    error_px: float | None


class TargetScore(Score):
    """The score of one target."""

    target: dict[str, float]


class Rejection(TypedDict):
    """A sample that was left out, by its place in the request, from 0."""

    index: int
    reason: Literal["no_gaze", "outlier"]


class Report(Score):
    """`calibration` is the value for the option of that name, with this `model`."""

    calibration: str
    model: str
    targets: list[TargetScore]
    rejected: list[Rejection]


def calibrate(request: CalibrationRequest, repository: Repository) -> Report:
    """The answer of `POST /calibration`."""
    samples = gather(request, repository)
    check_sees_eyes(samples)
    prior = Prior(samples.setup, request, has_screen=bool(samples.on_screen.any()))
    check_follows_targets(samples, prior.calibration(np.zeros(CAUSES)))
    best = fit(samples, prior)
    fitted = prior.calibration(best.deviations)
    check_explains(samples, fitted)
    calibration = shrunk(fitted, samples, best.kept)

    errors = _cross_validate(samples, prior, best)
    score = _score(errors[best.kept])
    if score["error_deg"] is not None:
        ratio = score["error_deg"] / max(samples.uncertainty_deg[best.kept].mean(), 0.1)
        calibration = replace(calibration, uncertainty_scale=np.clip(ratio, *_UNCERTAINTY_SCALES))
    kept = dict(zip(samples.positions, best.kept, strict=True))
    return {
        "calibration": write_calibration(calibration),
        "model": samples.setup.model,
        **score,
        "targets": [
            {"target": target.model_dump(), **_score(errors[best.kept & (samples.groups == group)])}
            for group, target in enumerate(samples.targets)
        ],
        "rejected": [
            {"index": index, "reason": "outlier" if index in kept else "no_gaze"}
            for index in range(len(request.samples))
            if not kept.get(index)
        ],
    }


def _cross_validate(samples: Samples, prior: Prior, best: Fit) -> Floats:
    """(n, 2), each kept sample's error in degrees and in pixels; NaN where there is none."""
    errors = np.full((len(samples.readings), 2), np.nan)
    groups = np.unique(samples.groups[best.kept])
    if len(groups) < 2:
        return errors
    for fold in range(min(len(groups), _MOST_FOLDS)):
        held_out = best.kept & np.isin(samples.groups, groups[fold::_MOST_FOLDS])
        others = refit(samples, prior, replace(best, kept=best.kept & ~held_out))
        calibration = shrunk(prior.calibration(others.deviations), samples, others.kept)
        rows = np.flatnonzero(held_out)
        rays = [calibration.correct(samples.readings[row]) for row in rows]
        directions = np.array([ray.direction for ray in rays])
        errors[rows, 0] = degrees_between(directions, samples.to_targets(calibration)[rows])
        for row, ray in zip(rows, rays, strict=True):
            target, screen = samples.targets[samples.groups[row]], calibration.screen
            if isinstance(target, PixelTarget) and screen and (pixel := screen.pixel_of(ray)):
                errors[row, 1] = math.dist(pixel, (target.x_px, target.y_px))
    return errors


def _score(errors: Floats) -> Score:
    def mean(column: Floats) -> float | None:
        known = column[~np.isnan(column)]
        return round(float(known.mean()), 2) if known.size else None

    return {"samples": len(errors), "error_deg": mean(errors[:, 0]), "error_px": mean(errors[:, 1])}
