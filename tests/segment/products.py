"""Drawn objects on plain and busy backgrounds, whose true masks are known exactly."""

import cv2
import numpy as np

RED, BLUE, BROWN, DARK = (200, 30, 30), (40, 60, 200), (120, 70, 30), (50, 50, 60)
SHAPE = (300, 400)


def disc(centre, radius, colour=RED, thickness=-1):
    return lambda layer: cv2.circle(layer, centre, radius, colour, thickness)


def block(corner, opposite, colour=BLUE):
    return lambda layer: cv2.rectangle(layer, corner, opposite, colour, -1)


def rod(start, end, thickness, colour=DARK):
    return lambda layer: cv2.line(layer, start, end, colour, thickness)


def busy(shape=SHAPE):
    """Green blotches, which no smooth surface explains."""
    blotches = np.random.default_rng(1).uniform((20, 90, 20), (110, 210, 90), (30, 40, 3))
    return cv2.resize(blotches, shape[::-1], interpolation=cv2.INTER_CUBIC)


def photograph(*parts, behind=(240, 240, 240), shape=SHAPE, shadow=0.0):
    """A slightly blurred, noisy photo of the parts, and their mask."""
    layer = np.zeros((*shape, 3), np.uint8)
    for part in parts:
        part(layer)
    mask = layer.any(axis=2)
    shade = cv2.GaussianBlur(np.roll(mask, (12, 12), (0, 1)).astype(float), (0, 0), 8)
    photo = np.where(mask[..., None], layer, behind * (1 - shadow * shade[..., None]))
    photo = cv2.GaussianBlur(photo, (0, 0), 0.6) + np.random.default_rng(0).normal(
        0, 3, photo.shape
    )
    return photo.clip(0, 255).astype(np.uint8), mask


def box_of(mask, margin=0.0):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return (
        x - margin * width,
        y - margin * height,
        width * (1 + 2 * margin),
        height * (1 + 2 * margin),
    )


def iou(first, second):
    return np.count_nonzero((first > 0) & (second > 0)) / np.count_nonzero(
        (first > 0) | (second > 0)
    )
