"""Make this folder again from the photos in scikit-image: `python sample_images/make.py`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from grabseg.io.hints import encode_labels

HERE = Path(__file__).parent
Strokes = Iterable[tuple[int, list[tuple[int, int]]]]

ASTRONAUT_STROKES = [
    (1, [(225, 40), (222, 130), (215, 230), (130, 300), (90, 420), (130, 490)]),
    (1, [(175, 80), (215, 32), (275, 75)]),
    (1, [(140, 190), (200, 275), (280, 250), (320, 340)]),
    (1, [(240, 330), (240, 490)]),
    (2, [(110, 15), (100, 150), (35, 250), (8, 400), (8, 500)]),
    (2, [(30, 20), (25, 180)]),
    (2, [(330, 30), (335, 200), (420, 230), (420, 30)]),
    (2, [(400, 300), (480, 300), (440, 430), (330, 470)]),
]
COFFEE_REGIONS = [
    (1, [(205, 100), (290, 40), (375, 100), (290, 150), (280, 220), (225, 265)]),
    (2, [(135, 140), (110, 230), (180, 330), (300, 360), (430, 290), (450, 200)]),
    (3, [(30, 30), (110, 50), (30, 200), (70, 370), (150, 385)]),
    (3, [(430, 25), (560, 100), (540, 360)]),
]
GROUP_STROKES = [(k + 1, [(65 + 200 * k, 75), (135 + 200 * k, 125)]) for k in range(3)]
HEAD_OUTLINE = [
    (187, 160), (180, 132), (160, 113), (156, 70), (170, 35), (205, 15), (245, 19), (280, 42),
    (298, 80), (290, 115), (268, 133), (256, 168), (240, 188), (205, 185),
]  # fmt: skip


def save(name: str, pixels: np.ndarray, **options: object) -> None:
    """Write one picture into this folder."""
    path = HERE / name
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8)).save(path, **options)


def save_stack(folder: str, frames: Iterable[np.ndarray]) -> None:
    """Write frames as 1.jpg, 2.jpg and so on."""
    for number, frame in enumerate(frames, start=1):
        save(f"{folder}/{number}.jpg", frame, quality=88)


def save_strokes(name: str, shape: tuple[int, int], strokes: Strokes) -> None:
    """Write numbered polylines as a scribble file."""
    scribbles = np.zeros(shape, np.uint8)
    for number, points in strokes:
        cv2.polylines(scribbles, [np.array(points)], False, number, thickness=5)
    (HERE / name).write_bytes(encode_labels(scribbles))


def head_trimap() -> np.ndarray:
    """The astronaut's head, with an unknown band along its outline."""
    trimap = np.zeros((512, 512), np.uint8)
    cv2.fillPoly(trimap, [np.array(HEAD_OUTLINE)], 255)
    return cv2.polylines(trimap, [np.array(HEAD_OUTLINE)], True, 128, thickness=22)


def passers_by() -> Iterator[np.ndarray]:
    """Two horses cross the launch pad, and the camera shakes a little."""
    horse = cv2.resize(np.float32(~data.horse()), (120, 98), interpolation=cv2.INTER_AREA)
    shakes = [(0, 0), (3, -2), (-2, 2), (1, 3), (-3, -1)]
    for step, (dx, dy) in enumerate(shakes):
        frame = np.float32(data.rocket())
        for x, y, coat in (
            (20 + 120 * step, 320, (235, 225, 210)),
            (20 + 120 * ((2 * step + 3) % 5), 290, (160, 95, 50)),
        ):
            place = frame[y : y + 98, x : x + 120]
            place += horse[..., None] * (coat - place)
        yield frame[4 + dy : 423 + dy, 4 + dx : 636 + dx]


def focus() -> Iterator[np.ndarray]:
    """The plane of focus moves from the far edge of the table to the near one."""
    photo = np.float32(data.coffee())
    blurred = np.array([photo, *(cv2.GaussianBlur(photo, (0, 0), s / 2) for s in range(1, 13))])
    rows = np.arange(len(photo))
    for sharpest_row in 50, 150, 250, 350:
        yield blurred[((np.abs(rows - sharpest_row) - 40) // 18).clip(0, 12), rows]


def group() -> Iterator[np.ndarray]:
    """Three cats in a row; in each frame only one of them holds still."""
    cat = cv2.resize(data.chelsea()[:, 70:370], (200, 200), interpolation=cv2.INTER_AREA)
    oval = cv2.GaussianBlur(
        cv2.circle(np.zeros((200, 200), np.float32), (100, 100), 85, 1, -1), (0, 0), 2
    )
    wall = cv2.resize(data.brick()[:170], (600, 200))[..., None] * np.array([1.2, 1.3, 1.5])
    for still in range(3):
        frame = wall.copy()
        for seat in range(3):
            sitter = cat[:, ::-1] if seat == 1 else cat
            place = frame[:, 200 * seat : 200 * (seat + 1)]
            place += oval[..., None] * (
                (sitter if seat == still else cv2.blur(sitter, (21, 3))) - place
            )
        yield frame


def stars() -> Iterator[np.ndarray]:
    """Stars turn about a pole above the launch pad."""
    ground = cv2.resize(data.rocket(), (480, 320), interpolation=cv2.INTER_AREA)
    sky = (ground[..., 2] > 1.6 * ground[..., 0]) & (np.arange(320)[:, None] < 250)
    radius, angle, brightness = np.random.default_rng(0).random((3, 260))
    for step in range(8):
        light = np.zeros((320, 480), np.uint8)
        for r, a, b in zip(420 * radius**0.5, 2 * np.pi * angle, brightness, strict=True):
            turn = a + 0.02 * np.array([step, step + 1])
            ends = np.rint(16 * np.c_[330 + r * np.cos(turn), 40 + r * np.sin(turn)]).astype(int)
            cv2.line(light, *ends.tolist(), 70 + 160 * b, lineType=cv2.LINE_AA, shift=4)
        yield 0.7 * ground + (light * sky)[..., None]


def save_panorama() -> None:
    """Three overlapping layers of unequal exposure, cropped and placed as Hugin's are."""
    for number, (x, y, gain) in enumerate([(0, 107, 1), (185, 97, 1.15), (370, 107, 0.88)], 1):
        layer = np.dstack([gain * data.rocket()[y : y + 320, x : x + 270], np.zeros((320, 270))])
        cv2.ellipse(layer_mask := np.zeros((320, 270)), (135, 160), (150, 330), 0, 0, 360, 255, -1)
        layer[..., 3] = layer_mask
        tags = {286: x / 150, 287: (y - 97) / 150, 317: 2}  # Position in inches; predictor.
        options = {"dpi": (150, 150), "tiffinfo": tags, "compression": "tiff_adobe_deflate"}
        save(f"panorama/{number}.tif", layer * (layer_mask > 0)[..., None], **options)


if __name__ == "__main__":
    photos = {"coffee": "coffee", "astronaut": "astronaut", "cat": "chelsea", "rocket": "rocket"}
    for name, source in photos.items():
        save(f"{name}.jpg", getattr(data, source)(), quality=92, subsampling=0)
    save_strokes("astronaut.scribbles.png", (512, 512), ASTRONAUT_STROKES)
    save_strokes("coffee.regions.png", (400, 600), COFFEE_REGIONS)
    save_strokes("group.scribbles.png", (200, 600), GROUP_STROKES)
    save("astronaut.trimap.png", head_trimap())
    for stack in passers_by, focus, group, stars:
        save_stack(stack.__name__.replace("_", "-"), stack())
    save_panorama()
