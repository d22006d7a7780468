"""Draw one student in one pose, as a cut-out to lay over the room."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import cv2
import numpy as np

from .canvas import (
    OVERSAMPLING,
    Array,
    Camera,
    Canvas,
    Paint,
    blur,
    rotation,
    shrink,
    texels,
    vector,
)
from .looks import WHITE, Looks, colour
from .poses import Pose

_UPPER_BODY, _OTHER = 1, 2
_REACH = np.array(list(product((-0.62, 0.62), (-0.66, 0.3), (0, 1.62))), np.float32)


@dataclass(frozen=True)
class Cutout:
    """A student, less what the furniture hides, with its corner in the picture."""

    left: int
    top: int
    rgba: Array
    """Premultiplied; alpha includes the shadow."""
    cover: Array
    """Two channels: the share of each pixel that the upper body covers, and that anything does."""

    def sheared(self, slope: float, pivot_row: float) -> "Cutout":
        """Lean what is above a row of the picture, which costs far less than drawing again."""
        grid: Array = np.indices(self.rgba.shape[:2], np.float32)
        rows, columns = grid
        columns += slope * np.maximum(pivot_row - self.top - rows, 0)
        rgba, cover = (cv2.remap(layer, columns, rows, cv2.INTER_LINEAR) for layer in (self.rgba, self.cover))
        return Cutout(self.left, self.top, rgba, cover)


def draw_student(camera: Camera, room_depth: Array, seat: Array, looks: Looks, pose: Pose) -> Cutout:
    """The student whose chair stands at `seat`."""
    reach = camera.project(seat + _REACH)[:, :2] / OVERSAMPLING
    left, top = np.clip(reach.min(axis=0), 0, camera.size).astype(int) * OVERSAMPLING
    right, bottom = np.clip(reach.max(axis=0), 0, camera.size).astype(int) * OVERSAMPLING
    canvas = Canvas(camera, room_depth[top:bottom, left:right], left, top)

    torso_turn = rotation(*pose.torso)
    hips = seat + vector(0, 0, 0.5)
    collar = hips + torso_turn @ vector(0, 0, 0.53 * looks.height)
    canvas.current_part = _UPPER_BODY
    _head(canvas, looks, pose, collar, torso_turn)
    _torso(canvas, looks, collar, torso_turn)
    for side, (elbow, wrist) in zip((-1, 1), seat + pose.arms, strict=True):
        shoulder = collar + torso_turn @ vector(0.152 * side * looks.breadth, 0, -0.078)
        canvas.limb(
            collar + torso_turn @ vector(0.05 * side, 0.015, -0.035),
            shoulder,
            (0.045, 0.052),
            looks.arm,
        )
        _arm(canvas, looks, shoulder, elbow, wrist)
    canvas.current_part = _OTHER
    _legs(canvas, seat)
    if pose.holds == "book":
        _book(canvas, looks, seat)
    elif pose.holds == "phone":
        _phone(canvas, seat)
    return _cut_out(canvas, float(np.linalg.norm(camera.jacobian(collar)[0])))


def _head(canvas: Canvas, looks: Looks, pose: Pose, collar: Array, torso_turn: Array) -> None:
    turn = rotation(*pose.head)
    nape = collar + torso_turn @ vector(0, -0.012, 0.045)
    centre = nape + turn @ vector(0, -0.022, 0.085)

    def blob(offset: tuple[float, ...], radii: tuple[float, ...], paint: Paint) -> None:
        canvas.ellipsoid(centre + turn @ vector(*offset), vector(*radii), turn, paint)

    blob((0, 0.008, 0.018), (0.092, 0.106, 0.113), looks.hair)
    blob((0, 0, 0), (0.081, 0.094, 0.117), partial(looks.face, eyes_open=pose.eyes_open))
    blob((0, -0.088, -0.014), (0.013, 0.018, 0.024), looks.skin)
    for side in (-1, 1):
        if looks.hairstyle in ("bob", "long"):
            drop = 0.15 if looks.hairstyle == "long" else 0.095
            blob((0.07 * side, 0.012, 0.055 - drop), (0.036, 0.07, drop), looks.locks)
        else:
            blob((0.083 * side, 0.004, -0.008), (0.011, 0.016, 0.027), looks.skin * 0.92)
    if looks.hairstyle == "long":
        blob((0, 0.06, -0.07), (0.09, 0.05, 0.15), looks.locks)
    elif looks.hairstyle == "ponytail":
        blob((0.02, 0.125, -0.03), (0.04, 0.04, 0.125), looks.locks)
    elif looks.hairstyle == "bun":
        blob((0, 0.085, 0.1), (0.046, 0.046, 0.042), looks.locks)
    canvas.limb(collar + torso_turn @ vector(0, -0.02, -0.012), nape, (0.048, 0.042), looks.skin * 0.86)


def _torso(canvas: Canvas, looks: Looks, collar: Array, turn: Array) -> None:
    chest = collar + turn @ vector(0, 0, -0.22)
    canvas.ellipsoid(chest, vector(0.185 * looks.breadth, 0.115, 0.225), turn, looks.torso)
    waist = collar + turn @ vector(0, 0.005, -0.36)
    canvas.ellipsoid(waist, vector(0.165 * looks.breadth, 0.105, 0.2), turn, looks.torso)
    if looks.cut == "collar":
        for side in (-1, 1):
            back = collar + turn @ vector(0.056 * side, 0, 0.008)
            tip = collar + turn @ vector(0.03 * side, -0.075, -0.05)
            canvas.limb(back, tip, (0.02, 0.017), WHITE)


def _arm(canvas: Canvas, looks: Looks, shoulder: Array, elbow: Array, wrist: Array) -> None:
    if looks.long_sleeves:
        canvas.limb(shoulder, elbow, (0.051, 0.044), looks.arm)
        canvas.limb(elbow, wrist + 0.16 * (elbow - wrist), (0.044, 0.034), looks.arm)
    else:
        canvas.limb(shoulder, (shoulder + elbow) / 2, (0.051, 0.049), looks.arm)
        canvas.limb((shoulder + elbow) / 2, elbow, (0.04, 0.037), looks.skin)
    canvas.limb(elbow, wrist, (0.037, 0.025), looks.skin)
    forward = (wrist - elbow) / np.linalg.norm(wrist - elbow)
    sideways = np.cross(forward, vector(0, -0.6, 0.8))
    sideways /= np.linalg.norm(sideways)
    knuckles = wrist + 0.05 * forward
    canvas.limb(wrist, knuckles, (0.025, 0.033), looks.skin)
    for spread in (-0.024, -0.008, 0.008, 0.024):
        root = knuckles + spread * sideways
        tip = root + (0.07 - 0.6 * abs(spread)) * forward + 0.2 * spread * sideways
        canvas.limb(root, tip, (0.011, 0.009), looks.skin)


def _legs(canvas: Canvas, seat: Array) -> None:
    trousers = colour("2c3447")
    for x in (-0.1, 0.1):
        knee, ankle = seat + vector(1.2 * x, -0.38, 0.5), seat + vector(x, -0.42, 0.08)
        canvas.limb(seat + vector(0.8 * x, 0, 0.52), knee, (0.085, 0.06), trousers)
        canvas.limb(knee, ankle, (0.058, 0.043), trousers)
        canvas.limb(ankle, ankle + vector(0, -0.13, -0.04), (0.042, 0.04), WHITE * 0.8)


def _book(canvas: Canvas, looks: Looks, seat: Array) -> None:
    cover = np.full((32, 24, 3), looks.book_cover, np.float32)
    cover[:5] = WHITE * 1.1
    cover[11:14, 6:19] = cover[17:19, 8:17] = WHITE
    cover[:, :1] *= 0.6
    spine, down = seat + vector(0, -0.53, 0.92), vector(0, 0.05, -0.18)
    for side in (-1, 1):
        canvas.panel(spine, vector(0.165 * side, 0.055, 0.01), down, partial(texels, cover))


def _phone(canvas: Canvas, seat: Array) -> None:
    back = np.full((32, 16, 3), 0.72, np.float32)
    back[1:-1, 1:-1] = colour("14161c")
    back[3:8, 3:7] = colour("9fd4ff")
    corner = seat + vector(-0.046, -0.5, 1.06)
    canvas.panel(corner, vector(0.092, 0, 0), vector(0, 0.02, -0.16), partial(texels, back))


def _cut_out(canvas: Canvas, pixels_per_metre: float) -> Cutout:
    x, y, width, height = np.array(cv2.boundingRect(canvas.part)) // OVERSAMPLING
    margin = int(0.06 * pixels_per_metre / OVERSAMPLING) + 2
    left, top = max(x - margin, 0), max(y - margin, 0)
    window = (
        slice(top * OVERSAMPLING, (y + height + margin) * OVERSAMPLING),
        slice(left * OVERSAMPLING, (x + width + margin) * OVERSAMPLING),
    )
    part, depth = canvas.part[window], canvas.depth[window]
    solid = (part > 0).astype(np.float32)
    # Whatever lies a little behind its neighbours is in their shade: under the chin, by an arm.
    spread = 0.025 * pixels_per_metre
    nearby = blur(solid, spread)
    behind = depth - blur(depth * solid, spread) / np.maximum(nearby, 1e-4)
    shade = 1 - 0.4 * np.clip(behind / 0.09, 0, 1)
    rgb = canvas.lit(window, 0.008 * pixels_per_metre) * (shade * solid)[..., None]
    shadow = 0.7 * nearby * np.clip(1 - np.abs(behind) / 0.4, 0, 1)
    rgba = blur(shrink(np.dstack([rgb, np.maximum(solid, shadow)])), 0.45)
    cover = shrink(np.dstack([(part == _UPPER_BODY).astype(np.float32), solid]))
    corner_x, corner_y = canvas.corner // OVERSAMPLING
    return Cutout(int(corner_x + left), int(corner_y + top), rgba, cover)
