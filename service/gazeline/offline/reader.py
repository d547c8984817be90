"""The pipeline on photos and videos."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import cv2
from PIL import ExifTags, Image

from gazeline.calibration.text import read_calibration
from gazeline.errors import BadFile, GazelineError
from gazeline.media.drawing import draw
from gazeline.offline.earlier import DRAWING_MARK, is_no_drawing
from gazeline.offline.footage import Footage
from gazeline.offline.outputs import replacing
from gazeline.offline.paths import Source
from gazeline.offline.records import Record
from gazeline.pipeline.describe import describe_frame
from gazeline.pipeline.pipeline import Pipeline
from gazeline.pipeline.refine import Refiner
from gazeline.schema.answer import TrackedAnswer
from gazeline.schema.options import TrackingOptions
from gazeline.settings import Settings

if TYPE_CHECKING:
    from gazeline.media.video import Video

Progress = Callable[[float], None]
"""Is told the share of the file that is done."""

_PROGRESS_EVERY_FRAMES = 15
_READING_SHARE = 0.3
"""Of the time that a video takes if it is drawn too."""


class Reader:
    """Loaded models, for one file after another. `threads` decode a video."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self.settings, self._threads = settings, threads
        self.pipeline = Pipeline(settings)
        cv2.setNumThreads(1)  # on work this small, its threads cost more than they save

    def records(
        self, source: Source, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[Record | str]:
        """One for each frame, and any warning. An annotated copy goes to `drawing`."""
        if source.is_video:
            yield from self._video_records(source.path, options, drawing, progress)
            return
        data = source.path.read_bytes()
        answer = self.pipeline.predict(data, options)
        if drawing:
            exif = Image.Exif()
            exif[ExifTags.Base.Software] = DRAWING_MARK
            with replacing(drawing, keep_earlier=is_no_drawing) as draft:
                Image.fromarray(draw(data, answer)).save(draft, exif=exif)
        yield Record(source.path, 0, answer)

    @contextmanager
    def footage(self, options: TrackingOptions) -> Iterator[Footage]:
        """An empty one."""
        calibration = read_calibration(options.calibration) if options.calibration else None
        with TemporaryFile() as spool:
            yield Footage(self.pipeline, options, calibration, spool)

    def read_into(
        self,
        footage: Footage,
        path: Path,
        options: TrackingOptions,
        progress: Progress,
        until_ms: float = math.inf,
    ) -> None:
        """Estimates a video's frames. Damage is raised after the last that can be read."""
        colour = self.pipeline.needs_colour(options)
        with self._open(path) as video:
            for index, frame in enumerate(video.frames()):
                footage.add(frame.picture(colour), frame.t_ms)
                if not index % _PROGRESS_EVERY_FRAMES:
                    progress(video.share_read(frame.t_ms))
                if frame.t_ms >= until_ms:
                    break

    def _video_records(
        self, path: Path, options: TrackingOptions, drawing: Path | None, progress: Progress
    ) -> Iterator[Record | str]:
        """If a fault or Ctrl-C ends the reading, the frames before it are still given."""
        share, ending = _READING_SHARE if drawing else 0.95, None
        with self.footage(options) as footage:
            try:
                self.read_into(footage, path, options, lambda read: progress(share * read))
            except (GazelineError, OSError, KeyboardInterrupt, SystemExit) as error:
                ending = error
            participant = footage.participant()
            yield from filter(None, [participant.warning])
            refiner = Refiner(options, footage.calibration)
            frames = footage.frames(participant, alone=bool(options.calibration))
            answers = (describe_frame(each, refiner.refine(each), options) for each in frames)
            if drawing and footage and isinstance(ending, Exception | None):
                answers = self._drawn(path, answers, drawing, ending)
            for index, answer in enumerate(answers):
                if not index % _PROGRESS_EVERY_FRAMES:
                    progress(share + (1 - share) * index / len(footage))
                if index == len(footage) - 1:
                    answer["events"] += refiner.finish()
                yield Record(path, index, answer, smoothed=options.smooth)
        if ending:
            raise ending

    def _drawn(
        self, path: Path, answers: Iterator[TrackedAnswer], drawing: Path, fault: Exception | None
    ) -> Generator[TrackedAnswer, None, None]:
        """The same answers, each once it is drawn. After a `fault` the drawing stays partial."""
        from gazeline.media.video_writer import write_video

        with (
            self._open(path) as video,
            replacing(drawing, keep_partial=True, keep_earlier=is_no_drawing) as draft,
            write_video(draft, DRAWING_MARK) as add,
        ):
            for answer, frame in zip(answers, video.frames(), strict=False):
                add(draw(frame.picture(colour=True).pixels, answer), frame.t_ms)
                yield answer
            if fault:
                raise fault

    def _open(self, path: Path) -> AbstractContextManager["Video"]:
        from gazeline.media.video import open_video  # FFmpeg is large, and photos need none

        return open_video(path, self.settings.max_pixels, self._threads)


def check_drawing(source: Source, drawing: Path) -> None:
    """Raises unless the name asks for a format in which this source can be drawn."""
    if source.is_video:
        from gazeline.media.video_writer import video_format

        video_format(drawing)
    elif Image.registered_extensions().get(drawing.suffix.lower()) not in Image.SAVE:
        raise BadFile(f"{drawing.name!r} names no image format. End it in .jpg or .png.")
