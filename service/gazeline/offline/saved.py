"""Calibrations in files."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from gazeline.calibration.errors import BadCalibration
from gazeline.offline.paths import Source

if TYPE_CHECKING:
    from gazeline.schema.report import Report

_STRING = re.compile(r"gc\d+_[\w-]+", re.ASCII)


def save_calibration(path: Path, report: "Report") -> None:
    """The whole report, so that its errors stay with the string."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


def calibration_file(flag: str | None, source: Source) -> Path | None:
    """The file that `--calibration` names for this source, unless it is the string itself."""
    return None if flag is None or _STRING.fullmatch(flag) else source.fill(flag)


def load_calibration(path: Path) -> str:
    """The string in a saved report, or in any text."""
    if not (found := _STRING.search(path.read_text(encoding="utf-8", errors="replace"))):
        raise BadCalibration(f"{path} holds no calibration. Make one with `gazeline calibrate`.")
    return found[0]
