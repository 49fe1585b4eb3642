"""Pictures whose right answer is known, and the editor's server without a browser."""

import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from grabseg.cli.main import grabseg
from grabseg.composite.options import MontageOptions
from grabseg.editor.app import create_app
from grabseg.editor.cutting import Cutting
from grabseg.editor.document import Document
from grabseg.editor.montaging import Montaging
from grabseg.segment.options import CutOptions

SAMPLES = Path(__file__).parents[2] / "sample_images"
TOKEN = "secret"
GREY, RED, BLUE = (120, 130, 120), (210, 50, 40), (40, 70, 200)


def disc(x, y, radius, scale=1):
    """A mask on a picture of 400x300, or of a multiple of that."""
    rows, columns = np.ogrid[: 300 * scale, : 400 * scale]
    return np.hypot((columns + 0.5) / scale - x, (rows + 0.5) / scale - y) < radius


def photo(name, *parts):
    """Write a noisy picture of (mask, colour) parts on grey."""
    pixels = np.full((*parts[0][0].shape, 3), GREY, np.uint8)
    for mask, colour in parts:
        pixels[mask] = colour
    pixels += np.random.default_rng(0).integers(8, size=pixels.shape, dtype=np.uint8)
    Image.fromarray(pixels).save(name, compress_level=1)
    return Path(name)


def read(path):
    return np.asarray(Image.open(path))


def filled(outlines):
    """The labels that outlines enclose by the even-odd rule, as the page's canvas fills them."""
    shape = outlines["height"], outlines["width"]
    labels = np.zeros(shape, np.uint8)
    for label, rings in outlines["rings"].items():
        crossings = np.zeros((shape[0], shape[1] + 1), int)
        for ring in rings:
            corners = np.reshape(ring, (-1, 2))
            for (x, y), (next_x, next_y) in zip(corners, np.roll(corners, -1, 0), strict=True):
                assert x == next_x or y == next_y
                crossings[min(y, next_y) : max(y, next_y), x] += 1
        labels[crossings.cumsum(axis=1)[:, :-1] % 2 == 1] = int(label)
    return labels


def run(line):
    """Run a command line as a shell would split it."""
    program, *arguments = shlex.split(line)
    assert program == "grabseg"
    return CliRunner().invoke(grabseg, arguments)


def assert_reproduces(line):
    output = Path(shlex.split(line)[-1])
    saved = output.read_bytes()
    output.unlink()
    result = run(line)
    assert result.exit_code == 0, result.output
    assert output.read_bytes() == saved


class Work:
    """One document, driven through the requests that the page sends."""

    def __init__(self, job, opening=None):
        self.client = create_app([Document(job, Path(), opening)], TOKEN).test_client()
        self.state = self.get("").json

    @classmethod
    def cutting(cls, path, opening=None, **finish):
        return cls(Cutting(path, CutOptions(), **finish), opening)

    @classmethod
    def montaging(cls, paths, opening=None, keep=None, **stacking):
        return cls(Montaging(paths, MontageOptions(keep), **stacking), opening)

    def get(self, path):
        return self.client.get(f"/{TOKEN}/documents/0{path}")

    def post(self, path, **request):
        return self.client.post(f"/{TOKEN}/documents/0{path}", **request)

    def act(self, action, message=None):
        response = self.post(f"/{action}", json=message)
        assert response.status_code == 200, response.json
        self.state = response.json

    def box(self, *numbers):
        self.act("mark", {"box": numbers})

    def stroke(self, label, *points, radius=4):
        points = np.ravel(points).tolist()
        self.act("mark", {"stroke": {"label": label, "radius": radius, "points": points}})

    @property
    def step(self):
        return f"/steps/{self.state['step']}"

    @property
    def labels(self):
        """What the page shows after a pause."""
        return filled(self.get(f"{self.step}/outlines").json)

    def save(self):
        response = self.post(f"{self.step}/save")
        assert response.status_code == 200, response.json
        return response.json
