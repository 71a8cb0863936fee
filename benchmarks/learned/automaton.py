"""Train the neural cellular automaton of FX-215, by backpropagation through all of its steps.

A cell has three channels, which start as noise. At each step, the network reads the 3 x 3 cells around it,
and its outputs are added to the cell's channels. It ends as "#" if its first channel is positive.
There is no target picture: the loss asks that the world's 3 x 3 windows be the wall's, in the same shares.
"""

import numpy as np
from network import ONE, Network, Weights
from wall import BANDS, CELLS, WALL_TYPES, Array, gathered, neighbourhoods, one_hot

SEED, ROUNDS, RATE = 0, 2000, 0.5
CHANNELS, HIDDEN, STEPS = 3, 16, 8
LIMIT = 128  # of a channel, in either direction
SIDE = 32  # The canvas wraps. It is one band high, and too wide for news to travel round it.
GRAIN = 2**20  # Shares are multiplied by this, so that they can be summed as whole numbers.
STEEPEST = 2**24  # A gradient is cut off here, which keeps its sums exact.

WINDOWS, PLACES, COUNTS = np.unique(
    neighbourhoods(CELLS[None], 1).T, axis=0, return_index=True, return_counts=True
)
WINDOW_TYPES = one_hot(WALL_TYPES)[:, PLACES // CELLS.shape[1]].T  # of each window's middle row


def loss_gradient(visible: Array, is_allowed: Array) -> Array:
    """The loss is the cross-entropy of the wall's windows in the world, plus the share that is forbidden.

    To make that smooth, a cell counts as "#" with a chance that rises with its first channel. `is_allowed`
    has a row for each of the wall's windows, with 1 at each place where that window may stand.
    """
    level = visible / (ONE / 2)
    root = np.sqrt(1 + level * level)
    chances = neighbourhoods((1 + level / root) / 2, 1)
    matches = is_allowed.copy()  # becomes the chance that each place shows each window
    for is_set, chance in zip(WINDOWS.T, chances, strict=True):
        matches *= np.where(is_set[:, None], chance, 1 - chance)
    shares = (np.rint(matches * GRAIN).sum(axis=1) + 1) / (GRAIN * visible.size)
    pulls = np.rint(GRAIN * matches * (COUNTS / CELLS.size / shares + 1)[:, None])
    by_chance = np.rint((1 - WINDOWS.T) @ pulls / (1 - chances) - WINDOWS.T @ pulls / chances)
    return np.rint(gathered(by_chance, visible.shape, 1) / (root * root * root) / 16)


def train(is_guided: bool, rounds: int = ROUNDS) -> Weights:
    random = np.random.RandomState(SEED)
    shape, seen = (CHANNELS, SIDE, SIDE), 9 * CHANNELS
    network = Network(seen + 1 + 4 * is_guided, HIDDEN, CHANNELS, random)
    for done in range(rounds):
        state = random.randint(-ONE, ONE, shape, dtype=np.int64).astype(float)
        types = one_hot(BANDS[random.randint(len(BANDS), dtype=np.int64)]).repeat(SIDE, axis=1)
        constants = [np.full(SIDE * SIDE, ONE), *(ONE * types if is_guided else [])]
        # A network that is told the row types is held to them. The other may put any window anywhere.
        is_allowed = WINDOW_TYPES @ (types if is_guided else np.ones_like(types))

        history = []
        for _ in range(STEPS):
            inputs = np.vstack([neighbourhoods(state, 1), *constants])
            hidden, change = network.forward(inputs)
            unlimited = state + change.reshape(shape)
            state = np.clip(unlimited, -LIMIT, LIMIT)
            history.append((inputs, hidden, state == unlimited))

        gradient = np.zeros(shape)
        gradient[:1] = loss_gradient(state[:1], is_allowed)
        for inputs, hidden, is_within_limit in reversed(history):
            gradient = np.clip(gradient, -STEEPEST, STEEPEST) * is_within_limit
            by_input = network.backward(inputs, hidden, gradient.reshape(CHANNELS, -1))
            gradient += gathered(by_input[:seen], shape, 1)
        network.learn(RATE * (1 - done / rounds))
    return network.weights
