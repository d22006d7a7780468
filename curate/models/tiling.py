"""Where in a frame the stock detector looks, and how closely.

DETR sees people best at about 100 pixels, and shares its 100 queries between them and the furniture, so
it rarely finds more than 35 at once. A quick glance at the whole frame shows where people are and how
large. Then tiles cover only those places, each scaled to its people. A crowd gets a second, finer round.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from curate.core.geometry import Array, areas, centres, clip, sizes
from curate.models.merging import LIKELY_SCORE, View, merge_views

Look = Callable[[Array], tuple[Array, Array]]
"""An RGB image to its boxes, `xyxy` as shares of the image, and their scores."""


class _Round(NamedTuple):
    person_pixels: float
    """The side of the square with a typical box's area, as the network is to see it."""
    tile_pixels: float
    tile_people: int
    margin: float
    """Around the people found so far, in such sides. It holds their neighbours that were missed."""


_GLANCE_PIXELS = 200_000
_EMPTY_ROOM_PIXELS = 700_000
_CLOSER = _Round(person_pixels=100, tile_pixels=370_000, tile_people=22, margin=0.6)
_CROWD = _Round(person_pixels=120, tile_pixels=250_000, tile_people=9, margin=1)
_CROWD_PEOPLE = 38
_MOST_SPLITS = 5
_MOST_ZOOM = 4
_TILE_SIDE = 320  # below this the network lacks context
_STRIDE = 32


def find_people(image: Array, look: Look) -> tuple[Array, Array]:
    """Boxes in frame pixels and their scores, best first."""
    frame_wh = np.array(image.shape[1::-1])
    frame = np.array([0, 0, *frame_wh])
    glance = _view(image, look, frame, _GLANCE_PIXELS)
    people = _typical_people(glance.xyxy, glance.scores)
    if not len(people):  # or too small for a glance
        glance = _view(image, look, frame, _EMPTY_ROOM_PIXELS)
        people = _typical_people(glance.xyxy, glance.scores)
    views = [glance]
    if len(people) > _CLOSER.tile_people or (
        len(people) and _side(people) * glance.zoom < _CLOSER.person_pixels
    ):
        views += [_view(image, look, *tile) for tile in _plan_tiles(people, frame_wh, _CLOSER)]
    xyxy, scores = merge_views(views, frame_wh)
    people = _typical_people(xyxy, scores)
    if len(people) < _CROWD_PEOPLE:
        return xyxy, scores
    views += [_view(image, look, *tile) for tile in _plan_tiles(people, frame_wh, _CROWD)]
    return merge_views(views, frame_wh)


def _side(xyxy: Array) -> float:
    return float(np.median(np.sqrt(areas(xyxy))))


def _typical_people(xyxy: Array, scores: Array) -> Array:
    """The likely boxes, less those far larger than the rest: a whole crowd, or someone beside the camera."""
    likely = xyxy[(scores > LIKELY_SCORE) & (areas(xyxy) > 0)]
    return likely[areas(likely) < 8 * _side(likely) ** 2] if len(likely) else likely


def _plan_tiles(people: Array, frame_wh: Array, aim: _Round, splits: int = 0) -> list[tuple[Array, float]]:
    """Windows that hold the people, each with the pixels to give it. A group too large for one is halved."""
    side = _side(people)
    zoom = min(aim.person_pixels / side, _MOST_ZOOM)
    margin = aim.margin * side
    window = np.concatenate([people[:, :2].min(axis=0) - margin, people[:, 2:].max(axis=0) + margin])
    lacking = np.maximum(_TILE_SIDE / zoom - sizes(window), 0) / 2
    window = clip(window + np.concatenate([-lacking, lacking]), frame_wh).round().astype(int)
    pixels = float(areas(window)) * zoom**2
    middles = centres(people)
    # Rows differ in size, so a cut between rows is favoured over a cut across them.
    places = middles[:, np.argmax(np.ptp(middles, axis=0) * [1, 1.5])]
    first = places <= (places.min() + places.max()) / 2
    fits = len(people) <= aim.tile_people and pixels <= 2 * aim.tile_pixels
    if fits or splits == _MOST_SPLITS or first.all():
        return [(window, min(pixels, aim.tile_pixels))]
    return [tile for half in (first, ~first) for tile in _plan_tiles(people[half], frame_wh, aim, splits + 1)]


def _view(image: Array, look: Look, window: Array, pixels: float) -> View:
    left, top, right, bottom = window
    zoom = float(np.sqrt(pixels / areas(window)))
    # Whole cells of the network's grid: it pays for a part of one in full, and compiles anew for each size.
    size = np.clip(np.round(sizes(window) * zoom / _STRIDE), 1, 64).astype(int) * _STRIDE
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    shares, scores = look(
        cv2.resize(image[top:bottom, left:right], size.tolist(), interpolation=interpolation)
    )
    return View(window, zoom, shares * np.tile(sizes(window), 2) + np.tile(window[:2], 2), scores)
