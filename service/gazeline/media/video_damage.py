"""Whether frames of a video were lost.

FFmpeg skips a damaged stretch of Matroska, WMV or MPEG-TS and only logs it. A gap in time is no
proof, since webcams and screen recorders pause. Nor is a complaint, which an odd header may cause.
Frames were lost where the two come together.

The complaints are heard in a pass of their own, after decoding: PyAV's log is global, and is not
safe to turn on and off while a decoder's threads write to it.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import av
import av.logging
import numpy as np
from av.container import InputContainer

from gazeline.errors import DamagedVideo

_MISSING_END_S = 1.0
_GAP_FRAMES = 1.7
_NEAR_S = 1.0
_READ_ON_OPENING_S = 7.0
_TRAILER_BYTES = 4096
_TS_SYNC, _TS_SIZES, _TS_PACKETS = 0x47, (188, 192, 204), 4096

_log_level = threading.Lock()


class Damage:
    """The signs of damage in one file.

    Attributes:
        faults: how often the decoder refused a packet, or patched up a frame.
        frames_s: the time of each decoded frame, by the container's clock.
    """

    def __init__(self, path: Path) -> None:
        self.faults = 0
        self.frames_s: list[float] = []
        self._path = path
        self._complainers: set[str] = set()
        self._complaints_s: list[tuple[float, float]] = []
        self._end_s = 0.0
        self._lost_its_end = False

    def listen(self, opened: Callable[[], AbstractContextManager[InputContainer]]) -> None:
        """Reads through the packets of all streams, without decoding them."""
        with ExitStack() as stack:
            with self._listening():
                container = stack.enter_context(opened())
            self._read(container)

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """Notes who logs an error on this thread."""
        with _log_level, av.logging.Capture() as logs:
            level, skip = av.logging.get_level(), av.logging.get_skip_repeated()
            av.logging.set_level(av.logging.ERROR)
            av.logging.set_skip_repeated(False)
            try:
                yield
            finally:
                av.logging.set_level(level)
                av.logging.set_skip_repeated(skip)
        self._complainers = {name for _, name, _ in logs}

    def _read(self, container: InputContainer) -> None:
        demuxer, packets = container.format.name, container.demux()
        video, now_s = container.streams.best("video"), (container.start_time or 0) / av.time_base
        if demuxer in self._complainers:
            self._complaints_s.append((now_s, now_s + _READ_ON_OPENING_S))
        size, position, largest = self._path.stat().st_size, 0, 0
        while True:
            with self._listening():
                packet = next(packets, None)
            if packet is None:
                return
            before_s, spoilt = now_s, demuxer in self._complainers or packet.is_corrupt
            if (stamp := packet.pts or packet.dts) and packet.time_base:
                now_s = float(stamp * packet.time_base)
                self._end_s = max(self._end_s, now_s + (packet.duration or 0) * packet.time_base)
            if demuxer == "mpegts" and not packet.size:
                spoilt |= not self._is_in_step(position, size)
            if spoilt and not packet.size:  # a recorder that was stopped only cuts its last frame
                self._lost_its_end |= size - position > 3 * largest + _TRAILER_BYTES
            if packet.stream is video and packet.pos is not None:
                spoilt |= demuxer == "mpegts" and not self._is_in_step(position, packet.pos)
                position, largest = packet.pos, max(largest, packet.size)
            if spoilt:
                self._complaints_s.append((min(before_s, now_s), max(before_s, now_s)))

    def check(self, start_s: float, duration_s: float) -> None:
        """Raises `DamagedVideo` if anything was lost. Call it last."""
        if self._end_s < duration_s - _MISSING_END_S:
            raise DamagedVideo(
                f"It is cut short at {self._end_s:.1f} of {duration_s:.1f} s. Copy it again."
            )
        if lost := self._lost_s():
            raise DamagedVideo(
                f"It is damaged: {sum(end - start for start, end in lost):.1f} s are missing, "
                f"from {lost[0][0] - start_s:.1f} s on. Copy it again."
            )
        if self._lost_its_end:
            raise DamagedVideo(
                f"It is damaged: nothing after {self._end_s - start_s:.1f} s can be read."
            )
        if self.faults or not self.frames_s:
            raise DamagedVideo(
                f"It is damaged: {len(self.frames_s)} frames were read, with {self.faults} faults."
            )

    def _lost_s(self) -> list[tuple[float, float]]:
        times_s = np.sort(self.frames_s)
        if not self._complaints_s or len(times_s) < 2:
            return []
        steps_s, (first_s, last_s) = np.diff(times_s), np.transpose(self._complaints_s)
        gaps = np.flatnonzero(steps_s > _GAP_FRAMES * np.median(steps_s))
        return [
            (start, end)
            for start, end in zip(times_s[gaps], times_s[gaps + 1], strict=True)
            if ((first_s - _NEAR_S < end) & (start < last_s + _NEAR_S)).any()
        ]

    def _is_in_step(self, start: int, end: int) -> bool:
        """Whether these bytes are MPEG-TS packets. FFmpeg passes over 64 kB of anything else."""
        if not 0 < start < end:
            return True
        with self._path.open("rb") as file:
            file.seek(start)
            data = file.read(min(end - start, _TS_PACKETS * _TS_SIZES[0]))
        return any({*data[first::size]} == {_TS_SYNC} for size in _TS_SIZES for first in (0, 4, 16))
