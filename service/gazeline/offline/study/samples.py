"""A stored track under a calibration, with the smoothing, blinks and fixations of a stream."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gazeline.calibration.model import Calibration
from gazeline.calibration.raw import Raw, read_raw
from gazeline.geometry.ray import Ray
from gazeline.geometry.screen import Pair, Screen
from gazeline.models.estimate import Eye
from gazeline.offline.track import Track, UserFrame
from gazeline.schema.options import TrackingOptions
from gazeline.tracking.history import History

_LONGEST_FRAMES, _LONGEST_MS = 3, 100
"""After a gap of over this many usual frames, and this long, frames are missing."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One frame's gaze. It stands for the time from `t_ms` to `end_ms`.

    Attributes:
        pixel: without smoothing.
        fixation: its number, when it began, and its centroid so far.
        closed_ms: in a blink, when that began.
    """

    frame: UserFrame
    t_ms: float
    end_ms: float
    origin_cm: tuple[float, ...] | None = None
    pixel: Pair | None = None
    smoothed: Pair | None = None
    held: bool = False
    fixation: tuple[int, float, Pair] | None = None
    closed_ms: float | None = None
    moved: bool = False

    @property
    def status(self) -> str:
        """The frame's, or `looking_away` for a gaze that never meets the screen's plane."""
        return "looking_away" if self.frame.raw and not self.pixel else self.frame.status

    @property
    def advice(self) -> list[str]:
        return [*self.frame.advice, *["moved_since_calibration"] * self.moved]


@dataclass(frozen=True, slots=True)
class _Eyes:
    right: Eye
    left: Eye
    ray: Ray | None


def usual_frame_ms(track: Track) -> float:
    """The median time between frames."""
    steps_ms = np.diff([frame.t_ms for frame in track.frames])
    return float(np.median(steps_ms[steps_ms > 0])) if steps_ms.any() else 1000 / 30


def samples_of(
    track: Track, calibration: Calibration, screen: Screen, options: TrackingOptions
) -> Iterator[Sample]:
    """One for each frame."""
    history, usual_ms = History(), usual_frame_ms(track)
    longest_ms = max(_LONGEST_FRAMES * usual_ms, _LONGEST_MS)
    next_times_ms = [*(frame.t_ms for frame in track.frames[1:]), np.inf]
    for frame, next_ms in zip(track.frames, next_times_ms, strict=True):
        t_ms = frame.t_ms
        end_ms = next_ms if next_ms - t_ms <= longest_ms else t_ms + usual_ms
        if not frame.eyes:
            yield Sample(frame, t_ms, end_ms)
            continue
        raw, ray, moved = None, None, False
        if frame.raw:
            raw, setup = read_raw(frame.raw)
            calibration.check(setup)
            ray, moved = calibration.correct(raw)
        history = history.step(t_ms, _eyes(frame, raw), ray, options)
        if not (ray and history.ray and history.dwell):
            yield Sample(frame, t_ms, end_ms, closed_ms=history.closed_ms)
            continue
        centroid = screen.pixel_of(history.dwell.centroid) if history.fixating else None
        yield Sample(
            frame,
            t_ms,
            end_ms,
            tuple(ray.origin_cm.tolist()),
            screen.pixel_of(ray),
            screen.pixel_of(history.ray),
            history.held,
            (history.fixations, history.dwell.start_ms, centroid) if centroid else None,
            history.closed_ms,
            moved,
        )


def _eyes(frame: UserFrame, raw: Raw | None) -> _Eyes:
    right, left = (
        Eye(state, openness, replace(raw.ray, direction=np.array(own)) if raw and own else None)
        for state, openness, own in frame.eyes
    )
    return _Eyes(right, left, raw.ray if raw else None)
