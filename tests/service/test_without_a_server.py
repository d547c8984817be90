import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import gazeline
from pictures import EYE_CORNERS, PNG, PORTRAIT, commas, degrees_apart, encoded
from servers import GAZELINE


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "photo.png"
    path.write_bytes(PNG)
    return path


def run(*arguments):
    return subprocess.run([*GAZELINE, *arguments], capture_output=True, text=True, timeout=120)


def test_python_gives_the_answer_of_the_server(server, photo):
    assert gazeline.predict(photo) == gazeline.predict(str(photo)) == server.answer(PNG)
    corners = gazeline.predict(PNG, eye_corners=EYE_CORNERS.ravel(), masks=True)
    assert corners == server.answer(PNG, eye_corners=commas(EYE_CORNERS), masks=True)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("model", ["msgazenet", "itracker"])
def test_python_takes_arrays(server, mode, model):
    picture = PORTRAIT.convert(mode)
    [face] = gazeline.predict(np.asarray(picture), model=model)["faces"]
    assert degrees_apart(face, server.face(encoded(picture), model=model)) < 1.5


@pytest.mark.parametrize(
    ("image", "options", "code"),
    [
        (np.zeros((8, 8)), {}, "unsupported_image"),
        (np.zeros((8, 8, 4), np.uint8), {}, "unsupported_image"),
        (np.zeros((8, 8), np.uint8), {"faces": 2}, "bad_option"),
    ],
)
def test_python_raises_with_the_code_of_the_api(image, options, code):
    with pytest.raises(gazeline.GazelineError) as caught:
        gazeline.predict(image, **options)
    assert caught.value.code == code


def test_a_broken_network_is_named(tmp_path):
    shutil.copy(gazeline.Settings().models / "manifest.json", tmp_path)
    with pytest.raises(gazeline.GazelineError, match="aeri"):
        gazeline.Predictor(gazeline.Settings(models=tmp_path))


def test_the_command_prints_the_answer_of_the_server_and_draws_it(server, photo):
    drawing = photo.with_name("arrows.png")
    done = run("predict", photo, "--fov-deg", "60", "--masks", "--mirrored", "--draw", drawing)
    answer = json.loads(done.stdout)
    assert answer == server.answer(PNG, fov_deg=60, masks=True, mirrored=True)
    changed = (np.asarray(Image.open(drawing)) != PORTRAIT).any(2)
    for eye in answer["faces"][0]["eyes"].values():
        assert changed[round(eye["center_px"][1]), round(eye["center_px"][0])]
    assert changed.mean() < 0.1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("predict {photo}.missing", "No such file"),
        ("predict {photo} --draw {photo}", "overwrite"),
        ("predict {photo} --draw {photo}.txt", "no image format"),
        ("predict {photo} --max-faces 99", "max_faces"),
        ("serve --port 0 --models {photo}", "manifest.json"),
        ("serve --port 0 --workers 0", "GAZELINE_WORKERS"),
    ],
)
def test_the_command_fails_in_one_line(photo, arguments, named):
    done = run(*(word.format(photo=photo) for word in arguments.split()))
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert named in line
    assert photo.read_bytes() == PNG


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("gazeline.models.eye_patches", {"dlib", "fastapi", "pillow_heif", "pydantic"}),
        ("gazeline.server.server", {"av", "gazeline_training", "torch"}),
        ("gazeline.cli", {"numpy"}),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)
