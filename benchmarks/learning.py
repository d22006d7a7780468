"""Edits a box after `curate train` on one split of a labelled set, measured on another split."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import curate
from curate.dataset import Dataset
from curate.models.budget import USUAL_ANCHORS, usual_steps


def measure(arguments, root):
    """The test frames arrive without annotations, as a user's would."""
    source = Dataset(arguments.dataset)
    learned, tested = source.labelled_ids(arguments.train), source.labelled_ids(arguments.test)
    for folder in ("JPEGImages", "Annotations"):
        (root / folder).mkdir(parents=True)
    for id in learned + tested:
        shutil.copy(source.image_path(id), root / "JPEGImages")
    for id in learned:
        shutil.copy(source.annotation_path(id), root / "Annotations")
    steps = usual_steps(len(source.read_annotations(learned).boxes)) if arguments.no_clock else None
    started = time.process_time()
    trained = curate.train(root, steps=steps, k=arguments.k, seed=arguments.seed)
    cpu_seconds = time.process_time() - started
    print(f"{trained.frames} frames, {trained.steps} of {trained.planned_steps} steps")
    print(f"{trained.seconds:.0f} s, {cpu_seconds:.0f} CPU s, threshold {trained.threshold}")
    curate.prelabel(root, model=trained.model)
    scores = curate.eval(source.root, predictions=root / "Predictions", split=arguments.test)
    print(f"edits a box {scores.edits_per_box:.3f}, mAP50 {scores.map50:.3f}, mAP50-95 {scores.map50_95:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--train", default="few", metavar="SPLIT")
    parser.add_argument("--test", default="test", metavar="SPLIT")
    parser.add_argument("-k", type=int, default=USUAL_ANCHORS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-clock", action="store_true", help="all the default steps, on a busy machine")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the trained dataset here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
