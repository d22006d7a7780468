"""A frame's boxes and the running counts, drawn over the lesson's video."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

from curate.analysis.lesson_scores import LessonReport
from curate.analysis.lessons import Lesson
from curate.core.geometry import Array
from curate.pages.plots import colour, style

_LEAST_WIDTH = 480
_PANEL = "#14181e"


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Overlay:
    """The counts lie in a panel below the picture, where they hide nobody."""

    def __init__(
        self, lesson: Lesson, report: LessonReport, classes: Sequence[str], size_wh: tuple[int, int]
    ) -> None:
        self._lesson, self._report, self._picture_wh = lesson, report, size_wh
        self._colours = {name: colour(classes.index(name)) for name in report.behaviours}
        width = max(size_wh[0], _LEAST_WIDTH)
        self._line = 2 * round(width / 90)
        self._font = _font(self._colours, 0.7 * self._line)
        self._places: dict[str, tuple[float, float]] = {}
        x, row = self._line / 2, 1
        for name in self._colours:
            length = self._font.getlength(f"{name} 000") + 1.5 * self._line
            x, row = (self._line / 2, row + 1) if x + length > width and self._places else (x, row)
            self._places[name] = x, size_wh[1] + (row + 1) * self._line
            x += length
        self.size_wh = width, size_wh[1] + (row + 2) * self._line
        students = np.array([frame.students for frame in report.frames]) * lesson.weights
        attentive = students * [frame.attention or 0 for frame in report.frames]
        self._so_far = np.cumsum(attentive) / np.maximum(np.cumsum(students), 1e-12)
        self._drawn: tuple[tuple[int, int], Image.Image] | None = None

    def draw(self, time_seconds: float, rgb: Array) -> Array:
        """The picture, which has the size given at first, with the boxes of the nearest sampled frame."""
        row = int(self._lesson.frame_at(time_seconds))
        key = row, int(time_seconds)
        if self._drawn is None or self._drawn[0] != key:
            self._drawn = key, self._layer(row, time_seconds)
        picture = Image.new("RGB", self.size_wh)
        picture.paste(Image.fromarray(rgb))
        picture.paste(self._drawn[1], mask=self._drawn[1])
        return np.asarray(picture)

    def _layer(self, row: int, time_seconds: float) -> Image.Image:
        layer = Image.new("RGBA", self.size_wh)
        pen, line, top = ImageDraw.Draw(layer), self._line, self._picture_wh[1]
        table, frame = self._lesson.table, self._report.frames[row]
        boxes = table.boxes_of(row)
        zoom = np.tile(np.nan_to_num(self._picture_wh / table.sizes_wh[row], nan=1), 2)
        for name, xyxy in zip(boxes.names, boxes.xyxy * zoom, strict=True):
            pen.rectangle(xyxy.tolist(), outline=self._colours[name], width=2)
        pen.rectangle((0, top, *self.size_wh), _PANEL)
        words = [f"{frame.students} seen"]
        if frame.attention is not None:
            words.append(f"attention {frame.attention:.0f}, so far {self._so_far[row]:.0f}")
        if frame.time_seconds is not None:
            words.insert(0, clock(time_seconds))
        words.append("reviewed" if frame.reviewed else "a model's guess")
        pen.text((line / 2, top + 0.85 * line), "   ".join(words), "white", self._font, "lm")
        for name, (x, y) in self._places.items():
            pen.rectangle((x, y - line / 4, x + line / 2, y + line / 4), self._colours[name])
            pen.text((x + 0.75 * line, y), f"{name} {frame.classes.get(name, 0)}", "white", self._font, "lm")
        return layer


def _font(names: Collection[str], size: float) -> ImageFont.FreeTypeFont:
    """Pillow falls back on no second font, so one that has Chinese is taken wherever it may be needed."""
    families = style()["font.family"]
    wide = any(character >= "\u2e80" for name in names for character in name)
    return ImageFont.truetype(findfont(FontProperties(family=[families[-2] if wide else families[0]])), size)
