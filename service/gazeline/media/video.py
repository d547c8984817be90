"""From a video file to upright frames with their true times."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from gazeline.errors import DamagedVideo, TooManyPixels
from gazeline.media.decode import Picture

_CONTAINERS = "asf,avi,matroska,mov,mpeg,mpegts"
"""None of these refers to other files or to URLs, as playlists do."""

_MISSING_END_S = 1.0


@dataclass(frozen=True)
class Shot:
    """A decoded frame. `t_ms` is what a player's clock shows."""

    t_ms: float
    frame: av.VideoFrame
    pixel_aspect: Fraction

    def picture(self, colour: bool) -> Picture:
        """As a player shows it: with square pixels, turned and flipped as the file says."""
        width, kind = round(self.frame.width * self.pixel_aspect), "rgb24" if colour else "gray"
        pixels = self.frame.to_ndarray(width=width, format=kind).astype(np.uint8, copy=False)
        if matrix := self.frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32, 5).tolist()
            if abs(b) > abs(a):
                pixels, a, d = pixels.swapaxes(0, 1), c, b
            pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return Picture(np.ascontiguousarray(pixels))


class Video:
    """An open file's main video stream.

    Attributes:
        duration_ms: None where the file does not say, as in a browser's recording.
    """

    def __init__(self, container: InputContainer, max_pixels: int) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.codec_context:
            raise DamagedVideo("The file holds no video in a known codec.")
        if stream.width * stream.height > max_pixels:
            raise TooManyPixels(f"Its frames have over {max_pixels:,} pixels. Scale it down.")
        stream.codec_context.options = {"max_pixels": str(max_pixels)}
        self._container, self._stream = container, stream
        self._start_s = (container.start_time or 0) / av.time_base
        self.duration_ms = 1000 * container.duration / av.time_base if container.duration else None

    def shots(self) -> Iterator[Shot]:
        """Every frame that can be read. Damage is raised after the last of them."""
        aspect = self._stream.sample_aspect_ratio or Fraction(1)
        aspect = aspect if 1 / 4 <= aspect <= 4 else Fraction(1)
        count, damaged, end_s = 0, 0, 0.0
        slots: deque[int | None] = deque()
        for packet in self._container.demux():
            if (stamp := packet.pts or packet.dts) and packet.time_base:
                end_s = max(end_s, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            try:
                frames = self._stream.decode(packet)
                if self._container.format.name == "avi":  # it stores no times, only a row of slots
                    slots.append(packet.dts)
            except av.InvalidDataError:
                frames, damaged = [], damaged + 1
            for frame in frames:
                damaged += frame.is_corrupt
                if slots:
                    frame.pts = slots.popleft()
                yield Shot(self._time_ms(frame), frame, aspect)
                count += 1
        if self.duration_ms and end_s < self.duration_ms / 1000 - _MISSING_END_S:
            whole_s = self.duration_ms / 1000
            raise DamagedVideo(f"It is cut short at {end_s:.1f} of {whole_s:.1f} s. Copy it again.")
        if damaged or not count:
            raise DamagedVideo(f"It is damaged: {count} frames were read, with {damaged} faults.")

    def _time_ms(self, frame: av.VideoFrame) -> float:
        if frame.pts is None:
            raise DamagedVideo("Its frames have no times. Convert it to MP4.")
        return round(1000 * (frame.time - self._start_s), 3)


@contextmanager
def open_video(path: Path, max_pixels: int) -> Iterator[Video]:
    """FFmpeg gets an open file and no protocol, so neither a name nor a content can be a URL."""
    if not path.stat().st_size:
        raise DamagedVideo("The file is empty. Copy it again.")
    closed = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=closed, metadata_errors="replace") as container,
        ):
            yield Video(container, max_pixels)
    except av.FFmpegError as error:
        raise DamagedVideo(
            "This is not a whole video in MP4, MOV, Matroska, WebM, AVI, WMV or MPEG."
        ) from error
