"""The user's CSV, in the forms in which people save it."""

import pytest

from gazeline.geometry.screen import Screen
from gazeline_training.data.importers.sources import read_source
from gazeline_training.data.splits import Member, with_frames_held_back

CLEAN = "file,x_cm,y_cm,focal_px\nday 1/a.jpg,-4.5,-12.25,1200.5\nb.jpg,3,-1.125,\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "day 1").mkdir()
    for name in ("day 1/a.jpg", "b.jpg"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8", **how):
        (tmp_path / "targets.csv").write_bytes(text.encode(encoding))
        photos = read_source(tmp_path, **how).samples
        return [(photo.path.name, photo.label, photo.options) for photo in photos]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("-", "\u2212"),
        "sep=;\nFile;X (cm);Y (cm);Focal px\nday 1/a.jpg;-4,5;-12,25;1.200,5\nb.jpg;3;-1,125\n",
        'file,x_cm,y_cm,focal_px\n"day 1/a.jpg","-4,5",-12.25,"1,200.5"\n"b.jpg",3,-1.125,\n',
        "Session of 3 May,,,\n,,,\n" + CLEAN.replace("\n", ",,\n") + ",,,\n\n",
        ",y_cm,note,file,x_cm,focal_px\n0,-12.25,,day 1/a.jpg,-4.5,1200.5\n1,-1.125,x,b.jpg,3,\n",
    ],
)
def test_ordinary_forms_read_alike(read, text):
    assert read(text) == [
        ("a.jpg", (4.5, 12.25, 0), {"focal_px": 1200.5}),
        ("b.jpg", (-3, 1.125, 0), {}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("file,x_cm,y_cm\n", "lists no frames"),
        ("file,x,y\nb.jpg,1,2", "needs the columns x_cm and y_cm"),
        ("file,x_cm,y_cm\nc.jpg,1,2", "line 2: there is no file 'c.jpg'"),
        ("file,x_cm,y_cm\nb.jpg,1,", "line 2: y_cm is empty"),
        ("file,x_cm,y_cm\nb.jpg,1,#N/A", "line 2: y_cm is '#N/A'"),
        ("file,x_cm,y_cm\nb.jpg,1,nan", "line 2: y_cm is 'nan'"),
        ("file,x_cm,y_cm\nb.jpg,1,5,2,5", "more cells than the header"),
        ("file,x_cm,y_cm\nb.jpg,1,2\nb.jpg,3,4", "line 3: b.jpg is listed twice"),
        ("file,x_cm,y_cm,x_cm\nb.jpg,1,2,3", "two columns named x_cm"),
        ("file,x_px,y_px\nb.jpg,1,2", "need --screen-cm and --screen-px"),
        ("file;x_cm;y_cm;focal_px\nb.jpg;1;2;1.200", "may be thousands or a fraction"),
        ("file,x_cm,y_cm,split\nb.jpg,1,2,tset", "give train, val or test"),
    ],
)
def test_a_message_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read(CLEAN, "utf-16")


def test_pixels_count_from_the_screens_top_left(read):
    screen = Screen.given((30, 20), (1500, 1000), None)
    [(_, target_cm, _)] = read("file,x_px,y_px\nb.jpg,0,1000", screen=screen)
    assert target_cm == pytest.approx((15, 20, 0))  # the person's left is the image's right


def test_a_rows_own_lens_beats_the_option(read):
    options = [options for _, _, options in read(CLEAN, options={"fov_deg": 60})]
    assert options == [{"focal_px": 1200.5}, {"fov_deg": 60}]


def test_one_person_holds_back_whole_targets():
    targets = [*range(10), *range(10)]
    members = with_frames_held_back([Member("me")] * 20, targets)
    held = [target for target, one in zip(targets, members, strict=True) if one.split == "val"]
    assert held == [2, 7, 2, 7]
    crowd = [Member(str(number % 5)) for number in range(20)]
    assert with_frames_held_back(crowd, targets) == crowd
