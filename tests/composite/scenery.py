"""Pictures for the montage tests, and a slow, obvious seam energy."""

import cv2
import numpy as np
from skimage import data

PHOTO = cv2.resize(data.coffee(), (360, 240), interpolation=cv2.INTER_AREA)
OTHER_PHOTO = cv2.resize(data.astronaut(), (360, 240), interpolation=cv2.INTER_AREA)


def noisy(picture, seed, sigma=1.5):
    noise = np.random.default_rng(seed).normal(0, sigma, picture.shape)
    return np.rint(picture + noise).clip(0, 255).astype(np.uint8)


def with_figure(picture, x, y=120, colour=(30, 60, 220)):
    """The picture with a passer-by, 31 wide and 101 tall, centred on x, y."""
    return cv2.ellipse(picture.copy(), (x, y), (15, 50), 0, 0, 360, colour, -1)


def busy_frames(places=(50, 120, 190, 260, 320)):
    return [noisy(with_figure(PHOTO, x), x) for x in places]


def as_layer(picture, left, right):
    """The picture with data only in some of its columns, and rubbish in the rest."""
    layer = np.full((*picture.shape[:2], 4), (255, 0, 255, 0), np.uint8)
    layer[:, left:right, :3], layer[:, left:right, 3] = picture[:, left:right], 255
    return layer


def warped(picture, motion):
    size = picture.shape[1::-1]
    return cv2.warpPerspective(picture, motion, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


def focus_frames(picture=PHOTO, count=5):
    """A scene that recedes from left to right, each frame sharp in one band of it."""
    bands = np.array_split(np.arange(picture.shape[1]), count)
    ladder = [picture] + [cv2.GaussianBlur(picture, (0, 0), 1.2 * k) for k in range(1, count)]
    return [
        np.hstack([ladder[abs(depth - focus)][:, band] for depth, band in enumerate(bands)])
        for focus in range(count)
    ]


def error(picture, truth):
    """The largest difference in any channel, for each pixel."""
    return np.abs(picture[..., :3].astype(float) - truth).max(axis=2)


def seam_energy(frames, labels):
    colours, total = np.array(frames, float), 0.0
    for p in np.ndindex(labels.shape):
        for q in (p[0] + 1, p[1]), (p[0], p[1] + 1):
            if q[0] < labels.shape[0] and q[1] < labels.shape[1] and labels[p] != labels[q]:
                difference = colours[labels[p] - 1] - colours[labels[q] - 1]
                total += np.linalg.norm(difference[p]) + np.linalg.norm(difference[q]) + 1
    return total
