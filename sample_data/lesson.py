"""A seeded scene that gives its picture and its true labels at any time."""

from dataclasses import dataclass

import cv2
import numpy as np

from .canvas import OVERSAMPLING, Array, Camera, vector
from .looks import Looks, random_looks
from .poses import Pose
from .room import draw_room, seating_plan
from .student import Cutout, draw_student
from .timetable import Timetable, engagement_timetable, lesson_timetable


@dataclass(frozen=True)
class Frame:
    """A picture and one box for each student in it, in the order of their seats."""

    rgb: Array
    """Shape (height, width, 3), uint8."""
    xyxy: Array
    """Shape (N, 4): whole pixel edges around each visible head, torso and arms."""
    classes: list[str]
    seats: list[int]


@dataclass(frozen=True)
class Segment:
    """One behaviour at one seat, with the student's box half way through it.

    Unlike a frame's box, this one includes what other students hide.
    """

    seat: int
    behaviour: str
    start_seconds: float
    end_seconds: float
    xyxy: tuple[int, ...]


@dataclass
class _Student:
    seat: int
    place: Array
    looks: Looks
    timetable: Timetable
    sway_phase: float
    drawn: tuple[Pose, Cutout] | None = None
    swayed: tuple[float, Cutout] | None = None


class Lesson:
    """Made by `make_lesson` or `make_clip`. Frames may be asked for in any order."""

    def __init__(
        self, camera: Camera, room: tuple[Array, Array], students: list[_Student], seconds: float
    ) -> None:
        self.seconds = seconds
        self.size = camera.size
        self._camera = camera
        self._room, self._room_depth = room
        self._students = students

    def frame(self, time_seconds: float) -> Frame:
        """The picture and its exact labels."""
        if not 0 <= time_seconds <= self.seconds:
            raise ValueError(f"time {time_seconds} s is outside the lesson, 0 to {self.seconds} s")
        picture = self._room.copy()
        owner = np.zeros(picture.shape[:2], np.uint8)
        windows = {}
        for student in sorted(self._students, key=lambda student: -student.place[1]):
            cutout = self._cutout(student, time_seconds)
            height, width = cutout.rgba.shape[:2]
            window = np.s_[cutout.top : cutout.top + height, cutout.left : cutout.left + width]
            picture[window] *= 1 - cutout.rgba[..., 3:]
            picture[window] += cutout.rgba[..., :3]
            owner[window][cutout.cover[..., 1] > 0.5] = 0
            owner[window][cutout.cover[..., 0] > 0.5] = student.seat
            windows[student.seat] = window

        boxes, classes, seats = [], [], []
        for student in self._students:
            rows, columns = window = windows[student.seat]
            x, y, width, height = cv2.boundingRect((owner[window] == student.seat).view(np.uint8))
            if width:
                x, y = x + columns.start, y + rows.start
                boxes.append((x, y, x + width, y + height))
                classes.append(student.timetable.behaviour(time_seconds))
                seats.append(student.seat)
        return Frame(cv2.convertScaleAbs(picture, alpha=255), np.array(boxes), classes, seats)

    def segments(self) -> list[Segment]:
        """Every seat's behaviours in time order. They cover the whole lesson without gaps."""
        segments = []
        for student in self._students:
            for spell in student.timetable.spells:
                start, end = spell.start_seconds, spell.end_seconds
                cutout = self._cutout(student, (start + end) / 2)
                x, y, width, height = cv2.boundingRect((cutout.cover[..., 0] > 0.5).view(np.uint8))
                x, y = x + cutout.left, y + cutout.top
                xyxy = (x, y, x + width, y + height)
                segments.append(Segment(student.seat, spell.behaviour, start, end, xyxy))
        return segments

    def _cutout(self, student: _Student, time_seconds: float) -> Cutout:
        pose = student.timetable.pose(time_seconds)
        if student.drawn is None or student.drawn[0] is not pose:
            cutout = draw_student(self._camera, self._room_depth, student.place, student.looks, pose)
            student.drawn, student.swayed = (pose, cutout), None
        # Steps of well under a pixel look smooth, and let most frames reuse the last cut-out.
        sway = 0.004 * round(4 * float(np.sin(0.5 * time_seconds + student.sway_phase)) ** 3)
        if student.swayed is None or student.swayed[0] != sway:
            desk_row = self._camera.project(student.place + vector(0, -0.17, 0.76))[1]
            student.swayed = sway, student.drawn[1].sheared(sway, desk_row / OVERSAMPLING)
        return student.swayed[1]


def make_lesson(seed: int, seconds: float = 45, size: tuple[int, int] = (1280, 720)) -> Lesson:
    """A class of 25 to 27 seen from the front. `size` is (width, height) and changes no event."""
    rng = np.random.default_rng(seed)
    position = vector(rng.uniform(-0.15, 0.15), 0, rng.uniform(3.6, 3.7))
    # The lens follows the tighter side, so that everyone is in view whatever the shape.
    focal_widths = 0.76 * min(1, size[1] / size[0] * 16 / 9)
    camera = Camera(position, rng.uniform(-1, 1), 26.5, focal_widths, size)
    places = seating_plan(rng)
    taken = np.sort(rng.choice(len(places), rng.integers(25, 28), replace=False))
    mood = rng.uniform(0, 2 * np.pi)
    students = [
        _Student(
            seat=int(index) + 1,
            place=places[index],
            looks=random_looks(own),
            sway_phase=own.uniform(0, 2 * np.pi),
            timetable=lesson_timetable(own, seconds, mood),
        )
        for index, own in zip(taken, rng.spawn(len(taken)), strict=True)
    ]
    return Lesson(camera, draw_room(camera, places, rng), students, seconds)


def make_clip(seed: int, level: int, seconds: float = 10, size: tuple[int, int] = (320, 240)) -> Lesson:
    """One student seen by a webcam, at an engagement level from 0 (least) to 3 (most).

    The seed alone picks the student and the room, so neither gives the level away. The box's
    class is the level as text.
    """
    rng = np.random.default_rng(seed)
    place = vector(rng.uniform(-2, 2), rng.uniform(4.5, 6), 0)
    position = place + vector(rng.uniform(-0.1, 0.1), -1.5, rng.uniform(1.2, 1.35))
    camera = Camera(position, 0, 9, 1.6 * size[1] / size[0], size)
    room = draw_room(camera, place[None], rng)
    looks, sway_phase = random_looks(rng), rng.uniform(0, 2 * np.pi)
    timetable = engagement_timetable(rng, seconds, level)
    return Lesson(camera, room, [_Student(1, place, looks, timetable, sway_phase)], seconds)
