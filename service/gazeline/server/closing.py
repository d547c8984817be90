"""The ends of a WebSocket that uvicorn handles itself, out of a route's sight."""

import orjson
from starlette.status import WS_1009_MESSAGE_TOO_BIG
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import PayloadTooBig
from websockets.frames import Frame, Opcode

from gazeline.errors import BodyTooLarge, GazelineError, NotReady
from gazeline.server.problems import as_problem


class ExplainingProtocol(WebSocketsSansIOProtocol):
    """Sends the error before closing with 1009 or 1012, and never waits for a client for ever."""

    async def run_asgi(self) -> None:
        await super().run_asgi()
        if not self.disconnected:  # a plain close waits until the client has read everything
            self.loop.call_later(self.close_timeout, self.transport.abort)

    def shutdown(self) -> None:
        if self.handshake_complete and not self.close_sent and not self.transport.is_closing():
            self._explain(NotReady("The service is restarting. Connect again in a moment."))
        super().shutdown()

    def handle_parser_exception(self) -> None:
        """What follows an oversized header is read and discarded: a reset would lose the error."""
        if not isinstance(self.conn.parser_exc, PayloadTooBig):
            return super().handle_parser_exception()
        if self.close_sent:
            return
        most = self.config.ws_max_size
        self._explain(BodyTooLarge(f"A message is over {most:,} bytes. Send smaller frames."))
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.transport.write_eof()
        self.close_sent = self.disconnected = True
        self.close_timer = self.loop.call_later(self.close_timeout, self.transport.abort)
        self.queue.put_nowait({"type": "websocket.disconnect", "code": WS_1009_MESSAGE_TOO_BIG})

    def _explain(self, error: GazelineError) -> None:
        text = orjson.dumps({"frame": None, "error": as_problem(error)})
        self.transport.write(Frame(Opcode.TEXT, text).serialize(mask=False))
