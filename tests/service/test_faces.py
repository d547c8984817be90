"""Finding faces, and telling the state of their eyes. tests/frames/make_faces.py renders them."""

import subprocess
import sys
from threading import Event

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from frames import FOLDER
from gazeline import Predictor, Settings
from gazeline.errors import Abandoned
from gazeline.faces.finder import FaceFinder
from gazeline.geometry.camera import Camera
from gazeline.inference.embedded import EmbeddedBackend
from gazeline.inference.repository import Repository
from gazeline.settings import shipped_models
from gazeline.timing import abandoned
from pictures import EYE_CENTRES, PORTRAIT, eye_centres

PEOPLE = range(4)
MODELS = ("msgazenet", "itracker")
GREY_PORTRAIT = np.array(PORTRAIT.convert("L"))
PORTRAIT_EYES_PX = np.linalg.norm(EYE_CENTRES[1] - EYE_CENTRES[0])


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


class CountingBackend(EmbeddedBackend):
    """Notes how many pixels each call to a network was given, and then calls `after`."""

    def __init__(self, repository):
        super().__init__(repository)
        self.pixels, self.after = [], lambda: None

    def run(self, network, inputs, outputs=None):
        self.pixels += [tensor.size for tensor in inputs.values()]
        self.after()
        return super().run(network, inputs, outputs)


@pytest.fixture(scope="module")
def backend():
    return CountingBackend(Repository.read(shipped_models()))


@pytest.fixture(scope="module")
def find(backend):
    finder = FaceFinder(backend, Repository.read(shipped_models()).version("msgazenet"))

    def run(grey, max_faces=1, least_px=0):
        camera = Camera.centred(max(grey.shape), *grey.shape[::-1])
        return finder.find(grey, camera, max_faces, least_px)

    return run


def rendered(kind, person):
    return cv2.imread(FOLDER / "faces" / f"{kind}-{person}.jpg", cv2.IMREAD_GRAYSCALE)


def with_portrait(canvas, eyes_px, left, top):
    """Pastes the portrait with its eyes so far apart, and gives where they are."""
    scale = eyes_px / PORTRAIT_EYES_PX
    small = cv2.resize(GREY_PORTRAIT, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    canvas[top : top + len(small), left : left + len(small)] = small
    return (EYE_CENTRES + 0.5) * scale - 0.5 + (left, top)


def states(face):
    return [face["eyes"][side]["state"] for side in ("right", "left")]


@pytest.mark.parametrize("roll_deg", range(0, 360, 30))
def test_a_face_is_found_at_any_roll(find, roll_deg):
    warp = cv2.getRotationMatrix2D((256, 256), roll_deg, 0.8)
    [face] = find(cv2.warpAffine(GREY_PORTRAIT, warp, (512, 512)))
    assert face.eye_centres_px == pytest.approx(EYE_CENTRES @ warp[:, :2].T + warp[:, 2], abs=4)


@pytest.mark.parametrize("eyes_px", np.geomspace(28, 330, 14).round())
def test_no_size_falls_between_two_scales(find, eyes_px):
    canvas = np.full((2000, 2000), 120, np.uint8)
    wanted = with_portrait(canvas, eyes_px, 21, 13)
    for least_px in (0, eyes_px):
        [face] = find(canvas, 4, least_px)
        assert face.eye_centres_px == pytest.approx(wanted, abs=0.06 * eyes_px)


def test_everyone_in_a_large_crowd_is_found_once_and_the_largest_first(find):
    """They stand on the seams between tiles as well as inside them."""
    canvas = np.full((2400, 3000), 120, np.uint8)
    places = [(1200 + 250 * across, 1200 + 250 * down) for across in range(6) for down in range(4)]
    wanted = np.array([with_portrait(canvas, 36, *place) for place in places])
    nearest = with_portrait(canvas, 55, 0, 0)
    first, *others = find(canvas, 32)
    assert first.eye_centres_px == pytest.approx(nearest, abs=3)
    whose = [abs(wanted - face.eye_centres_px).max((1, 2)).argmin() for face in others]
    assert sorted(whose) == list(range(len(places)))
    assert find(canvas, 1)[0].eye_centres_px == pytest.approx(nearest, abs=3)


@pytest.mark.parametrize("person", PEOPLE)
def test_a_masked_face_that_fills_the_picture_gets_a_gaze(predictor, find, person):
    eyes = find(rendered("plain", person))[0].eye_centres_px
    (x, y), apart = eyes.mean(0), np.linalg.norm(eyes[1] - eyes[0])
    box = tuple(np.round((x, y, x, y) + apart * np.array([-1.05, -0.75, 1.05, 1.85])))
    [face] = predictor.predict(Image.fromarray(rendered("masked", person)).crop(box))["faces"]
    assert face["gaze"]
    assert eye_centres(face) == pytest.approx(eyes - box[:2], abs=0.06 * apart)


UNSEEN = pytest.mark.xfail(reason="behind long hair in a black room", strict=True)


@pytest.mark.parametrize("person", [*PEOPLE[:-1], pytest.param(3, marks=UNSEEN)])
def test_a_face_in_profile_is_found(find, person):
    [face] = find(rendered("profile", person))
    assert face.head.yaw_deg > 45


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("person", PEOPLE[:-1])
def test_the_far_eye_of_a_profile_is_hidden(predictor, model, person):
    [face] = predictor.predict(Image.fromarray(rendered("profile", person)), model=model)["faces"]
    assert (face["eyes"]["right"]["state"], face["eyes"]["left"]["state"]) == ("hidden", "open")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("plain", ["open", "open"]),
        ("lowered", ["open", "open"]),
        ("hand", ["open", "hidden"]),
    ],
)
def test_each_eye_has_its_state(predictor, model, kind, wanted):
    for person in PEOPLE:
        [face] = predictor.predict(Image.fromarray(rendered(kind, person)), model=model)["faces"]
        assert states(face) == wanted
        assert face["gaze"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("person", PEOPLE)
def test_sunglasses_hide_both_eyes(request, predictor, model, person):
    if (model, person) == ("msgazenet", 3):
        request.applymarker(pytest.mark.xfail(reason="rimless mirrors pass for glare", strict=True))
    picture = Image.fromarray(rendered("sunglasses", person))
    [face] = predictor.predict(picture, model=model)["faces"]
    assert (states(face), face["gaze"]) == (["hidden", "hidden"], None)


@pytest.mark.parametrize("name", ["chelsea", "coffee", "rocket", "coins", "brick", "grass", "text"])
def test_animals_and_things_are_no_faces(find, name):
    grey = np.array(Image.fromarray(getattr(data, name)()).convert("L"))
    for scale in (0.5, 1, 2):
        assert find(cv2.resize(grey, None, fx=scale, fy=scale)) == []


@pytest.mark.parametrize("shape", [(1, 1), (31, 900), (32, 32), (33, 5000), (2100, 47)])
def test_a_picture_of_any_shape_can_be_searched(find, shape):
    assert find(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)) == []


def test_a_search_for_large_faces_looks_at_a_small_part_of_the_pixels(find, backend):
    backend.pixels.clear()
    find(np.zeros((1080, 1920), np.uint8), least_px=108)
    assert sum(backend.pixels) < 1080 * 1920 / 100


def test_a_large_search_stops_after_one_tile_once_it_is_abandoned(find, backend, monkeypatch):
    token = abandoned.set(event := Event())
    backend.pixels.clear()
    monkeypatch.setattr(backend, "after", lambda: backend.pixels[-1] > 200_000 and event.set())
    try:
        with pytest.raises(Abandoned):
            find(np.zeros((3000, 4000), np.uint8))
    finally:
        abandoned.reset(token)
    assert sum(pixels > 200_000 for pixels in backend.pixels) == 1


def test_dlib_finds_the_same_face(predictor):
    [face] = Predictor(Settings(detector="dlib")).predict(PORTRAIT)["faces"]
    assert eye_centres(face) == pytest.approx(
        eye_centres(predictor.predict(PORTRAIT)["faces"][0]), abs=2
    )


def test_dlib_is_not_loaded_unless_it_is_used():
    program = (
        "import sys, gazeline; from pathlib import Path;"
        "assert gazeline.Predictor().predict(Path(sys.argv[1]).read_bytes())['faces'];"
        "print('dlib' in sys.modules)"
    )
    line = [sys.executable, "-c", program, FOLDER / "ahead.jpg"]
    assert subprocess.run(line, capture_output=True, text=True).stdout == "False\n"
