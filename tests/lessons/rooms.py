"""Small lessons for tests: students on a grid, with frames at chosen times."""

import json

import av
import numpy as np

import curate
from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from tests.building import make_dataset, voc_xml, write

SIZE = (400, 200)
BRIGHTNESS = (20, 80, 170, 240)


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


def filmed_room(folder, seats=0, boxes=()):
    """A dataset of a real video, `room`, of 6 s. Every 2 s, each seat takes the next of the BRIGHTNESS."""
    boxes = boxes or [place(seat) for seat in range(seats)]
    with av.open(folder / "room.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=SIZE[0], height=SIZE[1])
        for number in range(60):
            picture = np.full((SIZE[1], SIZE[0], 3), (40, 120, 200), np.uint8)
            for seat, (left, top, right, bottom) in enumerate(boxes):
                picture[top:bottom, left:right] = BRIGHTNESS[(seat + number // 20) % 4]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    root = folder / "d"
    for frame in curate.sample(folder / "room.mp4", root, every=1).frames:
        name = frame.file.removeprefix("JPEGImages/")
        students = [("read" if frame.time_seconds < 3 else "sleep", *box) for box in boxes]
        write((root / "Annotations" / name).with_suffix(".xml"), voc_xml(students, SIZE, name))
    return root
