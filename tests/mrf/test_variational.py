"""What is particular to the junction tree, the bounds and the factorial HMM."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from mrf.brute_force import Case, random_cases, spin_glass
from scipy.optimize import minimize
from scipy.special import softmax, xlogy
from scipy.stats import multivariate_normal

from grabseg import GrabsegError
from grabseg.mrf import FactorialHMM, Model, decode, infer, log_partition, potts, sample
from grabseg.mrf.graph import grid_edges


def test_the_junction_tree_agrees_with_a_transfer_matrix():
    side, coupling = 9, 0.7
    rows = np.array(list(product([0, 1], repeat=side)))
    within = np.exp(-coupling * (rows[:, 1:] != rows[:, :-1]).sum(axis=1))
    between = np.exp(-coupling * (rows[:, None] != rows).sum(axis=2))
    z = reduce(lambda above, _: above @ between * within, range(side - 1), within).sum()
    model = Model.grid(np.zeros((side, side, 2)), coupling * potts(2))
    assert infer(model, "junction-tree").log_z == pytest.approx(np.log(z))


@pytest.mark.parametrize(
    ("side", "options", "cause"),
    [
        (12, {"max_bytes": 1e5}, r"would need .* GB .* width 12; use tree-reweighted"),
        (500, {}, r"a part of this model, of width .*; use tree-reweighted"),
    ],
)
def test_the_junction_tree_refuses_a_wide_model(side, options, cause):
    with pytest.raises(GrabsegError, match=cause):
        infer(spin_glass(side, seed=0), "junction-tree", **options)


def test_auto_names_what_it_uses_on_a_wide_model():
    model = spin_glass(40, seed=0)
    best, bounds = decode(model), log_partition(model, sweeps=2)
    assert best.solver == "tree-reweighted and block-gibbs"
    assert best.lower_bound < best.energy < decode(model, "icm").energy
    assert -best.energy < bounds.log_z_lower < bounds.log_z_upper
    assert infer(model, sweeps=10).solver == sample(model).solver == "gibbs"
    assert sample(Model.grid(np.zeros((50, 50, 3)), potts(3))).solver == "swendsen-wang"


def test_the_mean_field_bound_is_log_z_minus_the_divergence():
    for case in random_cases(count=2):
        result = infer(case.model, "mean-field", sweeps=2)
        q = result.marginals[np.arange(case.nodes), case.states].prod(axis=1)
        divergence = (xlogy(q, q) - xlogy(q, case.probabilities)).sum()
        assert result.log_z_lower == pytest.approx(case.log_z - divergence, abs=1e-5)
        assert result.history[0] == pytest.approx(
            infer(case.model, "mean-field", sweeps=1).log_z_lower
        )


@pytest.mark.parametrize("blocks", [None, "random"])
def test_structured_mean_field_is_at_least_as_tight_as_plain(blocks):
    rng = np.random.default_rng(0)
    for case in random_cases(scale=2):
        plain = infer(case.model, "mean-field")
        given = blocks and rng.integers(2, size=case.nodes)
        result = infer(case.model, "structured-mean-field", init=plain.marginals, blocks=given)
        assert np.all(np.diff([plain.log_z_lower, *result.history, case.log_z + 1e-6]) > -1e-9)


def test_blocks_range_from_plain_mean_field_to_exact():
    for case in random_cases(count=2):
        whole = infer(case.model, "structured-mean-field", blocks=np.zeros(case.nodes))
        assert whole.log_z_lower == pytest.approx(case.log_z, 1e-6)
        assert whole.marginals == pytest.approx(case.marginals, abs=1e-6)
        single = infer(case.model, "structured-mean-field", blocks=np.arange(case.nodes))
        assert single.log_z_lower == pytest.approx(
            infer(case.model, "mean-field").log_z_lower, 1e-5
        )


def test_tree_reweighting_reaches_the_best_split_of_a_cycle():
    """Node 2 of a square picks either neighbour, which makes two trees; search for their costs."""
    rng, edges = np.random.default_rng(0), np.array([(0, 1), (0, 3), (1, 2), (2, 3)])
    unary, tables = rng.normal(size=(4, 2)), rng.normal(size=(4, 2, 2))

    def mean_log_z(shifts):
        moved, extra = shifts[:8].reshape(4, 2), shifts[8:].reshape(2, 2, 2)
        one = Case(unary + moved, edges[:3], [*(tables[:2] + extra), 2 * tables[2]])
        other = Case(unary - moved, edges[[0, 1, 3]], [*(tables[:2] - extra), 2 * tables[3]])
        return (one.log_z + other.log_z) / 2

    found = infer(Model(unary, edges, tables), "tree-reweighted", tolerance=1e-9).log_z_upper
    assert found == pytest.approx(minimize(mean_log_z, np.zeros(16)).fun, abs=1e-5)


def test_tree_reweighting_proves_the_optimum_of_an_attractive_grid():
    model = Model.grid(np.random.default_rng(0).normal(size=(15, 15, 2)), potts(2))
    result = decode(model, "tree-reweighted")
    assert result.stopped == "optimal"
    assert result.lower_bound == pytest.approx(decode(model, "graphcut").energy)


@pytest.mark.parametrize("coupling", [0.5, 10])
def test_sequential_bounds_close_in_as_less_is_removed(coupling):
    model = spin_glass(8, seed=1, coupling=coupling)
    log_z = infer(model).log_z
    results = [infer(model, "sequential", width=width) for width in (0, 6, 8)]
    assert all(r.log_z_lower - 1e-9 <= log_z <= r.log_z_upper + 1e-9 for r in results)
    assert results[0].gap > results[1].gap > results[2].gap == pytest.approx(0, abs=1e-9)
    assert results[0].history[-1] < results[0].history[0]
    assert infer(model, "sequential").log_z == log_z


def test_sequential_finds_the_best_xi():
    """Width 0 removes one of two nodes, so the bound is a function of one number."""
    h, w, s = np.array([0.5, -1.0]), 3.0, np.array([0, 1])
    xi = np.linspace(0.01, 6, 5000)[:, None]
    x, slope = h[1] + w * s, np.tanh(xi / 2) / (4 * xi)
    terms = h[0] * s + x / 2 + slope * (x**2 - xi**2) + np.log(2 * np.cosh(xi / 2))
    model = Model(np.outer(h, [0, -1]), [(0, 1)], [[0, 0], [0, -w]])
    found = infer(model, "sequential", width=0, tolerance=1e-10).log_z_upper
    assert found == pytest.approx(np.logaddexp(*terms.T).min(), abs=1e-6)


@pytest.mark.parametrize("pairwise", [potts(3), [[0, np.inf], [0, 0]]])
def test_sequential_refuses_what_is_no_boltzmann_machine(pairwise):
    with pytest.raises(GrabsegError, match="binary model with positive factors"):
        infer(Model(np.zeros((4, len(pairwise))), grid_edges(2, 2), pairwise), "sequential")


def test_sequential_refuses_a_forbidden_pair_beside_a_forced_node():
    tables = [[[0, np.inf], [0, 0]], potts(2)]
    model = Model([[0, np.inf], [0, 0], [0, 0]], [(0, 1), (1, 2)], tables)
    with pytest.raises(GrabsegError, match="positive factors"):
        infer(model, "sequential", width=0)


def random_hmm(chains, noise):
    rng = np.random.default_rng(chains)
    initial, transitions = (
        rng.dirichlet([1] * 3, chains),
        softmax(rng.normal(size=(chains, 3, 3)), 2),
    )
    transitions[0, 0] = [0.7, 0.3, 0]
    return FactorialHMM(
        initial, transitions, rng.normal(size=(chains, 3, 4)), noise * (np.eye(4) + 0.3)
    )


def forward_backward(hmm, observations):
    """The log likelihood and (M, T, K) marginals, from the plain HMM over all joint states."""
    states = np.array(list(product(range(3), repeat=len(hmm.means))))
    initial, transitions = reduce(np.kron, hmm.initial), reduce(np.kron, hmm.transitions)
    means = hmm.means[np.arange(len(hmm.means)), states].sum(axis=1)
    seen = np.array(
        [multivariate_normal(mean, hmm.covariance).pdf(observations) for mean in means]
    ).T
    forward, backward = [initial * seen[0]], [np.ones(len(states))]
    for time in range(1, len(seen)):
        forward.append(forward[-1] @ transitions * seen[time])
        backward.insert(0, transitions @ (backward[0] * seen[-time]))
    joint = np.multiply(forward, backward) / forward[-1].sum()
    return np.log(forward[-1].sum()), np.einsum("ts,smk->mtk", joint, np.eye(3)[states])


@pytest.mark.parametrize("chains", [1, 2, 3])
def test_the_factorial_hmm_is_the_model_that_it_claims_to_be(chains):
    hmm = random_hmm(chains, noise=0.5)
    _, observations = hmm.simulate(12)
    log_likelihood, marginals = forward_backward(hmm, observations)
    exact, approximate = infer(hmm.model(observations)), hmm.infer(observations)
    assert exact.log_z == pytest.approx(log_likelihood)
    assert exact.marginals == pytest.approx(marginals, abs=1e-9)
    assert 0.05 * log_likelihood < approximate.log_z_lower - log_likelihood < 1e-9
    assert np.abs(approximate.marginals - marginals).mean() < (1e-9 if chains == 1 else 0.08)


def test_the_factorial_hmm_recovers_its_own_states():
    hmm = random_hmm(2, noise=0.05)
    states, observations = hmm.simulate(300)
    assert (hmm.infer(observations).marginals.argmax(axis=2) == states).mean() > 0.95
