"""Retakes docs/page.jpg: `PYTHONPATH=tests/service python tests/frames/page/screenshot.py`."""

from playwright.sync_api import expect, sync_playwright

from browsers import camera_script, launch, sitter
from servers import ROOT, serving

SETTLE_MS = 4000


def main():
    with serving() as server, sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 690}, device_scale_factor=1.25)
        page.add_init_script(camera_script(ROOT / "service/gazeline/server/web/sample.jpg"))
        page.goto(str(server.http.base_url))
        sitter(page, frame="sample", size=[1280, 794])
        page.get_by_role("button", name="Turn on camera").click()
        page.mouse.move(0, 0)
        expect(page.locator("#gaze")).to_contain_text("°")
        page.wait_for_timeout(SETTLE_MS)
        page.screenshot(path=ROOT / "docs/page.jpg", quality=88)


if __name__ == "__main__":
    main()
