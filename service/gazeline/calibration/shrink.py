"""Draws a calibrated gaze a little towards the middle of the targets.

The fit says what the model reads for a given gaze. Its plain inverse would magnify the model's
noise along with the gaze. Looks spread about as the targets did, so the best guess lies nearer.
"""

from dataclasses import replace

import numpy as np

from gazeline.calibration.correction import Calibration
from gazeline.calibration.samples import Samples
from gazeline.geometry.arrays import Floats

_LATER_NOISE = 3.0
"""The variance of later misses over that of the fit's own: the head moves, and the fit errs too."""

_LEAST_KEPT = 0.9  # so that the screen's edges stay in reach
_LEAST_SPREAD_DEG = 3.0  # targets in a row say nothing of where looks go across it
_FURTHEST_MIDDLE_DEG = 45.0  # keeps the offsets within what a string can hold


def shrunk(fitted: Calibration, samples: Samples, kept: Floats) -> Calibration:
    """The calibration to apply. It differs only as far as `fitted` misses the samples `kept` (n,).

    Each target's mean counts, since smoothing removes the jitter about it without any shrinking.
    """
    true_deg = _target_means(samples.true_deg(fitted)[kept], samples.groups[kept])
    misses_deg = _target_means(samples.misses_deg(fitted)[kept], samples.groups[kept])

    gains, spread_deg = np.reshape(fitted.gains, (2, 2)), true_deg.std(0)
    signal = np.where(spread_deg < _LEAST_SPREAD_DEG, np.inf, (gains.diagonal() * spread_deg) ** 2)
    scales = np.maximum(1 / (1 + _LATER_NOISE * np.mean(misses_deg**2) / signal), _LEAST_KEPT)
    steeper = gains / scales
    middle_deg = true_deg.mean(0).clip(-_FURTHEST_MIDDLE_DEG, _FURTHEST_MIDDLE_DEG)
    pitch, yaw = (fitted.offset_deg - (steeper - gains) @ middle_deg).tolist()
    a, b, c, d = steeper.ravel().tolist()
    return replace(fitted, offset_deg=(pitch, yaw), gains=(a, b, c, d))


def _target_means(angles_deg: Floats, groups: Floats) -> Floats:
    """The mean of the angles (n, 2) for each target that `groups` (n,) names."""
    _, targets, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(targets, axis) / counts for axis in angles_deg.T])
