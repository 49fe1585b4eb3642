"""What people write today: `python -m benchmarks.opencv_loop BOXES IMAGES OUT WORKERS`."""

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco

from benchmarks.opencv_cut import boxed


def cut_picture(path: Path, annotations: list[dict]) -> list[dict]:
    """Five iterations of grabCut for each box, on a picture that is decoded once."""
    cv2.setNumThreads(1)
    image = cv2.imread(str(path))
    for annotation in annotations:
        x, y, w, h = annotation["bbox"]
        left, top = int(x), int(y)
        box = left, top, int(np.ceil(x + w)) - left, int(np.ceil(y + h)) - top
        mask = boxed(image, box) if box[2] and box[3] else np.zeros(image.shape[:2], np.uint8)
        runs = coco.encode(np.asfortranarray(mask))
        annotation["segmentation"] = runs | {"counts": runs["counts"].decode()}
    return annotations


def main(boxes: str, images: str, out: str, workers: str) -> None:
    document = json.loads(Path(boxes).read_text())
    objects = [annotation for annotation in document["annotations"] if not annotation["iscrowd"]]
    work = [
        (Path(images, image["file_name"]), [a for a in objects if a["image_id"] == image["id"]])
        for image in document["images"]
    ]
    with Pool(int(workers)) as pool:
        done = pool.starmap(cut_picture, work, chunksize=1)
    document["annotations"] = [annotation for picture in done for annotation in picture]
    Path(out).write_text(json.dumps(document))


if __name__ == "__main__":
    main(*sys.argv[1:])
