import fcntl
import signal
import tempfile
from pathlib import Path

import pytest

from gazeline.client import Client
from pictures import PNG
from servers import serving
from tritons import Triton


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs Triton is slow, whether it names that fixture or has it as a parameter."""
    for item in items:
        if "triton" in item.fixturenames or "triton_server" in item.name:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell's background job ignores SIGINT, and the programs that it starts inherit that."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with Client(str(server.http.base_url)) as client:
        yield client


@pytest.fixture(scope="session")
def portrait_face(server):
    return server.face(PNG)


@pytest.fixture(scope="session")
def triton(tmp_path_factory):
    """A test that harms it starts it again."""
    triton = Triton(tmp_path_factory.mktemp("triton") / "log")
    try:
        with (Path(tempfile.gettempdir()) / "gazeline-triton.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # its first start installs it: one process at a time
            triton.start()
        yield triton
    finally:
        triton.kill()


@pytest.fixture(scope="session")
def triton_server(triton):
    with serving("--triton", triton.address, triton_timeout_s=60) as running:
        yield running
