"""Small lessons for tests: students on a grid, with frames at chosen times."""

import json

from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from tests.building import make_dataset, write

SIZE = (400, 200)


def place(seat):
    left, top = 2 + 40 * (seat % 10), 162 - 40 * (seat // 10)
    return left, top, left + 30, top + 30


def seated(names):
    """One student a name, from the front left. None is an empty seat."""
    return [(name, *place(seat)) for seat, name in enumerate(names) if name]


def add_lesson(root, video, frames, *, guessed=(), model="m1", confidence=0.9, **record):
    """`frames` maps times to the class at each seat. Those at the times `guessed` become predictions."""
    ids = {time: f"{video}_{number:06d}" for number, time in enumerate(frames)}
    make_dataset(root, {ids[t]: None if t in guessed else seated(names) for t, names in frames.items()}, SIZE)
    listed = [{"id": id, "time_seconds": time} for time, id in ids.items()]
    write(root / f"Videos/{video}.json", json.dumps({"name": video, "frames": listed, "version": 1} | record))
    dataset = Dataset(root)
    for time in guessed:
        rows = seated(frames[time])
        boxes = Boxes.of([r[1:] for r in rows], [r[0] for r in rows], score=0.9, class_score=confidence)
        dataset.write_prediction(ids[time], Prediction(model, SIZE, boxes))
    return root
