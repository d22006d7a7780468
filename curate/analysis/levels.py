"""Scoring guesses of ordered levels."""

import msgspec
import numpy as np

from curate.core.geometry import Array


class LevelScores(msgspec.Struct):
    clips: int
    accuracy: float
    mean_absolute_error: float
    """In levels."""
    weighted_kappa: float | None
    """Cohen's, with quadratic weights: 0 is chance and 1 is perfect. None if only one level occurs."""
    constant_accuracy: float
    """Of always guessing the commonest level."""
    constant_error: float
    """Of always guessing the median level."""
    confusion: list[list[int]]
    """A row for each true level, a column for each guessed one."""


def score_levels(truth: Array, guesses: Array, levels: int) -> LevelScores:
    """Both are (N,) levels from 0, with N at least 1."""
    confusion = np.bincount(truth * levels + guesses, minlength=levels**2).reshape(levels, levels)
    apart = np.abs(np.subtract.outer(np.arange(levels), np.arange(levels)))
    true_counts = confusion.sum(axis=1)
    by_chance = (apart**2 * np.outer(true_counts, confusion.sum(axis=0))).sum() / len(truth)
    return LevelScores(
        clips=len(truth),
        accuracy=float(np.trace(confusion) / len(truth)),
        mean_absolute_error=float((apart * confusion).sum() / len(truth)),
        weighted_kappa=float(1 - (apart**2 * confusion).sum() / by_chance) if by_chance else None,
        constant_accuracy=float(true_counts.max() / len(truth)),
        constant_error=float((apart @ true_counts).min() / len(truth)),
        confusion=confusion.tolist(),
    )
