import subprocess
import sys
from functools import partial

import frozen
import pytest


@pytest.fixture(scope="session")
def python():
    """Runs a Python process."""

    def run(*arguments):
        line = [sys.executable, *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture(scope="session")
def command(python):
    """Runs `gazeline-train`."""
    return partial(python, "-m", "gazeline_training.cli")


@pytest.fixture(scope="session")
def frozen_set(tmp_path_factory):
    """16 people in 8 scenes each, whom no shipped network has seen. It needs no head model."""
    return frozen.thaw(tmp_path_factory.mktemp("frozen"))


@pytest.fixture(scope="session")
def rendered_set(command, facekit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    done = command("render", facekit, folder, "--eyes", 0, "--faces", 1, "--frames", 1)
    assert done.returncode == 0, done.stderr
    return folder
