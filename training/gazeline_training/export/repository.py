"""The model repository: every model in both formats, and a manifest of what they are."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gazeline_training.export import formats, signatures, triton
from gazeline_training.export.signatures import Signature
from gazeline_training.networks import NetworkName, itracker, weights
from gazeline_training.networks.weights import Trained

FORMAT = 1


def write_repository(folder: Path, out: Path) -> list[str]:
    """Export the weights in `folder`, and name the models. Nothing is written unless all agree.

    A model that the folder has no weights for is exported from the shipped ones.
    """
    if not any(weights.exist(folder, name) for name in ("msgazenet", "itracker", "face")):
        raise FileNotFoundError(f"{folder} holds no trained msgazenet, itracker or face network")
    sources = {
        n: folder if weights.exist(folder, n) else weights.SHIPPED
        for n in ("msgazenet", "itracker")
    }
    with TemporaryDirectory() as temporary:
        staging = Path(temporary)
        models = {
            "msgazenet": _write_ensemble(sources["msgazenet"], staging),
            "itracker": _write_itracker(sources["itracker"], staging),
        }
        manifest = json.dumps({"format": FORMAT, "models": models}, indent=2)
        (staging / "manifest.json").write_text(manifest + "\n")
        out.mkdir(parents=True, exist_ok=True)
        for path in sorted(staging.rglob("*")):
            target = out / path.relative_to(staging)
            if path.is_dir():
                target.mkdir(exist_ok=True)
            else:
                shutil.copyfile(path, target)
    return list(models)


def write_face_network(folder: Path, out: Path) -> None:
    """Export the face network, which the gateway runs itself, as one ONNX file."""
    module = weights.load(folder, "face").module
    with TemporaryDirectory() as temporary:
        staged = Path(temporary) / "face.onnx"
        formats.write_onnx(module, signatures.FACE, staged)
        formats.require_agreement(module, signatures.FACE, staged)
        out.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(staged, out)


def _write_ensemble(folder: Path, staging: Path) -> dict[str, Any]:
    aeri, msgazenet = weights.load(folder, "aeri"), weights.load(folder, "msgazenet")
    if msgazenet.record["aeri_sha256"] != aeri.digest:
        raise ValueError(
            f"the msgazenet in {folder} was trained behind another aeri: train it again"
        )
    entry = _entry(msgazenet, aeri)
    _write_model("aeri", aeri, signatures.AERI, entry["fingerprint"], staging)
    _write_model("msgazenet", msgazenet, signatures.MSGAZENET, entry["fingerprint"], staging)
    version = staging / triton.ENSEMBLE / "1"
    version.mkdir(parents=True)
    (version / ".keep").touch()  # Triton needs the folder, and git keeps no empty one
    (version.parent / "config.pbtxt").write_text(triton.ensemble_config(entry["fingerprint"]))
    return entry


def _write_itracker(folder: Path, staging: Path) -> dict[str, Any]:
    trained = weights.load(folder, "itracker")
    crop_px = itracker.PRESETS[trained.record["preset"]]["crop_px"]
    entry = _entry(trained) | {"crop_px": crop_px}
    _write_model("itracker", trained, signatures.itracker(crop_px), entry["fingerprint"], staging)
    return entry


def _write_model(
    name: NetworkName, trained: Trained, signature: Signature, fingerprint: str, staging: Path
) -> None:
    version = staging / name / "1"
    version.mkdir(parents=True)
    formats.write_torchscript(trained.module, version / "model.pt")
    formats.write_onnx(trained.module, signature, version / "model.onnx")
    for path in version.iterdir():
        formats.require_agreement(trained.module, signature, path)
    (version.parent / "config.pbtxt").write_text(triton.model_config(name, signature, fingerprint))


def _entry(main: Trained, *others: Trained) -> dict[str, Any]:
    """The fingerprint is of the weights, so exporting them again keeps calibrations valid."""
    digests = "".join(trained.digest for trained in (main, *others))
    data, start = main.record["data"], main.record["started_from"]
    amount = f"{data['rows']:,} pictures of {data['people']:,} people"
    origin = f", fine-tuned from weights that learnt on {start['data']['source']}" if start else ""
    return {
        "version": 1,
        "fingerprint": hashlib.sha256(digests.encode()).hexdigest()[:16],
        "preset": main.record["preset"],
        "training_data": f"{amount} from {data['source']}{origin}.",
    }
