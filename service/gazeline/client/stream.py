"""The client's end of the WebSocket."""

import json
from contextlib import suppress
from typing import Unpack

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection

from gazeline.client.wire import ServiceError, as_text, encode
from gazeline.media.images import ImageLike
from gazeline.schema.answer import StreamAnswer
from gazeline.schema.keywords import StreamKeywords


class Stream:
    """Call `gaze` for each frame, or `send` on one thread and `receive` on another."""

    def __init__(self, socket: ClientConnection, timeout_s: float) -> None:
        self._socket = socket
        self._timeout_s = timeout_s
        self._frames = 0

    def gaze(self, image: ImageLike, t_ms: float | None = None) -> StreamAnswer:
        """Send a frame and wait for its answer. After an error the stream can go on."""
        frame = self.send(image, t_ms)
        while True:
            try:
                if (answer := self.receive())["frame"] == frame:
                    return answer
            except ServiceError as error:
                if error.frame in (None, frame):
                    raise

    def send(self, image: ImageLike, t_ms: float | None = None) -> int:
        """Send a frame, with the time of its capture if that is known. Gives its index."""
        data = encode(image)
        if t_ms is not None:
            self._send(json.dumps({"t_ms": float(t_ms)}))
        self._send(data)
        self._frames += 1
        return self._frames - 1

    def receive(self) -> StreamAnswer:
        """The next answer. An error in its place is raised."""
        try:
            message = json.loads(self._socket.recv(self._timeout_s))
        except ConnectionClosed as error:
            raise ServiceError(f"The stream is closed: {error}.", "disconnected") from error
        except TimeoutError as error:
            raise ServiceError(f"No answer within {self._timeout_s:g} s.", "unreachable") from error
        if "error" in message:
            raise ServiceError.of(message["error"], message["frame"])
        answer: StreamAnswer = message
        return answer

    def change(self, **options: Unpack[StreamKeywords]) -> None:
        """Change options from the next frame on. A refusal is raised by the next `receive`."""
        self._send(json.dumps(dict.fromkeys(options) | as_text(options)))

    def _send(self, message: str | bytes) -> None:
        with suppress(ConnectionClosed):  # `receive` has the service's reason
            self._socket.send(message)
