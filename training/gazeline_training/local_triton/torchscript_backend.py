"""A Triton back end in Python that stands in for libtorch's, which NVIDIA's wheel lacks.

Triton loads this file; nothing imports it. It reads the same `model.pt` and `config.pbtxt`, by
the same rules: inputs go to `forward` by name, and the output `name__N` is its Nth result.
"""

import json
import os
import site
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

if not np.__version__.startswith("1."):
    raise ImportError("Triton's Python back end corrupts tensors under NumPy 2.")
site.addsitedir(os.environ["GAZELINE_TORCH_SITE"])

import torch


class TritonPythonModel:
    """Triton looks for this name, and for these two methods."""

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._inputs = [tensor["name"] for tensor in config["input"]]
        self._outputs = {t["name"]: int(t["name"].rpartition("__")[2]) for t in config["output"]}
        if threads := config["parameters"].get("INTRA_OP_THREAD_COUNT"):
            torch.set_num_threads(int(threads["string_value"]))
        path = Path(arguments["model_repository"], arguments["model_version"], "model.pt")
        with warnings.catch_warnings(action="ignore"):
            self._module = torch.jit.load(path, "cpu").eval()  # type: ignore[no-untyped-call]

    def execute(self, requests: list[Any]) -> list[Any]:
        """One pass through the network for all requests of a dynamic batch."""
        parts = {
            name: [triton.get_input_tensor_by_name(each, name).as_numpy() for each in requests]
            for name in self._inputs
        }
        batch = {name: torch.from_numpy(np.concatenate(rows)) for name, rows in parts.items()}
        with torch.inference_mode():
            results = self._module(**batch)
        results = results if isinstance(results, tuple) else (results,)
        sizes = [len(rows) for rows in parts[self._inputs[0]]]
        columns = [
            [triton.Tensor(name, rows.contiguous().numpy()) for rows in results[n].split(sizes)]
            for name, n in self._outputs.items()
        ]
        return [triton.InferenceResponse(list(row)) for row in zip(*columns, strict=True)]
