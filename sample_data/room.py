"""The empty classroom: walls, windows, a notice board, and a desk and chair at each seat."""

from functools import partial

import cv2
import numpy as np

from .canvas import OVERSAMPLING, Array, Camera, Canvas, Paint, blur, shrink, texels, vector
from .looks import WHITE, colour, noise

_HALF_WIDTH, _FRONT, _BACK, _HEIGHT = 4.2, 1.2, 8.5, 3.6
_DESK_HEIGHT = 0.73
_WALLS = ("ece6d6", "e4e8e4", "efe4d2")
_DADOS = ("9db8a4", "93aec4", "c9ae8a")
_PAPERS = ("f4f1e8", "f4f1e8", "f2dd8c", "b9d7ea", "f0bcbc", "c4e0b8")


def seating_plan(rng: np.random.Generator) -> Array:
    """28 places on the floor, from the front row to the back and left to right. Shape (28, 3)."""
    places = [
        (0.9 * (column - (count - 1) / 2), 3.75 + 1.3 * row, 0)
        for row, count in enumerate((6, 7, 8, 7))
        for column in range(count)
    ]
    return np.asarray(places + rng.uniform(-1, 1, (28, 3)) * (0.04, 0.06, 0), np.float32)


def draw_room(camera: Camera, seats: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The picture of the room, and the depth of each of its oversampled pixels."""
    width, height = (side * OVERSAMPLING for side in camera.size)
    canvas = Canvas(camera, np.full((height, width), 99, np.float32))
    wood = colour("d8b583") * (1 + 0.035 * noise(rng, (3, 24), (64, 64)))
    chair = colour(rng.choice(("3f6fa0", "4f8a78", "b8683c")))
    for seat in seats:
        _furniture(canvas, seat, partial(texels, wood), chair, rng)

    scheme = int(rng.integers(len(_WALLS)))
    canvas.colour[canvas.part == 0] = WHITE  # The ceiling, which only tall pictures show.
    across, along = vector(2 * _HALF_WIDTH, 0, 0), vector(0, _BACK - _FRONT, 0)
    down = vector(0, 0, -_HEIGHT)
    back_wall = _wall(rng, scheme, 2 * _HALF_WIDTH)
    _decorate(back_wall, rng)
    canvas.panel(vector(-_HALF_WIDTH, _BACK, _HEIGHT), across, down, partial(texels, back_wall))
    for side, brightness in ((-1, 1.9), (1, 1.05)):
        wall = _wall(rng, scheme, _BACK - _FRONT)
        _add_windows(wall, rng)
        corner = vector(side * _HALF_WIDTH, _FRONT, _HEIGHT)
        canvas.panel(corner, along, down, partial(texels, wall * brightness))
    floor = partial(texels, _floor(rng, seats))
    canvas.panel(vector(-_HALF_WIDTH, _FRONT, 0), across, along, floor)
    return blur(shrink(canvas.lit((slice(None), slice(None)), 0.5)), 0.5), canvas.depth


def _furniture(canvas: Canvas, seat: Array, wood: Paint, chair: Array, rng: np.random.Generator) -> None:
    steel = colour("8b9097")
    corner = seat + vector(-0.37, -0.64, _DESK_HEIGHT)
    wide, deep, up = vector(0.74, 0, 0), vector(0, 0.47, 0), vector(0, 0, 1)
    canvas.panel(corner, wide, deep, wood)
    canvas.panel(corner, wide, -0.028 * up, colour("94703f"))
    inset = corner + vector(0.025, 0.025, -0.02)
    canvas.panel(inset, 0.93 * wide, -0.25 * up, colour("9a9fa3"))
    for x in (0, 0.93):
        canvas.panel(inset + x * wide, 0.9 * deep, -0.17 * up, colour("8b9094"))
        for y in (0, 0.9):
            top = inset + x * wide + y * deep - 0.02 * up
            canvas.limb(top, top * vector(1, 1, 0), (0.015, 0.015), steel)
    canvas.panel(seat + vector(-0.2, 0.2, 0.86), 0.54 * wide, -0.22 * up, chair)
    canvas.panel(seat + vector(-0.2, -0.2, 0.43), 0.54 * wide, 0.85 * deep, chair)
    for x in (-0.19, 0.19):
        canvas.limb(seat + vector(x, 0.22, 0.8), seat + vector(x, 0.22, 0), (0.012, 0.012), steel)
    if rng.random() < 0.7:
        skew = rng.uniform(-0.04, 0.04)
        paper = corner + vector(rng.choice((0.04, 0.53)), 0.04, 0.004)
        canvas.panel(paper, vector(0.16, skew, 0), vector(-skew, 0.2, 0), colour(rng.choice(_PAPERS)))


def _wall(rng: np.random.Generator, scheme: int, metres: float) -> Array:
    """A texture of one pixel a centimetre, as are the floor's."""
    size = round(100 * metres), round(100 * _HEIGHT)
    wall = np.full((size[1], size[0], 3), colour(_WALLS[scheme]), np.float32)
    wall[-105:] = colour(_DADOS[scheme])
    wall[-108:-104] = WHITE
    wall[-10:] = colour("6b5a48")
    to_corner = np.minimum(np.arange(size[0]), np.arange(size[0])[::-1])[None, :, None]
    wall *= (1 + 0.012 * noise(rng, (8, 4), size)) * (1 - 0.14 * np.exp(-to_corner / 45))
    return wall


def _framed(wall: Array, left: int, top: int, picture: Array, frame: Array) -> None:
    height, width = picture.shape[:2]
    wall[top - 2 : top + height + 7, left - 2 : left + width + 6] *= 0.82
    wall[top - 4 : top + height + 4, left - 4 : left + width + 4] = frame
    wall[top : top + height, left : left + width] = picture


def _decorate(wall: Array, rng: np.random.Generator) -> None:
    board = colour("35594a") * (1 + 0.04 * noise(rng, (9, 4), (300, 110)))
    chalk = np.zeros(board.shape[:2], np.uint8)
    cv2.polylines(chalk, [np.array([[25, 88], [105, 88], [105, 28]])], True, (255,), 1, cv2.LINE_AA)
    for line, text in enumerate(("A = b h / 2", "3x + 5 = 20", "x = 5")):
        cv2.putText(
            chalk,
            text,
            (150, 32 + 27 * line),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.5,
            (255,),
            1,
            cv2.LINE_AA,
        )
    board += chalk[..., None] / 255 * (WHITE - board)
    _framed(wall, 270, 125, board, colour("a98352"))

    cork = colour("b98f5f") * (1 + 0.04 * noise(rng, (60, 40), (170, 100)))
    for index in range(10):
        left, top = 7 + 32 * (index % 5), 6 + 46 * (index // 5) + int(rng.integers(6))
        cork[top : top + 36, left : left + 26] = colour(rng.choice(_PAPERS))
        cork[top + 7 : top + 31 : 5, left + 4 : left + 22] *= 0.72
    _framed(wall, 55, 130, cork, colour("7d5a36"))

    shelves = np.full((170, 130, 3), colour("4a3524"), np.float32)
    for base in (38, 80, 122, 164):
        shelves[base : base + 4] = colour("b68d5a")
        for left in range(2, int(rng.integers(85, 125)), 6):
            spine = vector(*rng.uniform(0.25, 0.75, 3))
            shelves[base - int(rng.integers(22, 33)) : base, left : left + 5] = spine
    _framed(wall, 645, 182, shelves, colour("b68d5a"))

    dark = colour("2b2b2e").tolist()
    cv2.circle(wall, (710, 145), 19, dark, -1)
    cv2.circle(wall, (710, 145), 16, (1.0, 1.0, 1.0), -1)
    cv2.polylines(wall, [np.array([[702, 139], [710, 145], [720, 136]])], False, dark, 2)
    wall[:] = blur(wall, 0.6)


def _add_windows(wall: Array, rng: np.random.Generator) -> None:
    for left in (100, 310, 520):
        height = np.linspace(-1, 1, 150, dtype=np.float32)[:, None, None]
        trees = np.clip(4 * height + 1.2 * noise(rng, (8, 8), (150, 150)), 0, 1)
        view = colour("dcecfb") * 1.1 + trees * (colour("9dbd88") - colour("dcecfb"))
        view[:, 73:77] = view[45:49] = WHITE * 0.9
        _framed(wall, left, 95, view, WHITE)
        pleats = 1 + 0.1 * np.sin(np.arange(28) * 0.9)[None, :, None]
        wall[85:262, left + 146 : left + 174] = colour("7f9db8") * pleats


def _floor(rng: np.random.Generator, seats: Array) -> Array:
    size = round(200 * _HALF_WIDTH), round(100 * (_BACK - _FRONT))
    floor = colour("b9b2a4") * (1 + 0.02 * noise(rng, (30, 24), size))
    floor[::60] *= 0.85
    floor[:, ::60] *= 0.85
    shadows = np.zeros(size[::-1], np.float32)
    for x, y, _ in (100 * (seats + vector(_HALF_WIDTH, -_FRONT, 0))).astype(int):
        shadows[max(y - 60, 0) : y + 30, x - 30 : x + 42] = 1
    return np.asarray(blur(floor, 0.7) * (1 - 0.42 * blur(shadows, 10))[..., None])
