"""Make the pictures of the montage page: `python docs/scripts/montage.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

import grabseg
from grabseg.composite.legend import preview
from grabseg.io.hints import read_scribbles
from grabseg.io.stacks import open_frames
from grabseg.palette import colours_of

ROOT = Path(__file__).parents[2]
SAMPLES, WIDTH, GAP = ROOT / "sample_images", 1100, 8


def save_row(name: str, pictures: list[np.ndarray]) -> None:
    images = [Image.fromarray(picture).convert("RGBA") for picture in pictures]
    height = round(WIDTH / sum(image.width / image.height for image in images))
    images = [image.resize((image.width * height // image.height, height)) for image in images]
    row = Image.new("RGB", (sum(image.width + GAP for image in images) - GAP, height), "white")
    left = 0
    for image in images:
        row.paste(image, (left, 0), image)
        left += image.width + GAP
    row.save(ROOT / f"docs/images/montage-{name}.jpg", quality=85)


def illustrate(name: str, stack: str, strokes: str = "", **options: object) -> None:
    """The first frame with any strokes, which frame went where, and the result."""
    paths = sorted((SAMPLES / stack).iterdir())
    frames, _ = open_frames(paths)
    first, scribbles = frames[0].read(), None
    if strokes:
        scribbles = read_scribbles(SAMPLES / strokes, first.shape)
        first = np.where(scribbles[..., None] > 0, colours_of(scribbles), first)
    result = grabseg.montage(frames, scribbles=scribbles, **options)
    sources = preview(result.image, result.labels, [path.name for path in paths])
    save_row(name, [first, sources, result.image])


illustrate("common", "passers-by")
illustrate("different", "passers-by", keep="different")
illustrate("group", "group", "group.scribbles.png")
illustrate("focus", "focus", keep="sharpest")
illustrate("stars", "stars", keep="brightest")
illustrate("panorama", "panorama")
