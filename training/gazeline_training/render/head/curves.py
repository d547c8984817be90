"""Small shaping functions that the renderer's parts share."""

import numpy as np

from gazeline.geometry.arrays import Floats

SIDES = (-1, 1)
"""The sign of x for the person's right eye and for the left."""


def ramp(start: float, end: float, values: Floats) -> Floats:
    """A smooth step from 0 at `start` to 1 at `end`; `end` may be the smaller."""
    t = np.clip((values - start) / (end - start), 0, 1)
    smooth: Floats = t * t * (3 - 2 * t)
    return smooth


def bump(values: Floats, width: float) -> Floats:
    """1 at zero, falling to 1/e at ±`width`."""
    bell: Floats = np.exp(-np.square(values / width))
    return bell


def along(path: Floats, fractions: Floats) -> Floats:
    """The points (m, d) at `fractions` (m,) of the length of a polyline (n, d)."""
    lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(path[1:] - path[:-1], axis=1))])
    return np.stack([np.interp(fractions * lengths[-1], lengths, axis) for axis in path.T], 1)


def direction(elevation_deg: float, azimuth_deg: float) -> Floats:
    """A (3,) unit vector of head space: (0, 0) is straight ahead, azimuth turns towards +x."""
    elevation, azimuth = np.radians([elevation_deg, azimuth_deg])
    level = np.cos(elevation)
    return np.array([level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)])
