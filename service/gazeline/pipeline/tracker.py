"""The path of a frame that has others before it.

decode -> follow the faces -> (the networks) -> calibrate -> smooth, blinks, fixations -> answer
"""

from dataclasses import dataclass, field, replace

from gazeline.calibration.correction import Calibration
from gazeline.geometry.screen import Screen
from gazeline.inference.backend import Job
from gazeline.media.decode import Picture
from gazeline.media.frame import Frame, given_face
from gazeline.models.estimate import Estimate
from gazeline.pipeline.answers import describe, describe_pixel, describe_point
from gazeline.pipeline.look import looks
from gazeline.pipeline.pipeline import Pipeline
from gazeline.schema.answer import Blink, Fixation, TrackedAnswer, TrackedFace
from gazeline.schema.options import TrackingOptions
from gazeline.timing import stage
from gazeline.tracking.crowd import Crowd
from gazeline.tracking.history import History

_VIEW = {"focal_px", "fov_deg", "mirrored"}
"""After a change of these options, nobody is where they were."""


@dataclass(frozen=True)
class Tracker:
    """A frame gives a new tracker, so one that fails or passes its deadline leaves no trace.

    Attributes:
        t_ms: the time of the last frame.
    """

    pipeline: Pipeline
    options: TrackingOptions
    calibration: Calibration | None = None
    crowd: Crowd = field(default_factory=Crowd)
    t_ms: float = float("-inf")

    def using(self, options: TrackingOptions, calibration: Calibration | None) -> "Tracker":
        """The tracker with other options. It forgets only what they make untrue."""
        if options is self.options and calibration is self.calibration:
            return self
        crowd = self.crowd
        if options.model_dump(include=_VIEW) != self.options.model_dump(include=_VIEW):
            crowd = Crowd(ids=crowd.ids)
        elif options.model != self.options.model or calibration != self.calibration:
            crowd = _without_history(crowd)
        if options.max_faces > self.options.max_faces:
            crowd = Crowd(crowd.people, crowd.ids)
        return replace(self, options=options, calibration=calibration, crowd=crowd)

    def prepare(self, image: bytes | Picture, t_ms: float) -> Job[tuple[TrackedAnswer, "Tracker"]]:
        """The job that gives the answer for the next frame, and the tracker after it."""
        options = self.options
        frame = self.pipeline.load(image, options, streamed=True)
        setup = self.pipeline.setup(frame, options)
        if self.calibration:
            self.calibration.check(setup)
        crowd = self._locate(frame, t_ms)
        seen = [place for place, person in enumerate(crowd.people) if not person.missed]

        def finish(estimates: list[Estimate]) -> tuple[TrackedAnswer, Tracker]:
            people = list(crowd.people)
            shown = looks(estimates, options, self.calibration if 0 in seen else None)
            for row, place in enumerate(seen):
                history = people[place].history.step(t_ms, shown[row], options)
                people[place] = replace(people[place], history=history)
                if options.smooth:
                    shown[row] = replace(shown[row], ray=history.ray)
            answer = describe(frame, setup, shown)
            faces: list[TrackedFace] = [
                {
                    "id": people[place].id,
                    **face,
                    "blink": _blink(people[place].history),
                    "fixation": _fixation(people[place].history, look.screen),
                }
                for place, face, look in zip(seen, answer["faces"], shown, strict=True)
            ]
            tracked: TrackedAnswer = {"t_ms": t_ms, **answer, "faces": faces}
            after = replace(crowd, people=tuple(people))
            return tracked, Tracker(self.pipeline, options, self.calibration, after, t_ms)

        faces = [crowd.people[place].face for place in seen]
        return self.pipeline.estimate(frame, faces, options).then(finish)

    def _locate(self, frame: Frame, t_ms: float) -> Crowd:
        options = self.options
        crowd = self.crowd if t_ms >= self.t_ms else _without_history(self.crowd)
        if options.eye_corners:
            return crowd.given(given_face(frame, options.eye_corners, options.head_pose), t_ms)
        with stage("detect"):
            return crowd.follow(self.pipeline.finder, frame, t_ms, options.max_faces)


def _without_history(crowd: Crowd) -> Crowd:
    people = (replace(person, history=person.history.restarted()) for person in crowd.people)
    return replace(crowd, people=tuple(people))


def _blink(history: History) -> Blink | None:
    if history.closed_ms is None:
        return None
    return {"duration_ms": round(history.t_ms - history.closed_ms, 1)}


def _fixation(history: History, screen: Screen | None) -> Fixation | None:
    if not (history.fixating and (dwell := history.dwell)):
        return None
    point = describe_point(dwell.centroid)
    return {
        "id": history.fixations,
        "start_ms": dwell.start_ms,
        "duration_ms": round(history.t_ms - dwell.start_ms, 1),
        "point": point,
        "screen": describe_pixel(dwell.centroid, screen) if screen and point else None,
    }
