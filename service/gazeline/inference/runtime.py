"""The one place that imports ONNX Runtime, which must be told beforehand not to report usage."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A thread-safe session that computes on its caller's thread: requests share out the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
