"""Retakes docs/page.jpg: `PYTHONPATH=tests/service python tests/frames/page/screenshot.py`."""

from playwright.sync_api import expect, sync_playwright

from browsers import launch
from servers import ROOT, serving


def main():
    with serving() as server, sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 690}, device_scale_factor=1.25)
        page.goto(str(server.http.base_url))
        page.get_by_role("button", name="Try a sample").click()
        page.mouse.move(0, 0)
        expect(page.locator("#gaze")).to_contain_text("°")
        page.screenshot(path=ROOT / "docs/page.jpg", quality=88)


if __name__ == "__main__":
    main()
