"""Time `curate prelabel` beside the transformers pipeline with DETR: whole processes, in one run.

Downloads and one-time conversions happen before the clock starts. Linux only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from curate.dataset import Dataset
from curate.models.stock import REPOSITORY
from curate.models.weights import fetch

PIPELINE = """
import pathlib, sys, transformers
detect = transformers.pipeline("object-detection", model=sys.argv[1])
for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    detect(str(path), threshold=0.5)
"""


def measure(words):
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {words}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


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
            command = ["-m", "curate", "prelabel", "--model", model]
            measure([*command, unlabelled_copy(pictures[:1], Path(scratch, f"{name}-first"))])
            figures[name] = measure([*command, unlabelled_copy(pictures, Path(scratch, name))])
        figures["pipeline"] = measure(["-c", PIPELINE, fetch(REPOSITORY), Path(scratch, "stock/JPEGImages")])
    print(f"{len(pictures)} frames  wall s   CPU s  peak MB  speed-up")
    for name, (wall, cpu, megabytes) in figures.items():
        print(f"{name:10} {wall:7.1f} {cpu:7.1f} {megabytes:8.0f} {figures['pipeline'][0] / wall:8.1f}x")


if __name__ == "__main__":
    main()
