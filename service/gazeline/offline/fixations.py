"""The table of fixations."""

import csv
from typing import TextIO

from gazeline.offline.records import Record, file_cell, pick

_COLUMNS = {
    "face": "id",
    "fixation": "fixation.id",
    "start_ms": "fixation.start_ms",
    "duration_ms": "fixation.duration_ms",
    "screen_x_px": "fixation.screen.x_px",
    "screen_y_px": "fixation.screen.y_px",
    "on_screen": "fixation.screen.inside",
    "x_cm": "fixation.point.x_cm",
    "y_cm": "fixation.point.y_cm",
    "calibrated": "calibrated",
}


class FixationTable:
    """A row for each fixation, as it stood in its last frame with a gaze."""

    def __init__(self, file: TextIO) -> None:
        self._writer = csv.DictWriter(file, ["file", *_COLUMNS], lineterminator="\n")
        self._writer.writeheader()
        self._rows: dict[tuple[int, int], dict[str, object]] = {}

    def write(self, record: Record) -> None:
        """The rows wait for `end_file`, since a fixation may go on."""
        for face in record.faces:
            if face["gaze"] and (fixation := face.get("fixation")):
                cells = {column: pick(face, keys) for column, keys in _COLUMNS.items()}
                self._rows[face["id"], fixation["id"]] = {"file": file_cell(record.file), **cells}

    def end_file(self) -> None:
        """Call this after each file's last record."""
        self._writer.writerows(self._rows.values())
        self._rows.clear()
