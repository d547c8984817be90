"""The options of the API as flags."""

from typing import Annotated, Any

import typer

from gazeline.cli.common import given
from gazeline.schema.options import TrackingOptions, parse_as


def _flag(name: str, *spellings: str) -> Any:
    meaning = TrackingOptions.model_fields[name].description
    return typer.Option(*spellings, help=meaning, rich_help_panel="Options of the API")


Model = Annotated[str | None, _flag("model")]
MaxFaces = Annotated[int | None, _flag("max_faces")]
FocalPx = Annotated[float | None, _flag("focal_px")]
FovDeg = Annotated[float | None, _flag("fov_deg")]
PrincipalPx = Annotated[str | None, _flag("principal_px")]
Mirrored = Annotated[bool, _flag("mirrored", "--mirrored")]
ScreenCm = Annotated[str | None, _flag("screen_cm")]
ScreenPx = Annotated[str | None, _flag("screen_px")]
CameraCm = Annotated[str | None, _flag("camera_cm")]
EyeCorners = Annotated[str | None, _flag("eye_corners")]
HeadPose = Annotated[str | None, _flag("head_pose")]
Masks = Annotated[bool, _flag("masks", "--masks")]
Smooth = Annotated[bool, _flag("smooth")]
FixationDeg = Annotated[float | None, _flag("fixation_deg")]
FixationMs = Annotated[float | None, _flag("fixation_ms")]


def options_of(context: typer.Context, *, but: tuple[str, ...]) -> TrackingOptions:
    """The options among a command's flags, or `BadOption`."""
    names = context.params.keys() & TrackingOptions.model_fields.keys() - {*but}
    return parse_as(TrackingOptions, given(**{name: context.params[name] for name in names}))
