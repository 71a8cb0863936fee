"""The one example that the networks learn from, and its row types."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# The two courses have bricks of different lengths, so their joints meet at every offset.
WALL = ["#" * 56] + ["#......" * 8] * 3 + ["#" * 56] + ["#......." * 7] * 4
# A row is mortar (M), just under mortar (a), just above mortar (c), or next to none (b).
WALL_TYPES = "MabcMabbc"
# The 36 ways to fill 32 rows with the wall's two courses.
BANDS = [
    band
    for count in (7, 8)
    for band in map("".join, product(["Mabc", "Mabbc"], repeat=count))
    if len(band) == 32
]
CELLS: Array = np.array([[cell == "#" for cell in row] for row in WALL], dtype=float)


def one_hot(types: str) -> Array:
    """A row for each of the four types, and a column for each letter of `types`."""
    return np.array([[letter == kind for letter in types] for kind in "Mabc"], dtype=float)


@cache
def _around(shape: tuple[int, ...], radius: int) -> NDArray[np.intp]:
    """For each place in a square, the number of the cell that stands there for each cell. Canvases wrap."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    offsets = product(range(radius, -radius - 1, -1), repeat=2)
    return np.array([np.roll(numbers, offset, axis=(-2, -1)).ravel() for offset in offsets])


def neighbourhoods(channels: Array, radius: int) -> Array:
    """A column for each cell of the canvases: the square around it, in each channel in turn."""
    flat = channels.reshape(len(channels), -1)
    return flat.take(_around(channels.shape[1:], radius), axis=1).reshape(-1, flat.shape[1])


def gathered(columns: Array, shape: tuple[int, ...], radius: int) -> Array:
    """Carry a gradient back through `neighbourhoods`, to channels of the given shape."""
    cells = _around(shape[1:], radius).ravel()
    return np.array([np.bincount(cells, channel) for channel in columns.reshape(shape[0], -1)]).reshape(shape)
