import json
import re
from pathlib import Path

import pytest

from gazeline.errors import GazelineError
from gazeline.schema.options import Options
from gazeline.settings import Settings
from pictures import JPEG

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def test_the_probes_answer(server):
    assert server.http.get("/healthz").json() == {"status": "alive"}
    assert server.http.get("/readyz").json() == {"status": "ready"}


def test_models_are_listed_as_in_the_manifest(server):
    manifest = json.loads((Settings().models / "manifest.json").read_text())
    listed = server.http.get("/models").json()["models"]
    assert [(each["name"], each["version"], each["fingerprint"]) for each in listed] == [
        (name, version["version"], version["fingerprint"])
        for name, versions in manifest["models"].items()
        for version in reversed(versions)
    ]
    assert all(re.fullmatch("[0-9a-f]{16}", each["fingerprint"]) for each in listed)


def test_openapi_has_every_option_and_a_true_example(server):
    assert server.http.get("/docs").is_success
    operation = server.http.get("/openapi.json").json()["paths"]["/gaze"]["post"]
    assert [parameter["name"] for parameter in operation["parameters"]] == [*Options.model_fields]
    example = operation["responses"]["200"]["content"]["application/json"]["example"]
    assert example["faces"][0].keys() == server.face(JPEG).keys()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api.md", Options.model_fields),
        ("*.md", [kind.code for kind in GazelineError.__subclasses__()]),
        ("settings.md", [f"GAZELINE_{name.upper()}" for name in Settings.model_fields]),
    ],
    ids=["options", "errors", "settings"],
)
def test_the_manual_is_complete(page, names):
    text = "".join(path.read_text() for path in DOCS.glob(page))
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
