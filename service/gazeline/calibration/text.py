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
from gazeline.calibration.residual import Kernel, Residual
from gazeline.calibration.rows import pack_rows, unpack_rows
from gazeline.calibration.setup import Setup
from gazeline.errors import BadCalibration
from gazeline.geometry.screen import Screen

_PERSON, _SCREEN = struct.Struct("<10f?"), struct.Struct("<7f")
_MEMORY = struct.Struct(f"<???{CAUSES}ef4e")

_OFFSET, _GAIN, _LEAK, _HEAD, _SCALE = (-200, 200), (0.2, 5), (-2, 2), (-4, 4), (0.1, 10)
_CM, _PX, _PLACE, _TILT = (1e-5, 1e4), (1, 1e5), (-1e4, 1e4), (-60, 60)
_PERSON_RANGES = (_OFFSET, _OFFSET, _GAIN, _LEAK, _LEAK, _GAIN, _HEAD, _HEAD, _SCALE, _SCALE)
_SCREEN_RANGES = (_CM, _CM, _PX, _PX, _PLACE, _PLACE, _TILT)
_LENGTHS = (1e-5, math.inf), (1, 1e3), (1, 1e3), (0, 100), (0, 100)
_MEMORY_RANGES = (*[(-FURTHEST, FURTHEST)] * CAUSES, *_LENGTHS)
"""Wider than any fit, and narrow enough that a forged string still gives finite answers."""


def write_calibration(calibration: Calibration) -> str:
    """The string, in format 2."""
    assert calibration.memory, "only a fit is written"
    prior, residual = calibration.memory.prior, calibration.memory.residual
    parts = (
        _pack_physical(calibration.physical, calibration.uncertainty_scale),
        _pack_physical(prior.usual, 1),
        _MEMORY.pack(
            *(prior.size_known, prior.place_known, prior.fitted),
            *calibration.memory.deviations,
            *astuple(residual.kernel)[1:],
        ),
        pack_rows(residual.samples, residual.coefficients_deg),
        calibration.setup.pack(),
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


def _unpack(payload: io.BytesIO, version: int) -> Calibration:
    physical, uncertainty_scale = _unpack_physical(payload)
    if version == 1:
        return Calibration(Setup.unpack(payload.read(), version), physical, uncertainty_scale)
    usual, _ = _unpack_physical(payload)
    size_known, place_known, fitted, *numbers = _MEMORY.unpack(payload.read(_MEMORY.size))
    _within(numbers, _MEMORY_RANGES)
    samples, coefficients_deg = unpack_rows(payload)
    setup = Setup.unpack(payload.read(), version)
    kernel = Kernel(samples.feature_moments()[0], *numbers[CAUSES:])
    residual = Residual(samples, kernel, coefficients_deg)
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


def _within(numbers: list[float], ranges: tuple[tuple[float, float], ...]) -> list[float]:
    if not all(low <= x <= high for x, (low, high) in zip(numbers, ranges, strict=True)):
        raise ValueError("out of range")
    return numbers
