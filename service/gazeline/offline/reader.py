"""The pipeline on photos and videos."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path

from gazeline.calibration.text import read_calibration
from gazeline.inference.embedded import EmbeddedBackend
from gazeline.inference.repository import Repository
from gazeline.media.frame import make_frame
from gazeline.media.video import open_video
from gazeline.media.video_writer import filming
from gazeline.offline.drawing import draw, save_drawing
from gazeline.offline.paths import Source
from gazeline.offline.records import Record
from gazeline.pipeline.pipeline import Pipeline
from gazeline.pipeline.tracker import Tracker
from gazeline.schema.answer import TrackedAnswer
from gazeline.schema.options import TrackingOptions
from gazeline.settings import Settings

Progress = Callable[[float], None]
"""Is told the share of the file that is done, where that is known."""


class Reader:
    """Loaded models, for one file after another."""

    def __init__(self, settings: Settings) -> None:
        self._max_pixels = settings.max_pixels
        self._backend = EmbeddedBackend(Repository.read(settings.models))
        self.pipeline = Pipeline(settings, self._backend.repository)

    def records(
        self, source: Source, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[Record]:
        """One for each frame. An annotated copy goes to `drawing`."""
        if source.is_video:
            for index, tracked in enumerate(self.track(source.path, options, drawing, progress)):
                yield Record(source.path, index, tracked)
            return
        data = source.path.read_bytes()
        answer = self._backend.complete(self.pipeline.prepare(data, options))
        if drawing:
            save_drawing(drawing, data, options, answer)
        yield Record(source.path, 0, answer)

    def track(
        self, path: Path, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[TrackedAnswer]:
        """The answer for each frame of a video."""
        calibration = None if options.calibration is None else read_calibration(options.calibration)
        tracker = Tracker(self.pipeline, options, calibration)
        colour = self.pipeline.needs_colour(options)
        with (
            open_video(path, self._max_pixels) as video,
            filming(drawing) if drawing else nullcontext() as film,
        ):
            for shot in video.shots():
                job = tracker.prepare(shot.picture(colour), shot.t_ms)
                answer, tracker = self._backend.complete(job)
                if film:
                    film(draw(make_frame(shot.picture(colour=True), options), answer), shot.t_ms)
                if video.duration_ms:
                    progress(shot.t_ms / video.duration_ms)
                yield answer
