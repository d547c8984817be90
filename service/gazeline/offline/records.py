"""What was found in each frame of a file, and the two ways to write that down."""

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from gazeline.errors import GazelineError
from gazeline.schema.answer import Answer, TrackedAnswer

_FACE_COLUMNS = {
    "face": "id",
    "screen_x_px": "screen.x_px",
    "screen_y_px": "screen.y_px",
    "on_screen": "screen.inside",
    "x_cm": "point.x_cm",
    "y_cm": "point.y_cm",
    "pitch_deg": "gaze.pitch_deg",
    "yaw_deg": "gaze.yaw_deg",
    "uncertainty_deg": "gaze.uncertainty_deg",
    "calibrated": "calibrated",
    "fixation": "fixation.id",
    "blink_ms": "blink.duration_ms",
    "left_openness": "eyes.left.openness",
    "right_openness": "eyes.right.openness",
    "head_pitch_deg": "head.pitch_deg",
    "head_yaw_deg": "head.yaw_deg",
    "head_roll_deg": "head.roll_deg",
    "origin_x_cm": "gaze.origin_cm.0",
    "origin_y_cm": "gaze.origin_cm.1",
    "origin_z_cm": "gaze.origin_cm.2",
    "box_x_px": "box.x",
    "box_y_px": "box.y",
    "box_width_px": "box.width",
    "box_height_px": "box.height",
    "confidence": "confidence",
}


@dataclass(frozen=True)
class Record:
    """A frame's answer, or the error that ended a file."""

    file: Path
    frame: int | None = None
    answer: Answer | TrackedAnswer | None = None
    error: GazelineError | None = None

    @property
    def faces(self) -> list[Mapping[str, Any]]:
        return list(self.answer["faces"]) if self.answer else []

    @property
    def status(self) -> str:
        """`error`, `no_face`, or the first face's."""
        if self.error:
            return "error"
        return _status(self.faces[0]) if self.faces else "no_face"


class JsonLines:
    """A line for each frame, with the whole answer."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, record: Record) -> None:
        line: dict[str, object] = {"file": str(record.file), "frame": record.frame}
        line |= {"status": record.status, **(record.answer or {})}
        if record.error:
            line["error"] = {"code": record.error.code, "detail": str(record.error)}
        print(json.dumps(line, separators=(",", ":")), file=self._file)


class Csv:
    """A row for each face in each frame, and one for a frame without any."""

    def __init__(self, file: TextIO) -> None:
        columns = ["file", "frame", "t_ms", "status", *_FACE_COLUMNS, "error"]
        self._writer = csv.DictWriter(file, columns, lineterminator="\n")
        self._writer.writeheader()

    def write(self, record: Record) -> None:
        self._writer.writerows(_rows(record))


def file_cell(path: Path) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    text = str(path)
    return f"./{text}" if text[0] in "=+-@" or text[0].isspace() else text


def pick(value: Any, keys: str) -> object:
    """The part at keys such as `gaze.origin_cm.0`, or None. True and false are 1 and 0."""
    for key in keys.split("."):
        if value is not None:
            value = value[int(key)] if isinstance(value, list) else value.get(key)
    return int(value) if isinstance(value, bool) else value


def _rows(record: Record) -> Iterator[dict[str, object]]:
    t_ms = pick(record.answer, "t_ms")
    row = {"file": file_cell(record.file), "frame": record.frame, "t_ms": t_ms}
    if not record.faces:
        yield row | {"status": record.status, "error": record.error and record.error.code}
    for number, face in enumerate(record.faces, 1):
        cells = {column: pick(face, keys) for column, keys in _FACE_COLUMNS.items()}
        yield row | cells | {"status": _status(face), "face": face.get("id", number)}


def _status(face: Mapping[str, Any]) -> str:
    return "ok" if face["gaze"] else "eyes_closed"
