"""Recall, precision and F1 of `curate prelabel` on a labelled set, with classes ignored."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import curate
from curate.analysis.metrics import Edits, match_boxes
from curate.core.geometry import areas, centres
from curate.dataset import Dataset


def heads_found(heads, people):
    """One to one, a head matches a person of under 25 times its area whose upper 70% holds its centre."""
    x, y = centres(heads).T[:, :, None]
    left, top, right, bottom = people.T
    fits = (left <= x) & (x <= right) & (top <= y) & (y <= top + 0.7 * (bottom - top))
    fits &= np.less.outer(areas(people), 25 * areas(heads)).T
    return int(fits[linear_sum_assignment(fits, maximize=True)].sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split")
    parser.add_argument("--model", default="stock")
    parser.add_argument("--heads", action="store_true", help="the annotations mark heads, not people")
    arguments = parser.parse_args()
    data = Dataset(arguments.dataset)
    table, edits = data.read_annotations(data.labelled_ids(arguments.split)), Edits()
    with tempfile.TemporaryDirectory() as scratch:
        for index, id in enumerate(table.ids):
            shutil.copy(data.image_path(id), Path(scratch, f"{index}{data.image_path(id).suffix}"))
        curate.prelabel(scratch, model=arguments.model)
        predicted = Dataset(scratch)
        for index in range(len(table)):
            truth, guess = table.boxes_of(index).xyxy, predicted.read_prediction(str(index)).boxes.xyxy
            found = heads_found(truth, guess) if arguments.heads else len(match_boxes(truth, guess)[0])
            edits += Edits(right=found, missed=len(truth) - found, spurious=len(guess) - found)
    print(
        f"{len(table)} frames: recall {edits.recall:.3f}, precision {edits.precision:.3f}, F1 {edits.f1:.3f}"
    )


if __name__ == "__main__":
    main()
