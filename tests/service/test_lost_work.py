"""No run destroys earlier work, and no frame is lost without a word."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from clips import CENTRE, DOTS, filmed, jpeg, pose, record
from commands import rows, run
from gazeline.errors import BadFile, DamagedVideo
from gazeline.media.video import open_video
from gazeline.offline.reader import Reader
from gazeline.offline.saved import load_calibration, save_calibration
from gazeline.offline.workers import Workers
from gazeline.settings import Settings
from servers import GAZELINE

CODECS = {"mkv": "h264", "webm": "libvpx", "mts": "h264", "m2ts": "h264", "wmv": "wmv2"}


@pytest.fixture
def folder(tmp_path):
    record(tmp_path / "clip.mp4", filmed([CENTRE] * 3))
    for name in ("gaze.csv", "drawn.mp4"):
        (tmp_path / name).write_text("earlier")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    ["mistyped.mp4", "clip.mp4 --calibration mistyped.json", "clip.mp4 --model itracker --masks"],
)
def test_a_failed_run_changes_nothing(folder, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(folder, f"predict {words} --out gaze.csv --draw drawn.mp4").returncode == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
def test_a_run_in_which_some_files_fail_keeps_both_tables(folder):
    assert "gaze.partial.csv" in run(folder, "predict clip.mp4 typo.jpg --out gaze.csv").stderr
    assert (folder / "gaze.csv").read_text() == "earlier"
    assert len(rows(folder / "gaze.partial.csv")) == 4

    (folder / "bad.jpg").write_text("no photo")
    assert run(folder, "predict clip.mp4 bad.jpg --out gaze.csv").returncode == 1
    assert (folder / "gaze.previous.csv").read_text() == "earlier"
    assert [row["status"] for row in rows(folder / "gaze.csv")] == ["ok"] * 3 + ["error"]


@pytest.mark.slow
def test_a_run_replaces_only_what_it_could_make_again(folder):
    def kept(line):
        before = set(folder.iterdir())
        assert run(folder, f"predict {line}").returncode == 0
        return {path.name: path.read_bytes() for path in set(folder.glob("*.previous*")) - before}

    line = "clip.mp4 --out gaze.csv --fixations fixations.csv --draw drawn.mp4"
    assert kept(line) == {"gaze.previous.csv": b"earlier", "drawn.previous.mp4": b"earlier"}
    assert kept(line) == {}

    table = (folder / "gaze.csv").read_bytes()
    (folder / "clip.mp4").unlink()
    for name in ("a.jpg", "b.jpg"):
        (folder / name).write_bytes(photo := jpeg(pose(CENTRE)))
    assert kept("--draw a.jpg b.jpg --out gaze.csv") == {
        "gaze.previous-2.csv": table,
        "a.previous.jpg": photo,
    }
    assert kept("--draw a.jpg b.jpg --out gaze.csv") == {}


def test_a_new_calibration_keeps_the_one_before(tmp_path):
    path = tmp_path / "me.json"
    for text in ("gc2_a", "gc2_b", "gc2_b"):
        save_calibration(path, {"calibration": text})
    kept = {each.name: load_calibration(each) for each in tmp_path.iterdir()}
    assert kept == {"me.json": "gc2_b", "me.previous.json": "gc2_a"}


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_an_interrupted_run_keeps_its_part_under_another_name(folder, stop, jobs):
    (folder / "photos").mkdir()
    (folder / "photo.jpg").write_bytes(jpeg(pose(CENTRE)))
    for number in range(3000):
        (folder / f"photos/{number:04}.jpg").write_bytes((folder / "photo.jpg").read_bytes())
    command = [*GAZELINE, "predict", "photos", "--out", "gaze.csv", "--jobs", str(jobs)]
    part = folder / "gaze.partial.csv"
    with subprocess.Popen(
        command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while process.poll() is None and not (part.exists() and part.stat().st_size):
            time.sleep(0.02)
        os.killpg(process.pid, stop)  # as a terminal does
        said = process.stderr.read()  # it ends when the workers have, too
    assert (process.returncode, "Traceback" in said) == (128 + stop, False)
    assert "gaze.partial.csv" in said
    assert (folder / "gaze.csv").read_text() == "earlier"
    done = rows(part)
    assert [row["file"] for row in done] == [f"photos/{n:04}.jpg" for n in range(len(done))]
    assert done[-1]["model_version"]


def count_or_crash(reader, job, progress):
    time.sleep(0.3 * (job == 3))
    yield from range(job)
    if job == 2:
        os._exit(1)


@pytest.mark.slow
def test_workers_keep_the_order_and_outlive_a_crash(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    workers = Workers(Reader(Settings(), 1), 2)
    try:
        jobs = workers.in_order(count_or_crash, [3, 1, 2, 4], lambda *_: None)
        assert [list(next(jobs)), list(next(jobs))] == [[0, 1, 2], [0]]
        with pytest.raises(BadFile, match="crashed"):
            list(next(jobs))
        assert list(next(jobs)) == [0, 1, 2, 3]
    finally:
        workers.stop()


@pytest.mark.slow
def test_calibrate_finds_the_clock_warns_adds_and_sets_an_outdated_result_aside(tmp_path):
    dots = [DOTS[n] for n in (0, 5, 7, 1, 3, 8, 2, 6, 4)]
    looks = [CENTRE] * 36 + [None if dot in DOTS[6:] else dot for dot in dots for _ in range(21)]
    record(tmp_path / "p.mp4", filmed(looks))
    lines = [f"{0.7 * n:.1f},{x},{y}" for n, (x, y) in enumerate(dots)]
    (tmp_path / "p.csv").write_text("\n".join(["start_s,x_px,y_px", *lines]))
    saved = tmp_path / "p.calibration.json"

    said = run(tmp_path, "calibrate p.mp4 --screen-px 1920x1080").stderr
    assert float(said.split("an offset of ")[1].split()[0]) == pytest.approx(1000, abs=70)
    first = json.loads(saved.read_text())
    assert first["warnings"]
    assert all(warning["detail"] in said for warning in first["warnings"])

    more = run(tmp_path, f"calibrate p.mp4 --calibration {saved.name} --out more.json")
    assert (more.returncode, more.stdout.strip() != first["calibration"]) == (0, True)
    bare = run(tmp_path, f"calibrate p.mp4 --calibration {first['calibration']} --out bare.json")
    assert (bare.returncode, bare.stdout != more.stdout) == (0, True)  # the file has the memory

    assert "screen_px" in run(tmp_path, "calibrate p.mp4 --screen-px 1920").stderr
    assert json.loads(saved.read_text()) == first
    assert run(tmp_path, "calibrate p.mp4 --screen-px 1920x1080 --offset-ms 60000").returncode == 1
    assert json.loads((tmp_path / "p.calibration.previous.json").read_text()) == first
    used = run(tmp_path, f"predict p.mp4 --calibration {saved.name}")
    assert (used.returncode, "calibrate` failed" in used.stderr) == (1, True)


def panning(path, times_ms=None):
    view = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 400), np.uint8), (3200, 96))
    frames = [view[:, 3 * n : 3 * n + 128] for n in range(len(times_ms or range(300)))]
    muxing = {"live": "1"} if path.suffix == ".webm" else {}
    return record(path, frames, times_ms, CODECS[path.suffix[1:]], **muxing)


def count_frames(path):
    with open_video(path, 10**7) as video:
        return sum(1 for _ in video.frames())


@pytest.mark.slow
@pytest.mark.parametrize("suffix", CODECS)
def test_a_damaged_stretch_is_reported(tmp_path, suffix, capfd):
    whole = (path := panning(tmp_path / f"a.{suffix}")).read_bytes()
    size = len(whole)
    for start, end in ((0.4, 0.6), (0.2, 0.27), (0.7, 1)):
        first, last = int(start * size), int(end * size)
        for filler in (bytes(last - first), np.random.default_rng(1).bytes(last - first)):
            path.write_bytes(whole[:first] + filler + whole[last:])
            with pytest.raises(DamagedVideo):
                count_frames(path)
    assert not capfd.readouterr().err


@pytest.mark.slow
def test_a_transport_stream_whose_end_is_lost_is_reported_wherever_that_begins(tmp_path):
    whole = (path := panning(tmp_path / "a.mts")).read_bytes()
    for first in range(int(0.7 * len(whole)), int(0.72 * len(whole)), 197):
        path.write_bytes(whole[:first] + bytes(len(whole) - first))
        with pytest.raises(DamagedVideo):
            count_frames(path)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.slow
def test_pauses_and_a_varying_rate_are_no_damage(tmp_path, suffix):
    steps_ms = np.random.default_rng(2).choice([33, 34, 67, 200, 2500], 300, p=[0.6] + [0.1] * 4)
    assert count_frames(panning(tmp_path / f"a.{suffix}", steps_ms.cumsum().tolist())) == 300


def test_a_tag_in_another_encoding_is_no_damage(tmp_path):
    path = panning(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert count_frames(path) == 300


@pytest.mark.slow
@pytest.mark.parametrize("frames", [8, 300])
def test_a_browsers_recording_that_stops_inside_a_block_is_whole(tmp_path, frames):
    """Chrome writes a block's first byte and no more, and its frames come at uneven times."""
    times_ms = np.cumsum([33, 33, 33, 120] * (frames // 4)).tolist()
    path = panning(tmp_path / "a.webm", times_ms)
    path.write_bytes(path.read_bytes() + b"\xa3")
    assert count_frames(path) == frames
