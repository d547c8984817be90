"""The pipeline from Python, without a server."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from gazeline.errors import BadOption
from gazeline.media.decode import Picture
from gazeline.media.images import ImageLike, file_or_picture
from gazeline.pipeline.pipeline import Pipeline
from gazeline.pipeline.state import StreamState
from gazeline.schema.answer import Answer, TrackedAnswer
from gazeline.schema.keywords import CalibrationKeywords, GazeKeywords, TrackingKeywords, given
from gazeline.schema.options import Options, TrackingOptions, parse_as
from gazeline.schema.report import Report
from gazeline.settings import Settings

Frames = Iterable[ImageLike | tuple[ImageLike, float]]
"""Images, or pairs of an image and its time in milliseconds."""


class Predictor:
    """Loaded models, for use from any number of threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.pipeline = Pipeline(self.settings)

    def predict(self, image: ImageLike, **options: Unpack[GazeKeywords]) -> Answer:
        """As `gazeline.predict`, with these models."""
        return self.pipeline.predict(file_or_picture(image), parse_as(Options, given(options)))

    def track(
        self,
        source: str | PathLike[str] | Frames,
        *,
        fps: float | None = None,
        **options: Unpack[TrackingKeywords],
    ) -> Iterator[TrackedAnswer]:
        """An answer for each frame, as on a stream: with ids, smoothing, blinks and fixations.

        Args:
            source: a video file's path, or any iterable of images or of pairs `(image, t_ms)`.
            fps: the rate of images that come without times. Default: 30.
            options: those of a stream, such as `calibration` or `smooth=False`.
        """
        parsed = parse_as(TrackingOptions, given(options))
        colour = self.pipeline.needs_colour(parsed)
        if fps is not None and not 0 < fps <= 10_000:
            raise BadOption("fps is the number of frames a second: give a positive number.")
        if isinstance(source, np.ndarray) and source.shape[2:] in ((), (3,)):
            raise BadOption("The source is one image. Give a list of frames, or use predict.")
        if isinstance(source, str | PathLike):
            frames = self._video(Path(source), colour)
        else:
            frames = _timed(source, 1000 / (fps or 30))
        return self._track(frames, StreamState.start(parsed))

    def calibrate(
        self, samples: Iterable[Mapping[str, object]], **fields: Unpack[CalibrationKeywords]
    ) -> Report:
        """As `gazeline.calibrate`, with these models."""
        return self.pipeline.calibrate({"samples": list(samples), **fields})

    def _track(
        self, frames: Iterable[tuple[bytes | Picture, float]], state: StreamState
    ) -> Iterator[TrackedAnswer]:
        for image, t_ms in frames:
            answer, state = self.pipeline.track(image, t_ms, state)
            yield answer

    def _video(self, path: Path, colour: bool) -> Iterator[tuple[bytes | Picture, float]]:
        from gazeline.media.video import open_video  # FFmpeg is large, and photos need none

        with open_video(path, self.settings.max_pixels) as video:
            for frame in video.frames():
                yield frame.picture(colour), frame.t_ms


def predict(image: ImageLike, **options: Unpack[GazeKeywords]) -> Answer:
    """The answer that `POST /gaze` gives. The first call loads the models.

    Args:
        image: a file's path or its bytes, a PIL image, or a uint8 array in grey or RGB.
        options: those of the API, such as `max_faces=4` or `principal_px=(320, 240)`.

    Raises:
        GazelineError: for a bad image or option, with the API's `code`.
    """
    return _default_predictor().predict(image, **options)


def calibrate(
    samples: Iterable[Mapping[str, object]], **fields: Unpack[CalibrationKeywords]
) -> Report:
    """The answer that `POST /calibration` gives. Pass its `calibration` to `predict`.

    Args:
        samples: each `{"face": a face from predict, "target": {"x_px": 96, "y_px": 54}}`.
        fields: `screen_px=(1920, 1080)` for pixel targets; `screen_cm` and `camera_cm` if known;
            `calibration` to add the samples to.

    Raises:
        GazelineError: for samples that are malformed or fit nothing, with the API's `code`.
    """
    return _default_predictor().calibrate(samples, **fields)


def _timed(frames: Frames, frame_ms: float) -> Iterator[tuple[bytes | Picture, float]]:
    for index, frame in enumerate(frames):
        image, t_ms = frame if isinstance(frame, tuple) else (frame, round(index * frame_ms, 3))
        yield file_or_picture(image), float(t_ms)


_shared = cache(Predictor)
_locks: dict[int, threading.Lock] = {}
"""One for each process, since a fork would copy a held lock without the thread that frees it."""


def _default_predictor() -> Predictor:
    with _locks.setdefault(os.getpid(), threading.Lock()):
        return _shared()
