"""The parts of the OpenAPI document that FastAPI cannot infer, as `/gaze` parses by itself."""

from collections import defaultdict
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, TypeAdapter

from gazeline import errors
from gazeline.errors import BadCalibration, CalibrationMismatch
from gazeline.schema.answer import Answer
from gazeline.schema.options import Options
from gazeline.server.access import OPEN_PATHS
from gazeline.server.problems import MEDIA_TYPE, Problem

Json = dict[str, Any]

_EXAMPLE: Answer = {
    "model": "msgazenet",
    "model_version": 1,
    "image": {"width": 640, "height": 480},
    "camera": {"focal_px": 571.3, "source": "default"},
    "faces": [
        {
            "box": {"x": 231, "y": 182, "width": 168, "height": 168},
            "confidence": 0.99,
            "gaze": {
                "pitch_deg": -11.2,
                "yaw_deg": 4.0,
                "vector": [-0.0684, 0.1942, -0.9786],
                "origin_cm": [-0.5, -3.1, 56.0],
                "uncertainty_deg": 4.1,
            },
            "point": {"x_cm": 4.42, "y_cm": -8.02},
            "head": {"pitch_deg": -3.0, "yaw_deg": 1.5, "roll_deg": 0.4},
            "eyes": {
                "left": {
                    "center_px": [347.0, 208.5],
                    "openness": 0.8,
                    "open": True,
                    "state": "open",
                },
                "right": {
                    "center_px": [283.0, 208.1],
                    "openness": 0.8,
                    "open": True,
                    "state": "open",
                },
            },
            "advice": [],
            "calibrated": False,
            "raw": "(opaque)",
        }
    ],
}


_COMPONENT = "#/components/schemas/{model}"
_ACCESS_ERRORS = errors.BadKey, errors.ForeignOrigin, errors.ForeignHost
BODY_ERRORS = (*_ACCESS_ERRORS, errors.SlowBody, errors.BodyTooLarge, errors.Overloaded)
"""Any route that reads a body may give these."""


def problems(*kinds: type[errors.GazelineError]) -> dict[int | str, Json]:
    """The responses for these errors: one for each status, which lists its codes."""
    codes = defaultdict(list)
    for kind in kinds:
        codes[kind.status].append(f"`{kind.code}`")
    content = {MEDIA_TYPE: {"schema": {"$ref": _COMPONENT.format(model="Problem")}}}
    return {
        status: {"description": " or ".join(names), "content": content}
        for status, names in codes.items()
    }


def json_body(model: type[BaseModel], *, required: bool = True) -> Json:
    """For a route that reads its own body. `complete` moves the schemas to the components."""
    schema = model.model_json_schema(ref_template=_COMPONENT)
    named = {**schema.pop("$defs", {}), model.__name__: schema}
    content = {"application/json": {"schema": {"$ref": _COMPONENT.format(model=model.__name__)}}}
    return {"requestBody": {"required": required, "content": content}, "x-schemas": named}


def complete(app: FastAPI, models: list[str], *, needs_key: bool) -> None:
    """Adds what depends on the settings, and what all routes share."""
    document = app.openapi()
    components = document["components"]
    components["schemas"] |= {"Problem": TypeAdapter(Problem).json_schema(), "ImageForm": _FORM}
    if needs_key:  # this gives Swagger UI its Authorize button
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            components["schemas"] |= operation.pop("x-schemas", {})
            refusals = _ACCESS_ERRORS[1:] if path in OPEN_PATHS else _ACCESS_ERRORS
            for status, response in problems(*refusals).items():
                operation["responses"].setdefault(str(status), response)
            if needs_key:
                operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
    for parameter in document["paths"]["/gaze"]["post"]["parameters"]:
        if parameter["name"] == "model":
            parameter["schema"]["enum"] = models
            if parameter["schema"]["default"] not in models:
                del parameter["schema"]["default"]


def _query_parameter(name: str, field: Json) -> Json:
    """A query has no null, and OpenAPI's tools read `items` better than `prefixItems`."""
    schema = dict(field["anyOf"][0] if "anyOf" in field else field)
    if items := schema.pop("prefixItems", None):
        schema["items"] = {"type": items[0]["type"]}
    description = field["description"]
    return {
        "name": name,
        "in": "query",
        "description": description,
        "schema": schema,
        "explode": False,
    }


_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"image": _FILE}, "required": ["image"]}

GAZE_REQUEST: Json = {
    "parameters": [
        _query_parameter(name, field)
        for name, field in Options.model_json_schema()["properties"].items()
    ],
    "requestBody": {
        "description": "A JPEG, PNG, WebP, HEIC, AVIF, BMP, TIFF or GIF file, bare or in a form.",
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {"schema": {"$ref": _COMPONENT.format(model="ImageForm")}},
        },
    },
}

GAZE_RESPONSES: dict[int | str, Json] = {
    200: {"model": Answer, "content": {"application/json": {"example": _EXAMPLE}}},
    **problems(
        errors.NoImage,
        errors.BadForm,
        *BODY_ERRORS,
        errors.TooManyPixels,
        errors.UnsupportedImage,
        errors.DamagedImage,
        errors.BadOption,
        BadCalibration,
        CalibrationMismatch,
        errors.TritonUnavailable,
        errors.TritonMismatch,
        errors.DeadlinePassed,
    ),
}
