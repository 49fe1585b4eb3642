"""Draw the picture of docs/sam.md: `python docs/scripts/sam.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import grabseg
from grabseg.io.images import read_picture
from grabseg.preview import preview

ROOT = Path(__file__).parents[2]
BACKDROP = (30, 50, 90)
BOXES = {"astronaut.jpg": (15, 8, 355, 504), "coffee.jpg": (70, 10, 415, 385)}
WIDTH, GAP, HEADING = 330, 8, 30


def panels(name: str, box: tuple[int, ...]) -> list[Image.Image]:
    """The photo with its box, and what each prior cuts out of it."""
    photo = read_picture(ROOT / "sample_images" / name).pixels
    cuts = [grabseg.cut(photo, box, prior=p, background=BACKDROP) for p in ("geometry", "sam")]
    boxed = preview(photo, np.zeros_like(cuts[0].labels), cuts[0].boxes)
    pictures = boxed, *(cut.image for cut in cuts)
    return [ImageOps.contain(Image.fromarray(picture), (WIDTH, WIDTH)) for picture in pictures]


def main() -> None:
    """Both priors side by side, a row for each photo."""
    rows = [panels(name, box) for name, box in BOXES.items()]
    height = HEADING + sum(row[0].height + GAP for row in rows) - GAP
    sheet, top = Image.new("RGB", (3 * WIDTH + 2 * GAP, height), "white"), HEADING
    for column, title in enumerate(["The box", "--prior geometry", "--prior sam"]):
        ImageDraw.Draw(sheet).text((column * (WIDTH + GAP), 4), title, "black", font_size=18)
    for row in rows:
        for column, panel in enumerate(row):
            sheet.paste(panel, (column * (WIDTH + GAP), top))
        top += row[0].height + GAP
    sheet.save(ROOT / "docs/images/priors.jpg", quality=85)


if __name__ == "__main__":
    main()
