"""Every solver, through the public verbs alone, against brute force."""

from itertools import combinations

import numpy as np
import pytest
from mrf.brute_force import KINDS, Case, random_cases

from grabseg import GrabsegError, choices
from grabseg.mrf import decode, infer, log_partition, potts, sample
from grabseg.mrf.table import SOLVERS

SUITS = {
    "graphcut": ("attractive",),
    "swendsen-wang": ("attractive", "potts"),
    "sequential": ("ising", "attractive"),
}
MARKOV_CHAINS = [
    ("gibbs", {"scan": "colored"}),
    ("gibbs", {"scan": "cyclic"}),
    ("gibbs", {"scan": "random"}),
    ("block-gibbs", {"forests": "fixed"}),
    ("block-gibbs", {"forests": "random"}),
    ("swendsen-wang", {}),
]


def able_to(verb):
    return [name for name, solver in SOLVERS.items() if getattr(solver, verb)]


def cases_for(solver, count=4, scale=1.0):
    return random_cases(SUITS.get(solver, KINDS), count, scale)


def test_the_table_holds_the_solvers_that_the_commands_offer():
    assert ("auto", *SOLVERS) == choices.SOLVERS


@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize("solver", ["auto", *able_to("decode")])
def test_decoders_report_the_true_energy_and_never_spoil_their_start(solver, scale):
    for case in cases_for(solver, 2, scale):
        for start in np.flatnonzero(case.energies < np.inf)[-1], case.energies.argmin():
            result = decode(case.model, solver, init=case.states[start])
            assert result.energy == pytest.approx(case.energy(result.labels), rel=1e-6)
            assert case.energy(result.labels) <= case.energies[start] + 1e-9
            assert np.all(np.diff(result.history) <= 1e-9)
            if result.lower_bound is not None:
                assert result.lower_bound <= case.energies.min() + 1e-6 * scale


@pytest.mark.parametrize("solver", ["auto", "graphcut", "junction-tree"])
def test_exact_decoders_find_the_optimum(solver):
    kinds = ("attractive", "ising", "general", "constrained") if solver == "auto" else KINDS
    for case in random_cases(SUITS.get(solver, kinds), 6):
        result = decode(case.model, solver)
        assert case.energy(result.labels) == pytest.approx(case.energies.min())
        assert (result.stopped, result.gap) == ("optimal", 0)


@pytest.mark.parametrize("solver", ["block-icm", "tree-reweighted"])
def test_tree_methods_find_the_optimum_of_a_tree(solver):
    for case in random_cases(["tree"], 10):
        assert decode(case.model, solver).energy == pytest.approx(case.energies.min())


@pytest.mark.parametrize("solver", ["gibbs", "block-gibbs", "swendsen-wang"])
def test_annealing_finds_the_optimum_of_a_small_model(solver):
    for case in cases_for(solver, 2):
        result = decode(case.model, solver, chains=3, temperatures=(2, 0.2))
        assert result.energy == pytest.approx(case.energies.min())


def single_moves(labels, count):
    for node in range(len(labels)):
        yield [range(count) if other == node else [label] for other, label in enumerate(labels)]


def swap_moves(labels, count):
    for pair in combinations(range(count), 2):
        yield [pair if label in pair else [label] for label in labels]


def expansion_moves(labels, count):
    for alpha in range(count):
        yield [(label, alpha) for label in labels]


@pytest.mark.parametrize(
    ("solver", "moves", "kinds"),
    [
        ("icm", single_moves, KINDS),
        ("block-icm", single_moves, KINDS),
        ("swap", swap_moves, ("potts", "metric", "seams")),
        ("expansion", expansion_moves, ("potts", "metric", "seams")),
        ("expansion-shrink", expansion_moves, ("potts", "metric", "seams")),
    ],
)
def test_local_decoders_leave_no_better_move(solver, moves, kinds):
    for case in random_cases(kinds, 6):
        result = decode(case.model, solver)
        assert result.stopped == "converged"
        assert result.energy < np.inf
        best = min(case.best_among(move) for move in moves(result.labels, case.labels))
        assert best >= case.energy(result.labels) - 1e-9


def test_the_junction_tree_is_exact():
    for case in random_cases(count=6) + random_cases(count=1, scale=300):
        result = infer(case.model, "junction-tree")
        assert result.log_z == pytest.approx(case.log_z, rel=1e-6)
        assert result.marginals == pytest.approx(case.marginals, abs=1e-5)


@pytest.mark.parametrize("solver", ["structured-mean-field", "tree-reweighted"])
def test_tree_methods_are_exact_on_a_tree(solver):
    for case in random_cases(["tree"], 10):
        result = infer(case.model, solver)
        assert (result.log_z_lower or result.log_z_upper) == pytest.approx(case.log_z)
        assert result.marginals == pytest.approx(case.marginals, abs=1e-9)


@pytest.mark.parametrize("sweeps", [1, 2, 30])
@pytest.mark.parametrize("scale", [1, 5, 300])
@pytest.mark.parametrize(
    ("solver", "options", "sides"),
    [
        ("mean-field", {}, "lower"),
        ("structured-mean-field", {}, "lower"),
        ("tree-reweighted", {}, "upper"),
        ("sequential", {"width": 0}, "lower upper"),
        ("sequential", {"width": 1}, "lower upper"),
    ],
)
def test_bounds_are_finite_and_on_the_right_side(solver, options, sides, scale, sweeps):
    for case in cases_for(solver, scale=scale):
        result = log_partition(case.model, solver, sweeps=sweeps, **options)
        slack, steps = 1e-6 * scale, np.diff(result.history)
        if "lower" in sides:
            assert -np.inf < result.log_z_lower <= case.log_z + slack
        if "upper" in sides:
            assert case.log_z - slack <= result.log_z_upper < np.inf
        assert np.all(steps <= 0 if "upper" in sides else steps >= -1e-9)
        assert result.log_z is None
        assert result.marginals.sum(axis=1) == pytest.approx(1)
        assert not result.marginals[case.unary == np.inf].any()


@pytest.mark.parametrize(("solver", "options"), MARKOV_CHAINS)
def test_markov_chains_find_the_marginals(solver, options):
    # Forbidden pairs can split the states into parts that no chain of small moves connects.
    kinds = SUITS.get(solver, [kind for kind in KINDS if kind != "constrained"])
    for case in random_cases(kinds, 1):
        result = infer(case.model, solver, sweeps=3000, chains=2, **options)
        assert result.marginals == pytest.approx(case.marginals, abs=0.035)
        assert result.r_hat < 1.02
        mean_energy = case.probabilities @ np.nan_to_num(case.energies, posinf=0)
        assert np.mean(result.history) == pytest.approx(mean_energy, abs=0.15)


@pytest.mark.parametrize(("solver", "options"), [*MARKOV_CHAINS, ("junction-tree", {})])
@pytest.mark.parametrize("labels", [2, 3])
def test_samples_follow_the_joint_distribution(solver, options, labels):
    unary = np.random.default_rng(0).normal(size=(3, labels)) / 2
    case = Case(unary, [(0, 1), (1, 2), (2, 0)], potts(labels), [1.2, 0.4, 0.8])
    samples = np.array(list(sample(case.model, solver, sweeps=8000, **options)))
    counts = np.bincount(np.ravel_multi_index(samples.T, [labels] * 3), minlength=labels**3)
    assert np.abs(counts / len(samples) - case.probabilities).sum() / 2 < 0.035


@pytest.mark.parametrize("solver", ["gibbs", "block-gibbs", "junction-tree"])
def test_no_sample_is_forbidden(solver):
    for case in random_cases(["constrained"], 6):
        samples = list(sample(case.model, solver, sweeps=50, burn_in=0, chains=3))
        assert np.isfinite(case.energy(samples)).all()


DEGENERATE = {
    "no nodes": Case(np.zeros((0, 2)), [], potts(2), offset=1.5),
    "no edges": Case([[0, 1], [2, 0]], [], potts(2)),
    "one label": Case([[1], [2]], [(0, 1)], [[3]]),
    "all forced": Case([[0, np.inf], [np.inf, 2]], [(0, 1)], potts(2)),
    "zero weights": Case([[0, 1], [2, 0]], [(0, 1)], potts(2), [0]),
    "huge costs": Case([[0, 1e12], [1e12, 0], [0, 50]], [(0, 1), (1, 2)], potts(2), [1e9, 0]),
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_degenerate_models_get_the_exact_answer(solver, name):
    case = DEGENERATE[name]
    if solver in ("auto", *able_to("decode")):
        assert decode(case.model, solver).energy == case.energies.min()
    if solver in ("auto", *able_to("infer")):
        assert infer(case.model, solver).marginals == pytest.approx(case.marginals, abs=0.05)
    if solver in ("auto", *able_to("log_partition")):
        result = log_partition(case.model, solver)
        bounds = [bound for bound in (result.log_z_lower, result.log_z_upper) if bound is not None]
        assert bounds == pytest.approx([case.log_z] * max(len(bounds), 1))


@pytest.mark.parametrize("solver", ["auto", *able_to("infer")])
def test_a_model_with_no_allowed_labelling_gets_no_marginals(solver):
    never_equal = np.where(np.eye(2), np.inf, 0)
    odd_cycle = Case([[0, np.inf], [0, 0], [0, 0]], [(0, 1), (1, 2), (2, 0)], never_equal)
    with pytest.raises(GrabsegError):
        infer(odd_cycle.model, solver)


@pytest.mark.parametrize("solver", ["block-icm", "gibbs", "block-gibbs", "swendsen-wang"])
def test_the_seed_decides_the_result(solver):
    model = random_cases(["potts"])[0].model
    runs = [decode(model, solver, sweeps=20, rng=3) for _ in range(2)]
    assert runs[0].history == runs[1].history
    if solver != "block-icm":
        histories = [
            infer(model, solver, sweeps=50, chains=2, rng=rng).history for rng in (1, 1, 2)
        ]
        assert histories[0] == histories[1] != histories[2]
