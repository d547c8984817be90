"""Adding to what a calibration remembers: old samples fade, and follow a sudden drift."""

from dataclasses import replace

import numpy as np

from gazeline.calibration.fit import RECENT_TARGETS, covariance
from gazeline.calibration.physical import PhysicalModel
from gazeline.calibration.residual import Kernel
from gazeline.calibration.samples import Samples
from gazeline.geometry.arrays import Floats

_HALF_LIFE_TARGETS = 300
_LEAST_WITNESSES = 3
_JUMP_VARIANCES = 2.0
"""A jump counts as far as its square exceeds so many variances of what chance would give."""

_SAME_POSTURE = 0.9
"""Of the kernel on posture: within about 5 degrees or 5 cm."""

_OLDEST, _LIGHTEST = 2000, 0.01


def joined(remembered: Samples, new: Samples, physical: PhysicalModel) -> Samples:
    """Both, with the older ones as they would be read today."""
    step = float(new.age.max()) + 1
    weight = np.maximum(remembered.weight * 0.5 ** (step / _HALF_LIFE_TARGETS), _LIGHTEST)
    age = np.minimum(remembered.age + step, _OLDEST)
    samples = replace(remembered, weight=weight, age=age) + new
    recent = samples.age < max(RECENT_TARGETS, step)
    if recent.all() or len(np.unique(samples.target[recent], axis=0)) < _LEAST_WITNESSES:
        return samples
    jump_deg = _jump_deg(samples, recent, physical)
    return replace(samples, read_deg=samples.read_deg + ~recent[:, None] * jump_deg)


def _jump_deg(samples: Samples, recent: Floats, physical: PhysicalModel) -> Floats:
    """(2,), what most recent samples miss by together, as when the screen has been tilted.

    Each alone would pass for a stray click. It is no jump if the posture is new, which would
    explain the miss, and it is shrunk by how little the older samples say of faces like these.
    """
    own = Kernel.of(samples)
    postures = own.matrices(samples)[1][recent][:, ~recent] / own.posture_share
    if np.median(postures.max(1)) < _SAME_POSTURE:
        return np.zeros(2)
    kernel, misses = covariance(samples, own), physical.misses_deg(samples)
    between = kernel[~recent][:, recent]
    influence = np.linalg.solve(kernel[~recent][:, ~recent], between).T
    surprises = misses[recent] - influence @ misses[~recent]
    jump_deg: Floats = np.median(surprises, 0)
    scatter = np.median(((surprises - jump_deg) ** 2).sum(1)) / recent.sum()
    variance = (kernel[recent][:, recent] - influence @ between).mean() + scatter
    return jump_deg * max(1 - _JUMP_VARIANCES * float(variance) / (jump_deg @ jump_deg + 1e-9), 0)
