import numpy as np
import pytest

from gazeline.media.decode import Picture
from gazeline.media.frame import given_face, make_frame
from gazeline.models.dark_glasses import unless_shaded
from gazeline.models.estimate import Estimate, Eye, Gaze
from gazeline.schema.options import Options


@pytest.mark.parametrize(
    ("share_of_skin", "uncertainty_deg", "has_gaze"),
    [(0.4, 16, True), (0.25, 16, False), (0.25, 8, True)],
    ids=["shadow behind clear lenses", "dark lenses", "dark eyes that the model can read"],
)
def test_only_an_unsure_gaze_from_very_dark_eyes_is_dropped(
    share_of_skin, uncertainty_deg, has_gaze
):
    pixels = np.full((480, 640), 200, np.uint8)
    pixels[220:260, 255:305] = pixels[220:260, 335:385] = 200 * share_of_skin
    frame = make_frame(Picture(pixels), Options())
    face = given_face(frame, (262, 240, 298, 240, 342, 240, 378, 240), None)
    estimate = Estimate(face, Eye(0.8), Eye(0.8), Gaze(np.array([0, 0, -1.0]), uncertainty_deg))
    assert bool(unless_shaded(estimate, frame).gaze) == has_gaze
