"""`grabseg solve`: read a UAI model, clamp the evidence, run one task and print its result."""

from __future__ import annotations

import json
import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import grabseg
from grabseg.choices import SOLVERS
from grabseg.errors import GrabsegError, naming

from .common import INPUT, json_option, quiet_option, seed_option

if TYPE_CHECKING:
    from grabseg.mrf.model import Clamped

log = logging.getLogger(__name__)

Report = dict[str, Any]


@click.command("solve")
@click.argument("model", type=INPUT)
@click.option(
    "--task",
    type=click.Choice(["map", "mar", "pr", "sample"], case_sensitive=False),
    default="map",
    help="The likeliest labels (default), the marginals, the partition function, or samples.",
)
@click.option(
    "--solver",
    type=click.Choice(SOLVERS),
    default="auto",
    metavar="NAME",
    help=f"One of {', '.join(SOLVERS)}. The default, auto, is exact if the model is narrow enough.",
)
@click.option("--evidence", type=INPUT, metavar="FILE", help="Observed labels, in UAI format.")
@click.option(
    "--sweeps",
    type=click.IntRange(1),
    metavar="N",
    help="Sweeps of an iterative solver, or the number of samples (default 1000).",
)
@click.option("--burn-in", type=click.IntRange(0), metavar="N", help="Sweeps to discard first.")
@click.option("--thin", type=click.IntRange(1), metavar="N", help="Keep every N-th sweep.")
@click.option("--chains", type=click.IntRange(1), metavar="N", help="Markov chains to run.")
@click.option("--width", type=click.IntRange(0), metavar="N", help="What sequential sums exactly.")
@seed_option
@json_option
@quiet_option
def command(
    model: Path, task: str, solver: str, evidence: Path | None, as_json: bool, **given: int | None
) -> None:
    """Run inference on a pairwise model in a UAI file (MARKOV or BAYES).

    Prints the UAI result format, in which PR is log10; --json uses natural logarithms.

    \b
    Examples:
      grabseg solve model.uai --task mar --evidence model.uai.evid
      grabseg solve model.uai --task pr --solver tree-reweighted --json
    """
    from grabseg.io.uai import read_evidence, read_model

    whole, sizes = read_model(model)
    observed = read_evidence(evidence, sizes) if evidence else [grabseg.mrf.FREE] * len(sizes)
    given["rng"] = given.pop("seed")
    options = {name: value for name, value in given.items() if value is not None}
    with naming(model):
        rest = whole.given(observed)
        report = _TASKS[task](rest, solver, options)
    if "marginals" in report:
        report["marginals"] = [
            row[:size] for row, size in zip(report["marginals"], sizes, strict=True)
        ]
    if as_json:
        click.echo(json.dumps(report, default=list))
    else:
        _print_uai(report)


def _map(rest: Clamped, solver: str, options: dict[str, Any]) -> Report:
    result = grabseg.mrf.decode(rest.model, solver, **options)
    if result.energy == math.inf:
        cause = f"{result.solver} found no labelling of probability above 0"
        raise GrabsegError(f"{cause}; junction-tree decides whether there is one")
    gap = f", at most {result.gap:.6g} above the optimum" if result.gap else ""
    log.info("%s: energy %.10g%s (%s)", result.solver, result.energy, gap, result.stopped)
    labels = rest.complete(result.labels).tolist()
    return {"labels": labels} | _known(result, "energy", "lower_bound", "gap")


def _mar(rest: Clamped, solver: str, options: dict[str, Any]) -> Report:
    result = grabseg.mrf.infer(rest.model, solver, **options)
    quality = "exact" if result.stopped == "exact" else f"approximate ({result.stopped})"
    if result.r_hat is not None:
        quality = f"R-hat {result.r_hat:.3f}, {result.effective_samples:.0f} effective samples"
    log.info("%s: %s", result.solver, quality)
    marginals = rest.complete_marginals(result.marginals).tolist()
    return {"marginals": marginals} | _known(result, "r_hat", "effective_samples")


def _pr(rest: Clamped, solver: str, options: dict[str, Any]) -> Report:
    result = grabseg.mrf.log_partition(rest.model, solver, **options)
    if result.log_z is not None:
        log.info("%s: exact", result.solver)
        return _known(result, "log_z")
    bounds = {"at least": result.log_z_lower, "at most": result.log_z_upper}
    claims = [f"{side} {z / math.log(10):.8g}" for side, z in bounds.items() if z is not None]
    log.warning("not exact: by %s, log10 Z is %s", result.solver, " and ".join(claims))
    return _known(result, "log_z_lower", "log_z_upper", "gap")


def _sample(rest: Clamped, solver: str, options: dict[str, Any]) -> Report:
    samples = grabseg.mrf.sample(rest.model, solver, **options)
    log.info("sampling with %s", samples.solver)
    return {
        "samples": (rest.complete(labels).tolist() for labels in samples),
        "solver": samples.solver,
    }


_TASKS = {"map": _map, "mar": _mar, "pr": _pr, "sample": _sample}


def _known(result: Any, *names: str) -> Report:
    """The named fields that have a value, and who found them. JSON has no infinity."""
    values = {name: getattr(result, name) for name in (*names, "solver", "stopped")}
    return {name: value for name, value in values.items() if value not in (None, math.inf)}


def _print_uai(report: Report) -> None:
    """The task's name, then its answer, in which each list begins with its length."""
    if "labels" in report:
        click.echo(f"MPE\n{_counted(report['labels'])}")
    elif "marginals" in report:
        rows = [_counted([f"{chance:.8g}" for chance in row]) for row in report["marginals"]]
        click.echo(f"MAR\n{_counted(rows)}")
    elif "samples" in report:
        click.echo("SAMPLE")
        for labels in report["samples"]:
            click.echo(_counted(labels))
    else:
        log_z = next(value for name, value in report.items() if name.startswith("log_z"))
        click.echo(f"PR\n{log_z / math.log(10):.10g}")


def _counted(items: list) -> str:
    return " ".join(map(str, [len(items), *items]))
