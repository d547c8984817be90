"""The most probable calibration, given the samples and the prior.

Misses are measured in the network's readings, where the noise is. Measured on the screen, they
could all be made small by shrinking the screen and the gaze together. For the same reason the
physical model is fitted first, without the features, which would explain any reading by itself.
"""

from dataclasses import replace

import numpy as np

from gazeline.calibration.model import Memory
from gazeline.calibration.physical import CAUSES, FURTHEST, PhysicalModel, Prior
from gazeline.calibration.residual import Kernel, Residual
from gazeline.calibration.rows import MOST_REMEMBERED, as_stored
from gazeline.calibration.samples import Samples, cluster_shares, clustered
from gazeline.geometry.arrays import Floats

USUAL_NOISE_DEG = 2.0
"""On each axis. Most of it is shared by the frames of one target, so a target counts once."""

_MOST_INDEPENDENT_TARGETS = 30
_OUTLIER_MEDIANS, _LEAST_OUTLIER_DEG = 3.0, 6.0
_ROBUST_STEPS = 8
_USUAL_NOISE_COUNTS_AS = 8
_NUDGE = 1e-4

# Standard deviations in degrees, on each axis, of what the physical model misses.
_FRAME_DEG, _FLOOR_DEG = 1.3, 0.3  # the noise of one frame, and of the mean of many
_TARGET_DEG = 1.5  # what the features explain, for the physical fit, which does not see them
_APPEARANCE_DEG = 4.0
_REMAINING_OFFSET_DEG = 3.0
_DRIFT_DEG, _DRIFT_TARGETS = 1.5, 200  # and the count of targets over which it changes
_STRAY_DEVIATIONS = 4.0

RECENT_TARGETS = 6
"""Samples younger than this are not merged with older ones, so that a sudden drift shows."""

_MERGE_TARGET, _MERGE_ROLL_DEG, _MERGE_AGE = 0.3, 30.0, 0.1

_LATER_NOISE = 3.0
"""The variance of later misses over that of the fit's own: the head moves, and the fit errs too."""

_LEAST_KEPT = 0.9  # so that the screen's edges stay in reach
_LEAST_SPREAD_DEG = 3.0  # targets in a row say nothing of where looks go across it
_CELL_DEG = 5.0


def inliers(misses_deg: Floats) -> Floats:
    """(n,), whether each of the misses (n, 2) is small beside the others."""
    sizes_deg = np.hypot(*misses_deg.T)
    kept: Floats = sizes_deg <= max(_OUTLIER_MEDIANS * np.median(sizes_deg), _LEAST_OUTLIER_DEG)
    return kept


def robust_fit(samples: Samples, targets: Floats, prior: Prior) -> Floats:
    """The (CAUSES,) deviations under Cauchy's loss. `targets` (n,) says which samples share one."""
    shares = samples.weight / np.bincount(targets, samples.weight)[targets]
    shares *= min(_MOST_INDEPENDENT_TARGETS / shares.sum(), 1) / USUAL_NOISE_DEG**2
    deviations = np.zeros(CAUSES)
    misses = prior.usual.misses_deg(samples)
    misses -= np.median(misses, 0)
    for _ in range(_ROBUST_STEPS):
        sizes_deg = np.hypot(*misses.T)
        usual_deg = max(float(np.median(sizes_deg)), USUAL_NOISE_DEG)
        deviations = _step(samples, prior, deviations, shares / (1 + (sizes_deg / usual_deg) ** 2))
        misses = prior.model(deviations).misses_deg(samples)
    return deviations


def clusters_of(samples: Samples) -> Floats:
    """(n,), which samples to merge: those that are alike, of one kind and of about one age."""
    places = np.column_stack(
        [
            Kernel.of(samples).places(samples),
            samples.target / (samples.target.std(0).max() + 1e-9) * _MERGE_TARGET,
            samples.roll_deg / _MERGE_ROLL_DEG,
            np.log1p(samples.age) * _MERGE_AGE,
            np.maximum(RECENT_TARGETS - samples.age, 0) * 1e3,
            samples.kind * 1e3,
        ]
    )
    return clustered(places, samples.weight, MOST_REMEMBERED)


def fit(
    samples: Samples, prior: Prior, deviations: Floats, steps: int = 3
) -> tuple[PhysicalModel, Memory]:
    """The model to apply and its memory, from at most some hundred samples and a first guess."""
    deviations, trust = _fit_physical(samples, prior, deviations, steps)
    if len(samples) > MOST_REMEMBERED:
        trusted = replace(samples, weight=samples.weight * trust)
        clusters = clusters_of(trusted)
        merged = trusted.merged(clusters, trusted.weight)
        firsts, counts = np.unique(clusters, return_counts=True)
        trust = np.where(counts == 1, trust[firsts], 1)
        samples = replace(merged, weight=merged.weight / trust)  # a stray may yet be borne out
    samples = as_stored(samples)
    physical, residual = _fit_residual(
        samples, _shrunk(prior.model(deviations), samples, trust), trust
    )
    return physical, Memory(prior, deviations, residual)


def _fit_physical(
    samples: Samples, prior: Prior, deviations: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Generalised least squares, and (n,) how far to trust each sample, from 0 to 1."""
    shared = _APPEARANCE_DEG**2 * Kernel.of(samples).matrices(samples)[1]
    shared += _drift(samples.age - samples.age[:, None])
    own = _noise(samples) + _TARGET_DEG**2 * max(len(samples) / _MOST_INDEPENDENT_TARGETS, 1)
    trust, scale = np.ones(len(samples)), 1.0
    spare = max(2 * len(samples) - 4, 0)  # less the offsets and gains, which absorb some
    for _ in range(steps):
        precision = np.linalg.inv(shared + np.diag(own / trust))
        deviations = _step(samples, prior, deviations, precision / scale)
        misses = prior.model(deviations).misses_deg(samples)
        pulls = precision @ misses
        scale = ((misses * pulls).sum() + _USUAL_NOISE_COUNTS_AS) / (spare + _USUAL_NOISE_COUNTS_AS)
        surprise = (pulls**2).sum(1) * (own / trust) ** 2 / own / max(scale, 1)
        trust = 1 / (1 + (surprise / _STRAY_DEVIATIONS**2) ** 2)
        trust = np.maximum(trust, 1e-4)
    return deviations, trust


def _shrunk(fitted: PhysicalModel, samples: Samples, trust: Floats) -> PhysicalModel:
    """Draws the gaze towards the targets' middle, since undoing a gain would magnify the noise too.

    Each place's mean miss counts: smoothing removes the jitter about it without any shrinkage.
    """
    true_deg, weight = fitted.targets_deg(samples), samples.weight * trust
    _, cells = np.unique(np.round(true_deg / _CELL_DEG), axis=0, return_inverse=True)
    shares, _ = cluster_shares(cells, weight)
    true_deg, misses_deg, trust = (
        shares @ true_deg,
        shares @ fitted.misses_deg(samples),
        shares @ trust,
    )

    gains, spread_deg = np.reshape(fitted.gains, (2, 2)), true_deg.std(0)
    signal = np.where(spread_deg < _LEAST_SPREAD_DEG, np.inf, (gains.diagonal() * spread_deg) ** 2)
    noise = _LATER_NOISE * np.average((misses_deg**2).mean(1), weights=trust)
    steeper = gains / np.maximum(1 / (1 + noise / signal), _LEAST_KEPT)
    pitch, yaw = (fitted.offset_deg - (steeper - gains) @ true_deg.mean(0)).tolist()
    a, b, c, d = steeper.ravel().tolist()
    return replace(fitted, offset_deg=(pitch, yaw), gains=(a, b, c, d))


def _fit_residual(
    samples: Samples, physical: PhysicalModel, trust: Floats
) -> tuple[PhysicalModel, Residual]:
    """The Gaussian process. Its offset, and its drift up to now, go into the physical model."""
    kernel = Kernel.of(samples)
    doubt = np.diag((1 / trust - 1) * _APPEARANCE_DEG**2)
    pulls = np.linalg.solve(covariance(samples, kernel) + doubt, physical.misses_deg(samples))
    pitch, yaw = (
        (_REMAINING_OFFSET_DEG**2 + _drift(samples.age)) @ pulls + physical.offset_deg
    ).tolist()
    residual = Residual(samples, kernel, _APPEARANCE_DEG**2 * pulls)
    return replace(physical, offset_deg=(pitch, yaw)), residual


def covariance(samples: Samples, kernel: Kernel) -> Floats:
    """(n, n), of what the physical model misses on one axis."""
    own: Floats = _APPEARANCE_DEG**2 * np.add(*kernel.matrices(samples)) + np.diag(_noise(samples))
    return own + _REMAINING_OFFSET_DEG**2 + _drift(samples.age - samples.age[:, None])


def _noise(samples: Samples) -> Floats:
    variance: Floats = _FLOOR_DEG**2 + _FRAME_DEG**2 / samples.weight
    return variance


def _drift(targets_apart: Floats) -> Floats:
    """The covariance of an offset that wanders."""
    shared: Floats = _DRIFT_DEG**2 * np.exp(-abs(targets_apart) / _DRIFT_TARGETS)
    return shared


def _step(samples: Samples, prior: Prior, deviations: Floats, precision: Floats) -> Floats:
    """One Gauss-Newton step. The misses' `precision` is (n, n), or (n,) for a diagonal."""
    trials = deviations + _NUDGE * np.eye(CAUSES + 1, CAUSES, -1)
    misses = np.array([prior.model(trial).misses_deg(samples) for trial in trials])
    slopes = (misses[1:] - misses[0]) / _NUDGE
    weighted = precision @ slopes if precision.ndim == 2 else precision[:, None] * slopes
    curvature = np.tensordot(weighted, slopes, ((1, 2), (1, 2))) + np.eye(CAUSES)
    gradient = np.tensordot(weighted, misses[0]) + deviations
    free = (abs(deviations) < FURTHEST) | (gradient * deviations > 0)
    step = np.zeros(CAUSES)
    step[free] = np.linalg.solve(curvature[free][:, free], gradient[free])
    stepped: Floats = np.clip(deviations - step, -FURTHEST, FURTHEST)
    return stepped
