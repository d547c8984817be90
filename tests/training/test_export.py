"""What is committed is what the shipped weights export to, and export adds versions to it."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from google.protobuf import text_format
from small_sets import FRAMES
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

import gazeline
from gazeline.inference.manifest import Thresholds
from gazeline.inference.repository import Repository
from gazeline_training.export import formats, int8
from gazeline_training.export.repository import GAZE_NETWORKS, Export, write_repository
from gazeline_training.networks import weights

COMMITTED = Path(__file__).parents[2] / "model_repository"
FIRST, SECOND = weights.VERSIONS[:2]
NEWEST = len(weights.VERSIONS)

pytestmark = pytest.mark.slow


def nudged(source, name, out):
    """Other weights, whose first output is shifted."""
    trained = weights.load(source, name)
    with torch.no_grad():
        layer = {"face": "summary", "detector": "head"}.get(name, "last")
        getattr(trained.module, layer).bias[0] += 0.2
    record = {key: value for key, value in trained.record.items() if key != "format"}
    weights.save(out, name, trained.module, record)
    return out


def newest_after(folder, models, **options):
    changes = write_repository(Export([folder], **options), models)
    return {model: change.after for model, change in changes.items()}


def answer(models, **options):
    predictor = gazeline.Predictor(gazeline.Settings(models=models))
    return predictor.predict(FRAMES / "ahead.jpg", focal_px=520, **options)


@pytest.fixture(scope="module")
def exported(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    done = command("export", folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize("name", ["aeri", "msgazenet", "itracker", "face"])
def test_committed_models_agree_with_the_shipped_weights(name):
    files = [
        (FIRST, f"{name}/1/model.pt"),
        (FIRST, f"{name}/1/model.onnx"),
        (SECOND, f"{name}_v2/1/model.pt"),
    ]
    for folder, file in files:
        module = weights.load(folder, name).module
        formats.require_agreement(module, COMMITTED / file)
        with torch.no_grad():
            next(module.parameters()).mul_(-1)
        with pytest.raises(ValueError, match="disagrees"):
            formats.require_agreement(module, COMMITTED / file)


@pytest.mark.parametrize(
    ("model", "role"),
    [("msgazenet", "gaze"), ("itracker", "gaze"), ("msgazenet", "face"), ("msgazenet", "detector")],
)
@pytest.mark.parametrize("version", [2, 3])
def test_int8_is_close_to_its_weights_and_safe_without_vnni(frozen_set, model, role, version):
    own = weights.VERSIONS[version - 1]
    [file] = Repository.read(COMMITTED).models[model][version - 1].networks.by_role()[role].onnx
    names = GAZE_NETWORKS[model] if role == "gaze" else [role]
    samples = int8.sample_inputs(names[-1], own, frozen_set)
    for folder in (own, FIRST)[: 1 + (role != "detector")]:
        module = formats.Chain(*(weights.load(folder, name).module for name in names))
        inputs = [samples[name] for name in module.signature().inputs]
        if folder == own:
            int8.require_closeness(module, inputs, COMMITTED / file)
        else:
            with pytest.raises(ValueError, match=r"disagrees|broadcast"):
                int8.require_closeness(module, inputs, COMMITTED / file)
    for tensor in map(onnx.numpy_helper.to_array, onnx.load(COMMITTED / file).graph.initializer):
        assert tensor.dtype != np.int8 or np.abs(tensor.astype(int)).max() <= 64


def test_export_writes_the_committed_repository(exported):
    def listing(folder):
        return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())

    assert listing(exported) == listing(COMMITTED)
    for path in listing(exported):
        if path.suffix != ".pt":
            assert (exported / path).read_bytes() == (COMMITTED / path).read_bytes(), path


def test_torchscript_holds_no_path_and_no_operator_that_libtorch_2_10_lacks(exported):
    for path in [*exported.rglob("*.pt"), *COMMITTED.rglob("*.pt")]:
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert b"site-packages" not in content
        assert b"def interpolate" not in content  # which names every kind of resizing there is


def test_tritons_configuration_for_a_gpu_does_not_fall_back_to_the_cpu():
    for path in COMMITTED.glob("*/1/model.pt"):
        usual, gpu = (
            text_format.Parse((path.parents[1] / name).read_text(), ModelConfig())
            for name in ("config.pbtxt", "configs/gpu.pbtxt")
        )
        assert [group.kind for group in gpu.instance_group] == [ModelInstanceGroup.KIND_GPU]
        assert (gpu.input, gpu.output, gpu.parameters) == (
            usual.input,
            usual.output,
            usual.parameters,
        )


def test_a_trained_face_network_is_served_as_a_new_version_of_both_models(exported, tmp_path):
    models = shutil.copytree(exported, tmp_path / "models")
    mine = nudged(weights.SHIPPED, "face", tmp_path / "weights")
    for _ in range(2):
        assert newest_after(mine, models) == dict.fromkeys(GAZE_NETWORKS, NEWEST + 1)
    for *_, before, after in Repository.read(models).models.values():
        assert after.fingerprint != before.fingerprint
        assert after.networks.gaze == before.networks.gaze
    [ours], [shipped] = (answer(folder)["faces"] for folder in (models, COMMITTED))
    assert ours["confidence"] >= shipped["confidence"]
    assert after.networks.face.triton == f"face_v{NEWEST + 1}"
    assert after.thresholds.new_face == Thresholds().new_face
    assert after.thresholds.closed_prior == before.thresholds.closed_prior


def test_a_new_detector_is_a_version_of_its_own_that_calibrations_still_fit(exported, tmp_path):
    models = shutil.copytree(exported, tmp_path / "models")
    newest_after(nudged(weights.SHIPPED, "detector", tmp_path / "weights"), models)
    for model, (*kept, new) in Repository.read(models).models.items():
        assert kept == Repository.read(exported).models[model]
        assert new.networks.detector != kept[-1].networks.detector
        assert (new.fingerprint, new.thresholds) == (kept[-1].fingerprint, kept[-1].thresholds)


def test_thresholds_are_set_for_one_model_or_all_and_stay_with_the_weights(exported, tmp_path):
    models = shutil.copytree(exported, tmp_path / "models")
    tuned = {"itracker.new_face": "0.7", "new_face": "0.6"}
    for thresholds in (tuned, {}):
        newest = newest_after(weights.SHIPPED, models, thresholds=thresholds)
        assert set(newest.values()) == {NEWEST + 1}
    repository = Repository.read(models)
    assert [repository.version(m).thresholds.new_face for m in GAZE_NETWORKS] == [0.6, 0.7]
    assert len(list(models.iterdir())) == len(list(exported.iterdir()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "Anna B"}, "small letters"),
        ({"name": "../anna"}, "small letters"),
        ({"name": "itracker", "architecture": "msgazenet"}, "architecture of itracker is itracker"),
        ({"architecture": "itracker"}, "with a --name"),
        ({"thresholds": {"leak": "0"}}, "choose from new_face"),
        ({"thresholds": {"nod_leak": "2"}}, "less than or equal to 1"),
        ({"thresholds": {"anna.nod_leak": "0"}}, "this export is of msgazenet, itracker"),
        ({"int8_sets": {"aeri": FRAMES}}, "--int8 names aeri"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_changes(exported, options, message):
    before = (exported / "manifest.json").read_bytes()
    with pytest.raises(ValueError, match=message):
        newest_after(weights.SHIPPED, exported, **options)
    assert (exported / "manifest.json").read_bytes() == before


def test_int8_is_not_silently_dropped_for_a_network_that_is_there_in_float(exported, frozen_set):
    with pytest.raises(ValueError, match="already serves this face without int8"):
        newest_after(FIRST, exported, int8_sets={"face": frozen_set})


def test_a_repository_of_format_1_takes_a_new_version_and_keeps_its_own(tmp_path):
    models = tmp_path / "models"
    for name in ("aeri", "msgazenet", "gaze_ensemble", "itracker"):
        shutil.copytree(COMMITTED / name, models / name)
    entry = {"version": 1, "preset": "compact", "training_data": "Mine.", "crop_px": 64}
    listed = {model: entry | {"fingerprint": model[0] * 16} for model in GAZE_NETWORKS}
    (models / "manifest.json").write_text(json.dumps({"format": 1, "models": listed}))
    before = answer(models)["faces"][0]["gaze"]
    mine = nudged(weights.SHIPPED, "itracker", tmp_path / "weights")
    assert newest_after(mine, models) == {"msgazenet": 1, "itracker": 2}
    assert answer(models)["faces"][0]["gaze"] == before
    ours, shipped = (answer(at, model="itracker")["faces"][0]["gaze"] for at in (models, COMMITTED))
    assert ours["yaw_deg"] - shipped["yaw_deg"] == pytest.approx(np.degrees(4 / 60), abs=0.7)


@pytest.mark.parametrize(
    ("number", "fingerprint"), [(1, "34c50787c63c0876"), (2, "cc45b1a09fd8219c")]
)
def test_weights_of_an_earlier_format_keep_their_fingerprint_and_face_network(
    exported, tmp_path, number, fingerprint
):
    models = shutil.copytree(exported, tmp_path / "models")
    for path in weights.VERSIONS[number - 1].glob("itracker.*"):
        shutil.copy(path, tmp_path)
    assert newest_after(tmp_path, models)["msgazenet"] == NEWEST
    versions = Repository.read(models).models["itracker"]
    assert versions[-1].fingerprint == fingerprint
    assert versions[-1].networks == versions[number - 1].networks


def test_nothing_is_written_if_a_format_disagrees(tmp_path, monkeypatch):
    write, other = formats.write_torchscript, weights.load(SECOND, "face").module
    monkeypatch.setattr(formats, "write_torchscript", lambda _, path: write(other, path))
    with pytest.raises(ValueError, match=r"model\.pt disagrees"):
        newest_after(FIRST, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_weights_of_an_unknown_format_are_refused(tmp_path):
    (tmp_path / "aeri.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="format 99"):
        weights.load(tmp_path, "aeri")


def test_the_check_for_a_gpu_runs_every_model_that_triton_serves(python):
    script = COMMITTED.parent / "benchmarks/torchscript.py"
    done = python(script, COMMITTED, "--device", "cpu", "--calls", 1)
    assert done.returncode == 0, done.stderr
    names = {network.triton for _, network in Repository.read(COMMITTED).networks()} - {None}
    assert set(json.loads(done.stdout)["models"]) == names >= {"face", "gaze_ensemble_v2"}
