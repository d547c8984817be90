import cv2
import numpy as np
import pytest

import gazeline
from clips import CENTRE, jpeg, pose
from frames import TRUTH, frame, in_dark_glasses

GOOD = pose(CENTRE)


def backlit():
    head = np.zeros_like(GOOD)
    cv2.ellipse(head, (240, 185), (72, 110), 0, 0, 360, 1, -1)
    return np.where(head, GOOD // 5, 250).astype(np.uint8)


def test_good_pictures_get_no_advice():
    for name in TRUTH.keys() - {"corner", "turned"}:
        assert gazeline.predict(frame(name))["faces"][0]["advice"] == [], name


@pytest.mark.parametrize(
    ("image", "code"),
    [
        (GOOD // 12, "too_dark"),
        (backlit(), "backlit"),
        (cv2.GaussianBlur(GOOD, (0, 0), 2.5), "blurred"),
        (cv2.resize(GOOD, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA), "too_far"),
        (GOOD[:, 182:], "at_edge"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_poor_picture_says_what_is_wrong(image, code):
    assert gazeline.predict(jpeg(image))["faces"][0]["advice"] == [code]


@pytest.mark.parametrize(("light", "advice"), [(1, []), (0.1, ["too_dark"])])
def test_dark_glasses_do_not_pass_for_poor_light(light, advice):
    image = np.array(in_dark_glasses("ahead", lens_px=(38, 30)).convert("L"))
    image[:, :140] = image[:, 340:] = 240  # a white wall
    [face] = gazeline.predict((image * light).astype(np.uint8))["faces"]
    assert face["advice"] == advice


def test_a_turned_head_is_told_so_and_a_crops_edge_is_not_the_cameras():
    corners = 198, 160, 222, 160, 258, 160, 282, 160
    [turned] = gazeline.predict(GOOD, eye_corners=corners, head_pose=(0, 45, 0))["faces"]
    [cropped] = gazeline.predict(GOOD[:, 182:], crop=(182, 0, 480, 360))["faces"]
    assert (turned["advice"], cropped["advice"]) == (["head_turned"], [])


def test_moving_since_the_calibration_is_told():
    def advice(shift_px, **options):
        image = cv2.copyMakeBorder(GOOD, 0, 0, 200 + shift_px, 200 - shift_px, cv2.BORDER_REPLICATE)
        return gazeline.predict(image, focal_px=520, **options)["faces"][0]

    report = gazeline.calibrate([{"face": advice(0), "target": {"x_cm": 0, "y_cm": -10}}])
    near, far = (advice(px, calibration=report["calibration"])["advice"] for px in (20, 160))
    assert (near, far) == ([], ["moved_since_calibration"])
