"""The WebSocket: one task listens to the client while another answers its frames."""

import asyncio
from contextlib import suppress
from time import perf_counter

import orjson
from fastapi import APIRouter
from starlette.status import WS_1013_TRY_AGAIN_LATER
from starlette.websockets import WebSocket, WebSocketDisconnect

from gazeline.calibration.errors import CalibrationMismatch
from gazeline.calibration.model import Calibration
from gazeline.errors import GazelineError, Idle, Overloaded
from gazeline.pipeline.state import StreamState
from gazeline.server import metrics, sockets
from gazeline.server.gateway import Gateway
from gazeline.server.problems import as_problem
from gazeline.server.query import query_values
from gazeline.server.stream_input import Arrival, Inbox
from gazeline.timing import recording

IDLE = 4408

router = APIRouter()


@router.websocket("/gaze/stream")
async def stream(socket: WebSocket) -> None:
    """Each binary message is a frame, and gets at most one answer."""
    gateway: Gateway = socket.app.state.gateway
    with gateway.streams.share() as take:
        try:
            take(1)
        except Overloaded as error:
            return await sockets.refuse(socket, error, WS_1013_TRY_AGAIN_LATER)
        with metrics.STREAMS.track_inprogress():
            await _Stream(socket, gateway).run()


class _Stream:
    def __init__(self, socket: WebSocket, gateway: Gateway) -> None:
        self._socket = socket
        self._gateway = gateway
        self._idle_s = gateway.settings.stream_idle_s
        self._inbox = Inbox()
        self._state = StreamState(self._inbox.options)
        self._refused: Calibration | None = None

    async def run(self) -> None:
        try:
            await sockets.accept(self._socket)
            await self._read_query()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen())
                tasks.create_task(self._answer())
        except* WebSocketDisconnect:
            pass
        except* TimeoutError:
            await self._close_as_idle()

    async def _read_query(self) -> None:
        """The calibration comes last, so that a damaged one leaves the other options in force."""
        try:
            values = query_values(self._socket)
            calibration = values.pop("calibration", None)
            self._inbox.change(values)
            self._inbox.change({"calibration": calibration})
        except GazelineError as error:
            await self._send({"frame": None, "error": as_problem(error)})

    async def _listen(self) -> None:
        while True:
            message = await self._socket.receive()
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            if (image := message.get("bytes")) is not None:
                await self._inbox.put(image)
                continue
            options = self._inbox.options
            try:
                self._inbox.read(message["text"])
                if self._inbox.options is options:
                    continue
            except GazelineError as error:
                await self._send({"frame": None, "error": as_problem(error)})
            await asyncio.sleep(0)  # options take time to check: a flood must let others run

    async def _answer(self) -> None:
        while True:
            async with asyncio.timeout(self._idle_s):
                arrival = await self._inbox.take()
            with recording() as timings:
                try:
                    await self._answer_frame(arrival)
                finally:
                    metrics.observe_stages(timings)

    async def _answer_frame(self, arrival: Arrival) -> None:
        calibration = None if arrival.calibration is self._refused else arrival.calibration
        state = self._state.using(arrival.options, calibration)
        try:
            answer, self._state = await self._gateway.run(
                lambda: self._gateway.pipeline.track(arrival.image, arrival.t_ms, state)
            )
        except Exception as error:
            if isinstance(error, CalibrationMismatch):
                self._refused = calibration
            problem = as_problem(error)
            metrics.FRAMES.labels(problem["code"]).inc()
            return await self._send({"frame": arrival.index, "error": problem})
        await self._send({"frame": arrival.index, "dropped": self._inbox.dropped, **answer})
        metrics.FRAME_SECONDS.observe(perf_counter() - arrival.at)
        metrics.FRAMES.labels("ok").inc()
        metrics.count_faces(answer)

    async def _send(self, message: object) -> None:
        async with asyncio.timeout(self._idle_s):  # a client that reads nothing is idle too
            await self._socket.send_text(orjson.dumps(message).decode())

    async def _close_as_idle(self) -> None:
        error = Idle(f"No frame came, or no answer was read, for {self._idle_s:g} s. Reconnect.")
        with suppress(TimeoutError, WebSocketDisconnect):
            async with asyncio.timeout(1):
                await self._send({"frame": None, "error": as_problem(error)})
                await self._socket.close(IDLE)
