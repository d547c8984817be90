"""`gazeline calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazeline.cli import flags
from gazeline.cli.batch import for_each, say
from gazeline.cli.common import Models, given, plain_errors
from gazeline.errors import BadOption
from gazeline.offline.dots import gather_samples, read_dots
from gazeline.offline.paths import VIDEOS, Source, check_outputs, find_sources
from gazeline.offline.saved import save_calibration
from gazeline.settings import Settings

if TYPE_CHECKING:
    from gazeline.schema.report import Report


def calibrate(
    context: typer.Context,
    clips: Annotated[
        list[Path], typer.Argument(help="Videos of someone looking at dots, or folders of them.")
    ],
    dots: Annotated[
        str, typer.Option(help="A CSV file with the columns start_s, end_s, x_px and y_px.")
    ] = "{folder}/{name}.csv",
    screen_px: Annotated[
        str | None, typer.Option(help="width,height of the screen, for dots in pixels.")
    ] = None,
    screen_cm: Annotated[
        str | None, typer.Option(help="width,height of the screen in cm, if known.")
    ] = None,
    out: Annotated[
        str, typer.Option(help="Where each calibration goes.")
    ] = "{folder}/{name}.calibration.json",
    settle_ms: Annotated[
        float, typer.Option(min=0, help="The time that the eyes get to reach each dot.")
    ] = 500,
    models: Models = None,
    camera_cm: flags.CameraCm = None,
    model: flags.Model = None,
    focal_px: flags.FocalPx = None,
    fov_deg: flags.FovDeg = None,
    principal_px: flags.PrincipalPx = None,
    mirrored: flags.Mirrored = False,
    eye_corners: flags.EyeCorners = None,
    head_pose: flags.HeadPose = None,
) -> None:
    """Make a calibration from each clip, given when each dot showed where."""
    from gazeline.offline.reader import Reader

    with plain_errors():
        screen = given(screen_px=screen_px, screen_cm=screen_cm, camera_cm=camera_cm)
        options = flags.options_of(context, but=tuple(screen))
        sources = find_sources(clips, VIDEOS)
        inputs = [path for source in sources for path in (source.path, source.fill(dots))]
        check_outputs([source.fill(out) for source in sources], inputs)
        settings = Settings(**given(models=models))
        reader = Reader(settings)

        def work(source: Source, progress: Callable[[float], None]) -> None:
            shown = read_dots(source.fill(dots))
            if "x_px" in shown[0].target and not screen_px:
                raise BadOption("Dots in pixels need the screen's size: add --screen-px 1920,1080.")
            answers = reader.track(source.path, options, None, progress)
            samples = gather_samples(shown, answers, settle_ms, settings.max_calibration_samples)
            report = reader.pipeline.calibrate({"samples": samples, **screen})
            save_calibration(source.fill(out), report)
            say(f"{source.fill(out)}: {_summary(report)}")
            print(report["calibration"])

        for_each(sources, work)


def _summary(report: "Report") -> str:
    seen = sum(target["samples"] > 0 for target in report["targets"])
    summary = f"{seen} of {len(report['targets'])} dots, {report['samples']} frames"
    if report["error_deg"] is not None:
        summary += f", error {report['error_deg']:.1f} degrees"
    if report["error_px"] is not None:
        summary += f" ({report['error_px']:.0f} px)"
    return summary
