import itertools

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.stats import multivariate_normal

from grabseg import mrf
from grabseg.box import Box
from grabseg.errors import GrabsegError
from grabseg.pyramid import pixel_graph
from grabseg.segment import geodesic
from grabseg.segment.mixtures import Gaussians
from grabseg.segment.superpixels import contract


@pytest.mark.parametrize("size", [3, 4])
def test_densities_match_scipy(size):
    features = np.random.default_rng(0).normal(0, 20, (500, 4)).astype(np.float32)
    mixture = Gaussians.fit(features, np.ones(500, bool), 3, seed=0)
    expected = [
        np.log(weight)
        + multivariate_normal(mean[:size], spread[:size, :size]).logpdf(features[:, :size])
        for weight, mean, spread in zip(*mixture, strict=True)
    ]
    found = mixture.log_densities(features[:, :size]) - size / 2 * np.log(2 * np.pi)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_geodesic_distance_is_close_above_dijkstra():
    edges = pixel_graph(np.ones((20, 30), bool), Box(0, 0, 30, 20), diagonal=True).edges
    lengths = np.random.default_rng(0).uniform(0.5, 2, len(edges))
    start = np.zeros((20, 30), bool)
    start[7, 11] = True
    exact = dijkstra(coo_array((lengths, edges.T), (600, 600)), directed=False, indices=7 * 30 + 11)
    found = geodesic.distance(edges, lengths, start).ravel()
    assert (found >= exact - 1e-4).all()
    assert found.sum() < 1.02 * exact.sum()


@pytest.mark.parametrize("diagonal", [False, True])
def test_pixel_graph_has_every_edge_of_a_free_pixel(diagonal):
    free = np.random.default_rng(0).random((7, 9)) < 0.3
    graph = pixel_graph(free, Box(0, 0, 9, 7), diagonal)
    places = list(zip(graph.rows.tolist(), graph.columns.tolist(), strict=True))
    expected = [
        (p, q)
        for p, q in itertools.combinations(np.ndindex(free.shape), 2)
        if (free[p] or free[q]) and np.hypot(p[0] - q[0], p[1] - q[1]) < (1.5 if diagonal else 1.1)
    ]
    assert sorted((places[p], places[q]) for p, q in graph.edges) == expected


def test_a_contracted_model_has_the_same_energies():
    rng = np.random.default_rng(0)
    model = mrf.Model.grid(rng.normal(size=(4, 5, 3)), mrf.potts(3), rng.random(31))
    groups = rng.permutation(20) % 4
    small = contract(model, groups)
    for labels in itertools.product(range(3), repeat=4):
        assert small.energy(labels) == pytest.approx(model.energy(np.array(labels)[groups]))


def test_boxes_are_rounded_outwards_and_clipped():
    assert Box.within((1.5, -3, 2.1, 8.2), (20, 30)) == (1, 0, 3, 6)
    assert Box.within((2.9999, 1, 4.0002, 100), (20, 30)) == (3, 1, 4, 19)
    for box, cause in ((40, 0, 5, 5), "outside"), ((1, 1, 0, 5), "no area"), ((1, 2, 3), "four"):
        with pytest.raises(GrabsegError, match=cause):
            Box.within(box, (20, 30))
