"""`gazeline serve`."""

from typing import Annotated, Any

import typer

from gazeline.cli.common import Models, given, plain_errors
from gazeline.settings import Settings


def _setting(name: str, meaning: str) -> Any:
    return typer.Option(help=meaning, show_default=str(Settings.model_fields[name].default))


def serve(
    host: Annotated[str | None, _setting("host", "The address to listen on.")] = None,
    port: Annotated[int | None, _setting("port", "The port to listen on.")] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="How many processes serve.", show_default="on Linux, the cores, up to 4"),
    ] = None,
    models: Models = None,
    triton: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Run the networks on this Triton, over gRPC."),
    ] = None,
    allow_anonymous: Annotated[
        bool | None,
        typer.Option("--allow-anonymous", help="Listen beyond loopback without GAZELINE_API_KEYS."),
    ] = None,
) -> None:
    """Serve the HTTP API. Every setting is also an environment variable, GAZELINE_<NAME>."""
    from gazeline.server import server

    flags = given(
        host=host,
        port=port,
        workers=workers,
        models=models,
        triton=triton,
        allow_anonymous=allow_anonymous,
    )
    with plain_errors():
        server.serve(flags)
