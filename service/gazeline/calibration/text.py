"""A calibration as the string that callers keep. Later releases must go on reading format 1."""

import re
import struct

from gazeline.calibration.correction import Calibration
from gazeline.calibration.envelope import seal, unseal
from gazeline.calibration.errors import BadCalibration
from gazeline.calibration.setup import Setup
from gazeline.geometry.screen import Screen

_LABEL = "gc1"
_PERSON = struct.Struct("<10f?")
_SCREEN = struct.Struct("<7f")

_OFFSET, _GAIN, _LEAK, _HEAD, _SCALE = (-60, 60), (0.3, 3), (-0.25, 0.25), (-2, 2), (0.1, 10)
_CM, _PX, _PLACE, _TILT = (1e-5, 1e4), (1, 1e5), (-1e4, 1e4), (-45, 45)
_PERSON_RANGES = (_OFFSET, _OFFSET, _GAIN, _LEAK, _LEAK, _GAIN, _HEAD, _HEAD, _SCALE, _SCALE)
_SCREEN_RANGES = (_CM, _CM, _PX, _PX, _PLACE, _PLACE, _TILT)
"""Wider than any fit, and narrow enough that a forged string still gives finite answers."""


def write_calibration(calibration: Calibration) -> str:
    """The string."""
    screen, scales = calibration.screen, (calibration.distance_scale, calibration.uncertainty_scale)
    angles = (*calibration.offset_deg, *calibration.gains, *calibration.head_leaks)
    payload = _PERSON.pack(*angles, *scales, bool(screen))
    if screen:
        payload += _SCREEN.pack(
            *screen.size_cm, *screen.size_px, *screen.camera_cm, screen.tilt_deg
        )
    return seal(_LABEL, payload + calibration.setup.pack())


def read_calibration(text: str) -> Calibration:
    """The inverse of `write_calibration`, or `BadCalibration`."""
    if (label := re.match(r"gc(\d{1,3})(?=_)", text)) and label[0] != _LABEL:
        raise BadCalibration(
            f"The calibration has format {label[1]}, which this release does not read. "
            "Upgrade gazeline, or calibrate again."
        )
    try:
        return _unpack(unseal(_LABEL, text))
    except (ValueError, struct.error):
        raise BadCalibration(
            "The calibration is damaged. Send the whole string from POST /calibration, "
            "unchanged, or calibrate again."
        ) from None


def _unpack(payload: bytes) -> Calibration:
    *numbers, has_screen = _PERSON.unpack_from(payload)
    pitch, yaw, a, b, c, d, nod, turn, distance, uncertainty = _within(numbers, _PERSON_RANGES)
    screen, rest = None, payload[_PERSON.size :]
    if has_screen:
        numbers, rest = list(_SCREEN.unpack_from(rest)), rest[_SCREEN.size :]
        width, height, columns, rows, x, y, tilt = _within(numbers, _SCREEN_RANGES)
        screen = Screen((width, height), (columns, rows), (x, y), tilt)
    setup = Setup.unpack(rest)
    return Calibration(
        setup, (pitch, yaw), (a, b, c, d), (nod, turn), distance, uncertainty, screen
    )


def _within(numbers: list[float], ranges: tuple[tuple[float, float], ...]) -> list[float]:
    if not all(low <= x <= high for x, (low, high) in zip(numbers, ranges, strict=True)):
        raise ValueError("out of range")
    return numbers
