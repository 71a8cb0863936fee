"""A network of one hidden layer in fixed point, trained by Adam.

Training is chaotic, so one differently rounded sum would give other weights. Every long sum in these scripts
is therefore of whole numbers, and stays below 2**53, where floats add exactly in any order. The rest is
+, -, *, / and square roots, which IEEE 754 defines to the last bit. Random numbers come from numpy's
`RandomState`, whose stream does not change between versions.
"""

import numpy as np
from wall import Array

ONE = 64  # the integer that stands for 1.0, in weights and in signals
Weights = list[list[list[int]]]  # for each layer, for each of its units, a weight for each input


class Network:
    """It runs on its weights rounded to integers, as a record does, and learns in the unrounded ones."""

    def __init__(self, inputs: int, hidden: int, outputs: int, random: np.random.RandomState) -> None:
        self._unrounded = [
            random.randint(-12, 13, (hidden, inputs), dtype=np.int64).astype(float),
            random.randint(-4, 5, (outputs, hidden), dtype=np.int64).astype(float),
        ]
        self._layers = [layer.copy() for layer in self._unrounded]
        self._gradients, self._means, self._squares = (
            [np.zeros_like(layer) for layer in self._layers] for _ in range(3)
        )

    @property
    def weights(self) -> Weights:
        return [layer.astype(int).tolist() for layer in self._layers]

    def forward(self, inputs: Array) -> tuple[Array, Array]:
        """The hidden units and the outputs. Each column is one cell."""
        hidden = np.maximum(np.floor(self._layers[0] @ inputs / ONE), 0)
        return hidden, np.floor(self._layers[1] @ hidden / ONE)

    def backward(self, inputs: Array, hidden: Array, gradient: Array) -> Array:
        """Add to the weights' gradient, given that of the outputs in whole numbers. Return the inputs'."""
        inner = np.rint(self._layers[1].T @ gradient / ONE) * (hidden > 0)
        self._gradients[0] += inner @ inputs.T
        self._gradients[1] += gradient @ hidden.T
        return np.rint(self._layers[0].T @ inner / ONE)

    def learn(self, rate: float) -> None:
        """Take one step of Adam, without its correction for the first steps, and clear the gradient."""
        for weights, gradient, mean, square in zip(
            self._unrounded, self._gradients, self._means, self._squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            weights -= rate * mean / (np.sqrt(square) + 1)
            gradient.fill(0)
        self._layers = [np.rint(layer) for layer in self._unrounded]
