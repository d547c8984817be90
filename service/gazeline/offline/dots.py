"""Calibration samples from a recorded clip and a table of when each dot showed where."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from gazeline.errors import BadTable
from gazeline.offline.table import Line, read_table
from gazeline.schema.answer import TrackedAnswer

_TARGETS = {("x_px", "y_px"): 100_000, ("x_cm", "y_cm"): 1000, ("pitch_deg", "yaw_deg"): 90}
_LONGEST_S = 86_400
_MOST_SAMPLES_A_DOT = 15


@dataclass(frozen=True)
class Dot:
    """A target, and when it showed by the clip's clock."""

    start_ms: float
    end_ms: float
    target: dict[str, float]
    line: Line


def read_dots(path: Path) -> list[Dot]:
    """In order of time. Without an end a dot lasts until the next; the last, as the shortest."""
    lines = read_table(path, "start_s", "start_ms")
    if not lines:
        raise BadTable(f"{path} lists no dot below its header.")
    starts = sorted(((_time_ms(line, "start"), line) for line in lines), key=lambda pair: pair[0])
    gaps_ms = [after - before for (before, _), (after, _) in pairwise(starts)]
    gaps_ms.append(min(gaps_ms, default=math.inf))
    dots = []
    for (start_ms, line), gap_ms in zip(starts, gaps_ms, strict=True):
        has_end = line.cells.get("end_s") or line.cells.get("end_ms")
        end_ms = _time_ms(line, "end") if has_end else start_ms + gap_ms
        if end_ms <= start_ms:
            raise line.fault("the dot ends as it starts, or before: check the times")
        dots.append(Dot(start_ms, end_ms, _target(line), line))
    for before, after in pairwise(dots):
        if after.start_ms < (before.start_ms + before.end_ms) / 2:
            raise after.line.fault("this dot starts while another shows: check the times")
    return dots


def gather_samples(
    dots: list[Dot], answers: Iterable[TrackedAnswer], settle_ms: float, most: int
) -> list[dict[str, object]]:
    """Frames spread over each dot's time, once the eyes have had `settle_ms` to reach it."""
    faces: list[list[object]] = [[] for _ in dots]
    t_ms = 0.0
    for answer in answers:
        if (t_ms := answer["t_ms"]) >= dots[-1].end_ms:
            break
        showing = sum(dot.start_ms <= t_ms for dot in dots) - 1
        if showing >= 0 and dots[showing].start_ms + settle_ms <= t_ms < dots[showing].end_ms:
            faces[showing].append(answer["faces"][0] if answer["faces"] else None)

    samples: list[dict[str, object]] = []
    for dot, seen in zip(dots, faces, strict=True):
        if not seen and dot.start_ms + settle_ms > t_ms:
            raise dot.line.fault(
                f"the clip ends at {t_ms / 1000:g} s, before this dot is looked at: "
                "count times from the clip's start, in the unit that the header names"
            )
        if not seen:
            raise dot.line.fault(
                f"no frame shows this dot after its first {settle_ms:g} ms: "
                "check the unit of the times, or lower --settle-ms"
            )
        step = math.ceil(len(seen) / max(min(_MOST_SAMPLES_A_DOT, most // len(dots)), 1))
        samples += [{"face": face, "target": dot.target} for face in seen[::step]]
    return samples


def _time_ms(line: Line, name: str) -> float:
    if line.cells.get(f"{name}_ms") or f"{name}_s" not in line.cells:
        return line.number(f"{name}_ms", 1000 * _LONGEST_S, thousands_to=math.inf)
    return 1000 * line.number(f"{name}_s", _LONGEST_S, thousands_to=0)


def _target(line: Line) -> dict[str, float]:
    for columns, limit in _TARGETS.items():
        if all(column in line.cells for column in columns):
            return {column: line.number(column, limit) for column in columns}
    choices = ", or ".join(" and ".join(columns) for columns in _TARGETS)
    raise line.fault(f"the header names no target: it needs the columns {choices}")
