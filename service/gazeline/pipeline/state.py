"""What one frame of a stream hands on to the next."""

import math
from dataclasses import dataclass, field, replace

from gazeline.calibration.model import Calibration
from gazeline.calibration.text import read_calibration
from gazeline.models.estimate import Estimate
from gazeline.pipeline.locate import Located
from gazeline.schema.options import Options, TrackingOptions
from gazeline.tracking.tracks import Tracks

_VIEW = ("focal_px", "fov_deg", "projection", "distortion", "region", "mirrored")
"""After a change of these options, nobody is where they were."""


@dataclass(frozen=True, slots=True)
class StreamState:
    """A frame gives a new state, so one that fails or passes its deadline leaves no trace.

    Attributes:
        t_ms: the time of the last frame.
        user: what the model said of the user in that frame, if they were in it.
    """

    options: Options = field(default_factory=TrackingOptions)
    calibration: Calibration | None = None
    located: Located = field(default_factory=Located)
    t_ms: float = -math.inf
    user: Estimate | None = None

    @classmethod
    def start(cls, options: Options) -> "StreamState":
        """The state before the first frame, with the options' own calibration."""
        text = options.calibration
        return cls(options, None if text is None else read_calibration(text))

    def using(self, options: Options, calibration: Calibration | None) -> "StreamState":
        """The state with other options. It forgets only what they make untrue."""
        if options is self.options and calibration is self.calibration:
            return self
        located, tracks = self.located, self.located.tracks
        if any(getattr(options, name) != getattr(self.options, name) for name in _VIEW):
            located = Located(Tracks(ids=tracks.ids))
        elif options.model != self.options.model or bool(calibration) != bool(self.calibration):
            located = replace(located, tracks=tracks.restarted())
        if options.max_faces > self.options.max_faces:
            located = replace(located, searched_ms=-math.inf)
        return StreamState(options, calibration, located, self.t_ms)
