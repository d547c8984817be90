"""The pipeline on photos and videos."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path

from PIL import Image

from gazeline.errors import BadOption
from gazeline.media.drawing import draw
from gazeline.media.video import open_video
from gazeline.media.video_writer import filming
from gazeline.offline.paths import Source
from gazeline.offline.records import Record
from gazeline.pipeline.pipeline import Pipeline
from gazeline.pipeline.state import StreamState
from gazeline.schema.answer import TrackedAnswer
from gazeline.schema.options import TrackingOptions
from gazeline.settings import Settings

Progress = Callable[[float], None]
"""Is told the share of the file that is done, where that is known."""


class Reader:
    """Loaded models, for one file after another."""

    def __init__(self, settings: Settings) -> None:
        self._max_pixels = settings.max_pixels
        self.pipeline = Pipeline(settings)

    def records(
        self, source: Source, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[Record]:
        """One for each frame. An annotated copy goes to `drawing`."""
        if source.is_video:
            for index, tracked in enumerate(self.track(source.path, options, drawing, progress)):
                yield Record(source.path, index, tracked)
            return
        data = source.path.read_bytes()
        answer = self.pipeline.predict(data, options)
        if drawing:
            if Image.registered_extensions().get(drawing.suffix.lower()) not in Image.SAVE:
                raise BadOption(f"{drawing.name!r} names no image format. End it in .jpg or .png.")
            Image.fromarray(draw(data, answer)).save(drawing)
        yield Record(source.path, 0, answer)

    def track(
        self, path: Path, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[TrackedAnswer]:
        """The answer for each frame of a video."""
        state = StreamState.start(options)
        colour = self.pipeline.needs_colour(options)
        with (
            open_video(path, self._max_pixels) as video,
            filming(drawing) if drawing else nullcontext() as film,
        ):
            for shot in video.shots():
                answer, state = self.pipeline.track(shot.picture(colour), shot.t_ms, state)
                if film:
                    film(draw(shot.picture(colour=True).pixels, answer), shot.t_ms)
                if video.duration_ms:
                    progress(shot.t_ms / video.duration_ms)
                yield answer
