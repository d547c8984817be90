"""The HTTP routes."""

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from gazeline.errors import NotReady
from gazeline.inference.manifest import Weights
from gazeline.schema.options import Options, parse_as
from gazeline.server import metrics, openapi
from gazeline.server.gateway import Gateway
from gazeline.server.query import query_values
from gazeline.server.upload import image_in, read_body

router = APIRouter()


class NamedModel(Weights, frozen=True):
    """A model under the name that the option `model` takes."""

    name: str


@router.post("/gaze", responses=openapi.GAZE_RESPONSES, openapi_extra=openapi.GAZE_REQUEST)
async def gaze(request: Request) -> Response:
    """Where each person in a picture looks. A picture without a face gives `"faces": []`."""
    gateway = _gateway(request)
    with gateway.uploads.share() as reserve:
        body = await read_body(request, gateway.settings, reserve)
        options = parse_as(Options, query_values(request))
        content_type = request.headers.get("content-type", "")
        answer = await gateway.run(
            lambda: gateway.pipeline.predict(image_in(body, content_type), options)
        )
    metrics.count_faces(answer)
    return Response(orjson.dumps(answer), media_type="application/json")


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "alive"}


@router.get("/readyz", responses=openapi.problems(NotReady))
async def readyz(request: Request) -> dict[str, str]:
    """A background inference has lately worked. A busy service is still ready."""
    if fault := _gateway(request).readiness.fault:
        raise NotReady(fault)
    return {"status": "ready"}


@router.get("/models", response_model_exclude_none=True)
async def models(request: Request) -> dict[str, list[NamedModel]]:
    """Every version of every model, the newest first, with its fingerprint and training data."""
    served = _gateway(request).pipeline.repository.models
    return {
        "models": [
            NamedModel(name=name, **dict(version))
            for name, versions in served.items()
            for version in reversed(versions)
        ]
    }


@router.get("/metrics", response_class=PlainTextResponse)
def scrape() -> Response:
    """The metrics of all workers together, for Prometheus."""
    return Response(metrics.exposition(), media_type=metrics.MEDIA_TYPE)


def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway
