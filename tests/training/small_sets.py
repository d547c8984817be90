"""Writes tests/frames in each publisher's format, following the publisher's own description."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
from scipy.io import savemat

from gazeline.faces.face import face_from_corners
from gazeline.geometry.camera import Camera
from gazeline.geometry.directions import HeadPose, unit, vector_from_angles
from gazeline.models.eye_patches import eye_views

FRAMES = Path(__file__).parents[1] / "frames"
TRUTH = json.loads((FRAMES / "labels.json").read_text())
CAMERA = Camera.centred(520, 480, 360)

LOOKS = ["ahead", "right", "left", "up", "down", "corner", "rolled", "turned", "no-wink"]
"""One person, with open eyes."""


def grey(name):
    return cv2.imread(FRAMES / f"{name}.jpg", cv2.IMREAD_GRAYSCALE)


def true_face(name):
    truth = TRUTH[name]
    return face_from_corners(np.array(truth["eye_corners_px"]), CAMERA, HeadPose(**truth["head"]))


def true_gaze(name):
    return vector_from_angles(TRUTH[name]["pitch_deg"], TRUTH[name]["yaw_deg"])


def true_point(name):
    """In cm from the lens: x to the person's right, which is the image's left, and y up."""
    x, y, _ = TRUTH[name]["target_cm"]
    return {"x_cm": -x, "y_cm": -y}


def write_own(folder, labels=true_point, names=LOOKS):
    folder.mkdir(parents=True)
    rows = [{"file": f"{name}.jpg", "focal_px": 520} | labels(name) for name in names]
    for row in rows:
        shutil.copy(FRAMES / row["file"], folder)
    with (folder / "targets.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def write_unityeyes(folder):
    """The left eye at 75 px a cm. Points and vectors have y up, and points start at the bottom."""
    folder.mkdir(parents=True)
    turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.column_stack([-np.cos(turns), np.sin(turns)])
    for number, name in enumerate(["ahead", "right", "left", "up", "down", "turned"], 1):
        zoom, (x, y) = 75 / (520 / 45), true_face(name).eye_centres_px[1]
        warp = np.array([[zoom, 0, 380 - zoom * x], [0, zoom, 250 - zoom * y]])
        cv2.imwrite(folder / f"{number}.jpg", cv2.warpAffine(grey(name), warp, (800, 600)))
        look, centre = true_gaze(name) * (1, -1, 1), np.array([380, 600 - 250])
        head = TRUTH[name]["head"]
        points = {
            "interior_margin_2d": centre + circle[::2] * (100, 30),
            "caruncle_2d": centre + circle[:28:4] * 4 - (100, 0),
            "iris_2d": centre + look[:2] * 75 + circle * 45,
        }
        labels = {key: [f"({x:.4f}, {y:.4f}, 9.0)" for x, y in points[key]] for key in points} | {
            "eye_details": {"look_vec": str((*look.tolist(), 0.0)), "iris_size": "1"},
            "eye_region_details": {"pca_shape_coeffs": [f"0.0{number % 2}", "1.5E-17"]},
            "head_pose": f"({-head['pitch_deg'] % 360}, {180 - head['yaw_deg']}, 0.0000)",
        }
        (folder / f"{number}.json").write_text(json.dumps(labels))
    return folder


def write_mpiigaze(folder, people=3):
    """Everyone has LOOKS on two days, the second of one frame. The subset leaves `ahead` out."""
    lists = folder / "Evaluation Subset/sample list for eye image"
    lists.mkdir(parents=True)
    for person in (f"p{number:02}" for number in range(people)):
        (folder / "Data/Normalized" / person).mkdir(parents=True)
        listed = []
        for day, names in {"day01": LOOKS[:-1], "day02": LOOKS[-1:]}.items():
            files = [f"{index:04}.jpg" for index in range(1, len(names) + 1)]
            data = {side: _normalised(names, index) for index, side in enumerate(("right", "left"))}
            content = {"data": data, "filenames": np.array(files, object)[:, None]}
            savemat(folder / "Data/Normalized" / person / f"{day}.mat", content)
            original = folder / "Data/Original" / person / day
            original.mkdir(parents=True)
            lines = [[*[0] * 35, *true_face(name).eye_centres_cm.ravel() * 10] for name in names]
            np.savetxt(original / "annotation.txt", lines)
            listed += [f"{day}/{file} {side}\n" for file in files for side in ("right", "left")]
        (lists / f"{person}.txt").write_text("".join(listed[2:]))
    return folder


def _normalised(names, side):
    columns = {"image": [], "gaze": [], "pose": []}
    for name in names:
        face = true_face(name)
        view = eye_views(face, CAMERA)[side]
        gaze = unit(TRUTH[name]["target_cm"] - face.eye_centres_cm[side])
        pose, _ = cv2.Rodrigues(view.view_from_camera @ face.head.camera_from_head)
        columns["image"].append(cv2.equalizeHist(view.cut(grey(name))))
        scaling = 1, 1, 60 / np.linalg.norm(face.eye_centres_cm[side])  # as its publishers do
        columns["gaze"].append(unit(view.view_from_camera @ gaze * scaling))
        columns["pose"].append(pose.ravel())
    return {name: np.array(column) for name, column in columns.items()}


def write_mpiifacegaze(folder):
    """In mm, through a lens with barrel distortion and a principal point off the centre."""
    (folder / "p00/Calibration").mkdir(parents=True)
    (folder / "p00/day01").mkdir()
    lens, bend = Camera(520, (270, 200)).matrix, np.array([[-0.3, 0.1, 0, 0, 0]])
    savemat(folder / "p00/Calibration/Camera.mat", {"cameraMatrix": lens, "distCoeffs": bend})
    pixels = np.mgrid[:400, :520][::-1].reshape(2, -1).T.astype(np.float32)
    source = cv2.undistortPoints(pixels[:, None], lens, bend, P=CAMERA.matrix).reshape(400, 520, 2)
    lines = []
    for index, name in enumerate(LOOKS):
        file, face = f"day01/{index:04}.jpg", true_face(name)
        bent = cv2.remap(cv2.imread(FRAMES / f"{name}.jpg"), source, None, cv2.INTER_CUBIC)
        cv2.imwrite(folder / "p00" / file, bent)
        rays = CAMERA.rays(face.eye_corners_px)
        corners = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), lens, bend)[0].round().ravel()
        rotation, origin = face.head.camera_from_head, np.array(TRUTH[name]["origin_cm"]) * 10
        numbers = [
            *(640, 400, *corners, 0, 0, 0, 0),
            *(*cv2.Rodrigues(rotation)[0].ravel(), *origin),
            *(origin + rotation @ (0, 22.9, 0)),
            *np.array(TRUTH[name]["target_cm"]) * 10,
        ]
        lines.append(f"{file} {' '.join(map(str, numbers))} left\n")
    (folder / "p00/p00.txt").write_text("".join(lines))
    return folder


def write_gazecapture(folder):
    """A person in each split. The device found no left eye in anyone's first frame."""
    count = len(LOOKS)
    for person, split in {"00002": "train", "00003": "val", "00005": "test"}.items():
        (folder / person / "frames").mkdir(parents=True)
        files = [f"{index:05}.jpg" for index in range(count)]
        for name, file in zip(LOOKS, files, strict=True):
            shutil.copy(FRAMES / f"{name}.jpg", folder / person / "frames" / file)
        eyes = np.array([true_face(name).eye_centres_px for name in LOOKS])
        corner = eyes.mean(1) - (80, 50)
        contents = {
            "info": {"TotalFrames": count, "Dataset": split, "DeviceName": "iPhone 6"},
            "frames": files,
            "screen": {"Orientation": [3] * count},
            "dotInfo": {
                "XCam": [true_point(name)["x_cm"] for name in LOOKS],
                "YCam": [true_point(name)["y_cm"] for name in LOOKS],
            },
            "appleFace": _boxes(corner, 160),
            "appleRightEye": _boxes(eyes[:, 0] - corner - 24, 48),
            "appleLeftEye": _boxes(eyes[:, 1] - corner - 24, 48),
        }
        contents["appleLeftEye"]["IsValid"][0] = 0
        for name, content in contents.items():
            (folder / person / f"{name}.json").write_text(json.dumps(content))
    return folder


def _boxes(corners, side):
    (x, y), count = corners.T.tolist(), len(corners)
    return {"X": x, "Y": y, "W": [side] * count, "H": [side] * count, "IsValid": [1] * count}
