"""A calibration as the string that callers keep. Later releases must go on reading both formats.

Format 1 is a physical model and a set-up. Format 2 has the memory between the two.
"""

import io
import math
import re
import struct
from dataclasses import astuple, replace

import numpy as np

from gazeline.calibration.encoding import seal, unseal
from gazeline.calibration.model import Calibration, Memory
from gazeline.calibration.physical import CAUSES, FURTHEST, PhysicalModel, Prior
from gazeline.calibration.raw import FEATURES
from gazeline.calibration.residual import Kernel, Residual
from gazeline.calibration.samples import ANGLE, Samples
from gazeline.calibration.setup import Setup
from gazeline.errors import BadCalibration
from gazeline.geometry.arrays import Floats
from gazeline.geometry.screen import Screen

MOST_REMEMBERED = 45
"""As many samples as fit into 4,000 characters."""

_PERSON, _SCREEN = struct.Struct("<10f?"), struct.Struct("<7f")
_MEMORY = struct.Struct(f"<???{CAUSES}ef4efB")
_CENTRE = np.dtype(("<f2", FEATURES))
_ROW = np.dtype(
    [
        ("read_deg", "<f2", 2),
        ("head_deg", "i1", 2),
        ("origin_cm", "<f2", 3),
        ("roll_deg", "<f2"),
        ("features", "i1", FEATURES),
        ("kind", "u1"),
        ("target", "<f2", 2),
        ("weight", "<f2"),
        ("age", "<f2"),
        ("coefficients_deg", "<f2", 2),
    ]
)
_UNKNOWN, _LARGEST_HALF = -128, 60_000

_OFFSET, _GAIN, _LEAK, _HEAD, _SCALE = (-200, 200), (0.2, 5), (-2, 2), (-4, 4), (0.1, 10)
_CM, _PX, _PLACE, _TILT = (1e-5, 1e4), (1, 1e5), (-1e4, 1e4), (-60, 60)
_PERSON_RANGES = (_OFFSET, _OFFSET, _GAIN, _LEAK, _LEAK, _GAIN, _HEAD, _HEAD, _SCALE, _SCALE)
_SCREEN_RANGES = (_CM, _CM, _PX, _PX, _PLACE, _PLACE, _TILT)
_LENGTHS = (1e-5, math.inf), (1, 1e3), (1, 1e3), (0, 100), (0, 100)
_MEMORY_RANGES = (*[(-FURTHEST, FURTHEST)] * CAUSES, *_LENGTHS, (1e-7, 1e4))
"""Wider than any fit, and narrow enough that a forged string still gives finite answers."""


def write_calibration(calibration: Calibration) -> str:
    """The string, in format 2."""
    assert calibration.memory, "only a fit is written"
    prior, residual = calibration.memory.prior, calibration.memory.residual
    rows, centre, step = _pack_rows(residual.samples, residual.coefficients_deg)
    parts = (
        _pack_physical(calibration.physical, calibration.uncertainty_scale),
        _pack_physical(prior.usual, 1),
        _MEMORY.pack(
            *(prior.size_known, prior.place_known, prior.fitted),
            *calibration.memory.deviations,
            *astuple(residual.kernel)[1:],
            *(step, len(rows)),
        ),
        centre.tobytes() + rows.tobytes() + calibration.setup.pack(),
    )
    return seal("gc2", b"".join(parts))


def read_calibration(text: str) -> Calibration:
    """The calibration in a string of either format, or `BadCalibration`."""
    version = int(label[1]) if (label := re.match(r"gc([0-9]{1,3})_", text)) else 1
    if version not in (1, 2):
        raise BadCalibration(
            f"The calibration has format {version}, which this release does not read. "
            "Upgrade gazeline, or calibrate again."
        )
    try:
        return _unpack(io.BytesIO(unseal(f"gc{version}", text)), version)
    except (ValueError, struct.error):
        raise BadCalibration(
            "The calibration is damaged. Send the whole string from POST /calibration, "
            "unchanged, or calibrate again."
        ) from None


def as_stored(samples: Samples) -> Samples:
    """The samples as a string will hold them, so that a fit to them survives the rounding."""
    return _unpack_rows(*_pack_rows(samples, np.zeros(2)))


def _unpack(payload: io.BytesIO, version: int) -> Calibration:
    physical, uncertainty_scale = _unpack_physical(payload)
    if version == 1:
        return Calibration(Setup.unpack(payload.read(), version), physical, uncertainty_scale)
    usual, _ = _unpack_physical(payload)
    size_known, place_known, fitted, *numbers, count = _MEMORY.unpack(payload.read(_MEMORY.size))
    *numbers, step = _within(numbers, _MEMORY_RANGES)
    [centre] = np.frombuffer(payload.read(_CENTRE.itemsize), _CENTRE, 1)
    rows = np.frombuffer(payload.read(count * _ROW.itemsize), _ROW, count)
    setup = Setup.unpack(payload.read(), version)
    if not (
        0 < count <= MOST_REMEMBERED
        and np.isfinite(centre).all()
        and all(np.isfinite(rows[name]).all() for name in _ROW.names or ())
        and min(rows["weight"].min(), rows["origin_cm"][:, 2].min()) > 0
        and rows["age"].min() >= 0
        and rows["kind"].max() <= ANGLE
    ):
        raise ValueError("no such samples")
    samples = _unpack_rows(rows, centre, step)
    kernel = Kernel(Kernel.of(samples).centre, *numbers[CAUSES:])
    residual = Residual(samples, kernel, rows["coefficients_deg"].astype(float))
    prior = Prior(usual, setup.lens_known, size_known, place_known, fitted)
    return Calibration(
        setup, physical, uncertainty_scale, Memory(prior, np.array(numbers[:CAUSES]), residual)
    )


def _pack_physical(model: PhysicalModel, uncertainty_scale: float) -> bytes:
    screen, angles = model.screen, (*model.offset_deg, *model.gains, *model.head_leaks)
    packed = _PERSON.pack(*angles, model.distance_scale, uncertainty_scale, bool(screen))
    if screen:
        packed += _SCREEN.pack(*screen.size_cm, *screen.size_px, *screen.camera_cm, screen.tilt_deg)
    return packed


def _unpack_physical(payload: io.BytesIO) -> tuple[PhysicalModel, float]:
    *numbers, has_screen = _PERSON.unpack(payload.read(_PERSON.size))
    pitch, yaw, a, b, c, d, nod, turn, distance, uncertainty = _within(numbers, _PERSON_RANGES)
    if a * d - b * c < 0.01:
        raise ValueError("no inverse")
    model = PhysicalModel((pitch, yaw), (a, b, c, d), (nod, turn), distance)
    if has_screen:
        numbers = list(_SCREEN.unpack(payload.read(_SCREEN.size)))
        width, height, columns, rows, x, y, tilt = _within(numbers, _SCREEN_RANGES)
        model = replace(model, screen=Screen((width, height), (columns, rows), (x, y), tilt))
    return model, uncertainty


def _pack_rows(samples: Samples, coefficients_deg: Floats) -> tuple[Floats, Floats, float]:
    """The rows, and the centre and the step of their features.

    Both lie on a grid of a power of two, so that storing a row again does not move it.
    """
    known = np.nan_to_num(samples.features)
    middle = Kernel.of(samples).centre
    reach = np.where(np.isnan(samples.features), 0, abs(known - middle)).max()
    step = 2.0 ** math.ceil(math.log2(max(reach / 126, abs(middle).max() / 2000, 1e-6)))
    centre = (np.round(middle / step) * step).astype(_CENTRE.base)
    columns = vars(samples) | {
        "features": np.nan_to_num(np.round((samples.features - centre) / step), nan=_UNKNOWN),
        "head_deg": samples.head_deg.round().clip(-127, 127),
        "coefficients_deg": coefficients_deg,
    }
    rows = np.zeros(len(samples), _ROW)
    for name in _ROW.names or ():
        rows[name] = np.clip(columns[name], -_LARGEST_HALF, _LARGEST_HALF)
    return rows, centre, step


def _unpack_rows(rows: Floats, centre: Floats, step: float) -> Samples:
    columns = {name: rows[name].astype(float) for name in (_ROW.names or ())[:-1]}
    steps = columns["features"]
    return Samples(
        **columns | {"features": np.where(steps == _UNKNOWN, np.nan, centre + steps * step)}
    )


def _within(numbers: list[float], ranges: tuple[tuple[float, float], ...]) -> list[float]:
    if not all(low <= x <= high for x, (low, high) in zip(numbers, ranges, strict=True)):
        raise ValueError("out of range")
    return numbers
