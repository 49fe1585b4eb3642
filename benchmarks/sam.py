"""`--prior sam` beside SAM 2.1 tiny alone, as transformers runs it.

Encoding takes most of the time, so the accuracy rows give the peer's decoder grabseg's encoding of
each photo. The rows of times run the whole of each.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import torch
from PIL import Image
from scipy.ndimage import distance_transform_edt
from transformers import Sam2Model

import grabseg
from benchmarks.datasets import BOX_KINDS, Photo, coco_objects, iou, photos, regions_iou
from benchmarks.measure import Row, speed_row, timed
from grabseg.box import Box
from grabseg.choices import SAM_MODEL
from grabseg.segment import sam_model, sam_view
from grabseg.segment.sam_network import Network
from grabseg.segment.sam_view import View
from grabseg.segment.subject import Subject

TIMED_PHOTOS = 4
NEAR_BOUNDARY = 5


class SamAlone:
    """The box goes to SAM, and its one mask is enlarged to the photo."""

    def __init__(self) -> None:
        self.model = Sam2Model.from_pretrained(sam_model.fetch(SAM_MODEL))

    def whole(self, image: np.ndarray, box: tuple[float, ...]) -> np.ndarray:
        pixels = cv2.resize(image, (1024, 1024)) / 255
        pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        planes = torch.tensor(pixels.transpose(2, 0, 1).copy(), dtype=torch.float32)
        return self._mask(image, box, pixel_values=planes[None])

    def decoded(self, image: np.ndarray, box: tuple[float, ...]) -> np.ndarray:
        embedding = View(Subject(image), SAM_MODEL, None).embedding
        return self._mask(image, box, image_embeddings=[part.float().cpu() for part in embedding])

    @torch.inference_mode()
    def _mask(self, image: np.ndarray, box: tuple[float, ...], **picture: object) -> np.ndarray:
        (x, y, width, height), size = box, image.shape[1::-1]
        corners = torch.tensor([[[x, y, x + width, y + height]]]) * 1024 / torch.tensor(size * 2)
        output = self.model(**picture, input_boxes=corners, multimask_output=False)
        return cv2.resize(output.pred_masks[0, 0, 0].numpy(), size) > 0


def run(data: Path) -> Iterator[Row]:
    peer = SamAlone()
    yield from _times(photos(data / "objects/oxford"), peer)
    for name in "grabcut50", "oxford":
        yield from _objects(name, photos(data / "objects" / name), peer)
    yield _coco(coco_objects(data / "annotations/coco"), peer)
    yield _boundaries(data / "mattes", peer)
    yield _regions(photos(data / "regions/graz")[::2])


def _cut(image: np.ndarray, box: object = None, scribbles: np.ndarray | None = None) -> np.ndarray:
    return grabseg.cut(image, box, scribbles, prior="sam").labels


def _times(objects: list[Photo], peer: SamAlone) -> Iterator[Row]:
    """Each series has its own photos, the first to warm up: a repeated one is not encoded."""

    def seconds(method: Callable, series: int) -> float:
        chosen = objects[series::3][: TIMED_PHOTOS + 1]
        return np.mean([timed(method, one.image, one.boxes["drawn"])[1] for one in chosen][1:])

    plain, network = seconds(peer.whole, 0), sam_model.load(SAM_MODEL)
    setting = f"{network.device}, {torch.get_num_threads()} threads"
    precision = str(network.dtype).removeprefix("torch.")
    yield speed_row(f"Time a photo, {setting}, {precision}", seconds(_cut, 1), "SAM alone", plain)
    yield Row("Time to cut the same photo again", f"{seconds(_cut, 1):.3g} s")
    with patch.object(sam_model, "load", return_value=Network(SamAlone().model, torch.float32)):
        yield speed_row("Time a photo without bfloat16", seconds(_cut, 2), "SAM alone", plain)
    sam_view._encoded.cache_clear()  # What float32 encoded does not suit the usual network.


def _iou_row(measure: str, ours: float, peer_name: str, peer: float) -> Row:
    return Row(measure, f"{ours:.3f}", f"{peer_name} {peer:.3f}")


def _pair(photo: Photo, kind: str, peer: SamAlone) -> tuple[float, float]:
    image, box = photo.image, photo.boxes[kind]
    return iou(_cut(image, box), photo.truth), iou(peer.decoded(image, box), photo.truth)


def _objects(name: str, objects: list[Photo], peer: SamAlone) -> Iterator[Row]:
    boxed, stroked = [], []
    for photo in objects:
        boxed.append([_pair(photo, kind, peer) for kind in BOX_KINDS])
        stroked.append(iou(_cut(photo.image, scribbles=photo.scribbles), photo.truth))
    for kind, (ours, alone) in zip(BOX_KINDS, np.mean(boxed, axis=0), strict=True):
        yield _iou_row(f"{name} IoU, {kind} boxes", ours, "SAM alone", alone)
    yield Row(f"{name} IoU, scribbles only", f"{np.mean(stroked):.3f}")


def _coco(objects: list[Photo], peer: SamAlone) -> Row:
    ours, alone = np.mean([_pair(photo, "tight", peer) for photo in objects], axis=0)
    return _iou_row(f"COCO IoU, {len(objects)} boxes cut one by one", ours, "SAM alone", alone)


def _boundaries(folder: Path, peer: SamAlone) -> Row:
    wrong = np.zeros(2, int)
    for path in sorted((folder / "images").iterdir()):
        image = np.array(Image.open(path).convert("RGB"))
        truth = np.array(Image.open(folder / "alpha" / path.name).convert("L")) > 127
        near = distance_transform_edt(truth) + distance_transform_edt(~truth) <= NEAR_BOUNDARY
        box = Box.around(truth)
        masks = _cut(image, box) > 0, peer.decoded(image, box)
        wrong += [np.count_nonzero((mask != truth) & near) for mask in masks]
    measure = f"Wrong pixels within {NEAR_BOUNDARY} px of the mattes' boundaries"
    ours, alone = wrong
    return Row(measure, f"{ours:,}", f"SAM alone {alone:,}", f"{1 - ours / alone:.0%} fewer")


def _regions(scenes: list[Photo]) -> Row:
    ours, geometry = (
        np.mean(
            [
                regions_iou(grabseg.cut(one.image, None, one.scribbles, prior).labels, one.truth)
                for one in scenes
            ]
        )
        for prior in ("sam", "geometry")
    )
    return _iou_row("graz IoU, every second photo", ours, "the geometry prior", geometry)
