"""The ordinal loss beside cross-entropy alone, on synthetic webcam clips, each of another student."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.timing import print_header, print_row
from curate.analysis.levels import score_levels
from curate.models.classifier import CropDescriber
from curate.models.clip_features import describe_clip
from curate.models.ordinal import cross_entropy, ordinal_loss, train_levels
from sample_data import LEVELS, make_clip

CLIPS = 320
FOLDS = 4
SEEDS = 3
RATE = 2


def described_clips(path):
    """(CLIPS, D); the levels take turns. They are drawn once, and kept at `path`."""
    if not path.exists():
        describer, rows = CropDescriber(), []
        for number in range(CLIPS):
            clip = make_clip(1000 + number, number % len(LEVELS), size=(120, 120))
            rows.append(describe_clip([clip.frame(n / RATE).rgb for n in range(10 * RATE)], describer))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, rows)
    return np.load(path)


def cross_validated(features, levels, learned, loss, seed):
    """Each fold is guessed by a model that learns from `learned` clips of the others."""
    guesses, folds = np.zeros_like(levels), np.arange(CLIPS) * FOLDS // CLIPS
    for fold in range(FOLDS):
        rows = np.roll(np.arange(CLIPS), -(fold + 1) * CLIPS // FOLDS)[:learned]
        model = train_levels(features[rows], levels[rows], len(LEVELS), seed, loss)
        guesses[folds == fold] = model.probabilities(features[folds == fold]).argmax(axis=1)
    scores = score_levels(levels, guesses, len(LEVELS))
    return scores.accuracy, scores.mean_absolute_error, scores.weighted_kappa


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scratch space")
    features = described_clips(parser.parse_args().folder / "clip-features.npy")
    levels = np.arange(CLIPS) % len(LEVELS)
    print_header("Clips learned from", "Loss", "Accuracy", "Mean absolute error", "Weighted kappa")
    for learned in (40, CLIPS - CLIPS // FOLDS):
        for name, loss in (("Cross-entropy alone", cross_entropy), ("Ordinal", ordinal_loss)):
            runs = [cross_validated(features, levels, learned, loss, seed) for seed in range(SEEDS)]
            print_row(learned, name, *(f"{mean:.3f}" for mean in np.mean(runs, axis=0)))


if __name__ == "__main__":
    main()
