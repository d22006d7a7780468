"""How `curate sample --drop` judges a VOC set of frames from one fixed camera, in time order."""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from curate.dataset import Dataset
from curate.video.quality import rejects

REASONS = ("blank", "blurred", "duplicate")


def pasted(frame, other, xyxy):
    left, top, right, bottom = map(int, xyxy)
    mixed = frame.copy()
    mixed[top:bottom, left:right] = other[top:bottom, left:right]
    return mixed


def variants(frame, later, boxes, later_boxes, clock, rng):
    """Copies of a frame with one thing changed, each under the name of the change."""
    yield "keep: the next frame", later
    centres, later_centres = ((b.xyxy[:, :2] + b.xyxy[:, 2:]) / 2 for b in (boxes, later_boxes))
    for index, (xyxy, centre) in enumerate(zip(boxes.xyxy, centres, strict=True)):
        distances = np.linalg.norm(later_centres - centre, axis=1)
        width = xyxy[2] - xyxy[0]
        if distances.min() < width / 2 and later_boxes.names[distances.argmin()] != boxes.names[index]:
            yield "keep: one head changes class", pasted(frame, later, xyxy)
        if index % 8 == 0:
            where, size = (int(xyxy[2] + width / 4), int(xyxy[1])), (int(width / 6), int(width / 4))
            yield (
                "keep: one hand drawn in",
                cv2.ellipse(frame.copy(), where, size, 0, 0, 360, (125, 150, 190), -1),
            )
    yield "drop: noise and exposure", (frame + rng.normal(4, 4, frame.shape)).clip(0, 255).astype(np.uint8)
    if clock:
        yield "drop: only the clock changes", pasted(frame, later, clock)
    yield "drop: out of focus", cv2.GaussianBlur(later, None, 3)
    yield "drop: shaken", cv2.blur(later, (15, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split")
    parser.add_argument(
        "--clock", type=int, nargs=4, metavar="XYXY", help="where the recorder stamps the time"
    )
    arguments = parser.parse_args()
    data, rng, outcomes = Dataset(arguments.dataset), np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        changed = Path(folder, "changed.jpg")
        for ids in pairwise(data.labelled_ids(arguments.split)):
            first = data.image_path(ids[0])
            frames = [cv2.imread(str(data.image_path(id))) for id in ids]
            boxes = [data.read_annotations([id]).boxes for id in ids]
            for name, picture in variants(*frames, *boxes, arguments.clock, rng):
                cv2.imwrite(str(changed), picture)
                dropped = dict(rejects({0: first, 1: first, 2: changed}, {0, 1}, REASONS))
                outcomes.setdefault(name, []).append(bool(dropped))
    for name, dropped in sorted(outcomes.items()):
        print(f"{name:32} dropped {sum(dropped):3} of {len(dropped)}")


if __name__ == "__main__":
    main()
