"""`gazeline predict`."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from gazeline.cli import flags
from gazeline.cli.batch import as_ours, for_each
from gazeline.cli.common import Models, given, plain_errors
from gazeline.errors import BadFile, GazelineError
from gazeline.offline.fixations import FixationTable
from gazeline.offline.paths import PHOTOS, VIDEOS, Source, check_outputs, find_sources
from gazeline.offline.records import Csv, JsonLines, Record
from gazeline.offline.saved import calibration_file, load_calibration
from gazeline.settings import Settings


def predict(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(help="Write every frame to this .csv or .jsonl file.")
    ] = None,
    form: Annotated[
        Literal["csv", "jsonl"] | None,
        typer.Option("--format", help="The format, where --out does not name it."),
    ] = None,
    fixations: Annotated[
        Path | None, typer.Option(help="Write the videos' fixations to this CSV file.")
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(help="Save a copy with arrows here. For several files, name a folder."),
    ] = None,
    calibration: Annotated[
        str | None,
        typer.Option(help="A calibration or its file, such as '{folder}/{name}.calibration.json'."),
    ] = None,
    models: Models = None,
    model: flags.Model = None,
    max_faces: flags.MaxFaces = None,
    focal_px: flags.FocalPx = None,
    fov_deg: flags.FovDeg = None,
    principal_px: flags.PrincipalPx = None,
    mirrored: flags.Mirrored = False,
    screen_cm: flags.ScreenCm = None,
    screen_px: flags.ScreenPx = None,
    camera_cm: flags.CameraCm = None,
    eye_corners: flags.EyeCorners = None,
    head_pose: flags.HeadPose = None,
    masks: flags.Masks = False,
    smooth: flags.Smooth = True,
    fixation_deg: flags.FixationDeg = None,
    fixation_ms: flags.FixationMs = None,
) -> None:
    """Find the gaze in photos and videos, without a server."""
    from gazeline.offline.reader import Reader

    with plain_errors(), ExitStack() as files:
        options = flags.options_of(context, but=("calibration",))
        sources = find_sources(paths, PHOTOS | VIDEOS)
        alone = [source.path for source in sources] == paths[:1]
        drawings = _drawings(sources, draw, alone)
        saved = {source: calibration_file(calibration, source) for source in sources}
        inputs = [*(source.path for source in sources), *filter(None, saved.values())]
        check_outputs(filter(None, [out, fixations, *drawings.values()]), inputs)
        kind = _kind(out, form, one_photo=alone and not sources[0].is_video)
        reader = Reader(Settings(**given(models=models)))

        frames = kind(files.enter_context(_create(out)) if out else sys.stdout)
        table = FixationTable(files.enter_context(_create(fixations))) if fixations else None

        def work(source: Source, progress: Callable[[float], None]) -> None:
            try:
                text = load_calibration(path) if (path := saved[source]) else calibration
                own = options.model_copy(update={"calibration": text})
                if drawing := drawings.get(source):
                    drawing.parent.mkdir(parents=True, exist_ok=True)
                for record in reader.records(source, own, drawing, progress):
                    frames.write(record)
                    if table:
                        table.write(record)
            except (GazelineError, OSError) as error:
                frames.write(Record(source.path, error=as_ours(error)))
                raise
            finally:
                if table:
                    table.end_file()

        for_each(sources, work, with_bar=bool(out) or not sys.stdout.isatty())


class _PlainAnswer:
    """The JSON of `POST /gaze`."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, record: Record) -> None:
        if record.answer:
            print(json.dumps(record.answer, indent=2), file=self._file)


def _kind(
    out: Path | None, form: str | None, *, one_photo: bool
) -> type[Csv | JsonLines | _PlainAnswer]:
    if one_photo and not (out or form):
        return _PlainAnswer
    form = form or (out.suffix.lower()[1:] if out else "csv")
    if form not in ("csv", "jsonl"):
        raise BadFile(f"{out} names no format. End it in .csv or .jsonl, or give --format.")
    return Csv if form == "csv" else JsonLines


def _drawings(sources: list[Source], draw: Path | None, alone: bool) -> dict[Source, Path]:
    if draw is None:
        return {}
    if alone and draw.suffix and not draw.is_dir():
        return {sources[0]: draw}
    if draw.suffix.lower() in PHOTOS | VIDEOS:
        raise BadFile("--draw names one file, but there may be several to draw. Name a folder.")
    return {source: source.drawing_in(draw) for source in sources}


def _create(path: Path) -> TextIO:
    if path.suffix.lower() in PHOTOS | VIDEOS:
        raise BadFile(f"A table would overwrite or pose as {path}. End its name in .csv.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
