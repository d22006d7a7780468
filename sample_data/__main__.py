"""Remake the videos, labelled frames and segments in this folder."""

from pathlib import Path

from . import make_lesson, write_labelled_frame, write_segments, write_video

SEEDS = {"lesson-a": 1, "lesson-b": 2, "lesson-c": 3}
# No multiple of 5 s, so that sampling every 5 s gives frames that are all still unlabelled.
LABELLED_SECONDS = {"lesson-a": (2, 12, 19, 27, 34, 43), "lesson-b": (3, 11, 18, 26, 33, 42)}


def main(folder: Path) -> None:
    """Write every file into a folder."""
    lessons = {video: make_lesson(seed) for video, seed in SEEDS.items()}
    for video, lesson in lessons.items():
        print(f"Drawing {video}")
        write_video(lesson, folder / "videos" / f"{video}.mp4")
        for time_seconds in LABELLED_SECONDS.get(video, ()):
            write_labelled_frame(lesson, time_seconds, folder / "labelled", video)
    write_segments(lessons, folder / "segments.json")


if __name__ == "__main__":
    main(Path(__file__).parent)
