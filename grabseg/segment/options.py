"""The settings of a cut, shared by the command, batches, the editor and Python."""

from dataclasses import dataclass

from grabseg.choices import PRIORS, SAM_MODEL, SOLVERS
from grabseg.errors import GrabsegError, check_choice

_RANGES = {
    "smoothness": (0, 10_000),
    "iterations": (0, 1000),
    "components": (1, 50),
    "superpixels": (2, 100_000),
    "seed": (0, 2**63),
}


@dataclass(frozen=True)
class CutOptions:
    """How the labels are chosen; `grabseg.cut` describes each field."""

    prior: str = "geometry"
    solver: str = "auto"
    smoothness: float = 1.0
    iterations: int | None = None
    components: int = 10
    superpixels: int | None = None
    model: str = SAM_MODEL
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("prior", self.prior, PRIORS)
        check_choice("solver", self.solver, SOLVERS)
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise GrabsegError(f"{name} must be from {least} to {most}, not {value}")
