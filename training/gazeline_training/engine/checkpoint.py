"""What a stopped run needs in order to go on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch

from gazeline_training.cache import replacing


class Stateful(Protocol):
    """A network or an optimiser."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: Any) -> object: ...


@dataclass
class Progress:
    """`history` has the validation figure of each finished epoch."""

    steps: int = 0
    seconds: float = 0.0
    history: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    """A file with the state of `parts`, which only a run with the same `record` may take up."""

    path: Path
    record: dict[str, Any]
    parts: list[Stateful]

    def save(self, progress: Progress) -> None:
        """Replace the file."""
        states = [part.state_dict() for part in self.parts]
        with replacing(self.path) as partial:
            torch.save(
                {"record": self.record, "states": states, "progress": asdict(progress)}, partial
            )

    def resume(self) -> Progress:
        """Restore the parts, if there is a file. Reading it runs no code."""
        if not self.path.exists():
            return Progress()
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        if changed := [key for key, new in self.record.items() if saved["record"].get(key) != new]:
            raise ValueError(
                f"{self.path} belongs to a run with another {' and '.join(changed)}: "
                "name a new folder"
            )
        for part, state in zip(self.parts, saved["states"], strict=True):
            part.load_state_dict(state)
        return Progress(**saved["progress"])
