"""The route that fits a calibration."""

from functools import partial

import orjson
from fastapi import APIRouter, Request, Response

from gazeline import errors
from gazeline.calibration.request import CalibrationRequest
from gazeline.errors import (
    BadCalibration,
    BadSamples,
    CalibrationFailed,
    CalibrationMismatch,
)
from gazeline.pipeline.pipeline import Pipeline
from gazeline.schema.report import Report
from gazeline.server import openapi
from gazeline.server.gateway import gateway_of

router = APIRouter()

_PROBLEMS = openapi.problems(
    *openapi.BODY_ERRORS,
    BadCalibration,
    CalibrationMismatch,
    BadSamples,
    CalibrationFailed,
    errors.DeadlinePassed,
)


@router.post(
    "/calibration",
    responses={200: {"model": Report}, **_PROBLEMS},
    openapi_extra=openapi.json_body(CalibrationRequest),
)
async def calibrate(request: Request) -> Response:
    """Fit the gaze to one person, from faces that looked at known targets. Nothing is kept."""
    gateway = gateway_of(request)
    settings = gateway.settings
    most = min(settings.max_body_bytes, settings.max_calibration_bytes)
    remedy = f"Send at most {settings.max_calibration_samples} samples; of a face, `raw` is enough."
    async with gateway.bodies.read(request, most, remedy) as body, gateway.serving(request):
        report = await gateway.scheduler.run(partial(_fit, gateway.pipeline, body), "fit")
    return Response(orjson.dumps(report), media_type="application/json")


def _fit(pipeline: Pipeline, body: bytes) -> Report:
    try:
        values = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise BadSamples(
            'The body is not JSON, which has no NaN or Infinity. Send {"samples": [...]}.'
        ) from None
    return pipeline.calibrate(values)
