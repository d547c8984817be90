"""The route that fits a calibration."""

from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response

from gazeline import errors
from gazeline.calibration.errors import BadSamples, CalibrationFailed, CalibrationMismatch
from gazeline.calibration.request import CalibrationRequest
from gazeline.pipeline.pipeline import Pipeline
from gazeline.schema.report import Report
from gazeline.server.gateway import Gateway
from gazeline.server.openapi import problems
from gazeline.server.upload import read_body
from gazeline.settings import Settings

router = APIRouter()


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """A JSON schema without references, which would not resolve inside the OpenAPI document."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    return {key: _inlined(value, definitions) for key, value in schema.items() if key != "$defs"}


_SCHEMA = CalibrationRequest.model_json_schema()
_BODY = {"application/json": {"schema": _inlined(_SCHEMA, _SCHEMA["$defs"])}}
_PROBLEMS = problems(
    errors.BadKey,
    errors.ForeignOrigin,
    errors.ForeignHost,
    errors.SlowBody,
    CalibrationMismatch,
    errors.BodyTooLarge,
    BadSamples,
    CalibrationFailed,
    errors.Overloaded,
    errors.DeadlinePassed,
)


@router.post(
    "/calibration",
    responses={200: {"model": Report}, **_PROBLEMS},
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
async def calibration(request: Request) -> Response:
    """Fit the gaze to one person, from faces that looked at known targets. Nothing is kept."""
    gateway: Gateway = request.app.state.gateway
    with gateway.uploads.share() as reserve:
        body = await _read_body(request, gateway.settings, reserve)
        report = await gateway.run(partial(_fit, gateway.pipeline, body))
    return Response(orjson.dumps(report), media_type="application/json")


async def _read_body(request: Request, settings: Settings, reserve: Callable[[int], None]) -> bytes:
    most = min(settings.max_body_bytes, settings.max_calibration_bytes)
    try:
        return await read_body(
            request, settings.model_copy(update={"max_body_bytes": most}), reserve
        )
    except errors.BodyTooLarge:
        raise errors.BodyTooLarge(
            f"The body is over {most:,} bytes. "
            f"Send at most {settings.max_calibration_samples} samples; of a face, `raw` is enough."
        ) from None


def _fit(pipeline: Pipeline, body: bytes) -> Report:
    try:
        values = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise BadSamples(
            'The body is not JSON, which has no NaN or Infinity. Send {"samples": [...]}.'
        ) from None
    return pipeline.calibrate(values)
