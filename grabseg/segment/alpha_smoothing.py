"""Closed-form matting with a guess to lean on (Levin, Lischinski and Weiss, PAMI 2008).

In each 3x3 window alpha should be a linear function of colour. The error of the best such functions
is a'La, where a window with mean m and covariance C adds to L[i, j]

    [i = j] - (1 + (I_i - m)' (C + e/9)^-1 (I_j - m)) / 9.

With a guess g and weights w on it, alpha solves (L + w) a = w g on the unknown pixels.
"""

import cv2
import numpy as np

from grabseg.jit import vector_kernel

_EPSILON = 0.05  # e, in squared 8-bit levels: small, so that even faint colour edges count.
_LEAST_WEIGHT = 1e-4  # Keeps the system positive definite where no known pixel is in reach.
_PAD = 2  # L couples pixels up to two apart, so a row of it is a 5x5 stencil.
_CENTRE = 12


def smoothed_alpha(
    image: np.ndarray,
    unknown: np.ndarray,
    guess: np.ndarray,
    weight: np.ndarray | float,
    steps: int,
    stretches: tuple[float, ...] = (1.0,),
) -> np.ndarray:
    """Alpha that follows the colours: in rounds, take steps from the guess and stretch contrast."""
    row_of = np.full(unknown.shape, -1, np.int32)
    row_of[unknown] = np.arange(np.count_nonzero(unknown))
    stencils = np.zeros((np.count_nonzero(unknown), 25), np.float32)
    windows = cv2.dilate(unknown.view(np.uint8), None)
    _add_windows(np.array(image), windows, row_of, stencils)
    weight = weight + _LEAST_WEIGHT
    stencils[:, _CENTRE] += weight

    alpha = np.pad(guess, _PAD)
    places = np.flatnonzero(np.pad(unknown, _PAD))
    for stretch in stretches:
        start = alpha.ravel()[places]
        residual = weight * start - _multiply(stencils, places, alpha)
        solution = start + _conjugate_gradients(stencils, places, alpha.shape, residual, steps)
        alpha.ravel()[places] = (0.5 + stretch * (solution - 0.5)).clip(0, 1)
    return alpha[_PAD:-_PAD, _PAD:-_PAD]


def _conjugate_gradients(
    stencils: np.ndarray,
    places: np.ndarray,
    shape: tuple[int, ...],
    residual: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Approach the solution of (L + w) x = residual from 0, preconditioned by the diagonal."""
    solution, direction = np.zeros_like(residual), np.zeros_like(residual)
    field = np.zeros(shape, np.float32)
    scale, size = 1 / stencils[:, _CENTRE], np.float32(1)
    for _ in range(steps):
        scaled = scale * residual
        size, last_size = (residual * scaled).sum(), size
        if size < 1e-9:
            break
        direction = scaled + size / last_size * direction
        field.ravel()[places] = direction
        product = _multiply(stencils, places, field)
        length = size / (direction * product).sum()
        solution += length * direction
        residual = residual - length * product
    return solution


@vector_kernel
def _add_windows(
    image: np.ndarray, windows: np.ndarray, row_of: np.ndarray, stencils: np.ndarray
) -> None:
    """Add each window's terms to the rows of L."""
    r, g, b = np.empty(9), np.empty(9), np.empty(9)
    for y in range(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            if not windows[y, x]:
                continue
            mean_r = mean_g = mean_b = 0.0
            for i in range(9):
                v, u = y - 1 + i // 3, x - 1 + i % 3
                r[i], g[i], b[i] = image[v, u, 0], image[v, u, 1], image[v, u, 2]
                mean_r, mean_g, mean_b = mean_r + r[i] / 9, mean_g + g[i] / 9, mean_b + b[i] / 9
            rr = gg = bb = _EPSILON
            rg = rb = gb = 0.0
            for i in range(9):
                r[i], g[i], b[i] = r[i] - mean_r, g[i] - mean_g, b[i] - mean_b
                rr, gg, bb = rr + r[i] * r[i], gg + g[i] * g[i], bb + b[i] * b[i]
                rg, rb, gb = rg + r[i] * g[i], rb + r[i] * b[i], gb + g[i] * b[i]
            # Whiten the colours by Gram-Schmidt, which turns the quadratic form into a dot product.
            gg -= rg * rg / rr
            gb -= rg * rb / rr
            bb -= rb * rb / rr + gb * gb / gg
            for i in range(9):
                g[i] -= rg / rr * r[i]
                b[i] -= rb / rr * r[i] + gb / gg * g[i]
            for i in range(9):
                row = row_of[y - 1 + i // 3, x - 1 + i % 3]
                if row < 0:
                    continue
                stencils[row, _CENTRE] += 1
                corner = _CENTRE - 5 * (i // 3) - i % 3
                for j in range(9):
                    affinity = 1 / 9 + r[i] / rr * r[j] + g[i] / gg * g[j] + b[i] / bb * b[j]
                    stencils[row, corner + 5 * (j // 3) + j % 3] -= affinity


@vector_kernel
def _multiply(stencils: np.ndarray, places: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The rows of the matrix times a padded picture, in which `places` are the rows' pixels."""
    product = np.empty(len(places), np.float32)
    values, width = field.reshape(field.size), field.shape[1]
    for row in range(len(places)):
        total = np.float32(0)
        for dy in range(5):
            start = places[row] + (dy - _PAD) * width - _PAD
            for dx in range(5):  # An unsigned index spares the test for a negative one.
                total += stencils[row, 5 * dy + dx] * values[np.uint64(start + dx)]
        product[row] = total
    return product
