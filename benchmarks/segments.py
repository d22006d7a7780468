"""Segment mAP beside plain thresholding, and the lesson report's errors.

With a set of one camera's frames, named by number, and the dataset that `benchmarks.learning --keep` trained
on it, the true segments are derived from the labels. With only a scratch folder, lessons are drawn.
"""

import argparse
import json
import shutil
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np

import curate
from benchmarks.timing import print_header, print_row
from curate.analysis.seats import link_seats
from curate.analysis.temporal import score_segments
from curate.analysis.watershed import Guesses, runs_above, suppress
from curate.core.home import shipped
from curate.core.progress import silent
from curate.dataset import Dataset
from curate.dataset.segments import read_segments
from curate.workflows.lesson_frames import read_lessons
from curate.workflows.segment_guessing import Room, learn_boundaries, teaching_seats
from sample_data import make_lesson, write_segments, write_video

LESSON_SEEDS = (101, 102, 103)
SECONDS_A_FRAME = 5


def by_threshold(seat, level=0.5):
    """Each run of a class's score above the level, ranked by its mean."""
    edges, rows = seat.room.scores.edges, []
    for code, scores in enumerate(seat.room.scores.of_seat(seat.row).T):
        runs = zip(*runs_above(scores, level), strict=True)
        rows += [(edges[first], edges[last], code, scores[first:last].mean()) for first, last in runs]
    table = np.array(rows).reshape(-1, 4)
    return Guesses(table[:, :2], table[:, 2].astype(int), table[:, 3])


def compare_methods(root):
    """Learned boundaries never see the seat that they are scored on."""
    dataset = Dataset(root)
    found, truths = read_lessons(dataset, silent), read_segments(root)
    rooms = [Room.of(lesson, truths[lesson.video], found.classes) for lesson in found.lessons]
    methods = {
        "Thresholding at 0.5": by_threshold,
        "Watershed": lambda seat: suppress(seat.room.proposals(seat.row)[0]),
        "Learned boundaries": learn_boundaries(dataset, found, teaching_seats(rooms, found.classes), silent),
    }
    print(f"{sum(len(room.truth.segments) for room in rooms)} true segments")
    print_header("Method", "mAP10-50", "mAP50", "mAP50-95")
    for name, guess in methods.items():
        scores = score_segments(
            (
                room.truth,
                [s for seat in room.seats() for s in room.segments(seat.row, guess(seat), found.classes)],
            )
            for room in rooms
        )
        print_row(name, *(f"{value:.3f}" for value in (scores.map10_50, scores.map50, scores.map50_95)))


def timed_copy(pictures, labels, kind, ids, root):
    for id in ids:
        for source, folder in ((pictures / f"{id}.jpg", "JPEGImages"), (labels / f"{id}.xml", kind)):
            (root / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / folder)
    curate.import_(root, root, pattern="{number}", interval_seconds=SECONDS_A_FRAME)
    return root


def derived_segments(root):
    """Each run of one class at a seat, as ActivityNet JSON."""
    (lesson,) = read_lessons(Dataset(root), silent).lessons
    seats, boxes, annotations = link_seats(lesson.table), lesson.table.boxes, []
    for seat, xyxy in enumerate(seats.xyxy.tolist()):
        names = dict(zip(boxes.frame[seats.of_box == seat], boxes.names[seats.of_box == seat], strict=True))
        for name, run in groupby(range(len(lesson.table)), names.get):
            spans = lesson.spans_seconds[list(run)]
            if name:
                segment = [spans[0, 0], spans[-1, 1]]
                annotations.append({"label": name, "segment": segment, "seat": seat + 1, "xyxy": xyxy})
    return json.dumps({lesson.video: {"annotations": annotations}})


def report_errors(true_root, guessed_root, attentive):
    figures = []
    for root in (true_root, guessed_root):
        (lesson,) = curate.report(root, attentive=attentive).lessons
        figures.append(np.array([(frame.attention, frame.students) for frame in lesson.frames]).T)
        print(f"{root.parent.name}: attention {lesson.attention:.1f}, {lesson.students_seen} students seen")
    (attention, count), (guessed_attention, guessed_count) = figures
    print(f"Attention, mean error a frame: {np.abs(guessed_attention - attention).mean():.1f} points")
    print(f"The best constant guess: {np.abs(np.median(attention) - attention).mean():.1f} points")
    print(f"Head count, mean error a frame: {(np.abs(guessed_count - count) / count).mean():.1%}")


def on_a_camera(source, trained, attentive):
    ids, pictures = Dataset(source).labelled_ids("test"), source / "JPEGImages"
    with tempfile.TemporaryDirectory() as scratch:
        true = timed_copy(pictures, source / "Annotations", "Annotations", ids, Path(scratch, "true/room"))
        guessed = timed_copy(
            pictures, trained / "Predictions", "Predictions", ids, Path(scratch, "guessed/room")
        )
        report_errors(true, guessed, attentive)
        Path(scratch, "true.json").write_text(derived_segments(true))
        curate.segments(guessed, import_from=Path(scratch, "true.json"))
        compare_methods(guessed)


def on_drawn_lessons(folder):
    """The model learns from the sample's 12 labelled frames, which show other rooms."""
    if not (folder / "segments.json").exists():
        lessons = {f"held-out-{seed}": make_lesson(seed, 90, (768, 432)) for seed in LESSON_SEEDS}
        for name, lesson in lessons.items():
            write_video(lesson, folder / f"videos/{name}.mp4", fps=1)
        write_segments(lessons, folder / "segments.json")
    if not (folder / "teaching/Models").exists():
        shutil.copytree(shipped("sample_data") / "labelled", folder / "teaching", dirs_exist_ok=True)
        curate.train(folder / "teaching", steps=200)
    root = folder / "lessons"
    curate.sample(folder / "videos", root, every=SECONDS_A_FRAME)
    curate.prelabel(root, model=next((folder / "teaching/Models").iterdir()))
    curate.segments(root, import_from=folder / "segments.json")
    compare_methods(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the camera's labelled set, or scratch space")
    parser.add_argument("trained", type=Path, nargs="?")
    parser.add_argument("--attentive", nargs="+", default=[])
    arguments = parser.parse_args()
    if arguments.trained:
        on_a_camera(arguments.folder, arguments.trained, arguments.attentive)
    else:
        on_drawn_lessons(arguments.folder)


if __name__ == "__main__":
    main()
