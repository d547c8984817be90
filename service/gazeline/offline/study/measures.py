"""Fixations, blinks and looks at areas of interest, by trial. All times are the video's."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gazeline.geometry.screen import Pair
from gazeline.offline.study.design import Area, Trial
from gazeline.offline.study.samples import Sample

Row = dict[str, object]


@dataclass(frozen=True)
class Fixation:
    """`pixel` is its centroid on the screen."""

    number: int
    start_ms: float
    end_ms: float
    pixel: Pair
    trial: Trial | None

    @property
    def duration_ms(self) -> float:
        return self.end_ms - self.start_ms


def fixations_of(
    samples: Sequence[Sample], trials: Sequence[Trial], least_ms: float
) -> list[Fixation]:
    """One that runs over a trial's edge is cut there, and keeps the parts of `least_ms` or more."""
    last = {each.fixation[0]: (each.fixation, each.end_ms) for each in samples if each.fixation}
    fixations = []
    for (number, start_ms, pixel), end_ms in last.values():
        parts = [
            Fixation(number, max(start_ms, trial.start_ms), min(end_ms, trial.end_ms), pixel, trial)
            for trial in trials
            if trial.start_ms < end_ms and start_ms < trial.end_ms
        ]
        parts = [part for part in parts if part.duration_ms >= least_ms]
        fixations += parts or [Fixation(number, start_ms, end_ms, pixel, None)]
    return fixations


def blinks_of(samples: Sequence[Sample]) -> Iterator[tuple[float, float]]:
    """Each blink's start and end. An incomplete one is reported at its end, and dated back."""
    times_ms = [sample.t_ms for sample in samples]
    for open_ms, run in groupby(samples, lambda sample: sample.blink_start_ms):
        if open_ms is not None:
            blink = list(run)
            first = min(bisect_right(times_ms, open_ms), len(samples) - 1)
            yield min(times_ms[first], blink[0].t_ms), blink[-1].end_ms


def look_at(
    area: Area, trial: Trial, fixations: Sequence[Fixation], samples: Sequence[Sample]
) -> Row:
    """The measures of one area, from the trial's own fixations and samples."""
    inside = [area.holds(*trial.on_stimulus(*fixation.pixel)) for fixation in fixations]
    looks = [fixation for fixation, is_in in zip(fixations, inside, strict=True) if is_in]
    visits = sum(is_in for is_in, _ in groupby(inside))
    gaze_ms = sum(
        min(each.end_ms, trial.end_ms) - each.t_ms
        for each in samples
        if each.pixel and area.holds(*trial.on_stimulus(*each.pixel))
    )
    return {
        "dwell_ms": round(sum(look.duration_ms for look in looks), 1),
        "fixations": len(looks),
        "time_to_first_fixation_ms": (
            round(looks[0].start_ms - trial.start_ms, 1) if looks else None
        ),
        "revisits": max(visits - 1, 0),
        "unsmoothed_gaze_ms": round(gaze_ms, 1),
    }
