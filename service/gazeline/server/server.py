"""Running the application under uvicorn, in one process or several."""

import math
import os
import warnings
from collections.abc import Mapping
from contextlib import nullcontext

import cv2
import uvicorn
from fastapi import FastAPI

from gazeline.inference.repository import Repository
from gazeline.server import logs, metrics
from gazeline.server.access import require_safe_address
from gazeline.server.app import create_app
from gazeline.server.closing import ExplainingProtocol
from gazeline.settings import ENV_PREFIX, Settings


def serve(flags: Mapping[str, object]) -> None:
    """Serve until interrupted. `flags` are settings; the workers get them by the environment."""
    os.environ.update({ENV_PREFIX + name.upper(): str(value) for name, value in flags.items()})
    settings = Settings()
    require_safe_address(settings)
    Repository.read(settings.models)  # a wrong folder is reported once, before any worker starts
    with metrics.shared_by_workers() if settings.workers > 1 else nullcontext():
        uvicorn.run(
            f"{__name__}:{start_worker.__name__}",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            access_log=False,  # it would hold the query
            server_header=False,
            proxy_headers=False,
            ws=ExplainingProtocol,
            ws_ping_timeout=None,  # a pong may wait behind frames; idle streams are closed anyway
            ws_max_size=settings.max_frame_bytes,
            ws_per_message_deflate=False,  # frames are compressed already
            log_config=logs.CONFIG,
            timeout_graceful_shutdown=math.ceil(settings.body_timeout_s + settings.deadline_s) + 1,
        )


def start_worker() -> FastAPI:
    """The application of one process, in which each frame keeps to one thread."""
    cv2.setNumThreads(1)
    warnings.filterwarnings("ignore", module=r"PIL\.")
    return create_app(Settings())
