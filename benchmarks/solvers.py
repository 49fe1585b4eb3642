"""Exact inference and bounds on the UAI models, the samplers' speed, and growth with size."""

import logging
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from benchmarks.measure import Row, timed
from grabseg import mrf
from grabseg.io.uai import read_model

CRITICAL_COUPLING = np.log(1 + np.sqrt(2))

BOUNDS = {
    "mean-field": {},
    "structured-mean-field": {},
    "tree-reweighted": {},
    "sequential": {"width": 12},
}
IMAGE_SOLVERS = {
    "swap": mrf.decode,
    "expansion": mrf.decode,
    "expansion-shrink": mrf.decode,
    "icm": mrf.decode,
    "block-icm": mrf.decode,
    "gibbs": partial(mrf.infer, burn_in=0),
    "block-gibbs": partial(mrf.infer, burn_in=0),
    "swendsen-wang": partial(mrf.infer, burn_in=0),
    "mean-field": mrf.infer,
    "structured-mean-field": partial(mrf.infer, tolerance=0),
    "tree-reweighted": mrf.infer,
}


def run(data: Path) -> Iterator[Row]:
    logging.getLogger("grabseg.mrf.diagnostics").disabled = True  # Short runs are on purpose here.
    yield from uai_models(data / "uai")
    yield gibbs_updates()
    yield from effective_samples()
    yield from growth()


def uai_models(folder: Path) -> Iterator[Row]:
    """The junction tree against the published answers, and each bound against the junction tree."""
    errors, seconds, gaps = [], 0.0, {solver: [] for solver in BOUNDS}
    for path in sorted(folder.glob("*.uai")):
        model = read_model(path).model
        log10_z, marginals = (Path(f"{path}.{task}").read_text().split() for task in ("PR", "MAR"))
        marginals = np.array(marginals[2:], float).reshape(model.node_count, -1)[:, 1:]
        exact, took = timed(mrf.infer, model, "junction-tree")
        z_error = abs(exact.log_z / np.log(10) - float(log10_z[1]))
        errors.append((np.abs(exact.marginals - marginals).max(), z_error))
        seconds += took
        for solver, options in BOUNDS.items():
            if solver != "sequential" or model.label_count == 2:
                runs = (
                    mrf.infer(model, solver, **options, **limit) for limit in ({}, {"sweeps": 1})
                )
                gaps[solver].append([distances(result, exact.log_z) for result in runs])
    worst = np.max(errors, axis=0)
    yield Row(
        f"Junction tree on {len(errors)} UAI models: worst error of a marginal, of log10 Z; time",
        f"{worst[0]:.1e}, {worst[1]:.1e}; {seconds:.1f} s",
    )
    for solver, found in gaps.items():
        every, converged = np.array(found), np.array(found)[:, 0]
        valid = np.count_nonzero(np.isfinite(every) & (every > -1e-9))
        medians = " and ".join(f"{gap:.2f}" for gap in np.median(converged, axis=0))
        yield Row(
            f"{solver}: distance from log Z, median (worst); valid bounds, also after one sweep",
            f"{medians} ({converged.max():.0f}); {valid} of {every.size}",
        )


def distances(result: mrf.Inference, log_z: float) -> list[float]:
    """How far each bound is from log Z; negative on the wrong side."""
    sides = ((result.log_z_lower, -1), (result.log_z_upper, 1))
    return [sign * (bound - log_z) for bound, sign in sides if bound is not None]


def gibbs_updates(side: int = 256) -> Row:
    """Set-up cancels between a long and a short run. Ours also counts marginals as it goes."""
    rng = np.random.default_rng(0)
    fields, couplings = rng.normal(size=(side, side)), rng.normal(size=2 * side * (side - 1))
    model = mrf.Model.grid(fields[..., None] * [-1, 1], [[1, -1], [-1, 1]], couplings)
    spins = dimod.BQM.from_numpy_vectors(fields.ravel(), (*model.edges.T, couplings), 0, "SPIN")

    def peer(sweeps: int) -> None:
        SimulatedAnnealingSampler().sample(
            spins,
            beta_schedule_type="custom",
            beta_schedule=np.ones(sweeps),
            proposal_acceptance_criteria="Gibbs",
        )

    def ours(sweeps: int) -> None:
        mrf.infer(model, "gibbs", sweeps=sweeps, burn_in=0)

    rates = []
    for call, sweeps in (ours, 3000), (peer, 600):
        short = min(timed(call, 10)[1] for _ in range(2))
        long = min(timed(call, 10 + sweeps)[1] for _ in range(2))
        rates.append(sweeps * side**2 / (long - short) / 1e6)
    return Row(
        f"Gibbs on a {side}x{side} Ising grid, million updates a second",
        f"{rates[0]:.0f}",
        f"dwave-samplers {rates[1]:.0f}",
        f"{rates[0] / rates[1]:.1f}x",
    )


def ising(side: int, along: float, across: float, field: float = 0.0) -> mrf.Model:
    """A grid whose rows and columns charge `along` and `across` for disagreeing."""
    unary = field * np.random.default_rng(0).normal(size=(side, side, 2))
    return mrf.Model.grid(unary, mrf.potts(2), np.repeat([along, across], side * (side - 1)))


def effective_samples() -> Iterator[Row]:
    """Single-site chains run long enough to measure, thinned so that measuring costs little."""
    critical = ising(128, CRITICAL_COUPLING, CRITICAL_COUPLING)
    contests = [
        ("critical 128x128 Ising grid", critical, "swendsen-wang", 2000, 150_000, 100),
        (
            "32x32, strong rows (6, 0.05)",
            ising(32, 6, 0.05, 0.05),
            "block-gibbs",
            4000,
            500_000,
            200,
        ),
        (
            "32x32, strong (1.5), random fields",
            ising(32, 1.5, 1.5, 2),
            "block-gibbs",
            5000,
            100_000,
            20,
        ),
        ("32x32, weak (0.4)", ising(32, 0.4, 0.4), "block-gibbs", 4000, 20_000, 2),
    ]
    for name, model, solver, sweeps, single_sweeps, thin in contests:
        ours, single = (
            sampling_rate(model, solver, sweeps, 1),
            sampling_rate(model, "gibbs", single_sweeps, thin),
        )
        yield Row(
            f"Effective samples a second, {solver}: {name}",
            f"{ours:.0f}",
            f"our single-site Gibbs {single:.1f}",
            f"{ours / single:.2g}x" if ours < 10 * single else f"{ours / single:.0f}x",
        )


def sampling_rate(model: mrf.Model, solver: str, sweeps: int, thin: int) -> float:
    """The lower of the rates for the energy and for the absolute magnetisation.

    There are two chains, since one that is stuck in a mode would seem to mix well.
    """
    samples = mrf.sample(model, solver, sweeps=sweeps, burn_in=sweeps // 10, thin=thin, chains=2)
    next(samples), next(samples)  # Burn-in is not timed.
    found, seconds = timed(mrf.estimate, lambda x: (model.energy(x), abs(x.mean() - 0.5)), samples)
    return found.effective_samples.min() / seconds


def growth() -> Iterator[Row]:
    """Three sweeps with their set-up, on a noisy picture with three labels."""
    for solver, verb in IMAGE_SOLVERS.items():
        usage = []
        for side in 10, 316, 1000:
            stripes = np.indices((side, side)).sum(axis=0) // 40 % 3
            noisy = stripes + np.random.default_rng(0).normal(0, 0.7, stripes.shape)
            model = mrf.Model.grid((noisy[..., None] - np.arange(3)) ** 2, mrf.potts(3))
            tracemalloc.start()
            result, seconds = timed(verb, model, solver, sweeps=3)
            usage.append((seconds / len(result.history), tracemalloc.get_traced_memory()[1]))
            tracemalloc.stop()
            usage[-1] = np.divide(usage[-1], side**2)
        (small_time, small_bytes), (large_time, large_bytes) = usage[1:]
        yield Row(
            f"{solver}: ns a sweep and bytes, per node, at 1 million nodes",
            f"{large_time * 1e9:.0f}, {large_bytes:.0f}",
            f"at 0.1 million {small_time * 1e9:.0f}, {small_bytes:.0f}",
            f"{large_time / small_time:.1f}x, {large_bytes / small_bytes:.1f}x",
        )
