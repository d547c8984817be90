"""Opening and refusing a WebSocket in the way that a browser can read."""

from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from gazeline.errors import GazelineError
from gazeline.server.problems import as_problem

SUBPROTOCOL = "gazeline"


async def accept(socket: WebSocket) -> None:
    """A browser that offers its key as a subprotocol hangs up unless we choose one."""
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


async def refuse(socket: WebSocket, error: GazelineError, close_code: int) -> None:
    """Accept, send the error and close, since a page cannot read a refused handshake."""
    with suppress(WebSocketDisconnect):
        await accept(socket)
        await close(socket, error, close_code)


async def close(socket: WebSocket, error: GazelineError, close_code: int) -> None:
    """Send the error, then close."""
    with suppress(WebSocketDisconnect):
        await socket.send_json({"frame": None, "error": as_problem(error)})
        await socket.close(close_code)
