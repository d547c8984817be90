"""Files worked on by one process for each core, with the results in the files' order.

The standard pools return a job's result whole and at its end, and fail as one when a process dies.
A video needs its rows written as they come, and a decoder's crash must cost one file only.
"""

import multiprocessing
import os
import pickle
import signal
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar, cast

from gazeline.errors import BadFile, GazelineError
from gazeline.offline.reader import Progress, Reader
from gazeline.settings import Settings

_Job = TypeVar("_Job")
_Item = TypeVar("_Item")
Work = Callable[[Reader, _Job, Progress], Iterator[_Item]]
"""A generator function at the top of a module, since it is sent to the processes by name."""

_SHARE, _ITEM, _END = b"s", b"i", b"e"
"""A message's first byte. The end of a job comes with its error, or None."""


class Workers:
    """With a `count` of one, the work is done in this process."""

    def __init__(self, reader: Reader, count: int) -> None:
        self.reader, self._count = reader, count
        self._processes: dict[Connection, BaseProcess] = {}

    def in_order(
        self, work: Work[_Job, _Item], jobs: Sequence[_Job], progress: Callable[[int, float], None]
    ) -> Iterator[Iterator[_Item]]:
        """Each job's items, which end in its error if it has one. Read them in turn."""
        if self._count == 1:
            for index, job in enumerate(jobs):
                yield work(self.reader, job, partial(progress, index))
            return
        with TemporaryFile() as spool:
            run = _Run(self, deque(enumerate((work, job) for job in jobs)), progress, spool)
            yield from map(run.items, range(len(jobs)))

    def idle(self, busy: Sequence[Connection]) -> Connection | None:
        """A process that is free, or a new one while there are fewer than `count`."""
        if free := [pipe for pipe in self._processes if pipe not in busy]:
            return free[0]
        if len(self._processes) == self._count:
            return None
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self.reader.settings), daemon=True)
        with theirs, _deaf_to_ctrl_c():
            process.start()
        self._processes[ours] = process
        return ours

    def stop(self, *pipes: Connection) -> None:
        """Ends these processes, or all."""
        for pipe in pipes or [*self._processes]:
            process = self._processes.pop(pipe)
            pipe.close()
            process.terminate()
            process.join(2)
            process.kill()


class _Run:
    """One list of jobs. What comes before its turn waits in `spool`."""

    def __init__(
        self,
        workers: Workers,
        jobs: deque[tuple[int, Any]],
        progress: Callable[[int, float], None],
        spool: IO[bytes],
    ) -> None:
        self._workers, self._jobs, self._progress, self._spool = workers, jobs, progress, spool
        self._busy: dict[Connection, int] = {}
        self._waiting: dict[int, deque[tuple[int, int]]] = defaultdict(deque)

    def items(self, index: int) -> Iterator[Any]:
        while True:
            while not self._waiting[index]:
                self._receive()
            start, size = self._waiting[index].popleft()
            self._spool.seek(start)
            message = self._spool.read(size)
            value = pickle.loads(message[1:])
            if message[:1] == _END:
                break
            yield value
        del self._waiting[index]
        if not any(self._waiting.values()):
            self._spool.truncate(0)
        if value:
            raise value

    def _receive(self) -> None:
        self._hand_out()
        for pipe in cast("list[Connection]", wait(self._busy)):
            index = self._busy[pipe]
            try:
                message = pipe.recv_bytes()
            except (EOFError, OSError):
                self._workers.stop(pipe)
                error = BadFile("The process that read it crashed, or ran out of memory.")
                message = _END + pickle.dumps(error)
            if message[:1] == _SHARE:
                self._progress(index, pickle.loads(message[1:]))
                continue
            self._waiting[index].append((self._spool.seek(0, os.SEEK_END), len(message)))
            self._spool.write(message)
            if message[:1] == _END:
                del self._busy[pipe]
                self._progress(index, 1)
        self._hand_out()

    def _hand_out(self) -> None:
        while self._jobs and (pipe := self._workers.idle([*self._busy])):
            self._busy[pipe], job = self._jobs.popleft()
            with suppress(OSError):  # a dead process shows when its answer is read
                pipe.send(job)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process that starts meanwhile stays so. The terminal signals all, and the parent acts."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(pipe: Connection, settings: Settings) -> None:
    def send(kind: bytes, value: object) -> None:
        try:
            pipe.send_bytes(kind + pickle.dumps(value))
        except OSError:  # the parent is gone
            raise SystemExit from None

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that drafts are closed
    reader = Reader(settings, threads=1)
    with suppress(EOFError, ConnectionError):
        while True:
            work, job = pipe.recv()
            try:
                for item in work(reader, job, partial(send, _SHARE)):
                    send(_ITEM, item)
                send(_END, None)
            except (GazelineError, OSError) as error:
                send(_END, error)
