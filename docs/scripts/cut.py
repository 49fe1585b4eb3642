"""Draw the pictures of docs/cut.md: `python docs/scripts/cut.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

import grabseg
from grabseg.io.hints import read_scribbles, read_trimap
from grabseg.io.images import read_picture
from grabseg.preview import preview

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_images"
BACKDROP = (30, 50, 90)


def save_row(name: str, *panels: np.ndarray, zoom: int = 1) -> None:
    """Write panels of equal height side by side."""
    gap = np.full((len(panels[0]), 8 // zoom, 3), 255, np.uint8)
    row = np.hstack([part for panel in panels for part in (gap, panel)][1:])
    picture = Image.fromarray(row.repeat(zoom, axis=0).repeat(zoom, axis=1))
    picture.save(ROOT / "docs" / "images" / f"cut-{name}.jpg", quality=85)


def main() -> None:
    """A box, strokes, regions, and three kinds of edge."""
    coffee = read_picture(SAMPLES / "coffee.jpg").pixels
    boxed = grabseg.cut(coffee, (70, 10, 415, 385), background=BACKDROP)
    save_row("box", preview(coffee, boxed.labels, boxed.boxes), boxed.image)

    marks = read_scribbles(SAMPLES / "coffee.regions.png", coffee.shape)
    regions = grabseg.cut(coffee, scribbles=marks, background=BACKDROP)
    save_row("regions", preview(coffee, regions.labels, scribbles=marks), regions.image)

    astronaut = read_picture(SAMPLES / "astronaut.jpg").pixels
    strokes = read_scribbles(SAMPLES / "astronaut.scribbles.png", astronaut.shape)
    stroked = grabseg.cut(astronaut, scribbles=strokes, background=BACKDROP)
    save_row("strokes", preview(astronaut, stroked.labels, scribbles=strokes), stroked.image)

    trimap = read_trimap(SAMPLES / "astronaut.trimap.png", astronaut.shape)
    hard = np.where(stroked.mask[..., None], astronaut, np.uint8(BACKDROP))
    matted = grabseg.cut(astronaut, trimap=trimap, background=BACKDROP).image
    hair = np.s_[5:85, 145:225]
    save_row("edges", hard[hair], stroked.image[hair], matted[hair], zoom=4)


if __name__ == "__main__":
    main()
