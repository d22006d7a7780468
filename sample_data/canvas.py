"""A pinhole camera and a depth-buffered canvas that draws ellipsoids, limbs and flat panels.

World coordinates are metres: x to the right, y from the front of the room to the back, z up.
Colours are RGB from 0 to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Window = tuple[slice, slice]
Paint = Array | Callable[[Array], Array]
"""One colour, or a function from N surface coordinates to N colours. NaN leaves a hole."""

OVERSAMPLING = 2
_TO_LIGHT = np.array([-0.48, -0.56, 0.675], np.float32)


def vector(*values: float) -> Array:
    """A point, a direction or a colour."""
    return np.array(values, np.float32)


def rotation(yaw: float = 0, pitch: float = 0, roll: float = 0) -> Array:
    """Turn by degrees about z (yaw), x (pitch, which bows what faces -y) and y (roll)."""
    about_z, about_x, about_y = (
        cv2.Rodrigues(np.radians(axis, dtype=np.float64))[0]
        for axis in ((0, 0, yaw), (pitch, 0, 0), (0, roll, 0))
    )
    return np.asarray(about_z @ about_x @ about_y, np.float32)


def blur(image: Array, sigma: float) -> Array:
    """Gaussian blur, with sigma in pixels."""
    return cv2.GaussianBlur(image, (0, 0), sigma)


def shrink(image: Array) -> Array:
    """From the canvas's oversampled pixels to the picture's."""
    return cv2.resize(image, None, fx=1 / OVERSAMPLING, fy=1 / OVERSAMPLING, interpolation=cv2.INTER_AREA)


def texels(texture: Array, uv: Array) -> Array:
    """Look up N coordinates from 0 to 1, shape (N, 2), in a texture."""
    height, width = texture.shape[:2]
    columns = np.clip(uv[:, 0] * width, 0, width - 1).astype(np.intp)
    rows = np.clip(uv[:, 1] * height, 0, height - 1).astype(np.intp)
    return np.asarray(texture[rows, columns])


@dataclass(frozen=True)
class Camera:
    """Looks along +y, turned by `yaw` and tilted down by `pitch`, both in degrees."""

    position: Array
    yaw: float
    pitch: float
    focal_widths: float
    size: tuple[int, int]

    @cached_property
    def axes(self) -> Array:
        """Rows: the world directions of picture right, picture down and depth."""
        level = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)
        return level @ rotation(self.yaw, -self.pitch).T

    @cached_property
    def matrix(self) -> Array:
        """From a world offset to homogeneous canvas pixels."""
        width, height = (side * OVERSAMPLING for side in self.size)
        focal = self.focal_widths * width
        lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]], np.float32)
        return np.asarray(lens @ self.axes)

    def project(self, points: ArrayLike) -> Array:
        """World points (..., 3) as canvas column, canvas row and depth in metres."""
        projected: Array = (np.asarray(points, np.float32) - self.position) @ self.matrix.T
        projected[..., :2] /= np.maximum(projected[..., 2:], 0.05)
        return projected

    def jacobian(self, point: Array) -> Array:
        """How `project` changes with a small step from a point. Shape (3, 3)."""
        column, row, depth = self.project(point)
        across = (self.matrix[:2] - np.outer((column, row), self.matrix[2])) / depth
        return np.vstack([across, self.matrix[2]])


class Canvas:
    """A rectangle of the oversampled picture. What is drawn shows where it is nearest."""

    def __init__(self, camera: Camera, depth: Array, left: int = 0, top: int = 0) -> None:
        self.camera = camera
        self.corner = np.array([left, top])
        self.depth = depth.copy()
        self.colour = np.zeros((*depth.shape, 3), np.float32)
        self.normal = np.zeros((*depth.shape, 3), np.float32)
        self.part = np.zeros(depth.shape, np.uint8)
        self.current_part = 1
        """Written into `part` by each shape, so that a caller can tell its shapes apart."""

    def ellipsoid(self, centre: Array, radii: Array, turn: Array, paint: Paint) -> None:
        """`paint` receives points on the unit sphere, in the ellipsoid's own axes."""
        middle = self.camera.project(centre)
        to_pixels = self.camera.jacobian(centre) @ (turn * radii)
        reach = np.linalg.norm(to_pixels[:2], axis=1)
        window, x, y = self._grid(middle[:2] - reach, middle[:2] + reach)
        right, down, ray = np.linalg.inv(to_pixels).T
        start = (x - middle[0])[..., None] * right + (y - middle[1])[..., None] * down
        along = start @ ray
        discriminant = along**2 - (ray @ ray) * (np.einsum("ijk,ijk->ij", start, start) - 1)
        step = (-along - np.sqrt(np.maximum(discriminant, 0))) / (ray @ ray)
        depth = middle[2] + step
        hit = (discriminant > 0) & (depth < self.depth[window])
        surface = start[hit] + step[hit, None] * ray
        normal = (surface / radii) @ turn.T
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        self._write(window, hit, depth, normal, paint, surface)

    def limb(self, start: Array, end: Array, radii: tuple[float, float], paint: Paint) -> None:
        """A tapering rod with round ends. `paint` receives (across, along), each 0 to 1."""
        first, last = self.camera.project([start, end])
        pixels_per_metre = np.linalg.norm(self.camera.jacobian(start)[0])
        reach = max(radii) * pixels_per_metre
        window, x, y = self._grid(np.minimum(first, last)[:2] - reach, np.maximum(first, last)[:2] + reach)
        run, fall, recede = last - first
        x, y = x - first[0], y - first[1]
        along = np.clip((x * run + y * fall) / (run**2 + fall**2 + 1e-6), 0, 1)
        radius = radii[0] + (radii[1] - radii[0]) * along
        right = (x - along * run) / (radius * pixels_per_metre)
        down = (y - along * fall) / (radius * pixels_per_metre)
        bulge = np.sqrt(np.maximum(1 - right**2 - down**2, 0))
        depth = first[2] + along * recede - bulge * radius
        hit = (bulge > 0) & (depth < self.depth[window])
        normal = np.stack([right[hit], down[hit], -bulge[hit]], axis=1) @ self.camera.axes
        surface = np.stack([(right[hit] + 1) / 2, along[hit]], axis=1)
        self._write(window, hit, depth, normal, paint, surface)

    def panel(self, corner: Array, across: Array, down: Array, paint: Paint) -> None:
        """A parallelogram with two edges from `corner`. `paint` receives their shares, 0 to 1."""
        outline = self.camera.project([corner, corner + across, corner + down, corner + across + down])
        window, x, y = self._grid(outline[:, :2].min(axis=0), outline[:, :2].max(axis=0))
        offset = corner - self.camera.position
        normal = np.cross(across, down)
        facing = normal @ offset
        if abs(facing) < 1e-7:  # Seen edge on, it covers nothing and its matrix has no inverse.
            return
        to_panel = np.linalg.inv(self.camera.matrix @ np.stack([across, down, offset], axis=1))
        u, v, nearness = (a * x + b * y + c for a, b, c in to_panel)
        depth = 1 / np.maximum(nearness, 1e-6)
        u, v = u * depth, v * depth
        hit = (u >= 0) & (u <= 1) & (v >= 0) & (v <= 1) & (depth < self.depth[window])
        normal *= -np.sign(facing) / np.linalg.norm(normal)
        surface = np.stack([u[hit], v[hit]], axis=1)
        self._write(window, hit, depth, normal, paint, surface)

    def lit(self, window: Window, softness: float) -> Array:
        """Shaded colours of a window. Creases are rounded over `softness` canvas pixels."""
        normal = blur(self.normal[window], softness)
        light = 0.66 + 0.44 * (normal @ _TO_LIGHT) - 0.12 * normal[..., 1]
        return np.asarray(self.colour[window] * light[..., None])

    def _grid(self, low: Array, high: Array) -> tuple[Window, Array, Array]:
        height, width = self.depth.shape
        left, top = np.clip(np.floor(low) - self.corner, 0, (width, height)).astype(int)
        right, bottom = np.clip(np.ceil(high) - self.corner, 0, (width, height)).astype(int)
        x = np.arange(left, right, dtype=np.float32) + float(self.corner[0] + 0.5)
        y = np.arange(top, bottom, dtype=np.float32) + float(self.corner[1] + 0.5)
        return (slice(top, bottom), slice(left, right)), x[None, :], y[:, None]

    def _write(
        self, window: Window, hit: Array, depth: Array, normal: Array, paint: Paint, surface: Array
    ) -> None:
        colour = paint(surface) if callable(paint) else paint
        if colour.ndim == 2 and not (solid := ~np.isnan(colour[:, 0])).all():
            hit[hit] = solid
            colour, normal = colour[solid], normal[solid]
        self.depth[window][hit] = depth[hit]
        self.colour[window][hit] = colour
        self.normal[window][hit] = normal
        self.part[window][hit] = self.current_part
