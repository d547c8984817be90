"""`gazeline serve`: opens the port, and runs one worker process or several on it."""

import errno
import logging
import logging.config
import multiprocessing
import os
import shutil
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory

from gazeline.errors import GazelineError
from gazeline.inference.repository import Repository
from gazeline.server import logs
from gazeline.server.connections import Loads
from gazeline.settings import Settings, is_loopback

logger = logging.getLogger(__name__)

_BACKLOG = 2048
_NO_IPV6 = errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT
_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The metrics library reads it on being imported, so `worker` is imported only once it is set."""


def serve(flags: Mapping[str, object]) -> None:
    """Serve until interrupted. `flags` are settings, which win over the environment's."""
    logging.config.dictConfig(logs.CONFIG)
    settings = Settings(**flags)  # type: ignore[arg-type]
    require_safe_address(settings)
    Repository.read(settings.models).verify()  # reported once, before any worker starts
    listeners = _listen(settings)
    if settings.workers == 1:
        from gazeline.server.worker import run_worker

        return run_worker(settings, listeners, Loads([0]))
    with TemporaryDirectory(prefix="gazeline-metrics-") as folder:
        os.environ[_METRICS_FOLDER] = folder
        _Supervisor(settings, listeners).run()


def require_safe_address(settings: Settings) -> None:
    """Raise if the service would be open to the network without anyone having said so."""
    if not (is_loopback(settings.host) or settings.all_keys or settings.allow_anonymous):
        raise GazelineError(
            f"Anyone who reaches {settings.host} could use the service. "
            "Set GAZELINE_API_KEYS, or pass --allow-anonymous."
        )


def _listen(settings: Settings) -> list[socket.socket]:
    """A socket for each address of the host, as `localhost` may have two."""
    host, port, listeners = settings.host.strip("[]"), settings.port, []
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        for family, address in sorted({(each[0], str(each[4][0])) for each in found}):
            try:
                listeners.append(
                    socket.create_server((address, port), family=family, backlog=_BACKLOG)
                )
            except OSError as error:
                if not listeners or error.errno not in _NO_IPV6:
                    raise
            port = listeners[0].getsockname()[1]
    except OSError as error:
        raise GazelineError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from None
    name = f"[{host}]" if ":" in host else host
    logger.info("Listening on http://%s:%d%s", name, port, settings.path_prefix)
    return listeners


class _Supervisor:
    """Starts the workers, replaces any that dies, and stops them all on SIGTERM or SIGINT."""

    def __init__(self, settings: Settings, listeners: list[socket.socket]) -> None:
        self._settings = settings
        self._listeners = listeners
        self._counts = multiprocessing.RawArray("i", settings.workers)
        self._lifeline = multiprocessing.Pipe(duplex=False)
        self._stopping = False

    def run(self) -> None:
        from gazeline.server import metrics, worker  # noqa: F401  (forks share what is imported)

        metrics.forget(os.getpid())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        workers = [self._start(index) for index in range(self._settings.workers)]
        try:
            while not self._stopping:
                for index, process in enumerate(workers):
                    if process.exitcode is None:
                        continue
                    if process.exitcode > 0 and self._counts[index] == Loads.ABSENT:
                        raise GazelineError("A worker could not start. The log above says why.")
                    logger.warning("Worker %s died, and is replaced.", process.pid)
                    metrics.forget(process.pid)
                    workers[index] = self._start(index)
                wait([process.sentinel for process in workers], 0.1)
        finally:
            for listener in self._listeners:
                listener.close()
            for process in workers:
                process.terminate()
            for process in workers:
                process.join()

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _start(self, index: int) -> BaseProcess:
        self._counts[index] = Loads.ABSENT
        arguments = self._settings, self._listeners, Loads(self._counts, index), *self._lifeline
        if sys.platform == "linux":
            process = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
        else:
            process = multiprocessing.Process(target=_work, args=arguments)
        process.start()
        return process


def _work(
    settings: Settings,
    listeners: list[socket.socket],
    loads: Loads,
    lifeline: Connection,
    parents_end: Connection,
) -> None:
    """Nothing is sent on `lifeline`. It becomes readable when the parent dies, however it dies."""
    from gazeline.server.worker import run_worker

    def orphaned() -> bool:
        with suppress(BrokenPipeError):
            return lifeline.poll()
        return True

    parents_end.close()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    logging.config.dictConfig(logs.CONFIG)
    try:
        run_worker(settings, listeners, loads, orphaned)
    except GazelineError as error:
        logger.error("%s", error)
        sys.exit(1)
    if orphaned():
        shutil.rmtree(os.environ[_METRICS_FOLDER], ignore_errors=True)
