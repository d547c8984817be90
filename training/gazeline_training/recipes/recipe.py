"""A recipe as its TOML file gives it: pinned inputs, and stages that are command lines."""

import hashlib
import re
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

_BUILT_IN = Path(__file__).parent


class Input(BaseModel):
    """A file or folder that the recipe does not make.

    Attributes:
        source: what it is and how to get it, for a person to read.
        sha256: as `digest` gives it.
        files: patterns of the files in a folder that count.
        path: where it lies, from the recipe's folder, if the recipe knows.
    """

    model_config = ConfigDict(extra="forbid")

    source: str
    sha256: str
    files: list[str] = ["**/*"]
    path: Path | None = None

    def digest(self, path: Path) -> str:
        """The SHA-256 of a file, or of the names and digests of a folder's files."""
        if path.is_file():
            return hashlib.sha256(path.read_bytes()).hexdigest()
        found = {file for pattern in self.files for file in path.glob(pattern) if file.is_file()}
        lines = sorted(f"{f.relative_to(path).as_posix()} {self.digest(f)}\n" for f in found)
        return hashlib.sha256("".join(lines).encode()).hexdigest()


class Stage(BaseModel):
    """Arguments of `gazeline-train`: `{out}` is its folder, `{NAME}` an input or earlier stage."""

    model_config = ConfigDict(extra="forbid")

    command: str

    @property
    def needs(self) -> list[str]:
        """The inputs and stages that it names."""
        return sorted(set(re.findall(r"\{([\w-]+)\}", self.command)) - {"out"})


class Recipe(BaseModel):
    """Stages are in the order in which they run."""

    model_config = ConfigDict(extra="forbid")

    description: str
    inputs: dict[str, Input] = {}
    stages: dict[str, Stage]


def find_recipe(name: str) -> Path:
    """A built-in recipe's file, or else the file of that name."""
    built_in = {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}
    if name not in built_in and not Path(name).is_file():
        raise FileNotFoundError(f"{name} is no file, and none of {', '.join(built_in)}")
    return built_in.get(name, Path(name))


def read_recipe(path: Path) -> Recipe:
    """The recipe, in which every stage names only what comes before it."""
    try:
        recipe = Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise ValueError(f"{path} is not a recipe: {error}") from error
    for pinned in recipe.inputs.values():
        pinned.path = pinned.path and path.parent / pinned.path
    known = set(recipe.inputs)
    for name, stage in recipe.stages.items():
        if unknown := set(stage.needs) - known:
            raise ValueError(f"stage {name} names {min(unknown)}, which nothing before it is")
        known.add(name)
    return recipe
