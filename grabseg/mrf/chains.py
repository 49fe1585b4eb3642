"""Running any sampler's Markov chains: for a stream of samples, or for marginals."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grabseg.errors import GrabsegError
from grabseg.jit import lean_kernel
from grabseg.mrf import diagnostics
from grabseg.mrf.model import Model
from grabseg.mrf.results import Inference
from grabseg.mrf.start import check_count, feasible_labels

log = logging.getLogger(__name__)

Seed = int | np.random.Generator | None

_THREADED_NODES = 2_000
"""Shorter sweeps end before a thread has handed over the interpreter lock."""


@dataclass
class Chain:
    """The present state of one Markov chain."""

    labels: np.ndarray
    energy: float
    rng: np.random.Generator

    @classmethod
    def at(cls, model: Model, labels: np.ndarray, rng: np.random.Generator) -> "Chain":
        return cls(labels, model.energy(labels), rng)


Sweep = Callable[[Chain, float], None]
"""Updates every node once, leaving exp(-E / temperature) invariant."""

Sampler = Callable[..., Sweep]
"""Prepares the sweep for a model, given the sampler's own options."""


@dataclass(frozen=True)
class Schedule:
    """Each chain discards `burn_in` sweeps, then runs `sweeps` more and keeps every `thin`-th."""

    sweeps: int = 1000
    burn_in: int = 100
    thin: int = 1
    chains: int = 1

    def __post_init__(self) -> None:
        check_count("thin", self.thin)
        check_count("sweeps", self.sweeps, self.thin)
        check_count("burn_in", self.burn_in, 0)
        check_count("chains", self.chains)

    @property
    def kept(self) -> int:
        """The number of samples from each chain."""
        return self.sweeps // self.thin

    def pauses(self) -> Iterator[int]:
        """How many sweeps come before each kept sample."""
        return (self.thin + (0 if sample else self.burn_in) for sample in range(self.kept))


def start_chains(model: Model, count: int, init: ArrayLike | None, rng: Seed) -> list[Chain]:
    """The first chain starts at `init` and the others at random, so that poor mixing shows."""
    first, *others = np.random.default_rng(rng).spawn(count)
    chains = [Chain.at(model, feasible_labels(model, init), first)]
    for own_rng in others:
        scattered = (own_rng.random(model.unary.shape) + (model.unary < np.inf)).argmax(axis=1)
        try:
            labels = feasible_labels(model, scattered)
        except GrabsegError:  # The constraints are too tight to meet from just anywhere.
            labels = chains[0].labels.copy()
        chains.append(Chain.at(model, labels, own_rng))
    return chains


def _start_sampling(model: Model, count: int, init: ArrayLike | None, rng: Seed) -> list[Chain]:
    if model.forbids_pairs and count == 1:
        log.warning("forbidden pairs can trap a chain unnoticed; run several chains to find out")
    return start_chains(model, count, init, rng)


def sample(
    sampler: Sampler,
    model: Model,
    *,
    init: ArrayLike | None,
    rng: Seed,
    schedule: Schedule,
    **options: Any,
) -> Iterator[np.ndarray]:
    """The kept samples, one from each chain in turn."""
    sweep, chains = sampler(model, **options), _start_sampling(model, schedule.chains, init, rng)

    def advanced(chain: Chain, pause: int) -> np.ndarray:
        for _ in range(pause):
            sweep(chain, 1.0)
        return chain.labels.copy()

    return (advanced(chain, pause) for pause in schedule.pauses() for chain in chains)


def infer(
    sampler: Sampler,
    model: Model,
    *,
    init: ArrayLike | None = None,
    rng: Seed = 0,
    sweeps: int = Schedule.sweeps,
    burn_in: int = Schedule.burn_in,
    thin: int = 1,
    chains: int = 1,
    **options: Any,
) -> Inference:
    """Marginals as the share of samples with each label, from chains that run in parallel."""
    schedule, sweep = Schedule(sweeps, burn_in, thin, chains), sampler(model, **options)
    tally = _Tally(model, schedule)
    with ThreadPoolExecutor(os.cpu_count() if model.node_count > _THREADED_NODES else 1) as pool:
        try:
            started = _start_sampling(model, chains, init, rng)
            traces = np.array(list(pool.map(lambda chain: tally.run(sweep, chain), started)))
        finally:
            tally.stop = True
    r_hat = max(tally.r_hat(), diagnostics.split_r_hat(traces).max())
    diagnostics.warn_if_unmixed(r_hat)
    return Inference(
        tally.counts / (chains * schedule.kept),
        tuple(traces[:, :, 0].mean(axis=0).tolist()),
        "sweep limit",
        r_hat=float(r_hat),
        effective_samples=float(diagnostics.effective_samples(traces).min()),
    )


class _Tally:
    """How often each node takes each label, and how much that differs between halves of chains."""

    def __init__(self, model: Model, schedule: Schedule) -> None:
        self.schedule, self.lock, self.stop = schedule, Lock(), False
        self.counts, self.half_counts, self.half_squares = np.zeros((3, *model.unary.shape))

    def run(self, sweep: Sweep, chain: Chain) -> list[tuple[float, int]]:
        """Count one chain's samples, and return the energy and the sum of labels of each."""
        counts, trace = np.zeros((3, *self.counts.shape), np.int32), []
        half = max(self.schedule.kept // 2, 1)  # An odd sample out lands in counts[2].
        for number, pause in enumerate(self.schedule.pauses()):
            for _ in range(pause):
                if self.stop:
                    return []
                sweep(chain, 1.0)
            trace.append((chain.energy, _count(chain.labels, counts[number // half])))
        with self.lock:  # Whole numbers add up to the same in any order.
            self.counts += counts.sum(axis=0)
            self.half_counts += counts[:2].sum(axis=0)
            self.half_squares += np.square(counts[:2], dtype=np.float64).sum(axis=0)
        return trace

    def r_hat(self) -> float:
        """The worst split R-hat of any label's indicator, whose variance is p (1 - p)."""
        length, halves = self.schedule.kept // 2, 2 * self.schedule.chains
        if length < 2:
            return np.inf
        mean, square = (
            self.half_counts / (halves * length),
            self.half_squares / (halves * length**2),
        )
        within = (mean - square) * length / (length - 1)
        between = (square - mean**2) * halves / (halves - 1)
        return float(diagnostics.r_hat(within, between, length).max(initial=1))


@lean_kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> int:
    total = 0
    for node in range(len(labels)):
        counts[node, np.uint32(labels[node])] += 1
        total += labels[node]
    return total
