"""What the browser module uploads at 720p and 30 frames a second, and what that does to the gaze.

    python benchmarks/bandwidth.py http://localhost:8000 PICTURES --every 10

Chromium streams each picture, scaled to 720 rows and with a sensor's noise, in three ways: as whole
frames, as whole frames with other noise, and as the module does. The second shows how far the gaze
moves by noise alone. Rates are bytes a frame times 30, so the machine's speed does not matter.
With a labels.csv (file, x_cm, y_cm) above the folder, it also gives the uncalibrated error.
"""

import argparse
import csv
import shutil
from base64 import b64encode
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

SIZE = (1280, 720)
NOISE = 2.0
"""In grey levels. Scaling a picture up smooths its own noise away."""

WAYS = {"Whole frames": (0, False), "Whole, other noise": (1, False), "The module": (0, True)}

STREAM = """async (cropped) => {
  const { GazeStream } = await import("./web/stream.js");
  const { Framing } = await import("./web/lib/framing.js");
  const pen = Object.assign(document.createElement("canvas"), { width: 1280, height: 720 })
    .getContext("2d");
  const video = Object.assign(document.createElement("video"), { muted: true });
  video.srcObject = pen.canvas.captureStream();
  setInterval(() => window.picture && pen.drawImage(picture, 0, 0), 33);
  video.play();

  const framing = new Framing(4), send = WebSocket.prototype.send, sizes = [];
  let text, heard;
  WebSocket.prototype.send = function (data) {
    if (typeof data === "string") text = JSON.parse(data);
    else sizes.push({ bytes: data.byteLength, whole: !text.crop });
    send.call(this, data);
  };
  new GazeStream(video, {
    options: { smooth: false },
    framing: cropped ? framing : undefined,
    onAnswer(answer, { capturedMs }) {
      framing.answered(answer, answer.faces[0], capturedMs);
      heard?.({ face: answer.faces[0], ...sizes[answer.frame] });
    },
  });
  window.show = async (base64) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    window.picture = await createImageBitmap(new Blob([bytes]));
    const seen = [];
    while (seen.length < 10) seen.push(await new Promise((resolve) => (heard = resolve)));
    return seen;
  };
}"""


def frame(path: Path, seed: int) -> str:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None, f"{path} is no picture"
    width = min(SIZE[0], round(picture.shape[1] * SIZE[1] / picture.shape[0]))
    picture = cv2.resize(picture, (width, SIZE[1]), interpolation=cv2.INTER_CUBIC)
    left = (SIZE[0] - width) // 2
    picture = np.pad(picture, ((0, 0), (left, SIZE[0] - width - left), (0, 0)), "reflect")
    noisy = picture + np.random.default_rng(seed).normal(0, NOISE, (*picture.shape[:2], 1))
    return b64encode(cv2.imencode(".png", noisy.clip(0, 255).astype(np.uint8))[1].data).decode()


def megabits(runs: list[list[dict[str, Any]]]) -> float:
    """The module sends one whole frame in 60."""
    whole = [each["bytes"] for run in runs for each in run if each["whole"]]
    crops = [each["bytes"] for run in runs for each in run[5:] if not each["whole"]] or whole
    return float(59 * np.mean(crops) + np.mean(whole)) / 60 * 30 * 8 / 1e6


def column(runs: list[list[dict[str, Any]]], field: str, *names: str) -> np.ndarray:
    found = ((run[-1].get("face") or {}).get(field) or {} for run in runs)
    return np.array([[each.get(name, np.nan) for name in names] for each in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    paths = sorted(arguments.pictures.glob("*.jpg"))[:: arguments.every]
    table = arguments.pictures.parent / "labels.csv"
    rows = csv.DictReader(table.read_text().splitlines() if table.exists() else [])
    labels = {row["file"]: [row.get("x_cm", "nan"), row.get("y_cm", "nan")] for row in rows}
    truth = np.array([labels.get(path.name, ["nan"] * 2) for path in paths], float)

    results = {}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for way, (seed, cropped) in WAYS.items():
            with browser.new_page() as page:
                page.goto(f"{arguments.url.rstrip('/')}/healthz")
                page.evaluate(STREAM, cropped)
                results[way] = [page.evaluate("x => show(x)", frame(path, seed)) for path in paths]

    first = column(results["Whole frames"], "gaze", "pitch_deg", "yaw_deg")
    print(
        f"{len(paths)} pictures: Mbit/s, answered, median degrees from the first way, mean cm off"
    )
    for way, runs in results.items():
        moved = np.hypot(*(column(runs, "gaze", "pitch_deg", "yaw_deg") - first).T)
        off = np.ma.masked_invalid(np.hypot(*(column(runs, "point", "x_cm", "y_cm") - truth).T))
        figures = f"{np.isfinite(moved).sum():4} {np.nanmedian(moved):5.2f} {off.mean()!s:.4}"
        print(f"{way:20} {megabits(runs):5.1f} {figures}")


if __name__ == "__main__":
    main()
