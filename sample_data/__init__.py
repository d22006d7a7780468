"""Synthetic lessons with exact labels. `python -m sample_data` remakes the files kept here."""

from .files import write_labelled_frame, write_segments, write_video
from .lesson import Frame, Lesson, Segment, make_clip, make_lesson
from .poses import CLASSES
from .timetable import LEVELS

__all__ = [
    "CLASSES",
    "LEVELS",
    "Frame",
    "Lesson",
    "Segment",
    "make_clip",
    "make_lesson",
    "write_labelled_frame",
    "write_segments",
    "write_video",
]
