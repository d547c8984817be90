"""The table of fixations."""

from gazeline.offline.records import Record, csv_text, file_cell, pick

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
COLUMNS = ["file", *_COLUMNS]


class FixationTable:
    """One file's fixations, each as it stood in its last frame with a gaze."""

    def __init__(self) -> None:
        self._rows: dict[tuple[int, int], list[object]] = {}

    def add(self, record: Record) -> None:
        for face in record.faces:
            if face["gaze"] and (fixation := face.get("fixation")):
                cells = (pick(face, keys) for keys in _COLUMNS.values())
                self._rows[face["id"], fixation["id"]] = [file_cell(record.file), *cells]

    def take_ended(self, record: Record | None = None) -> str:
        """The rows of those that cannot go on after this frame, or else of all, as CSV."""
        going_on = (
            {face["id"]: face["fixation"] for face in record.faces if "id" in face}
            if record
            else {}
        )
        ended = [
            (face, fixation)
            for face, fixation in self._rows
            if not record or (face in going_on and pick(going_on[face], "id") != fixation)
        ]
        return csv_text(self._rows.pop(key) for key in ended)
