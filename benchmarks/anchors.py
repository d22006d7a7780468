"""Anchor quality on PASCAL VOC2007, and the time to cluster a million boxes beside that to read them."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import curate
from benchmarks.generated import generated_dataset
from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.voc_writing import box_elements, new_file


def write_voc2007(coco_files, root):
    """These COCO files count both ends of a box, so one is taken off: width = xmax - xmin."""
    for path in coco_files:
        coco = json.loads(path.read_text())
        boxes = {image["id"]: [] for image in coco["images"]}
        for annotation in coco["annotations"]:
            x, y, width, height = annotation["bbox"]
            boxes[annotation["image_id"]].append((x + 1, y + 1, x + width, y + height))
        for image in coco["images"]:
            size, name = (image["width"], image["height"]), image["file_name"]
            body = box_elements(Boxes.of(np.array(boxes[image["id"]]), "object"), size, 0)
            (root / name).with_suffix(".xml").write_bytes(new_file(name, size, body))


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scratch space")
    parser.add_argument("voc2007", type=Path, nargs="*", help="VOC2007 train and val as COCO JSON")
    arguments = parser.parse_args()
    if arguments.voc2007:
        with tempfile.TemporaryDirectory() as root:
            write_voc2007(arguments.voc2007, Path(root))
            result = curate.anchors(root, fit="stretch")
        print(f"VOC2007, {result.boxes:,} boxes:", *(f"k = {r.k}: {r.mean_iou:.2%}" for r in result.results))
    million = generated_dataset(arguments.folder / "million", 27_778, pictures=False)
    reading = min(seconds(lambda: Dataset(million).read_annotations()) for _ in range(2))
    whole = min(seconds(lambda: curate.anchors(million)) for _ in range(2))
    print(f"A million boxes: reading {reading:.2f} s, the rest of anchors {whole - reading:.2f} s")


if __name__ == "__main__":
    main()
