"""The samples that a calibration remembers, in as few bytes as will do."""

import io

import numpy as np

from gazeline.calibration.raw import FEATURES
from gazeline.calibration.samples import ANGLE, Samples
from gazeline.geometry.arrays import Floats

MOST_REMEMBERED = 60
"""As many as fit into a string of 4,000 characters."""

_GRID = np.dtype([("centre", "<f2", FEATURES), ("log_step", "i1", FEATURES), ("rows", "u1")])
"""Each feature is kept in four bits, as -7 to 7 steps from its centre, or as unknown."""

_ROW = np.dtype(
    [
        ("read_deg", "<f2", 2),
        ("head_deg", "i1", 2),
        ("origin_cm", "<f2", 3),
        ("roll_deg", "<f2"),
        ("features", "u1", FEATURES // 2),
        ("kind", "u1"),
        ("target", "<f2", 2),
        ("weight", "<f2"),
        ("age", "<f2"),
        ("coefficients_deg", "<f2", 2),
    ]
)
_COLUMNS = _ROW.names or ()
_UNKNOWN, _MIDDLE = 0, 8
_STEP_DEVIATIONS = 0.5
_LOG_STEPS = (-20, 12)
_LARGEST_HALF = 60_000


def pack_rows(samples: Samples, coefficients_deg: Floats) -> bytes:
    """The grid is of powers of two, so that storing a row again does not move it."""
    mean, variance = samples.feature_moments()
    step = np.maximum(_STEP_DEVIATIONS * np.sqrt(variance), abs(mean) / 1000 + 1e-9)
    log_step = np.log2(step).round().clip(*_LOG_STEPS)
    centre = np.round(mean / 2**log_step) * 2**log_step
    grid = np.array((centre.clip(-_LARGEST_HALF, _LARGEST_HALF), log_step, len(samples)), _GRID)
    steps = np.round((samples.features - grid["centre"]) / 2**log_step).clip(-7, 7)
    codes = np.nan_to_num(steps + _MIDDLE, nan=_UNKNOWN)
    columns = vars(samples) | {
        "features": 16 * codes[:, ::2] + codes[:, 1::2],
        "head_deg": samples.head_deg.round().clip(-127, 127),
        "coefficients_deg": coefficients_deg,
    }
    rows = np.zeros(len(samples), _ROW)
    for name in _COLUMNS:
        rows[name] = np.clip(columns[name], -_LARGEST_HALF, _LARGEST_HALF)
    return grid.tobytes() + rows.tobytes()


def unpack_rows(payload: io.BytesIO) -> tuple[Samples, Floats]:
    """The inverse of `pack_rows`. Raises `ValueError`."""
    [grid] = np.frombuffer(payload.read(_GRID.itemsize), _GRID, 1)
    count = int(grid["rows"])
    rows = np.frombuffer(payload.read(count * _ROW.itemsize), _ROW, count)
    columns = {name: rows[name].astype(float) for name in _COLUMNS}
    if not (
        0 < count <= MOST_REMEMBERED
        and all(np.isfinite(column).all() for column in (grid["centre"], *columns.values()))
        and grid["log_step"].max() <= _LOG_STEPS[1]
        and min(rows["weight"].min(), rows["origin_cm"][:, 2].min()) > 0
        and rows["age"].min() >= 0
        and rows["kind"].max() <= ANGLE
    ):
        raise ValueError("no such samples")
    codes = np.stack(np.divmod(columns["features"], 16), -1).reshape(count, FEATURES)
    features = grid["centre"] + (codes - _MIDDLE) * 2.0 ** grid["log_step"]
    columns["features"] = np.where(codes == _UNKNOWN, np.nan, features)
    coefficients_deg = columns.pop("coefficients_deg")
    return Samples(**columns), coefficients_deg


def as_stored(samples: Samples) -> Samples:
    """The samples as a string will hold them, so that a fit to them survives the rounding."""
    return unpack_rows(io.BytesIO(pack_rows(samples, np.zeros(2))))[0]
