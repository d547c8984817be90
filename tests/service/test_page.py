"""The page, in headless Chromium against real servers. No test depends on the machine's speed."""

import json
import re
from base64 import b64encode
from contextlib import ExitStack
from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from servers import ROOT, eventually, problem, program, serving

FRAMES = ROOT / "tests/frames/page"
PATIENCE_MS = 240_000
KEY = "a-key_of.the-right-length-0123456789"
STORED = "localStorage.getItem('gazeline.calibration.msgazenet')"
A_GAZE = re.compile(r"\d+° (left|right), \d+° (up|down)")
LEFT, RIGHT = (re.compile(rf"^([6-9]|\d\d)° {side}") for side in ("left", "right"))
ARROW, EYEBALL = [255, 179, 71], [94, 234, 212]

expect.set_options(timeout=PATIENCE_MS)


def launch(playwright, *flags):
    flags = ["--disable-gpu", "--disable-quic", *flags]
    return playwright.chromium.launch(executable_path=program("chromium"), args=flags)


def seat_sitter(page, frames):
    """Gives the page the camera of `camera.js`, which plays these files by their stems."""
    jpegs = json.dumps({path.stem: b64encode(path.read_bytes()).decode() for path in frames})
    page.add_init_script(f"{(FRAMES / 'camera.js').read_text()}\ninstallCamera({jpegs});")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium's own fake camera plays a clip: left, right and nobody, a second each."""
    clip = tmp_path_factory.mktemp("page") / "clip.mjpeg"
    names = ("10-50", "90-50", "nobody")
    clip.write_bytes(b"".join(30 * (FRAMES / f"{name}.jpg").read_bytes() for name in names))
    flags = "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"
    with sync_playwright() as playwright, launch(playwright, *flags) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """Fails its test on an uncaught error, a breach of the policy, or a call to another host."""
    with browser.new_context(viewport={"width": 960, "height": 540}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors, logged, urls = context.new_page(), [], [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: logged.append(message.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert not errors
    assert not [line for line in logged if "Content Security Policy" in line]
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def visit(page, server, sitter=False):
    if sitter:
        seat_sitter(page, FRAMES.glob("*.jpg"))
    page.goto(str(server.http.base_url))


def press(page, name):
    """Reaches the visible button of this name with Tab alone, and presses Enter."""
    inside = page.locator("dialog[open], main:not(:has(~ dialog[open]))")
    button = inside.get_by_role("button", name=name, exact=True)
    expect(button).to_be_visible()
    for _ in range(30):
        if button.evaluate("button => button === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {name}")


def show(page, frame):
    page.evaluate("name => sitter.show(name)", frame)


def expect_dot(page, x, y):
    """Waits until the dot shows within these ranges of the screen's fractions."""

    def within():
        box, screen = page.locator("#dot").bounding_box(), page.viewport_size
        across = (box["x"] + box["width"] / 2) / screen["width"]
        down = (box["y"] + box["height"] / 2) / screen["height"]
        return x[0] <= across <= x[1] and y[0] <= down <= y[1]

    expect(page.locator("#dot")).to_be_visible()
    eventually(within)


def pixel(page, canvas, x, y):
    """The RGBA at these fractions of a canvas."""
    read = """(canvas, [x, y]) =>
        [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
    return page.locator(canvas).evaluate(read, [x, y])


def count_pixels(page, canvas, colour):
    count = """(canvas, colour) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const matches = (_, at) => at % 4 == 0 && colour.every((c, i) => data[at + i] == c);
        return data.filter(matches).length;
    }"""
    return page.locator(canvas).evaluate(count, colour)


def choose(page, data):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a photo")
    chooser.value.set_files({"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": data})


def test_the_files_are_served_under_a_strict_policy(server):
    index, script = server.http.get("/"), server.http.get("/web/stream.js")
    assert index.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in index.headers["content-security-policy"]
    assert "unsafe" not in index.headers["content-security-policy"]
    assert script.headers["content-type"].startswith("text/javascript")
    for path in ("/web/missing.js", "/web/..%2Fsettings.py", "/web/"):
        assert problem(server.http.get(path)) == (404, "not_found")


def test_swagger_ui_lists_the_routes_without_another_host(page, server):
    page.goto(str(server.http.base_url.join("/docs")))
    expect(page.locator("[data-path='/gaze']")).to_be_visible()


def test_chromiums_fake_camera_plays_a_clip(page, server):
    page.context.grant_permissions(["camera"])
    visit(page, server)
    press(page, "Turn on camera")
    expect(page.locator("#gaze")).to_have_text(LEFT)
    expect(page.locator("#gaze")).to_have_text(RIGHT)
    expect(page.locator("#faces")).to_have_text("0")
    expect(page.locator("#rate")).to_have_text(re.compile(r"^[\d.]+ fps$"))
    expect(page.locator("#latency")).to_have_text(re.compile(r"^\d+ ms$"))
    track = page.evaluate_handle("video.srcObject.getTracks()[0]")
    press(page, "Turn off camera")
    assert track.evaluate("track => track.readyState") == "ended"


def test_from_the_keyboard_through_calibration_to_a_moving_dot(page, server):
    visit(page, server, sitter=True)
    press(page, "Calibrate")
    expect(page.locator("#intro")).to_be_visible()
    assert page.evaluate("document.fullscreenElement !== null")
    press(page, "Start")
    expect(page.locator("#result:visible, #failure:visible")).to_contain_text("Mean error")
    expect(page.locator("#misses div")).to_have_count(9)
    assert page.evaluate("sitter.told") == [
        "10-50 Turn your head left",
        "50-10 Lift your chin",
        "90-50 Turn your head right",
        "50-90 Lower your chin",
    ]

    press(page, "Follow my eyes")
    show(page, "10-10")
    expect_dot(page, x=(0, 0.35), y=(0, 0.45))
    show(page, "90-90")
    expect_dot(page, x=(0.65, 1), y=(0.55, 1))
    press(page, "Heat map")
    expect(page.locator("#heat")).to_be_visible()
    eventually(lambda: pixel(page, "#heat", 0.9, 0.9)[3] > 0)
    assert pixel(page, "#heat", 0.99, 0.01)[3] == 0
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()

    stored = page.evaluate(STORED)
    page.reload()
    press(page, "Follow my eyes")
    expect(page.locator("#following")).to_be_visible()
    show(page, "90-10")
    expect_dot(page, x=(0.65, 1), y=(0, 0.45))

    page.evaluate("sitter.crop(360)")
    expect(page.locator("#reason")).to_contain_text("aspect ratio")
    press(page, "Close")
    expect(page.locator("#calibration-state")).to_contain_text("cannot be used")
    expect(page.locator("#follow")).to_be_hidden()
    expect(page.locator("#gaze")).to_have_text(A_GAZE)
    assert page.evaluate(STORED) == stored
    press(page, "Forget")
    assert page.evaluate(STORED) is None


def test_a_stare_makes_no_calibration(page, server):
    visit(page, server, sitter=True)
    press(page, "Calibrate")
    expect(page.locator("#intro")).to_be_visible()
    page.evaluate("sitter.stare()")
    press(page, "Start")
    expect(page.locator("#result:visible, #failure:visible")).to_contain_text("does not follow")
    assert page.evaluate(STORED) is None


def test_a_damaged_calibration_is_reported_and_spoils_nothing_else(page, server):
    visit(page, server, sitter=True)
    kept = json.dumps({"calibration": "gc1_AAAA", "screenPx": [960, 540], "errorDeg": 2})
    page.evaluate("kept => localStorage.setItem('gazeline.calibration.msgazenet', kept)", kept)
    press(page, "Turn on camera")
    expect(page.locator("#calibration-state")).to_contain_text("cannot be used")
    expect(page.locator("#gaze")).to_have_text(A_GAZE)
    assert count_pixels(page, "#left-eye", EYEBALL) > 0


def test_closed_eyes_no_face_and_an_unplugged_camera_while_scrolled_away(page, server):
    page.set_viewport_size({"width": 375, "height": 400})
    visit(page, server, sitter=True)
    press(page, "Turn on camera")
    expect(page.locator("#blinks")).to_have_text("0")
    page.locator("#calibrate").focus()
    expect(page.locator("#video")).not_to_be_in_viewport()
    expect(page.locator("#left-state")).to_have_text("open")
    show(page, "closed")
    expect(page.locator("#left-state")).to_have_text("closed")
    expect(page.locator("#notice")).to_contain_text("closed or hidden")
    show(page, "50-50")
    expect(page.locator("#notice")).to_be_empty()
    expect(page.locator("#blinks")).to_have_text("1")
    show(page, "nobody")
    expect(page.locator("#notice")).to_contain_text("No face in view")
    page.evaluate("sitter.media.getTracks()[0].dispatchEvent(new Event('ended'))")
    expect(page.locator("#notice")).to_contain_text("The camera has stopped")


def test_a_refused_camera(page, server):
    page.context.grant_permissions([])
    visit(page, server)
    press(page, "Calibrate")
    expect(page.locator("#notice")).to_contain_text("The camera is blocked")
    expect(page.locator("dialog")).to_be_hidden()


def test_photos(page, server):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, server)
    press(page, "Try a sample")
    expect(page.locator("#gaze")).to_have_text(RIGHT)
    assert count_pixels(page, "#picture", ARROW) > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    upright, sideways, exif = Image.open(FRAMES / "10-50.jpg"), BytesIO(), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(sideways, "JPEG", exif=exif)
    files = page.evaluate_handle(
        """bytes => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
            return files;
        }""",
        list(sideways.getvalue()),
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": files})
    expect(page.locator("#gaze")).to_have_text(LEFT)
    for x, y in ((0.05, 0.05), (0.95, 0.05), (0.5, 0.95)):
        colour = upright.getpixel((x * upright.width, y * upright.height))
        assert pixel(page, "#picture", x, y)[:3] == pytest.approx(colour, abs=8)

    choose(page, (FRAMES / "nobody.jpg").read_bytes())
    expect(page.locator("#notice")).to_contain_text("No face was found")
    choose(page, b"not a picture")
    expect(page.locator("#notice")).to_have_text(server.post(b"not a picture").json()["detail"])


def test_the_other_model_has_no_masks(page, server):
    visit(page, server, sitter=True)
    page.get_by_label("Model").select_option("itracker")
    press(page, "Turn on camera")
    expect(page.locator("#faces")).to_have_text("1")
    expect(page.get_by_label("Masks")).to_be_disabled()
    assert count_pixels(page, "#left-eye", EYEBALL) == 0


def test_it_asks_for_a_key_mends_a_lost_connection_and_waits_for_a_place(page):
    with ExitStack() as first:
        server = first.enter_context(serving(api_keys=KEY))
        visit(page, server, sitter=True)
        expect(page.locator("#key")).to_be_focused()
        press(page, "Turn on camera")
        expect(page.locator("#notice")).to_contain_text("Enter the key")
        for key, words in (("no spaces", "letters, digits"), ("wrong", "did not accept")):
            page.locator("#key").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator("#key-help")).to_contain_text(words)
        page.locator("#key").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.locator("#gaze")).to_have_text(A_GAZE)
    expect(page.locator("#notice")).to_contain_text("Reconnecting")
    expect(page.locator("#gaze")).to_be_empty()
    with serving("--port", str(server.http.base_url.port), api_keys=KEY, max_streams=1):
        expect(page.locator("#gaze")).to_have_text(A_GAZE)
        expect(page.locator("#notice")).to_be_empty()
        assert count_pixels(page, "#left-eye", EYEBALL) > 0, "the options are sent again"

        second = page.context.new_page()
        second.add_init_script(f"sessionStorage.setItem('gazeline.key', '{json.dumps(KEY)}')")
        visit(second, server, sitter=True)
        press(second, "Turn on camera")
        expect(second.locator("#notice")).to_contain_text("no room")
        page.close()
        expect(second.locator("#gaze")).to_have_text(A_GAZE)


def test_on_another_origin_the_client_stamps_frames_and_keeps_two_in_flight(page, server):
    traffic = []

    def record(socket):
        socket.on("framesent", lambda data: traffic.append(("sent", data)))
        socket.on("framereceived", lambda data: traffic.append(("received", data)))

    page.on("websocket", record)
    seat_sitter(page, [FRAMES / "50-50.jpg"])
    page.goto(str(server.http.base_url.join("/healthz")))
    script = """async (module) => {
        const { GazeStream } = await import(module);
        const video = Object.assign(document.createElement("video"), { muted: true });
        video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
        await video.play();
        const stream = new GazeStream(video, {
            onAnswer({ frame }) {
                if (frame < 20) return;
                stream.close();
                document.title = "done";
            },
        });
    }"""
    with serving(origins=page.evaluate("origin")) as other:
        page.evaluate(script, str(other.http.base_url.join("/web/stream.js")))
        expect(page).to_have_title("done")

    stamps, sent, settled = [], 0, 0
    for way, data in traffic:
        if way == "received":
            answer = json.loads(data)
            settled = answer["frame"] + 1
            assert answer["t_ms"] == pytest.approx(stamps[answer["frame"]], abs=0.1)
        elif isinstance(data, bytes):
            sent += 1
            assert sent - settled <= 2
        elif "t_ms" in data:
            stamps.append(json.loads(data)["t_ms"])
    assert settled > 20
    assert stamps == sorted(stamps)
