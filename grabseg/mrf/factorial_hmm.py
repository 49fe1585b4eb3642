"""The factorial hidden Markov model with Gaussian outputs (Ghahramani and Jordan 1997)."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.mrf.chains import Seed
from grabseg.mrf.gaussian import precision_of
from grabseg.mrf.model import Model
from grabseg.mrf.results import Inference
from grabseg.mrf.solvers import infer

_NOISE_LEVELS = 8


class FactorialHMM:
    """M hidden Markov chains of K states, seen only through y_t ~ N(sum_m means[m, s_mt], C).

    Parameters
    ----------
    initial : (M, K) probabilities of each chain's first state.
    transitions : (M, K, K) probabilities of moving from the row's state to the column's.
    means : (M, K, D) what each state adds to the output.
    covariance : (D, D) C, the noise on the output.
    """

    def __init__(
        self, initial: ArrayLike, transitions: ArrayLike, means: ArrayLike, covariance: ArrayLike
    ) -> None:
        self.means, self.covariance = np.asarray(means, float), np.asarray(covariance, float)
        if self.means.ndim != 3:
            raise GrabsegError(
                f"means have shape (chains, states, outputs), not {self.means.shape}"
            )
        chains, states, outputs = self.means.shape
        self.initial = _probabilities("initial", initial, (chains, states))
        self.transitions = _probabilities("transitions", transitions, (chains, states, states))
        self.precision = precision_of(covariance, outputs)

    def simulate(self, length: int, rng: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
        """Hidden states (M, T) and observations (T, D)."""
        generator, chains = np.random.default_rng(rng), np.arange(len(self.means))
        states, chances = np.empty((len(chains), length), int), self.initial
        for time in range(length):
            states[:, time] = generator.multinomial(1, chances).argmax(axis=1)
            chances = self.transitions[chains, states[:, time]]
        noise = generator.multivariate_normal(
            np.zeros(len(self.covariance)), self.covariance, length
        )
        return states, self.means[chains[:, None], states].sum(axis=0) + noise

    def model(self, observations: ArrayLike) -> Model:
        """The (M, T) model with E(s) = -log p(s, y), whose log Z is the log likelihood of y.

        Multiplying out (y - sum_m a_m)' P (y - sum_m a_m) / 2 leaves a_m' P a_m / 2 - y' P a_m for
        each chain, and a_m' P a_n for each pair of chains.
        """
        y, (chains, states, outputs) = np.asarray(observations, float), self.means.shape
        if y.ndim != 2 or y.shape[1] != outputs or not len(y):
            raise GrabsegError(f"observations have shape (time, {outputs}), not {y.shape}")
        nodes = np.arange(chains * len(y)).reshape(chains, len(y))
        weighted = self.means @ self.precision
        unary = (weighted * self.means).sum(axis=2)[:, None] / 2 - y @ weighted.swapaxes(1, 2)
        with np.errstate(divide="ignore"):
            unary[:, 0] -= np.log(self.initial)
            steps = -np.log(self.transitions)
        links = [(nodes[m, :-1], nodes[m, 1:], steps[m]) for m in range(chains)]
        pairs = combinations(range(chains), 2)
        links += [(nodes[m], nodes[n], weighted[m] @ self.means[n].T) for m, n in pairs]
        edges = np.concatenate([np.stack([p, q], axis=1) for p, q, _ in links])
        tables = np.concatenate([np.tile(table, (len(p), 1, 1)) for p, _, table in links])
        log_volume = np.linalg.slogdet(2 * np.pi * self.covariance).logabsdet
        offset = ((y @ self.precision * y).sum() + len(y) * log_volume) / 2
        model = Model(unary.reshape(-1, states), edges, tables, offset=offset)
        model.shape = nodes.shape
        return model

    def infer(self, observations: ArrayLike, **options: Any) -> Inference:
        """Structured mean field with one block per chain: (M, T, K) marginals and a bound."""
        model = self.model(observations)
        solve = partial(infer, solver="structured-mean-field", blocks=np.indices(model.shape)[0])
        marginals = np.ones(model.unary.shape)
        # The first chain would claim the whole output and keep it, so begin with noise that drowns
        # the largest signal, and lower it by degrees.
        swings = self.means - self.means.mean(axis=1, keepdims=True)
        signal = (swings @ self.precision * swings).sum(axis=2).max()
        for factor in np.geomspace(max(signal, 1), 1, _NOISE_LEVELS, endpoint=False):
            noisier = FactorialHMM(
                self.initial, self.transitions, self.means, factor * self.covariance
            )
            marginals = solve(noisier.model(observations), init=marginals, sweeps=3).marginals
        options.setdefault("init", marginals)
        return solve(model, **options)


def _probabilities(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values, float)
    if array.shape != shape or not ((array >= 0).all() and np.allclose(array.sum(axis=-1), 1)):
        raise GrabsegError(f"{name} must be probabilities of shape {shape}, each row summing to 1")
    return array / array.sum(axis=-1, keepdims=True)
