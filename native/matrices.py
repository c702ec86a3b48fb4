"""Triangular matrix products for sizes at which a call to BLAS costs more than the work.

Every side of every matrix is a multiple of four (see `padded`). One thread adds in a fixed
order, so the results are the same on every machine.
"""

import math

from evostudy.native.compiling import Floats, helper
from evostudy.native.lanes import WIDTH, Lanes, fma, load, spread, store


@helper
def padded(size: int) -> int:
    """The next multiple of four."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


@helper
def times_upper(left: Floats, upper: Floats, product: Floats) -> None:
    """product = left @ upper, for an upper triangular matrix."""
    for i in range(0, left.shape[0], WIDTH):
        for j in range(0, upper.shape[1], WIDTH):
            a = b = c = d = spread(0.0)
            for k in range(j + WIDTH):
                row = load(upper, (k, j))
                a, b = fma(left[i, k], row, a), fma(left[i + 1, k], row, b)
                c, d = fma(left[i + 2, k], row, c), fma(left[i + 3, k], row, d)
            store(product, (i, j), a)
            store(product, (i + 1, j), b)
            store(product, (i + 2, j), c)
            store(product, (i + 3, j), d)


@helper
def add_outer_products(matrix: Floats, decay: float, left: Floats, right: Floats) -> None:
    """matrix = decay * matrix + left.T @ right, in the upper triangle."""
    for i in range(0, len(matrix), WIDTH):
        for j in range(i, len(matrix), WIDTH):
            block = _inner_block(left, right, len(left), i, j)
            for row in range(WIDTH):
                store(matrix, (i + row, j), fma(decay, load(matrix, (i + row, j)), block[row]))


@helper
def cholesky(matrix: Floats, size: int, factor: Floats) -> bool:
    """Fill the upper triangular `factor` so that factor.T @ factor is the matrix's first `size`
    rows and columns. Reads the upper triangle; False if that is not positive definite."""
    for top in range(0, size, WIDTH):
        for j in range(top, len(matrix), WIDTH):
            block = _inner_block(factor, factor, top, top, j)
            for row in range(WIDTH):
                store(factor, (top + row, j), load(matrix, (top + row, j)) - block[row])
        for i in range(top, min(top + WIDTH, size)):
            if not factor[i, i] > 0.0:
                return False
            scale = 1.0 / math.sqrt(factor[i, i])
            for j in range(top, len(matrix), WIDTH):
                store(factor, (i, j), scale * load(factor, (i, j)))
            for j in range(top, i):
                factor[i, j] = 0.0
            for k in range(i + 1, top + WIDTH):
                share = -factor[i, k]
                for j in range(top, len(matrix), WIDTH):
                    store(factor, (k, j), fma(share, load(factor, (i, j)), load(factor, (k, j))))
    return True


@helper
def _inner_block(left: Floats, right: Floats, rows: int, i: int, j: int) -> tuple[Lanes, ...]:
    """The four-by-four block at (i, j) of left[:rows].T @ right[:rows]."""
    a = b = c = d = spread(0.0)
    for k in range(rows):
        row = load(right, (k, j))
        a, b = fma(left[k, i], row, a), fma(left[k, i + 1], row, b)
        c, d = fma(left[k, i + 2], row, c), fma(left[k, i + 3], row, d)
    return a, b, c, d
