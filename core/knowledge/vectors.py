"""Embedding vectors, and nearest-neighbour search over them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]


class Embedder(Protocol):
    name: str
    """Changes whenever the vectors would."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return a row of unit length for each text. It blocks, and may be called from several threads."""


def highest(scores: Floats, count: int) -> Rows:
    """Return the indices of the `count` highest scores, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))


class Vectors:
    """Many vectors at half precision, with the sign of each number kept apart for a quick first pass."""

    def __init__(self, packed: Sequence[bytes]) -> None:
        self._numbers = np.frombuffer(b"".join(packed), np.float16).reshape(len(packed), -1)
        self._signs = np.packbits(np.signbit(self._numbers), axis=1)

    @staticmethod
    def pack(vector: Floats) -> bytes:
        return vector.astype(np.float16).tobytes()

    def packed(self, row: int) -> bytes:
        return self._numbers[row : row + 1].tobytes()

    def approximate_scores(self, vector: Floats) -> Floats:
        """Score every row by its matching signs, which ranks much as the cosine would."""
        differing = np.bitwise_count(self._signs ^ np.packbits(np.signbit(vector)))
        scores: Floats = -differing.sum(axis=1, dtype=np.uint16).astype(np.float32)
        return scores

    def cosines(self, vector: Floats, rows: Rows) -> Floats:
        # Not `@`: a matrix product wakes the BLAS threads, which then spin.
        scores: Floats = np.vecdot(self._numbers[rows].astype(np.float32), vector)
        return scores
