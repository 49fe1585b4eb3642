"""The model: its energy, clamping, its refusals, and the shape of its graph."""

import subprocess
import sys

import numpy as np
import pytest
from mrf.brute_force import Case, random_cases, spin_glass

from grabseg import GrabsegError
from grabseg.mrf import FREE, Model, decode, infer, potts, sample
from grabseg.mrf.forest import Forest
from grabseg.mrf.graph import coloured_order


def test_the_energy_is_the_sum_of_all_costs():
    for case in random_cases(count=2):
        states = case.states[::37]
        assert [case.model.energy(x) for x in states] == pytest.approx(case.energy(states), 1e-6)


def test_clamping_keeps_the_energy_of_every_completion():
    rng = np.random.default_rng(0)
    for case in random_cases():
        labels = case.states[case.energies.argmin()]
        rest = case.model.clamp(np.where(rng.random(case.nodes) < 0.5, FREE, labels))
        for inner in rng.integers(case.labels, size=(10, len(rest.nodes))):
            assert rest.model.energy(inner) == pytest.approx(
                case.energy(rest.complete(inner)), 1e-6
            )


def test_evidence_gives_conditional_marginals():
    for case in random_cases(count=2):
        label = case.marginals[0].argmax()
        rest = case.model.given([label] + [FREE] * (case.nodes - 1))
        chances = case.probabilities * (case.states[:, 0] == label)
        expected = np.tensordot(chances / chances.sum(), np.eye(case.labels)[case.states], 1)
        found = rest.complete_marginals(infer(rest.model).marginals)
        assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("solver", ["gibbs", "tree-reweighted", "junction-tree", "block-icm"])
def test_the_rest_is_decoded_even_if_a_clamped_label_is_forbidden(solver):
    rest = Model([[np.inf, 0], [0, 1], [0, 5]], [(1, 2)], potts(2)).clamp([0, FREE, FREE])
    result = decode(rest.model, solver, init=[1, 1])
    assert (result.labels.tolist(), result.energy) == ([0, 0], np.inf)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0, np.nan]], [], potts(2)), "NaN"),
        (([[0, -np.inf]], [], potts(2)), "-inf"),
        (([[0, 1e18]], [], potts(2)), "use inf to forbid"),
        (([[0, 1], [1, 0]], [(0, 2)], potts(2)), "node 2"),
        (([[0, 1], [1, 0]], [(0, -1)], potts(2)), "node -1"),
        (([[0, 1], [1, 0]], [(1, 1)], potts(2)), "to itself"),
        (([[0, 1], [1, 0]], [(0, 1)], potts(3)), "pairwise costs have shape"),
        (([[0, 1], [1, 0]], [(0, 1)], potts(2), [np.nan]), "NaN"),
        (([[0, 1], [1]], [], potts(2)), "rectangular"),
    ],
)
def test_a_faulty_model_is_refused(arguments, cause):
    with pytest.raises(GrabsegError, match=cause):
        Model(*arguments)


@pytest.mark.parametrize(
    ("verb", "solver", "options", "cause"),
    [
        (decode, "graphcut", {}, "attractive.*junction-tree"),
        (decode, "swendsen-wang", {}, "attractive Potts.*gibbs"),
        (decode, "sequential", {}, "does not yield labels.*expansion"),
        (infer, "icm", {}, "does not yield marginals.*mean-field"),
        (sample, "mean-field", {}, "does not yield samples.*gibbs"),
        (decode, "magic", {}, "unknown solver.*graphcut"),
        (decode, "icm", {"chains": 2}, "no option 'chains'.*sweeps"),
        (infer, "gibbs", {"scan": "spiral"}, "cyclic"),
        (infer, "gibbs", {"sweeps": 0}, "at least 1"),
        (sample, "gibbs", {"burn_in": 0.5}, "whole number"),
        (decode, "gibbs", {"temperatures": (1, 0)}, "positive"),
    ],
)
def test_a_solver_that_does_not_suit_says_what_would(verb, solver, options, cause):
    with pytest.raises(GrabsegError, match=cause):
        verb(spin_glass(3, seed=0), solver, **options)


def test_results_have_the_shape_of_the_grid():
    model = Model.grid(np.random.default_rng(0).random((3, 4, 5)), potts(5))
    assert decode(model, "icm", init=np.zeros((3, 4))).labels.shape == (3, 4)
    assert infer(model, "mean-field", init=np.ones((3, 4, 5))).marginals.shape == (3, 4, 5)
    assert infer(model).marginals.shape == (3, 4, 5)
    assert next(sample(model, "gibbs")).shape == next(sample(model)).shape == (3, 4)


def test_a_grid_is_scanned_red_then_black():
    order = coloured_order(spin_glass(6, seed=0).adjacency)
    assert ((order // 6 + order % 6) % 2).tolist() == [0] * 18 + [1] * 18


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_blocks_are_trees_that_cover_the_graph(seed):
    for model in spin_glass(40, seed=0), *(case.model for case in random_cases()):
        forest = Forest.covering(model, None if seed is None else np.random.default_rng(seed))
        assert sorted(forest.nodes) == list(range(model.node_count))
        inside = np.flatnonzero(np.equal(*forest.tree_of[model.edges.T]))
        children = np.delete(forest.nodes, forest.starts[:-1])
        assert sorted(forest.links[children]) == inside.tolist()


def test_blocks_keep_strongly_coupled_rows_whole():
    model = Model.grid(np.zeros((9, 9, 2)), potts(2), np.repeat([5, 0.1], 72))
    for rng in None, np.random.default_rng(0):
        assert not np.diff(Forest.covering(model, rng).tree_of.reshape(9, 9)).any()


def test_a_random_tree_holds_over_half_of_a_grid_and_differs_each_time():
    model, rng = Model.grid(np.zeros((40, 40, 2)), potts(2)), np.random.default_rng(0)
    first, second = (Forest.covering(model, rng) for _ in range(2))
    assert 0.55 < np.diff(first.starts).max() / model.node_count < 0.7
    assert (first.tree_of != second.tree_of).mean() > 0.3


def test_tight_constraints_get_a_feasible_start():
    equal_neighbours = np.where(np.eye(3), 0, np.inf)
    ring = [(node, (node + 1) % 500) for node in range(500)]
    case = Case(np.random.default_rng(0).random((500, 3)), ring, equal_neighbours)
    assert len(set(decode(case.model, "icm").labels)) == 1


def test_importing_the_solvers_loads_no_picture_or_learning_library():
    heavy = "{'sklearn', 'cv2', 'PIL', 'scipy.sparse', 'scipy.optimize'}"
    code = f"import sys, grabseg.mrf; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
