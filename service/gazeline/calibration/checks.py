"""Samples from which no calibration should be made."""

import numpy as np

from gazeline.calibration.correction import Calibration
from gazeline.calibration.errors import CalibrationFailed
from gazeline.calibration.fit import USUAL_NOISE_DEG
from gazeline.calibration.samples import Samples
from gazeline.geometry.arrays import Floats

_FLAT = 0.1
"""A slope of the gaze on the targets within this of zero is no movement at all."""

_SWAPPED = 0.4
"""A swapped axis is about as steep as the other. Under this share of it, the readings are poor."""

_LEAST_SPAN_DEG = 5 * USUAL_NOISE_DEG
_MOST_TARGETS_COMPARED = 100
_LEAST_TARGETS_TO_STARE = 4
_WORST_MISS_DEG = 12.0
_BLIND_DEG = 15.0
"""A model that is this unsure is guessing from the head, as it does behind dark glasses."""

_INVERTED = (
    "The gaze moves up as the targets move down. Check their y: it runs down in pixels, "
    "and up in cm and in pitch. `mirrored` only swaps left and right.",
    "The gaze moves left as the targets move right. If the images are mirror views, as in a "
    "selfie preview, take the samples with mirrored=true; if they are not, without it.",
)


def check_sees_eyes(samples: Samples) -> None:
    """Refuse readings that are mostly guesses. A fit would enlarge their noise."""
    if np.median(samples.uncertainty_deg) > _BLIND_DEG:
        raise CalibrationFailed(
            "The eyes can hardly be seen. Take off dark glasses, add light, or come closer."
        )


def check_follows_targets(samples: Samples, usual: Calibration) -> None:
    """Refuse a gaze that runs against the targets on an axis, or that ignores them."""
    groups = np.unique(samples.groups)
    groups = groups[:: len(groups) // _MOST_TARGETS_COMPARED + 1]
    angles = np.stack([samples.true_deg(usual), samples.read_deg], -1)
    medians = np.array([np.median(angles[samples.groups == group], 0) for group in groups])
    slopes = [_slope(*medians[:, axis].T) for axis in (0, 1)]
    known = [slope for slope in slopes if slope is not None]
    for slope, message in zip(slopes, _INVERTED, strict=True):
        if slope is not None and slope < -max(_FLAT, _SWAPPED * max(known)):
            raise CalibrationFailed(message)
    stares = max(known, default=1) < _FLAT and len(groups) >= _LEAST_TARGETS_TO_STARE
    if stares or min(known, default=1) < -_FLAT:
        raise CalibrationFailed(
            "The gaze does not follow the targets. Look at each while its samples are taken, "
            "with no glare or shadow over the eyes."
        )


def check_explains(samples: Samples, calibration: Calibration) -> None:
    """Refuse a fit that misses most of its own samples widely."""
    miss_deg = np.median(np.hypot(*samples.misses_deg(calibration).T))
    if not miss_deg <= _WORST_MISS_DEG:
        raise CalibrationFailed(
            f"The best fit still misses by {miss_deg:.0f} degrees. "
            "Check the targets' units, and that each face is paired with its own target."
        )


def _slope(true_deg: Floats, read_deg: Floats) -> float | None:
    """Theil and Sen's, over the pairs of targets that noise could not swap; None without any."""
    run, rise = np.subtract.outer(true_deg, true_deg), np.subtract.outer(read_deg, read_deg)
    apart = run > _LEAST_SPAN_DEG
    return float(np.median(rise[apart] / run[apart])) if apart.any() else None
