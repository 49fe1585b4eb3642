"""The settings of a montage, shared by the command, the editor and Python."""

from dataclasses import dataclass

from grabseg.choices import OBJECTIVES, SEAMS, SOLVERS
from grabseg.errors import GrabsegError, check_choice

MAX_SMOOTHNESS = 1e6


@dataclass(frozen=True)
class MontageOptions:
    """How the labels are chosen; `grabseg.montage` describes each field."""

    keep: str | None = None
    seam: str = "color"
    solver: str = "auto"
    smoothness: float = 1.0
    iterations: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("objective", self.keep or "any", OBJECTIVES)
        check_choice("seam cost", self.seam, SEAMS)
        check_choice("solver", self.solver, SOLVERS)
        if not 0 <= self.smoothness <= MAX_SMOOTHNESS:
            raise GrabsegError(
                f"smoothness runs from 0 to {MAX_SMOOTHNESS:g}, not {self.smoothness}"
            )
        if min(self.iterations or 0, self.seed) < 0:
            raise GrabsegError("iterations and seed must be 0 or more")
