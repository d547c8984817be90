"""What a stream's client has sent: its options, and the one frame that waits for its turn."""

import asyncio
from dataclasses import dataclass
from time import perf_counter

import orjson

from gazeline.calibration.model import Calibration
from gazeline.calibration.text import read_calibration
from gazeline.errors import BadOption
from gazeline.schema.options import StreamOptions, parse_as
from gazeline.server import metrics

_LONGEST_TEXT = 16_384
_LATEST_MS = 1e15
_HOW_TO_WRITE = (
    'A text message is a small JSON object, such as {"t_ms": 1234.5} or {"smooth": false}. '
    "Send a frame as a binary message."
)


@dataclass(frozen=True, slots=True)
class Arrival:
    """A frame, with all that was in force when it came. `at` is by `perf_counter`."""

    index: int
    image: bytes
    t_ms: float
    at: float
    options: StreamOptions
    calibration: Calibration | None


class Inbox:
    """For one task that puts and one that takes.

    Attributes:
        dropped: the frames that gave way to a newer one.
    """

    def __init__(self) -> None:
        self.options = StreamOptions()
        self.dropped = 0
        self._calibration: Calibration | None = None
        self._opened_at = perf_counter()
        self._frames = 0
        self._stamp_ms: float | None = None
        self._waiting: asyncio.Queue[Arrival] = asyncio.Queue(1)
        self._droppable = False

    async def put(self, image: bytes) -> None:
        """The frame replaces one that waits, or waits behind it if that came with `drop=false`."""
        now = perf_counter()
        t_ms = self._stamp_ms
        if t_ms is None:
            t_ms = round(1000 * (now - self._opened_at), 1)
        arrival = Arrival(self._frames, image, t_ms, now, self.options, self._calibration)
        self._frames, self._stamp_ms = self._frames + 1, None
        if self._waiting.full() and self._droppable:
            self._waiting.get_nowait()
            self.dropped += 1
            metrics.DROPPED.inc()
        await self._waiting.put(arrival)
        self._droppable = arrival.options.drop

    async def take(self) -> Arrival:
        """The next frame to answer."""
        return await self._waiting.get()

    def read(self, text: str) -> None:
        """Obey a text message, or raise `GazelineError`."""
        try:
            values = orjson.loads(text) if len(text) <= _LONGEST_TEXT else None
        except orjson.JSONDecodeError:
            values = None
        if not isinstance(values, dict):
            raise BadOption(_HOW_TO_WRITE)
        if "t_ms" in values:
            t_ms = values.pop("t_ms")
            if t_ms is not None and not (type(t_ms) in (int, float) and abs(t_ms) <= _LATEST_MS):
                raise BadOption("t_ms is the next frame's time in milliseconds: give a number.")
            self._stamp_ms = t_ms
        if values:
            self.change(values)

    def change(self, values: dict[str, object]) -> None:
        """Change all of these options or none. A damaged calibration also ends the one before."""
        merged = self.options.model_dump(exclude_unset=True) | values
        given = {
            name: value
            for name, value in merged.items()
            if value is not None or name not in StreamOptions.model_fields
        }
        options = parse_as(StreamOptions, given)
        if "calibration" in values:
            self._calibration = None
            if options.calibration is not None:
                self._calibration = read_calibration(options.calibration)
        self.options = options
