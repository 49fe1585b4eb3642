"""The minimum cut and the move-making solvers, against brute force and textbook sweeps."""

from itertools import combinations, permutations, product

import maxflow
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grabseg.errors import GrabsegError
from grabseg.mrf import Model, Seams, expansion, expansion_shrink, graphcut, potts, swap
from grabseg.mrf.graph import grid_edges
from grabseg.mrf.lookahead import first_guess
from grabseg.mrf.mincut import Network, min_cut
from grabseg.mrf.moves import make_moves
from grabseg.mrf.one_move import Move

INF = np.inf
SOLVERS = [expansion, swap, expansion_shrink]
each_solver = pytest.mark.parametrize("solver", SOLVERS, ids=lambda s: s.__name__.split(".")[-1])
seeds = given(rng=st.integers(0, 2**32).map(np.random.default_rng))
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def energies(model, labellings):
    """The energy of each row, straight from the definition."""
    x = np.array(labellings, int, ndmin=2)
    p, q = model.edges.T
    unary = model.unary[np.arange(model.node_count), x]
    return unary.sum(1) + model.edge_tables()[np.arange(len(p)), x[:, p], x[:, q]].sum(1)


def least_energy(model, choices):
    return energies(model, list(product(*choices))).min()


def optimum(model):
    return least_energy(model, [range(model.label_count)] * model.node_count)


def choices_in(move, labels):
    alpha, beta, expands = move
    return [
        {alpha, beta} if label in (alpha, beta) else {label, alpha} if expands else {label}
        for label in labels
    ]


def moves_of(solver, label_count):
    labels = range(label_count)
    return {
        expansion: [Move(a, a, True) for a in labels],
        swap: [Move(a, b, False) for a, b in combinations(labels, 2)],
        expansion_shrink: [Move(a, b, True) for a, b in permutations(labels, 2)],
    }[solver]


def random_edges(rng, node_count):
    """Edges in any order and direction, often repeated, and leaving some nodes alone."""
    edges = rng.integers(node_count, size=(rng.integers(3 * node_count), 2))
    return edges[edges[:, 0] != edges[:, 1]]


def random_unary(rng, node_count, label_count):
    """Whole numbers half of the time, for their ties; some labels forbidden, but never all."""
    unary = rng.normal(0, rng.choice([0.3, 3]), (node_count, label_count)).round(rng.choice([0, 9]))
    forbidden = rng.random(unary.shape) < rng.choice([0, 0.3])
    forbidden[np.arange(node_count), rng.integers(label_count, size=node_count)] = False
    return np.where(forbidden, INF, unary)


def metric_model(rng, edges, node_count, label_count):
    """Seams, one shared metric, or a metric for each edge that differs by direction."""
    unary, kind = random_unary(rng, node_count, label_count), rng.integers(3)
    if kind == 0:
        pairwise = Seams(rng.integers(3, size=(node_count, label_count, 1)))
    else:
        places = rng.integers(4, size=(len(edges), label_count) if kind == 1 else label_count)
        steps = places[..., :, None] - places[..., None, :]
        pairwise = np.minimum(abs(steps) + (kind == 1) * np.maximum(steps, 0), 3)
    return Model(unary, edges, pairwise, rng.integers(3, size=len(edges)) / 2)


def small_metric_model(rng):
    node_count = rng.integers(1, 8)
    return metric_model(rng, random_edges(rng, node_count), node_count, rng.integers(1, 5))


def arbitrary_model(rng):
    """Tables that are no metric, with forbidden pairs, or seams divided by their strengths."""
    node_count, label_count = rng.integers(1, 8), rng.integers(1, 5)
    edges, unary = random_edges(rng, node_count), random_unary(rng, node_count, label_count)
    if rng.random() < 0.2:
        seams = Seams(rng.random((*unary.shape, 3)), rng.random(unary.shape) + 0.01)
        return Model(unary, edges, seams)
    tables = rng.normal(0, 2, (len(edges), label_count, label_count))
    tables[rng.random(tables.shape) < rng.choice([0, 0.15])] = rng.choice([INF, 1e9])
    return Model(unary, edges, tables)


def attractive_model(rng, large):
    """A binary model in which some costs of disagreeing, and some unary costs, are `large`."""
    node_count = rng.integers(1, 10)
    edges, unary = random_edges(rng, node_count), random_unary(rng, node_count, 2)
    tables = rng.normal(size=(len(edges), 2, 2))
    deficit = tables[:, 0, 0] + tables[:, 1, 1] - tables[:, 0, 1] - tables[:, 1, 0]
    tables[:, 0, 1] += np.maximum(deficit, 0)
    for row, column in (0, 1), (1, 0):
        tables[rng.random(len(edges)) < 0.2, row, column] = large
    tables[rng.random(len(edges)) < 0.05, rng.integers(2)] = INF
    unary[(rng.random(node_count) < 0.2) & (unary[:, 1] < INF), 0] = large
    return Model(unary, edges, tables)


def random_start(rng, model):
    return model.starting_labels(rng.integers(model.label_count, size=model.node_count))


def textbook_move(model, move, labels):
    """The best outcome of a move on all nodes, by Kolmogorov and Zabih's graph and PyMaxflow."""
    other = np.where(labels == move.alpha, move.beta, labels)
    options = np.stack([other, np.where(move.expands | (other == move.beta), move.alpha, other)])
    nodes, (p, q), tables = np.arange(len(labels)), model.edges.T, model.edge_tables()
    e00, e01, e10, e11 = (
        tables[np.arange(len(p)), options[a, p], options[b, q]] for a, b in product((0, 1), (0, 1))
    )
    keep, take = np.minimum(model.unary[nodes, options], 1e6)
    bias = take - keep
    np.add.at(bias, p, e10 - e00)
    np.add.at(bias, q, e11 - e10)
    graph = maxflow.GraphFloat()
    graph.add_nodes(len(nodes))
    graph.add_edges(p, q, e01 + e10 - e00 - e11, np.zeros(len(p)))
    graph.add_grid_tedges(nodes, bias, 0.0)
    graph.maxflow()
    return options[graph.get_grid_segments(nodes).astype(int), nodes]


def noisy_stripes(rng, side, label_count=4):
    """Real-valued costs, so that no two labellings tie."""
    truth = np.add.outer(np.arange(side), np.arange(side)) // 9 % label_count
    unary = rng.normal(0, 1.5, (side, side, label_count)) - np.eye(label_count)[truth]
    return Model.grid(unary, potts(label_count), rng.uniform(0.5, 1.5, 2 * side * (side - 1)))


@quick
@seeds
def test_min_cut_matches_brute_force(rng):
    node_count = rng.integers(1, 11)
    tails, heads = random_edges(rng, node_count).T.astype(np.uint32, order="C")
    digits = rng.choice([0, 9])
    bias = rng.normal(0, rng.choice([1, 5]), node_count).round(digits)
    forward, backward = rng.exponential(1, (2, len(tails))).round(digits)
    network = Network(bias, tails, heads, forward, backward)

    def cost(x):
        p, q = x[..., tails], x[..., heads]
        return x @ bias + (p < q) @ forward + (p > q) @ backward

    best = cost(np.array(list(product((False, True), repeat=node_count)))).min()
    assert cost(min_cut(Network(*map(np.copy, network)))) == pytest.approx(best)


@pytest.mark.parametrize("column", ["bias", "forward", "backward"])
@pytest.mark.parametrize("value", [np.nan, INF, -INF])
def test_min_cut_refuses_what_would_hang(column, value):
    network = Network(np.array([1.0, -1.0]), *np.uint32([[0], [1]]), np.ones(1), np.ones(1))
    getattr(network, column)[0] = value
    with pytest.raises(GrabsegError, match="finite"):
        min_cut(network)


def test_min_cut_refuses_a_negative_capacity():
    with pytest.raises(GrabsegError, match="negative"):
        min_cut(Network(np.zeros(2), *np.uint32([[0], [1]]), np.ones(1), -np.ones(1)))


@pytest.mark.parametrize("large", [20.0, 1e12, INF])
@quick
@seeds
def test_graphcut_is_exact(large, rng):
    model = attractive_model(rng, large)
    result = graphcut.decode(model, init=random_start(rng, model) if rng.random() < 0.5 else None)
    assert result.energy == result.lower_bound == pytest.approx(optimum(model), 1e-14, 1e-3)


def test_graphcut_keeps_an_optimal_start():
    model = Model(np.zeros((3, 2)), [[0, 1], [1, 2]], potts(2))
    for label in 0, 1:
        assert graphcut.decode(model, init=[label] * 3).labels.tolist() == [label] * 3


@pytest.mark.parametrize("table", [np.eye(2), potts(3)])
def test_graphcut_names_a_solver_that_fits(table):
    with pytest.raises(GrabsegError, match="; use "):
        graphcut.decode(Model(np.zeros((2, len(table))), [[0, 1]], table))


@quick
@seeds
def test_one_move_is_the_best_of_its_kind_for_a_metric(rng):
    model = small_metric_model(rng)
    start = random_start(rng, model)
    move = Move(*rng.integers(model.label_count, size=2).tolist(), bool(rng.integers(2)))
    result = make_moves(model, [move], init=start, sweeps=1)
    choices = choices_in(move, start)
    assert all(label in choice for label, choice in zip(result.labels, choices, strict=True))
    assert result.energy == pytest.approx(least_energy(model, choices))


@each_solver
@quick
@seeds
def test_no_better_move_is_left(solver, rng):
    model = small_metric_model(rng)
    result = solver.decode(model, init=random_start(rng, model) if rng.random() < 0.5 else None)
    assert result.stopped == "converged"
    assert result.energy == pytest.approx(energies(model, result.labels)[0])
    for move in moves_of(solver, model.label_count):
        assert least_energy(model, choices_in(move, result.labels)) > result.energy - 1e-9


@each_solver
@quick
@seeds
def test_no_move_raises_the_energy_of_any_model(solver, rng):
    model = arbitrary_model(rng)
    start = random_start(rng, model)
    before = energies(model, start)[0]
    for move in moves_of(solver, model.label_count):
        result = make_moves(model, [move], init=start, sweeps=1)
        assert energies(model, result.labels)[0] <= before
    history = [model.energy(start), *solver.decode(model, init=start).history]
    assert history == sorted(history, reverse=True)


@each_solver
def test_a_forbidden_start_is_left(solver):
    model = Model([[0, 1], [2, 0]], [[0, 1]], [[0, INF], [INF, 0]])
    assert solver.decode(model, init=[0, 1]).labels.tolist() == [1, 1]


@each_solver
def test_a_small_gain_counts_beside_large_costs(solver):
    unary = [[0.001, 0, 1e12], [0, 0, 1e12], [0, 1e12, 1e12]]
    model = Model(unary, [[0, 1], [1, 2]], potts(3), [1e12, 0.0001])
    assert solver.decode(model, init=[0, 0, 0]).labels.tolist() == [1, 1, 0]


def test_a_swap_is_tried_again_when_only_a_neighbour_has_changed():
    table = [[0, 2, 1, 2], [2, 0, 2, 1], [1, 2, 0, 2], [2, 1, 2, 0]]
    model = Model([[0, 0, INF, INF], [INF, INF, 5, 0]], [[0, 1]], table)
    assert swap.decode(model, init=[0, 2]).labels.tolist() == [1, 3]


def test_one_shrink_move_does_the_work_of_two_expansions():
    model = Model([[5, 0, 5], [0, 5, 5]], [[0, 1]], potts(3))
    for move, energy in (Move(0, 0, True), 5), (Move(0, 1, False), 6), (Move(0, 1, True), 1):
        assert make_moves(model, [move], init=[0, 2], sweeps=1).energy == energy


@pytest.mark.parametrize("solver", [*SOLVERS, graphcut])
def test_models_with_nothing_to_choose(solver):
    empty = Model(np.zeros((0, 2)), [], potts(2), offset=3)
    one_label = Model([[1], [2]], [[0, 1]], [[4]])
    no_edges = Model([[1, 0], [0, 2]], [], potts(2))
    for model, labels, energy in (empty, [], 3), (one_label, [0, 0], 7), (no_edges, [1, 0], 0):
        result = solver.decode(model)
        assert (result.labels.tolist(), result.energy) == (labels, energy)


@each_solver
def test_a_node_without_an_allowed_label_is_named(solver):
    with pytest.raises(GrabsegError, match="node 1 has no allowed label"):
        solver.decode(Model([[0, 1], [INF, INF], [0, 1]], [[0, 1], [1, 2]], potts(2)))


@pytest.mark.parametrize("options", [{"sweeps": -1}, {"reach": -1}, {"reach": 2.5}])
def test_bad_options_are_refused(options):
    with pytest.raises(GrabsegError, match="whole number"):
        expansion.decode(Model([[0, 1]], [], potts(2)), **options)


@each_solver
def test_the_sweep_limit_is_reported_and_the_start_is_not_changed(solver):
    model, start = noisy_stripes(np.random.default_rng(0), 20), np.zeros(400, np.int32)
    assert solver.decode(model, init=start, sweeps=0).energy == model.energy(start)
    result = solver.decode(model, init=start, sweeps=1)
    assert (result.stopped, len(result.history)) == ("sweep limit", 1)
    assert not start.any()


@each_solver
@pytest.mark.parametrize("seed", range(4))
def test_revisiting_locally_gives_the_labels_of_full_sweeps(solver, seed):
    rng = np.random.default_rng(seed)
    model = noisy_stripes(rng, 40)
    labels, moves = random_start(rng, model), moves_of(solver, 4)
    result = make_moves(model, moves, init=labels)
    assert len(result.history) > 2
    for energy in result.history:
        for move in moves:
            labels = textbook_move(model, move, labels)
        assert energy == pytest.approx(model.energy(labels), 1e-12)
    assert np.array_equal(result.labels, labels)


@each_solver
@pytest.mark.parametrize("seed", range(8))
def test_no_better_move_is_left_in_a_mid_size_model(solver, seed):
    model = metric_model(np.random.default_rng(seed), grid_edges(30, 40), 1200, 4)
    result = solver.decode(model)
    for move in moves_of(solver, 4):
        assert model.energy(textbook_move(model, move, result.labels)) > result.energy - 1e-6


@each_solver
def test_the_short_cuts_of_a_large_model_cost_little(solver):
    model = noisy_stripes(np.random.default_rng(0), 110)
    result = solver.decode(model)
    labels = result.labels
    for move in moves_of(solver, 4):
        labels = textbook_move(model, move, labels)
    assert result.stopped == "converged"
    assert result.energy - model.energy(labels) < 1e-3 * abs(result.energy)


@quick
@seeds
def test_the_first_guess_is_exact_on_a_potts_tree(rng):
    edges = np.array([[rng.integers(node), node] for node in range(1, 7)])
    model = Model(random_unary(rng, 7, 3), edges, potts(3), rng.exponential(2, 6))
    assert model.energy(first_guess(model, INF)) == pytest.approx(optimum(model))
