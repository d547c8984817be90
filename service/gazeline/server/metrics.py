"""What Prometheus sees. No label takes a value from a caller."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, multiprocess

from gazeline.schema.answer import Answer, TrackedAnswer
from gazeline.timing import Timings

MEDIA_TYPE = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS_MS = (0.1, 0.25, 0.5, *range(1, 11), 12, 15, 20, 25, 35, 50, 75, 100, 250, 500)
_BUCKETS_S = (*(ms / 1000 for ms in _BUCKETS_MS), 1, 2.5, 5, 10, 30)

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

REQUESTS = Counter(
    "gazeline_requests",
    "HTTP requests. The outcome is `ok` or the error's code.",
    ["route", "status", "outcome"],
)
REQUEST_SECONDS = Histogram(
    "gazeline_request_duration_seconds",
    "From a request's headers to its answer, for those that succeeded.",
    ["route"],
    buckets=_BUCKETS_S,
)
STAGE_SECONDS = Histogram(
    "gazeline_stage_duration_seconds",
    "A picture's time in each stage.",
    ["stage"],
    buckets=_BUCKETS_S,
)
SHED = Counter("gazeline_shed", "Work that was refused, by the limit that it met.", ["limit"])
PICTURES = Counter("gazeline_pictures", "Pictures that were answered.", ["model", "found"])
FACES = Counter("gazeline_faces", "Faces in those answers.", ["model"])
IN_FLIGHT = Gauge(
    "gazeline_in_flight", "Pictures being computed or waiting.", multiprocess_mode="livesum"
)
STREAMS = Gauge("gazeline_streams", "Open WebSockets.", multiprocess_mode="livesum")
FRAMES = Counter(
    "gazeline_frames", "Streamed frames that were answered: `ok`, or an error's code.", ["outcome"]
)
DROPPED = Counter("gazeline_frames_dropped", "Streamed frames that gave way to a newer one.")
FRAME_SECONDS = Histogram(
    "gazeline_frame_duration_seconds",
    "From a streamed frame's arrival to its answer, for those that succeeded.",
    buckets=_BUCKETS_S,
)
READY = Gauge("gazeline_ready", "1 if every worker is ready.", multiprocess_mode="livemin")


def observe_stages(timings: Timings) -> None:
    """Call this once for each picture."""
    for name, seconds in timings.copy().items():  # work past its deadline may still add to them
        STAGE_SECONDS.labels(name).observe(seconds)


def count_faces(answer: Answer | TrackedAnswer) -> None:
    """Call this once for each answer."""
    PICTURES.labels(answer["model"], "true" if answer["faces"] else "false").inc()
    FACES.labels(answer["model"]).inc(len(answer["faces"]))


@contextmanager
def shared_by_workers() -> Iterator[None]:
    """Processes that start inside this block add up their metrics, through small files."""
    with TemporaryDirectory(prefix="gazeline-metrics-") as folder:
        os.environ[_FOLDER] = folder
        try:
            yield
        finally:
            del os.environ[_FOLDER]


def exposition() -> bytes:
    """The text that Prometheus scrapes."""
    if _FOLDER not in os.environ:
        return prometheus_client.generate_latest()
    _forget_dead_workers(Path(os.environ[_FOLDER]))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return prometheus_client.generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """A worker that was killed would leave its work in flight for ever. Its counts stay."""
    if os.name != "posix":
        return
    for pid in {int(path.stem.rpartition("_")[2]) for path in folder.glob("gauge_live*.db")}:
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
