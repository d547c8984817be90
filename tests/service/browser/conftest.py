"""Real browsers against real servers. No test depends on the machine's speed."""

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from browsers import FRAMES, SCREEN, calibrate_sitter, encoded, launch, looking_at, watched


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright, tmp_path_factory):
    """Chromium's own fake camera plays a clip: left, right and nobody, a second each."""
    clip = tmp_path_factory.mktemp("page") / "clip.mjpeg"
    pictures = looking_at(0, 0.5), looking_at(1, 0.5), Image.open(FRAMES / "nobody.jpg")
    clip.write_bytes(b"".join(30 * encoded(picture) for picture in pictures))
    flags = "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"
    with launch(playwright, *flags) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=SCREEN) as context, watched(context) as page:
        yield page


@pytest.fixture(scope="module")
def calibration(server):
    return calibrate_sitter(server)["calibration"]
