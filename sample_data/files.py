"""Write a lesson as MP4, as labelled VOC frames and as ActivityNet segments."""

import json
from collections.abc import Mapping
from pathlib import Path

import av
from PIL import Image

from curate.core.boxes import Boxes
from curate.formats.voc_writing import box_elements, new_file

from .lesson import Lesson


def write_video(lesson: Lesson, path: Path, fps: int = 10) -> None:
    """H.264 that browsers play, with a keyframe every 15 seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        options = {"crf": "29", "g": str(15 * fps), "threads": "1"}
        stream = container.add_stream("libx264", rate=fps, options=options)
        codec = stream.codec_context
        codec.width, codec.height = lesson.size
        codec.pix_fmt = "yuv420p"
        # Untagged, a picture of this size is read as BT.709 by browsers and as BT.601 by FFmpeg.
        codec.colorspace = 6
        for index in range(round(lesson.seconds * fps)):
            picture = av.VideoFrame.from_ndarray(lesson.frame(index / fps).rgb, format="rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def write_labelled_frame(lesson: Lesson, time_seconds: float, dataset: Path, video: str) -> None:
    """Add `VIDEO_MILLISECONDS.jpg` and its annotation, laid out as labelImg would, to a dataset."""
    frame = lesson.frame(time_seconds)
    stem = f"{video}_{round(1000 * time_seconds):09d}"
    boxes = box_elements(Boxes.of(frame.xyxy, frame.classes), lesson.size, pixel_origin=0)
    for folder in ("JPEGImages", "Annotations"):
        (dataset / folder).mkdir(parents=True, exist_ok=True)
    Image.fromarray(frame.rgb).save(dataset / "JPEGImages" / f"{stem}.jpg", quality=75, optimize=True)
    (dataset / "Annotations" / f"{stem}.xml").write_bytes(new_file(f"{stem}.jpg", lesson.size, boxes))


def write_segments(lessons: Mapping[str, Lesson], path: Path) -> None:
    """The true segments of each named video, with `seat` and `xyxy` added to each."""
    database = {
        video: {
            "duration": lesson.seconds,
            "subset": "validation",
            "resolution": "{}x{}".format(*lesson.size),
            "annotations": [
                {
                    "segment": [segment.start_seconds, segment.end_seconds],
                    "label": segment.behaviour,
                    "seat": segment.seat,
                    "xyxy": segment.xyxy,
                }
                for segment in lesson.segments()
            ],
        }
        for video, lesson in lessons.items()
    }
    path.write_text(json.dumps({"version": 1, "database": database}) + "\n", encoding="utf-8")
