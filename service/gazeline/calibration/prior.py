"""What is believed of each cause before any sample: the fit falls back on this."""

import math
from dataclasses import dataclass

from gazeline.calibration.correction import Calibration
from gazeline.calibration.request import CalibrationRequest
from gazeline.calibration.setup import Setup
from gazeline.geometry.arrays import Floats
from gazeline.geometry.screen import Screen

CAUSES = 13
FURTHEST = 4.0
"""No cause strays more standard deviations than this from what is usual."""

_USUAL_DIAGONAL_CM = 40.0
_GAIN_IN_HEAD = 0.8
"""A gain mostly scales the eye's turn in its socket, so what it loses goes to the head's turn."""

# Standard deviations. Those of gains and scales are of their logarithms.
_OFFSET_DEG = 10.0  # about twice a person's, so that one target is taken at its word
_GAIN = 0.12
_HEAD_LEAK = 0.1
_LEAK = 0.04  # of pitch into yaw, and back
_DISTANCE_KNOWN_LENS, _DISTANCE_GUESSED_LENS = 0.06, 0.2
_SIZE_UNKNOWN = 0.45  # from a phone to a television
_PLACE_GIVEN_CM, _PLACE_UNKNOWN_CM = 0.3, 3.0
_TILT_DEG = 5.0


@dataclass(frozen=True)
class Prior:
    """Turns deviations from the usual, (CAUSES,) in standard deviations, into a calibration."""

    setup: Setup
    request: CalibrationRequest
    has_screen: bool

    def calibration(self, deviations: Floats) -> Calibration:
        """All zeros give the calibration that changes nothing."""
        pitch, yaw, a, b, c, d, nod, turn, distance, *screen = deviations.tolist()
        pitch_gain, yaw_gain = math.exp(a * _GAIN), math.exp(d * _GAIN)
        spread = _DISTANCE_KNOWN_LENS if self.setup.lens_known else _DISTANCE_GUESSED_LENS
        return Calibration(
            self.setup,
            offset_deg=(pitch * _OFFSET_DEG, yaw * _OFFSET_DEG),
            gains=(pitch_gain, b * _LEAK, c * _LEAK, yaw_gain),
            head_leaks=(
                _GAIN_IN_HEAD * (1 - pitch_gain) + nod * _HEAD_LEAK,
                _GAIN_IN_HEAD * (1 - yaw_gain) + turn * _HEAD_LEAK,
            ),
            distance_scale=math.exp(distance * spread),
            screen=self._screen(*screen),
        )

    def _screen(self, size: float, right: float, down: float, tilt: float) -> Screen | None:
        request = self.request
        if not (self.has_screen and (size_px := request.screen_px)):
            return None
        pixel_cm = _USUAL_DIAGONAL_CM * math.exp(size * _SIZE_UNKNOWN) / math.hypot(*size_px)
        size_cm = request.screen_cm or (size_px[0] * pixel_cm, size_px[1] * pixel_cm)
        x, y = Screen.given(size_cm, size_px, request.camera_cm).camera_cm
        spread_cm = _PLACE_GIVEN_CM if request.camera_cm else _PLACE_UNKNOWN_CM
        camera_cm = x + right * spread_cm, y + down * spread_cm
        return Screen(size_cm, size_px, camera_cm, tilt * _TILT_DEG)
