"""The most probable calibration, given the samples and the prior.

Misses are measured in the model's readings, where the noise is. Measured on the screen, they
could all be made small by shrinking the screen and the gaze together.
"""

import math
from dataclasses import dataclass

import numpy as np

from gazeline.calibration.prior import CAUSES, FURTHEST, Prior
from gazeline.calibration.samples import Samples
from gazeline.geometry.arrays import Floats

USUAL_NOISE_DEG = 2.0
"""On each axis. Most of it is shared by the frames of one target, so a target counts once."""

_USUAL_NOISE_COUNTS_AS = 4
_MOST_INDEPENDENT_TARGETS = 30
_OUTLIER_MEDIANS, _LEAST_OUTLIER_DEG = 3.0, 6.0
_ROBUST_STEPS, _PLAIN_STEPS = 12, 4
_NUDGE = 1e-4


@dataclass(frozen=True)
class Fit:
    """The (CAUSES,) deviations for `Prior.calibration`, and (n,) whether each sample was used."""

    deviations: Floats
    kept: Floats


def fit(samples: Samples, prior: Prior) -> Fit:
    """Find the outliers under Cauchy's loss, then fit the rest by least squares."""
    deviations = np.zeros(CAUSES)
    shares = _shares(samples, np.ones(len(samples.readings), bool))
    misses = samples.misses_deg(prior.calibration(deviations))
    misses_deg = np.hypot(*(misses - np.median(misses, 0)).T)
    for _ in range(_ROBUST_STEPS):
        usual_deg = max(float(np.median(misses_deg)), USUAL_NOISE_DEG)
        weights = shares / (1 + (misses_deg / usual_deg) ** 2) / USUAL_NOISE_DEG**2
        deviations = _step(samples, prior, deviations, weights)
        misses_deg = np.hypot(*samples.misses_deg(prior.calibration(deviations)).T)
    kept = misses_deg <= max(_OUTLIER_MEDIANS * float(np.median(misses_deg)), _LEAST_OUTLIER_DEG)
    return refit(samples, prior, Fit(deviations, kept))


def refit(samples: Samples, prior: Prior, start: Fit) -> Fit:
    """The least-squares fit to the samples that `start` keeps."""
    deviations, shares = start.deviations, _shares(samples, start.kept)
    for _ in range(_PLAIN_STEPS):
        noise_deg = _noise_deg(samples.misses_deg(prior.calibration(deviations)), shares)
        deviations = _step(samples, prior, deviations, shares / noise_deg**2)
    return Fit(deviations, start.kept)


def _shares(samples: Samples, kept: Floats) -> Floats:
    """Weights (n,) that add up to one for each target, and favour the surer of its frames."""
    sureness = kept / np.maximum(samples.uncertainty_deg, USUAL_NOISE_DEG) ** 2
    totals = np.bincount(samples.groups, sureness)[samples.groups]
    shares: Floats = sureness / np.where(kept, totals, 1)
    return shares * min(_MOST_INDEPENDENT_TARGETS / float(shares.sum()), 1)


def _noise_deg(misses_deg: Floats, shares: Floats) -> float:
    """The noise that the misses show, drawn towards the usual while they are few."""
    spare = max(2 * shares.sum() - 4, 0)  # less the offsets and gains, which absorb some
    squares = shares @ (misses_deg**2).sum(1) + _USUAL_NOISE_COUNTS_AS * USUAL_NOISE_DEG**2
    return math.sqrt(squares / (spare + _USUAL_NOISE_COUNTS_AS))


def _step(samples: Samples, prior: Prior, deviations: Floats, weights: Floats) -> Floats:
    """One Gauss-Newton step on the weighted squares of the misses plus those of the deviations."""
    trials = deviations + _NUDGE * np.eye(CAUSES + 1, CAUSES, -1)
    misses = np.array([samples.misses_deg(prior.calibration(trial)).ravel() for trial in trials])
    slopes = (misses[1:] - misses[0]) / _NUDGE
    weighted = slopes * weights.repeat(2)
    curvature, gradient = weighted @ slopes.T + np.eye(CAUSES), weighted @ misses[0] + deviations
    free = (abs(deviations) < FURTHEST) | (gradient * deviations > 0)
    step = np.zeros(CAUSES)
    step[free] = np.linalg.solve(curvature[free][:, free], gradient[free])
    stepped: Floats = np.clip(deviations - step, -FURTHEST, FURTHEST)
    return stepped
