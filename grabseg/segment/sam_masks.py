"""Asking SAM several questions about one object, and weighing its answers.

SAM expects a box that touches the object on all four sides; given a loose one, it often outlines
the backdrop. It is also misled by more than a few points. So it gets several small prompts, and
its masks are judged by how well they fit the user's hints.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from grabseg.box import Box

Decoder = Callable[[np.ndarray | None, np.ndarray | None], tuple[np.ndarray, np.ndarray]]
"""From a box's corners and points to masks and their expected IoU, as `Network.decode`."""

INSETS = (0, 0.08, 0.17)
POINTS = 3
W = dict(q=0.15, area=1.0, rim=0.8, ins=0.5, f=2.0, g=4.0, T=25, neg=0.0, piece=0.05, rounds=2, k=3, mo=4, mc=1, mt=0.5, cp=0, bp=0, re=1)


@dataclass(frozen=True)
class Clues:
    """What the user says of one object, on the grid of SAM's masks."""

    corners: np.ndarray | None  # (2, 2): the box's corners, x and y as fractions of the grid.
    inside: np.ndarray  # The cells under the object's strokes,
    outside: np.ndarray  # and under all other strokes.

    @property
    def box(self) -> Box:
        size = len(self.inside)
        if self.corners is None:
            return Box(0, 0, size, size)
        start, stop = self.corners * size
        return Box.within((*start, *(stop - start)), self.inside.shape)


def find_mask(decode: Decoder, clues: Clues) -> np.ndarray:
    """The logits of the object that best fits the clues."""
    points = spread_points(clues.inside)
    if clues.corners is None:
        prompts = [(None, points)]
    else:
        prompts = [(_inset(clues.corners, share), None) for share in INSETS]
        if len(points) and W["bp"]:
            prompts += [(None, points)]
    masks, scores = _answers(decode, prompts, clues)
    tight = outline(masks[scores.argmax()], clues)
    if tight is not None and W["re"]:
        more_masks, more_scores = _answers(decode, [(tight, None)], clues)
        masks, scores = np.concatenate([masks, more_masks]), np.concatenate([scores, more_scores])
        if W["cp"]:
            best = masks[scores.argmax()] > 0
            a, b = spread_points(clues.inside & ~best)[:W["cp"]], spread_points(clues.outside & best)[:W["cp"]]
            if len(a) + len(b):
                more_masks, more_scores = _answers(decode, [(tight, np.r_[a, -b])], clues)
                masks, scores = np.concatenate([masks, more_masks]), np.concatenate([scores, more_scores])
    return _mend(decode, _blend(masks, scores), clues)


def _answers(decode, prompts, clues):
    masks, qualities = map(np.concatenate, zip(*(decode(*prompt) for prompt in prompts), strict=True))
    masks, qualities = np.concatenate([masks, -masks]), np.tile(qualities, 2)
    scores = np.array([_score(mask, clues) for mask in masks]) + W["q"] * qualities
    scores[len(scores) // 2 :] -= W["neg"]
    return masks, scores


def _blend(masks, scores):
    weights = np.exp(W["T"] * (scores - scores.max()), dtype=np.float32)
    return np.tensordot(weights / weights.sum(), masks, 1)


def _score(logits: np.ndarray, clues: Clues) -> float:
    boxed = logits[clues.box.slices]
    mask, whole = boxed > 0, logits > 0
    area = np.count_nonzero(mask)
    if not area:
        return -10
    stability = np.count_nonzero(boxed > 1) / np.count_nonzero(boxed > -1)
    rim = np.mean([side.mean() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1])])
    score = stability + W["area"] * np.sqrt(area / mask.size) - W["rim"] * rim
    score += W["ins"] * area / np.count_nonzero(whole)
    return score - W["f"] * _share(~whole, clues.inside) - W["g"] * _share(whole, clues.outside)


def _share(mask, cells):
    return np.count_nonzero(mask & cells) / max(np.count_nonzero(cells), 1)


def _inset(corners: np.ndarray, share: float) -> np.ndarray:
    return corners + share * (corners[::-1] - corners)


def outline(logits, clues):
    box = clues.box
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits[box.slices] > 0).view(np.uint8))
    if count < 2:
        return None
    areas = stats[1:, cv2.CC_STAT_AREA]
    x, y, width, height = Box.around(np.r_[False, areas >= W["piece"] * areas.max()][pieces] | clues.inside[box.slices])
    corners = (np.array([[x, y], [x + width, y + height]]) + box[:2]) / len(logits)
    return corners if clues.corners is None else corners.clip(*clues.corners)


def spread_points(cells: np.ndarray) -> np.ndarray:
    places = np.argwhere(cells)[:, ::-1] + 0.5
    if not len(places):
        return places
    chosen = [places[np.linalg.norm(places - places.mean(0), axis=1).argmin()]]
    while len(chosen) < min(POINTS, len(places)):
        chosen.append(places[np.linalg.norm(places[:, None] - chosen, axis=2).min(1).argmax()])
    return np.array(chosen) / len(cells)


def _mend(decode, logits, clues):
    for _ in range(W["rounds"]):
        for sign, own, other in (1, clues.inside, clues.outside), (-1, clues.outside, clues.inside):
            missed = own & (cv2.dilate(sign * logits, np.ones((W["k"],) * 2)) < 0)
            if not missed.any():
                continue
            _, pieces, stats, _ = cv2.connectedComponentsWithStats(missed.view(np.uint8))
            stroke = pieces == 1 + stats[1:, 4].argmax()
            masks, q = decode(None, spread_points(stroke))
            sc = []
            for m, qq in zip(masks, q):
                a = m > 0
                stab = (m > 1).sum() / max((m > -1).sum(), 1)
                change = (a & (sign * logits < 0))[clues.box.slices].sum() / max((logits > 0).sum(), 1)
                sc.append(stab + _share(a, stroke) - W["mo"] * _share(a, other) - W["mc"] * change)
            if max(sc) > W["mt"]:
                logits = sign * np.maximum(sign * logits, masks[np.argmax(sc)])
    return logits
