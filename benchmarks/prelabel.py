"""Time `curate prelabel` beside the transformers pipeline with DETR: whole processes, in one run.

Downloads and one-time conversions happen before the clock starts.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import CURATE, measure, print_header, print_row
from curate.dataset import Dataset
from curate.models.stock import REPOSITORY
from curate.models.weights import fetch

PIPELINE = """
import pathlib, sys, transformers
detect = transformers.pipeline("object-detection", model=sys.argv[1])
for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    detect(str(path), threshold=0.5)
"""


def unlabelled_copy(pictures, root):
    (root / "JPEGImages").mkdir(parents=True)
    for picture in pictures:
        shutil.copy(picture, root / "JPEGImages")
    return root


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--learned", metavar="FOLDER", help="also time this model from `curate train`")
    arguments = parser.parse_args()
    data = Dataset(arguments.dataset)
    pictures = [data.image_path(id) for id in data.frames][: arguments.frames]
    models = {"stock": "stock"} | ({"learned": arguments.learned} if arguments.learned else {})
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in models.items():
            command = [*CURATE, "prelabel", "--model", model]
            measure(*command, unlabelled_copy(pictures[:1], Path(scratch, f"{name}-first")))
            figures[name] = measure(*command, unlabelled_copy(pictures, Path(scratch, name)))
        figures["pipeline"] = measure(
            sys.executable, "-c", PIPELINE, fetch(REPOSITORY), Path(scratch, "stock/JPEGImages")
        )
    print_header(f"{len(pictures)} frames", "Cost", "Times as fast")
    for name, cost in figures.items():
        print_row(name, cost, f"{figures['pipeline'].seconds / cost.seconds:.1f}")


if __name__ == "__main__":
    main()
