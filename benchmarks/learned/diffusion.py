"""Train the denoiser of FX-216.

The wall, with 1 for "#" and -1 for ".", is mixed with noise at each level that the sampler passes through.
From the 5 x 5 noisy cells around a cell, the network learns to guess the clean one, with least squared error.
"""

import numpy as np
from network import ONE, Network, Weights
from wall import CELLS, WALL_TYPES, neighbourhoods, one_hot

SEED, ROUNDS, RATE = 0, 6000, 1.0
RADIUS, HIDDEN = 2, 16
# The amounts of signal and of noise in a cell. The signal grows as the square of the noise. At that scale the
# best guess is the same function of the cells at every level, so the network need not be told the level.
LEVELS = [(2, 8), (8, 16), (18, 24), (32, 32), (72, 48), (128, 64)]


def train(is_guided: bool, rounds: int = ROUNDS) -> Weights:
    random = np.random.RandomState(SEED)
    signal, noise = np.array(LEVELS, dtype=float).T[:, :, None, None]
    clean = np.broadcast_to(ONE * (2 * CELLS - 1), (len(signal), *CELLS.shape))
    constants = [np.full(clean.size, ONE)]
    if is_guided:
        constants += list(ONE * one_hot(WALL_TYPES * len(clean)).repeat(CELLS.shape[1], axis=1))
    network = Network((2 * RADIUS + 1) ** 2 + len(constants), HIDDEN, 1, random)
    for done in range(rounds):
        # Three random bytes add up to something near a normal distribution, here with a deviation of ONE.
        normal = random.randint(0, 256, (3, *clean.shape), dtype=np.int64).sum(axis=0) // 2 - 191
        noisy = np.floor((signal * clean + noise * normal) / ONE)
        inputs = np.vstack([neighbourhoods(noisy[None], RADIUS), *constants])
        hidden, guess = network.forward(inputs)
        # The guess is cut off at -1 and 1. The error passes through that cut, so no cell stops learning.
        error = np.clip(guess, -ONE, ONE) - clean.reshape(1, -1)
        network.backward(inputs, hidden, error * ONE)
        network.learn(RATE * (1 - done / rounds))
    return network.weights
