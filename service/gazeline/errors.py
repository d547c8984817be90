"""Every way in which gazeline refuses or fails. A message names the cause and the remedy."""


class GazelineError(Exception):
    """A failure whose message is fit to show. `code` is stable, and `status` is HTTP's."""

    status: int = 500
    code: str = "internal_error"


class NoImage(GazelineError):
    status, code = 400, "no_image"


class BadForm(GazelineError):
    status, code = 400, "bad_form"


class BadKey(GazelineError):
    status, code = 401, "bad_key"


class ForeignOrigin(GazelineError):
    status, code = 403, "foreign_origin"


class ForeignHost(GazelineError):
    status, code = 403, "foreign_host"


class SlowBody(GazelineError):
    status, code = 408, "slow_body"


class Idle(GazelineError):
    status, code = 408, "idle"


class BodyTooLarge(GazelineError):
    status, code = 413, "body_too_large"


class TooManyPixels(GazelineError):
    status, code = 413, "too_many_pixels"


class UnsupportedImage(GazelineError):
    status, code = 415, "unsupported_image"


class DamagedImage(GazelineError):
    status, code = 422, "damaged_image"


class BadOption(GazelineError):
    status, code = 422, "bad_option"


class BadCalibration(GazelineError):
    """The string is damaged."""

    status, code = 422, "bad_calibration"


class CalibrationMismatch(GazelineError):
    """The string or the samples belong to other weights or another camera set-up."""

    status, code = 409, "calibration_mismatch"


class BadSamples(GazelineError):
    """The request for a calibration is malformed."""

    status, code = 422, "bad_samples"


class CalibrationFailed(GazelineError):
    """The samples are well formed, but no sound calibration fits them."""

    status, code = 422, "calibration_failed"


class Overloaded(GazelineError):
    status, code = 503, "overloaded"


class TritonQueueFull(Overloaded):
    """To the caller it is the same thing; the metrics tell the two apart."""


class TritonUnavailable(GazelineError):
    status, code = 503, "triton_unavailable"


class TritonMismatch(GazelineError):
    status, code = 503, "triton_mismatch"


class NotReady(GazelineError):
    status, code = 503, "not_ready"


class DeadlinePassed(GazelineError):
    status, code = 504, "deadline_passed"


class Abandoned(GazelineError):
    """Nobody waits for the answer any more, so nobody sees this."""

    status, code = 408, "abandoned"


class BadFile(GazelineError):
    """A command cannot read or write a file."""

    code = "bad_file"


class DamagedVideo(GazelineError):
    code = "damaged_video"


class BadTable(GazelineError, ValueError):
    code = "bad_table"


class BadRepository(GazelineError):
    """The models cannot be loaded. It stops the start, so it may name a path."""

    code = "bad_repository"
