"""Every solver serves cut and montage, or says why it cannot."""

import numpy as np
import pytest

import grabseg
from grabseg.choices import SOLVERS

CUT_REFUSALS = {"sequential": "does not yield labels", "junction-tree": "width"}
MONTAGE_REFUSALS = CUT_REFUSALS | {"graphcut": "two labels", "swendsen-wang": "Potts"}

DISC = np.hypot(*np.indices((64, 64)) - 32) < 16


def cut(solver):
    noise = np.random.default_rng(0).integers(40, size=(64, 64, 3))
    picture = (np.where(DISC[..., None], [200, 60, 40], [40, 120, 200]) + noise).astype(np.uint8)
    return grabseg.cut(picture, box=(10, 10, 44, 44), solver=solver).labels


def montage(solver):
    """The first of three frames shows an intruder."""
    frames = np.full((3, 64, 64, 3), 100, np.uint8)
    frames[0, DISC] = 250
    return grabseg.montage(frames, keep="common", align=False, blend=False, solver=solver).image


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name not in CUT_REFUSALS])
def test_cut_finds_a_disc(solver):
    assert np.mean((cut(solver) > 0) != DISC) < 0.01


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name not in MONTAGE_REFUSALS])
def test_montage_removes_an_intruder(solver):
    assert (montage(solver)[..., :3] == 100).all()


@pytest.mark.parametrize(
    ("job", "solver", "cause"),
    [(cut, *refusal) for refusal in CUT_REFUSALS.items()]
    + [(montage, *refusal) for refusal in MONTAGE_REFUSALS.items()],
)
def test_a_solver_that_does_not_suit_says_why(job, solver, cause):
    with pytest.raises(grabseg.GrabsegError, match=cause):
        job(solver)
