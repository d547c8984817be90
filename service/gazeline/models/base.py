"""What the pipeline needs from a model."""

from collections.abc import Sequence
from typing import Protocol

from gazeline.faces.face import Face
from gazeline.inference.backend import Job
from gazeline.media.frame import Frame
from gazeline.models.estimate import Estimate
from gazeline.schema.options import Options


class Estimator(Protocol):
    """One model, before and after its networks.

    Attributes:
        colour: whether it needs the frame in RGB, which takes twice as long to decode.
    """

    colour: bool

    def job(self, frame: Frame, faces: Sequence[Face], options: Options) -> Job[list[Estimate]]:
        """One batch for all of `faces`, of which there is at least one."""
