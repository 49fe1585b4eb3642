"""The settings of a cut, shared by the command, batches, the editor and Python."""

import math
from dataclasses import dataclass

from grabseg.choices import PRIORS, SAM_MODEL, SOLVERS
from grabseg.errors import GrabsegError, check_choice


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
        if not (math.isfinite(self.smoothness) and self.smoothness >= 0):
            raise GrabsegError(f"smoothness must be 0 or more, not {self.smoothness}")
        for name, least in ("iterations", 0), ("components", 1), ("superpixels", 2), ("seed", 0):
            value = getattr(self, name)
            if value is not None and value < least:
                raise GrabsegError(f"{name} must be {least} or more, not {value}")
