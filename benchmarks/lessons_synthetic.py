"""Draw held-out synthetic lessons and clips for `lessons.py`. What is there already is kept."""

import json
from pathlib import Path

from sample_data import make_clip, make_lesson, write_segments, write_video

LESSON_SEEDS = (101, 102, 103)
CLIPS = 320


def draw_lessons(folder: Path) -> Path:
    """Three lessons of 90 s in rooms that no model has seen, and `segments.json`."""
    if not (folder / "segments.json").exists():
        lessons = {f"held-out-{seed}": make_lesson(seed, 90, (768, 432)) for seed in LESSON_SEEDS}
        for name, lesson in lessons.items():
            write_video(lesson, folder / f"{name}.mp4", fps=1)
        write_segments(lessons, folder / "segments.json")
    return folder


def draw_clips(folder: Path) -> Path:
    """Webcam clips of 10 s, each of another student, evenly of the four levels, with labels and boxes."""
    if not (folder / "labels.csv").exists():
        rows, boxes = [], {}
        for number in range(CLIPS):
            name, level = f"clip-{number:03}.mp4", number % 4
            clip = make_clip(1000 + number, level, size=(160, 120))
            write_video(clip, folder / name, fps=4)
            boxes[name] = clip.frame(5).xyxy.tolist()
            rows.append(f"{name},0,{level},0,0\n")
        (folder / "boxes.json").write_text(json.dumps(boxes))
        (folder / "labels.csv").write_text("".join(rows))
    return folder
