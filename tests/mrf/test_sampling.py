"""Schedules, diagnostics, estimates and the Gaussian sampler."""

from itertools import islice

import numpy as np
import pytest
from mrf.brute_force import random_case, spin_glass
from scipy.signal import lfilter
from scipy.special import expit

from grabseg import GrabsegError
from grabseg.mrf import Model, estimate, infer, potts, sample, sample_gaussian
from grabseg.mrf.diagnostics import effective_samples, split_r_hat


def test_burn_in_and_thinning_pick_from_the_same_chain():
    model = spin_glass(4, seed=0)
    every = list(sample(model, "gibbs", sweeps=25, burn_in=0))
    some = list(sample(model, "gibbs", sweeps=20, burn_in=5, thin=4))
    assert np.array_equal(some, every[8::4])


def test_marginals_count_the_samples_of_all_chains_even_on_threads():
    model, options = spin_glass(50, seed=0), {"sweeps": 21, "burn_in": 3, "thin": 3, "chains": 3}
    samples = np.array(list(sample(model, "gibbs", **options)))
    result = infer(model, "gibbs", **options)
    assert result.marginals[..., 1] == pytest.approx(samples.mean(axis=0))
    energies = np.reshape([model.energy(x) for x in samples], (7, 3))
    assert result.history == pytest.approx(energies.mean(axis=1))


@pytest.mark.parametrize("solver", ["gibbs", "junction-tree"])
def test_samples_stream(solver):
    assert len(list(islice(sample(spin_glass(3, seed=0), solver, sweeps=10**15), 3))) == 3


@pytest.mark.parametrize("saving", [-8.0, -0.3, 0.0, 7.5])
def test_spins_follow_the_logistic_even_beyond_the_table_of_quantiles(saving):
    model = Model(np.tile([saving, 0], (20_000, 1)), [], potts(2))
    share, expected = infer(model, "gibbs", sweeps=200).marginals[:, 1].mean(), expit(saving)
    assert abs(share - expected) < 4 * np.sqrt(expected * (1 - expected) / 4e6)


@pytest.mark.parametrize("memory", [0, 0.5, 0.95])
def test_effective_samples_match_the_theory_of_an_autoregression(memory):
    trace = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 50_000)))
    assert effective_samples(trace) == pytest.approx(trace.size * (1 - memory) / (1 + memory), 0.12)
    assert split_r_hat(trace) == pytest.approx(1, abs=0.005)


def test_split_r_hat_notices_a_drift_within_one_chain():
    trace = np.random.default_rng(0).normal(size=(1, 20_000)) + np.repeat([0, 2], 10_000)
    assert split_r_hat(trace) == pytest.approx(np.sqrt(3), 0.02)


def test_chains_stuck_in_mirror_images_are_reported(caplog):
    # Both ground states have the same energy and the same count of each label.
    checkerboard = Model.grid(np.zeros((2, 2, 2)), -30 * potts(2))
    assert infer(checkerboard, "gibbs", chains=8, sweeps=100).r_hat > 2
    assert "chains disagree" in caplog.text


def test_a_lone_chain_among_forbidden_pairs_is_warned(caplog):
    infer(Model(np.zeros((2, 2)), [(0, 1)], np.where(np.eye(2), 0, np.inf)), "gibbs")
    assert "several chains" in caplog.text


def test_clusters_cross_between_modes_without_a_warning(caplog):
    result = infer(Model.grid(np.zeros((4, 4, 2)), 30 * potts(2)), "swendsen-wang", chains=2)
    assert result.marginals == pytest.approx(0.5, abs=0.04)
    assert result.effective_samples > 1000
    assert not caplog.text


def test_an_estimate_is_within_its_standard_error():
    case = random_case("general", 0)

    def statistics(x):
        return np.array([x[..., 0] == x[..., 1], x.sum(axis=-1)])

    samples = sample(case.model, "gibbs", chains=3, sweeps=2000)
    found = estimate(statistics, samples)
    error = np.abs(found.mean - statistics(case.states) @ case.probabilities)
    assert np.all(error < 3.5 * found.standard_error)
    assert np.all(found.standard_error < 0.06)
    with pytest.raises(GrabsegError, match="already used"):
        estimate(statistics, samples)


def test_gaussian_samples_have_the_mean_and_covariance():
    mean, covariance = [1, -2, 0], np.array([[2, 1, 0.5], [1, 1, 0], [0.5, 0, 3]])
    samples = np.array(list(sample_gaussian(mean, covariance, sweeps=15_000, chains=2)))
    assert samples.mean(axis=0) == pytest.approx(mean, abs=0.05)
    assert np.cov(samples.T) == pytest.approx(covariance, abs=0.1)


def test_gaussian_sweeps_are_correlated_as_theory_says():
    x = np.array(list(sample_gaussian([0, 0], [[1, 0.9], [0.9, 1]], sweeps=10_000)))[:, 0]
    assert np.corrcoef(x[1:], x[:-1])[0, 1] == pytest.approx(0.81, abs=0.02)


@pytest.mark.parametrize("covariance", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[1]], np.nan])
def test_a_matrix_that_is_no_covariance_is_refused(covariance):
    with pytest.raises(GrabsegError, match="positive definite"):
        sample_gaussian([0, 0], covariance)
