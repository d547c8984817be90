"""The path of a picture, the same for HTTP, the command line and Python.

decode -> find the faces -> cut crops -> (a back end runs the networks) -> calibrate -> answer
"""

from gazeline.calibration.report import Report, calibrate
from gazeline.calibration.request import parse_request
from gazeline.calibration.setup import Setup
from gazeline.calibration.text import read_calibration
from gazeline.faces.face import Face
from gazeline.faces.finder import FaceFinder
from gazeline.inference.backend import Job
from gazeline.inference.repository import Repository
from gazeline.media.decode import Picture, decode
from gazeline.media.frame import Frame, given_face, make_frame
from gazeline.models import estimators_for
from gazeline.models.dark_glasses import unless_shaded
from gazeline.models.estimate import Estimate
from gazeline.pipeline.answers import describe
from gazeline.pipeline.look import looks
from gazeline.schema.answer import Answer
from gazeline.schema.options import Options
from gazeline.settings import Settings
from gazeline.timing import stage


class Pipeline:
    """The stages round the networks. Slow to build; many threads may then use it at once."""

    def __init__(self, settings: Settings, repository: Repository) -> None:
        self._settings = settings
        self._fingerprints = {name: info.fingerprint for name, info in repository.models.items()}
        self._estimators = estimators_for(repository)
        self.finder = FaceFinder()

    def prepare(self, image: bytes | Picture, options: Options) -> Job[Answer]:
        """Everything up to the networks, as a job that a back end turns into the answer."""
        calibration = None if options.calibration is None else read_calibration(options.calibration)
        frame = self.load(image, options)
        setup = self.setup(frame, options)
        if calibration:
            calibration.check(setup)
        return self.estimate(frame, self.locate(frame, options), options).then(
            lambda estimates: describe(frame, setup, looks(estimates, options, calibration))
        )

    def load(self, image: bytes | Picture, options: Options, *, streamed: bool = False) -> Frame:
        """The frame, in colour only if the model needs that."""
        with stage("decode"):
            if not isinstance(image, Picture):
                most = self._settings.max_frame_pixels if streamed else self._settings.max_pixels
                image = decode(image, most, colour=self.needs_colour(options))
            return make_frame(image, options)

    def needs_colour(self, options: Options) -> bool:
        """Whether the model sees RGB, which takes twice as long to decode as grey."""
        return self._estimators[options.model].colour

    def setup(self, frame: Frame, options: Options) -> Setup:
        """The weights and camera behind this frame's estimates, which a calibration must share."""
        return Setup(
            options.model,
            self._fingerprints[options.model],
            *frame.picture.size,
            frame.lens.focal_px,
            frame.mirrored,
            lens_known=frame.lens_source != "default",
            any_size=options.eye_corners is not None,
        )

    def locate(self, frame: Frame, options: Options) -> list[Face]:
        """The face that the caller points out, or else those that we find."""
        if options.eye_corners:
            return [given_face(frame, options.eye_corners, options.head_pose)]
        with stage("detect"):
            return self.finder.find(frame.grey, frame.camera, options.max_faces)

    def estimate(self, frame: Frame, faces: list[Face], options: Options) -> Job[list[Estimate]]:
        """The job that gives an estimate for each face."""
        if not faces:
            return Job(options.model, {}, lambda _: [])
        with stage("normalise"):
            job = self._estimators[options.model].job(frame, faces, options)
        return job.then(lambda estimates: [unless_shaded(one, frame) for one in estimates])

    def calibrate(self, request: object) -> Report:
        """A calibration for the models served here, from the body of `POST /calibration`."""
        parsed = parse_request(request, self._settings.max_calibration_samples)
        return calibrate(parsed, self._fingerprints)
