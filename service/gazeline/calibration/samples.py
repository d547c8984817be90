"""The samples of a request as arrays, for the fit."""

import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazeline.calibration.correction import Calibration
from gazeline.calibration.errors import BadSamples, CalibrationFailed, CalibrationMismatch
from gazeline.calibration.reading import Reading, read_raw
from gazeline.calibration.request import AngleTarget, CalibrationRequest, PixelTarget, Target
from gazeline.calibration.setup import Setup
from gazeline.geometry.arrays import Floats
from gazeline.geometry.directions import vector_from_angles
from gazeline.inference.repository import Repository


@dataclass(frozen=True)
class Samples:
    """The n samples that have a gaze. Angles are pitch and yaw in each one's facing frame.

    Attributes:
        positions: where each stood in the request.
        targets: the request's distinct targets, in order.
        groups: (n,), each sample's index into `targets`.
    """

    setup: Setup
    positions: list[int]
    readings: list[Reading]
    targets: list[Target]
    groups: Floats

    @cached_property
    def read_deg(self) -> Floats:
        """(n, 2), as the model read them."""
        return self._angles(np.array([reading.ray.direction for reading in self.readings]))

    @cached_property
    def head_deg(self) -> Floats:
        """(n, 2), where the face pointed."""
        return self._angles(np.array([reading.nose for reading in self.readings]))

    @cached_property
    def uncertainty_deg(self) -> Floats:
        """(n,), the errors that the model expected."""
        return np.array([reading.ray.uncertainty_deg for reading in self.readings])

    @cached_property
    def on_screen(self) -> Floats:
        """(n,), true where the target is a pixel."""
        return np.array([isinstance(target, PixelTarget) for target in self.targets])[self.groups]

    def to_targets(self, calibration: Calibration) -> Floats:
        """Vectors (n, 3) from the eyes to the targets, where `calibration` puts both."""
        targets = self._places[:, :3]
        if screen := calibration.screen:
            targets = np.where(self.on_screen[:, None], screen.in_camera(targets[:, :2]), targets)
        origins_cm = self._origins_cm * calibration.distance_scale
        vectors: Floats = targets - self._places[:, 3:] * origins_cm
        return vectors

    def true_deg(self, calibration: Calibration) -> Floats:
        """(n, 2), the angles of `to_targets`."""
        return self._angles(self.to_targets(calibration))

    def misses_deg(self, calibration: Calibration) -> Floats:
        """(n, 2), what the model read, less what `calibration` expects it to read."""
        expected = self.true_deg(calibration) @ np.reshape(calibration.gains, (2, 2)).T
        expected += self.head_deg * calibration.head_leaks
        misses: Floats = self.read_deg - expected - calibration.offset_deg
        return misses

    def _angles(self, vectors: Floats) -> Floats:
        x, y, z = np.einsum("nij,nj->in", self._facing_from_camera, vectors)
        return np.degrees([np.arctan2(-y, np.hypot(x, z)), np.arctan2(-x, -z)]).T

    @cached_property
    def _facing_from_camera(self) -> Floats:
        return np.array([reading.facing_from_camera for reading in self.readings])

    @cached_property
    def _origins_cm(self) -> Floats:
        return np.array([reading.ray.origin_cm for reading in self.readings])

    @cached_property
    def _places(self) -> Floats:
        return np.array([_place(target) for target in self.targets])[self.groups]


def gather(request: CalibrationRequest, repository: Repository) -> Samples:
    """The usable samples, which must share one set-up and come from weights that are served."""
    read = {
        position: _read(position, sample.face.raw)
        for position, sample in enumerate(request.samples)
        if sample.face and sample.face.raw is not None
    }
    if not read:
        raise CalibrationFailed("No sample has a gaze. Take them with the eyes open and in view.")
    _, setup = read[min(read)]
    if all(
        each.fingerprint != setup.fingerprint for each in repository.models.get(setup.model, ())
    ):
        raise CalibrationMismatch(
            f"The samples come from {setup.model!r} weights of fingerprint {setup.fingerprint!r}, "
            "which are not served here. Take new samples."
        )
    for position, (_, other) in read.items():
        if differences := other.differences(setup):
            raise CalibrationMismatch(
                f"Unlike the first, sample {position} was taken with {differences}. "
                "Take all samples with one set-up."
            )
    targets = list(dict.fromkeys(sample.target for sample in request.samples))
    group_of = {target: group for group, target in enumerate(targets)}
    groups = np.array([group_of[request.samples[position].target] for position in read])
    return Samples(setup, list(read), [reading for reading, _ in read.values()], targets, groups)


def _read(position: int, raw: str) -> tuple[Reading, Setup]:
    try:
        return read_raw(raw)
    except (ValueError, struct.error):
        raise BadSamples(
            f"samples.{position}.face.raw is damaged. Send each face as it was returned."
        ) from None


def _place(target: Target) -> list[float]:
    """Homogeneous, so that a direction is a point at infinity. A pixel awaits its screen."""
    if isinstance(target, AngleTarget):
        return [*vector_from_angles(target.pitch_deg, target.yaw_deg), 0]
    if isinstance(target, PixelTarget):
        return [target.x_px, target.y_px, 0, 1]
    return [-target.x_cm, -target.y_cm, 0, 1]
