"""A 45-minute 1080p lesson at a frame every 5 s, from video to report, with a learned model."""

import argparse
import shutil
from pathlib import Path

from benchmarks.sampling import make_footage
from benchmarks.timing import CURATE, measure, print_header, print_row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="at least 8 s of a lesson, which is looped")
    parser.add_argument("model", type=Path, help="the folder of a model that suits that room")
    parser.add_argument("folder", type=Path, help="scratch space: 2 GB")
    arguments = parser.parse_args()
    (video,) = make_footage(arguments.clip, arguments.folder, "45-minutes")
    root = arguments.folder / "dataset"
    shutil.rmtree(root, ignore_errors=True)
    print_header("Step", "Cost", "CPU seconds")
    for words in (
        ("sample", video, "-o", root, "--every", 5),
        ("prelabel", root, "--model", arguments.model),
        ("report", root, "--class-size", 40, "--html", arguments.folder / "report.html"),
    ):
        cost = measure(*CURATE, *words)
        print_row(words[0], cost, f"{cost.cpu_seconds:.0f}")


if __name__ == "__main__":
    main()
