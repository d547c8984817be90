"""The default back end: ONNX Runtime, inside this process."""

from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from gazeline.errors import BadRepository
from gazeline.inference.backend import Job, T, Tensors, on_thread
from gazeline.inference.repository import Repository
from gazeline.inference.runtime import open_session
from gazeline.timing import stage

_NETWORKS = {"msgazenet": ("aeri", "msgazenet"), "itracker": ("itracker",)}
"""Each model's networks, in order. Each takes its inputs by name from all that came before."""


class _Network:
    def __init__(self, path: Path) -> None:
        try:
            self._session = open_session(path)
        except Exception as error:  # ONNX Runtime's errors share no narrower type
            raise BadRepository(f"{path} does not load. Export the models again.") from error
        self._inputs = {tensor.name: tensor.shape[1:] for tensor in self._session.get_inputs()}
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]

    def __call__(self, tensors: Tensors) -> Tensors:
        outputs = self._session.run(self._outputs, {name: tensors[name] for name in self._inputs})
        return dict(zip(self._outputs, outputs, strict=True))

    def run_on_zeros(self) -> None:
        self({name: np.zeros((1, *shape), np.float32) for name, shape in self._inputs.items()})


class EmbeddedBackend:
    """Runs a whole job on one thread. Many threads may use it at once."""

    def __init__(self, repository: Repository) -> None:
        repository.require(_NETWORKS)
        self.repository = repository
        self._chains = {
            model: [_Network(repository.onnx_path(model, network)) for network in networks]
            for model, networks in _NETWORKS.items()
        }

    async def run(self, prepare: Callable[[], Job[T]], threads: Executor) -> T:
        return await on_thread(threads, lambda: self.complete(prepare()))

    async def probe(self, threads: Executor) -> None:
        for chain in self._chains.values():
            for network in chain:
                await on_thread(threads, network.run_on_zeros)

    async def close(self) -> None:
        self._chains.clear()

    def complete(self, job: Job[T]) -> T:
        """Infer and finish on the calling thread."""
        tensors = dict(job.inputs)
        if tensors:
            with stage("infer"):
                for network in self._chains[job.model]:
                    tensors.update(network(tensors))
        return job.complete(tensors)
