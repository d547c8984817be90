"""The interface between the pipeline and whatever runs the networks."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextvars import copy_context
from dataclasses import dataclass
from time import perf_counter
from typing import Generic, Protocol, TypeVar

from gazeline.geometry.arrays import Floats
from gazeline.inference.repository import Repository
from gazeline.timing import record, stage

T = TypeVar("T")
U = TypeVar("U")

Tensors = Mapping[str, Floats]
"""float32 batches, under the names that the model's files give them."""


@dataclass(frozen=True)
class Job(Generic[T]):
    """A batch for a model, and what to make of its outputs.

    With no `inputs`, as for a picture without a face, no network runs and `finish` gets none.
    """

    model: str
    inputs: Tensors
    finish: Callable[[Tensors], T]

    def then(self, step: Callable[[T], U]) -> "Job[U]":
        """The same batch, with one more step after `finish`."""
        return Job(self.model, self.inputs, lambda outputs: step(self.finish(outputs)))

    def complete(self, outputs: Tensors) -> T:
        """`finish`, timed as a stage."""
        with stage("postprocess"):
            return self.finish(outputs)


class Backend(Protocol):
    """Runs the models of `repository`."""

    repository: Repository

    async def run(self, prepare: Callable[[], Job[T]], threads: Executor) -> T:
        """Prepare a job, infer and finish it, with all CPU work on `threads`.

        A back end is handed the work on both sides of the network so that it can choose the
        thread hops: one in all if it computes here, one on each side if it awaits a server.
        """

    async def probe(self, threads: Executor) -> None:
        """Raise unless every model works. Being busy is no fault."""

    async def close(self) -> None:
        """Let go of what it holds."""


async def on_thread(threads: Executor, work: Callable[[], T]) -> T:
    """The result of `work`. Its stages, and its wait for a thread, count for the caller."""
    asked = perf_counter()

    def start() -> T:
        record("queue", perf_counter() - asked)
        return work()

    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, start)
