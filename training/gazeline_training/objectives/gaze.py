"""The parts of the loss, and the figures, that both gaze networks share."""

import torch
from torch import Tensor
from torch.nn import functional

from gazeline_training.data.rows import CLOSED, HIDDEN, OPEN, UNKNOWN
from gazeline_training.objectives.base import Ratios, favouring, weighted_mean
from gazeline_training.objectives.calibration import calibrated_errors

_CLOSED_WEIGHT, _HIDDEN_WEIGHT, _SLIT_WEIGHT = 2.0, 3.0, 0.15
"""Against an open eye's. A gaze from an eye that cannot be seen is worse than none."""

_SLIT_CM, _FROM_ABOVE_DEG = 0.5, 18

_MEASURED_ROWS = 24
"""In the figures, so many rows of one person are calibrated on each other."""


def has_gaze(state: Tensor) -> Tensor:
    """(n,) bool from states (n,) or (n, 2). Sets without states hold only rows with an open eye."""
    return ((state == OPEN) | (state == UNKNOWN)).view(len(state), -1).any(1)


def distance(a: Tensor, b: Tensor) -> Tensor:
    """(n,) between angles (n, 2), with a gradient that is finite at zero."""
    return ((a - b).square().sum(1) + 1e-6).sqrt()


def calibrated_loss(
    misses: Tensor, features: Tensor, person: Tensor, seen: Tensor, group: int
) -> Tensor:
    """The mean error after calibrating on the other rows of a `group` whose gaze can be `seen`."""
    left, calibrated = calibrated_errors(misses, features, person, seen, group)
    return weighted_mean(left, calibrated.float())


def teacher_loss(found: Tensor, taught: Tensor, true: Tensor, seen: Tensor) -> Tensor:
    """Keeps angles (n, 2) near a teacher's, except far down, where the labels know better."""
    trust = favouring(true[:, 0].clamp(max=0), usual_deg=0, spread_deg=16, floor=0) * seen
    return (distance(found, taught) * trust).sum() / seen.sum().clamp(min=1)


def state_weights(state: Tensor, openness: Tensor, nose_pitch: Tensor) -> Tensor:
    """For eyes (...), by their gap in cm and the nose's angle above the lens in radians.

    An open eye looks shut only to a camera above it. Renders show such a slit at a level camera far
    more often than life does, which would tip a shut eye towards open.
    """
    slit = ((_SLIT_CM - openness) / 0.15).clamp(0, 1) * (state == OPEN)
    level = (1 + nose_pitch.rad2deg() / _FROM_ABOVE_DEG).clamp(0, 1)
    if_open = 1 - (1 - _SLIT_WEIGHT) * slit * level
    return if_open.where(state != CLOSED, _CLOSED_WEIGHT).where(state != HIDDEN, _HIDDEN_WEIGHT)


def lids_loss(
    openness: Tensor,
    chances: Tensor,
    true_openness: Tensor,
    state: Tensor,
    weights: Tensor | float = 1,
) -> Tensor:
    """Of openness (m,) and the states' chances (m, 3), for the eyes whose state is known."""
    true = state[:, None] == torch.arange(chances.shape[1], device=state.device)
    surprise = -((chances + 1e-6).log() * true).sum(1)  # none for weights that give no state
    losses = (
        0.15 * functional.smooth_l1_loss(openness, true_openness, reduction="none", beta=0.05)
        + 0.1 * functional.binary_cross_entropy(openness, true_openness, reduction="none")
        + 0.15 * surprise
    )
    return weighted_mean(losses, (state != UNKNOWN).float() * weights)


def gaze_figures(
    error: Tensor, misses: Tensor, features: Tensor, person: Tensor, seen: Tensor
) -> Ratios:
    """The error in degrees, as it is and after calibrating on some of a person's other rows."""
    left, calibrated = calibrated_errors(misses, features, person, seen, _MEASURED_ROWS)
    return {
        "error_deg": (error.rad2deg() * seen, seen),
        "calibrated_deg": (left.rad2deg() * calibrated, calibrated),
    }


def state_figures(chances: Tensor, state: Tensor) -> Ratios:
    """For each true state (m,), the share of eyes in which the chances (m, 3) favour it."""
    right = torch.eq(chances.argmax(1), state)
    names = {"open": OPEN, "closed": CLOSED, "hidden": HIDDEN}
    return {f"{n}_recall": (right & (state == k), state == k) for n, k in names.items()}
