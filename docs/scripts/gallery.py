"""Make the pictures of the gallery from synthetic data: `python docs/scripts/gallery.py`."""

from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from grabseg import mrf

IMAGES = Path(__file__).parents[1] / "images"
BLUE, ORANGE = "#1f6fb2", "#d9661f"

plt.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "image.interpolation": "nearest",
        "figure.constrained_layout.use": True,
    }
)


def save(name: str) -> None:
    buffer = BytesIO()
    plt.savefig(buffer, dpi=100)
    plt.close()
    picture = Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    picture.save(IMAGES / f"gallery-{name}.png", optimize=True)


def show(axis: plt.Axes, picture: np.ndarray, title: str, **style: object) -> None:
    axis.imshow(picture, **{"cmap": "gray", "vmin": 0, "vmax": 1} | style)
    axis.set(title=title, xticks=[], yticks=[])
    axis.spines[:].set_visible(True)


def denoising() -> None:
    canvas = Image.new("1", (160, 80))
    font = ImageFont.load_default(68)
    ImageDraw.Draw(canvas).text((80, 40), "MRF", 1, font, "mm", stroke_width=2)
    truth = np.array(canvas)
    noisy = truth + np.random.default_rng(0).normal(0, 0.9, truth.shape)
    model = mrf.Model.grid((noisy[..., None] - [0, 1]) ** 2 / (2 * 0.9**2), mrf.potts(2))
    axes = plt.subplots(2, 3, figsize=(9, 3.6))[1].ravel()
    show(axes[0], truth, "Truth")
    show(axes[1], noisy, "Noisy", vmin=-1, vmax=2)
    show(axes[2], mrf.infer(model, "gibbs").marginals[..., 1], "gibbs: marginals")
    for axis, solver in zip(axes[3:], ("icm", "gibbs", "graphcut"), strict=True):
        result = mrf.decode(model, solver)
        wrong = np.mean(result.labels != truth)
        show(axis, result.labels, f"{solver}: energy {result.energy:,.0f}, {wrong:.1%} wrong")
    save("denoising")


def block_samples() -> None:
    side, sweeps = 64, (1, 10, 100, 101)
    noise = np.random.default_rng(0).integers(2, size=(side, side))
    rows = [
        ((5, 0.02), "strong rows", "block-gibbs"),
        ((0.881, 0.881), "critical", "swendsen-wang"),
    ]
    axes = plt.subplots(2, 8, figsize=(10, 3.3))[1]
    for row, (couplings, name, rival) in zip(axes, rows, strict=True):
        weights = np.repeat(couplings, side * (side - 1))
        model = mrf.Model.grid(np.zeros((side, side, 2)), mrf.potts(2), weights)
        for half, solver in (row[:4], "gibbs"), (row[4:], rival):
            samples = list(mrf.sample(model, solver, init=noise, burn_in=0, sweeps=sweeps[-1]))
            for axis, sweep in zip(half, sweeps, strict=True):
                show(axis, samples[sweep - 1], f"{solver}\nsweep {sweep}")
        row[0].set_ylabel(name)
    save("samples")


def moves() -> None:
    y, x = np.indices((90, 90))
    truth = np.where(np.hypot(x - 55, y - 38) < 22, 7, (x + y) // 30)
    noisy = truth + np.random.default_rng(0).normal(0, 1.5, truth.shape)
    labels = np.arange(8)
    unary = np.minimum(np.abs(noisy[..., None] - labels), 3)
    model = mrf.Model.grid(unary, 0.7 * np.minimum(np.abs(labels[:, None] - labels), 3))
    start, colours = unary.argmin(axis=2), {"cmap": "viridis", "vmax": 7}
    axes = plt.subplots(2, 4, figsize=(8, 4.6))[1]
    show(axes[0, 0], start, f"Start\nenergy {model.energy(start):,.0f}", **colours)
    show(axes[1, 0], truth, f"Truth\nenergy {model.energy(truth):,.0f}", **colours)
    for column, solver in zip(axes.T[1:], ("swap", "expansion", "expansion-shrink"), strict=True):
        for axis, limit in zip(column, (1, 100), strict=True):
            result = mrf.decode(model, solver, init=start, sweeps=limit)
            when = "one sweep" if limit == 1 else "converged"
            show(axis, result.labels, f"{solver}\n{when}: {result.energy:,.0f}", **colours)
    save("moves")


def bounds() -> None:
    tangents, sweeping, removing = plt.subplots(1, 3, figsize=(10, 3))[1]
    x = np.linspace(0.05, 4, 200)
    for slope in 0.3, 0.5, 1, 2, 4:
        tangents.plot(x, slope * x - np.log(slope) - 1, color=ORANGE, linewidth=0.8)
    tangents.plot(x, np.log(x), color="black")
    tangents.set(title=r"$\ln x \leq \lambda x - \ln \lambda - 1$", xlabel="x", ylim=(-2.5, 2.5))

    rng = np.random.default_rng(0)
    model = mrf.Model.grid(rng.normal(size=(12, 12, 2)) / 3, mrf.potts(2), rng.normal(size=264))
    log_z, uniform = mrf.log_partition(model).log_z, np.ones((12, 12, 2))
    curves = [
        ("sequential", {"width": 6}, ORANGE, "--"),
        ("tree-reweighted", {}, ORANGE, "-"),
        ("structured-mean-field", {"init": uniform}, BLUE, "-"),
        ("mean-field", {"init": uniform}, BLUE, "--"),
    ]
    for solver, options, colour, line in curves:
        history = mrf.log_partition(model, solver, sweeps=10, tolerance=0, **options).history
        sweeping.plot(np.arange(len(history)) + 1, history, line, color=colour, label=solver)
    sweeping.set(title="Bounds on log Z, sweep by sweep", xlabel="sweep")

    results = [mrf.log_partition(model, "sequential", width=width) for width in range(13)]
    removing.plot([r.log_z_upper for r in results], ".-", color=ORANGE, label="upper")
    removing.plot([r.log_z_lower for r in results], ".-", color=BLUE, label="lower")
    removing.set(title="sequential, as more is summed exactly", xlabel="width")
    for axis in sweeping, removing:
        axis.axhline(log_z, color="black", linewidth=0.8, label="exact")
    sweeping.legend(loc="upper right", fontsize=8)
    sweeping.set_ylim(top=log_z + 55)
    removing.legend()
    save("bounds")


def factorial_hmm() -> None:
    sticky = np.tile([[0.94, 0.06], [0.06, 0.94]], (3, 1, 1))
    means = np.array([[[0, 0], [2.0, 0]], [[0, 0], [0, 2.0]], [[0, 0], [1.5, -1.5]]])
    hmm = mrf.FactorialHMM(np.full((3, 2), 0.5), sticky, means, 0.4 * np.eye(2))
    states, observations = hmm.simulate(200)
    result, exact = hmm.infer(observations), mrf.infer(hmm.model(observations))
    axes = plt.subplots(4, figsize=(9, 4.4), sharex=True, height_ratios=(2, 1, 1, 1))[1]
    axes[0].plot(observations, linewidth=0.8)
    likelihoods = f"log likelihood {exact.log_z:.1f}, lower bound {result.log_z_lower:.1f}"
    axes[0].set(ylabel="outputs", title=likelihoods)
    for chain, axis in enumerate(axes[1:]):
        axis.fill_between(range(200), states[chain], step="mid", color="0.88", label="true state")
        axis.plot(exact.marginals[chain, :, 1], color="black", linewidth=0.8, label="exact")
        axis.plot(result.marginals[chain, :, 1], color=ORANGE, label="structured mean field")
        axis.set_ylabel(f"chain {chain + 1}")
    plt.gcf().legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save("factorial-hmm")


def gaussian() -> None:
    axes = plt.subplots(1, 3, figsize=(9, 3.2), sharex=True, sharey=True)[1]
    for axis, correlation in zip(axes, (0.5, 0.9, 0.99), strict=True):
        covariance, start = [[1, correlation], [correlation, 1]], [-3.0, 3.0]
        stream = mrf.sample_gaussian([0, 0], covariance, init=start, burn_in=0)
        points = np.array([start, *stream])
        stream = mrf.sample_gaussian([0, 0], covariance)
        worth = mrf.estimate(lambda point: point[0], stream).effective_samples
        axis.plot(*points.T, ".", color=BLUE, markersize=2, alpha=0.5)
        axis.step(*points[:13].T, where="post", color=ORANGE, linewidth=1.2)
        title = f"correlation {correlation}\n1,000 sweeps are worth {worth:.0f} samples"
        axis.set(title=title, aspect="equal")
    save("gaussian")


if __name__ == "__main__":
    for draw in denoising, block_samples, moves, bounds, factorial_hmm, gaussian:
        draw()
