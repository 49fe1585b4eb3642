"""OpenCV's cutters as peers. As a script: `python opencv_cut.py PHOTO X,Y,W,H`."""

import sys

import cv2
import numpy as np


def boxed(image: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """Five iterations of grabCut. It needs some background, so a box around everything is inset."""
    height, width = image.shape[:2]
    if box[2] >= width and box[3] >= height:
        box = (1, 1, width - 2, height - 2)
    cv2.setRNGSeed(0)
    mask = np.zeros((height, width), np.uint8)
    return cv2.grabCut(image, mask, box, None, None, 5, cv2.GC_INIT_WITH_RECT)[0] & 1


def watershed(image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """The regions that flood from the strokes."""
    return cv2.watershed(image, scribbles.astype(np.int32))


def stroked(image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Two iterations of grabCut, started from the watershed."""
    mask = np.where(watershed(image, scribbles) == 1, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    mask[scribbles == 1], mask[scribbles == 2] = cv2.GC_FGD, cv2.GC_BGD
    cv2.setRNGSeed(0)
    return cv2.grabCut(image, mask, None, None, None, 2, cv2.GC_INIT_WITH_MASK)[0] & 1


if __name__ == "__main__":
    photo = cv2.imread(sys.argv[1])
    alpha = 255 * boxed(photo, tuple(int(number) for number in sys.argv[2].split(",")))
    cv2.imwrite("opencv.labels.png", alpha)
    cv2.imwrite("opencv.cutout.png", np.dstack([photo, alpha]))
