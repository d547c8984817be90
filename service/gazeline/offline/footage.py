"""A whole video's estimates, which wait in a temporary file until its participant is known."""

import math
import pickle
from collections import Counter
from collections.abc import Iterator
from typing import IO

from gazeline.calibration.model import Calibration
from gazeline.calibration.setup import Setup
from gazeline.media.decode import Picture
from gazeline.offline.participant import Census, Participant
from gazeline.pipeline.estimates import FrameEstimate
from gazeline.pipeline.estimator import Job
from gazeline.pipeline.locate import Located
from gazeline.pipeline.pipeline import Pipeline
from gazeline.schema.options import TrackingOptions

_MAX_PEOPLE = 4
_LOOK_AROUND_EVERY_MS = 2000
"""A search costs several frames' time, so beside a lone user it is made only this often."""


class Footage:
    """Takes a video's pictures in order, and then gives their estimates as often as asked.

    Attributes:
        setups: how many frames with a face have each.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        options: TrackingOptions,
        calibration: Calibration | None,
        spool: IO[bytes],
    ) -> None:
        self._pipeline, self._options, self.calibration = pipeline, options, calibration
        self._everyone = options.model_copy(
            update={"max_faces": max(options.max_faces, _MAX_PEOPLE)}
        )
        self._spool, self._census, self._count = spool, Census(), 0
        self._located, self._look_around_ms = Located(), -math.inf
        self.setups: Counter[Setup] = Counter()

    def __len__(self) -> int:
        return self._count

    def add(self, picture: Picture, t_ms: float) -> None:
        """Estimates the next frame."""
        options = self._options
        if t_ms >= self._look_around_ms:
            options, self._look_around_ms = self._everyone, t_ms + _LOOK_AROUND_EVERY_MS
        job = Job(picture, options, self.calibration, t_ms, located=self._located)
        estimated = self._pipeline.estimate_one(job)
        frame, self._located = estimated.estimate, estimated.located
        if len(frame.tracked_ids) != 1 or [each.is_user for each in frame.people] != [True]:
            self._look_around_ms = -math.inf
        self._spool.write(pickle.dumps(frame, pickle.HIGHEST_PROTOCOL))
        self._census.add(frame)
        self.setups[frame.setup] += bool(frame.people)
        self._count += 1

    def participant(self) -> Participant:
        return self._census.participant()

    def frames(self, participant: Participant, *, alone: bool) -> Iterator[FrameEstimate]:
        """With the participant as the user. If `alone`, nobody takes a single place from them."""
        self._spool.seek(0)
        for _ in range(self._count):
            yield participant.as_user(
                pickle.load(self._spool), self._options.max_faces, alone=alone
            )
