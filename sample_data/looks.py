"""What a made-up student looks like: build, face, hair, clothes and belongings."""

from dataclasses import dataclass

import cv2
import numpy as np

from .canvas import Array, blur, texels, vector

_SKINS = ("f1c9ae", "eab996", "e2b08a", "d49e78", "bd8560", "9c6747", "7a4e36")
_HAIRS = ("1d1816", "1d1816", "2a1f1a", "3a281d", "543623", "7a4526", "a9834d")
_SHIRTS = (
    *("2f4a7c", "a83a3a", "e9e7e2", "3f7358", "d9a93f", "6f93bd", "4b4d55"),
    *("c9788c", "e9e7e2", "22304d", "8c9096", "d1703c", "6b4f86", "3b8c96"),
)
_COVERS = ("c9372c", "2563b0", "2e8b57", "e0a020", "7b3fa0")
_HAIRSTYLES = ("short", "short", "short", "fringe", "bob", "long", "long", "ponytail", "bun")
_CUTS = ("plain", "striped", "collar", "collar", "jacket", "jacket", "band")
WHITE = vector(0.93, 0.93, 0.91)


def colour(code: str) -> Array:
    """RGB from six hexadecimal digits."""
    return vector(*bytes.fromhex(code)) / 255


def noise(rng: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> Array:
    """Smooth noise near 0 with a spread near 1. Both arguments are (width, height)."""
    coarse = rng.standard_normal(cells[::-1], np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)[..., None]


@dataclass(frozen=True)
class Looks:
    """Colours and textures of one student. The methods are paints for `Canvas` shapes."""

    height: float
    breadth: float
    skin: Array
    faces: tuple[Array, Array]
    """Eyes open, eyes lowered."""
    hairstyle: str
    strands: Array
    parting: float
    cut: str
    shirt: Array
    sleeve: Array
    long_sleeves: bool
    book_cover: Array

    def face(self, surface: Array, *, eyes_open: bool) -> Array:
        """Features on the front half of the head."""
        front = texels(self.faces[0 if eyes_open else 1], _front_view(surface))
        return np.where(surface[:, 1:2] < 0, front, self.skin * 0.9)

    def hair(self, surface: Array) -> Array:
        """Strands, with a hole for the face."""
        x, y, z = surface.T
        bearing = np.arctan2(x, -y)
        forehead = 0.14 if self.hairstyle in ("fringe", "bob") else 0.4
        side = -1.0 if self.hairstyle in ("bob", "long") else -0.25
        hairline = np.interp(
            np.abs(bearing - self.parting),
            (0, 0.6, 0.95, 1.25, 2.2),
            (forehead + 0.05, forehead - 0.06, 0.02, side, -0.95),
        )
        shade = self.locks(surface)
        return np.where((z > hairline + 0.025 * np.sin(bearing * 17))[:, None], shade, np.nan)

    def locks(self, surface: Array) -> Array:
        """Strands all over."""
        x, y, z = surface.T
        bearing = np.arctan2(x, 0.35 * z - y) / (2 * np.pi) + 0.5
        return texels(self.strands, np.stack([bearing, (1 - z) / 2], axis=1))

    def torso(self, surface: Array) -> Array:
        """The shirt, whose back repeats the edge of its front."""
        uv = _front_view(surface)
        uv[surface[:, 1] > 0, 0] *= 0.3
        return texels(self.shirt, uv)

    def arm(self, surface: Array) -> Array:
        """Creased cloth."""
        return texels(self.sleeve, surface)


def random_looks(rng: np.random.Generator) -> Looks:
    """A student who resembles nobody in particular."""
    tone = int(rng.integers(len(_SKINS)))
    skin = colour(_SKINS[tone])
    hair = colour(rng.choice(_HAIRS if tone < 3 else _HAIRS[:4]))
    cloth = colour(rng.choice(_SHIRTS)) * float(rng.uniform(0.9, 1.05))
    cut = str(rng.choice(_CUTS))
    glasses = bool(rng.random() < 0.25)
    sheen = np.exp(-(((np.linspace(0, 1, 64, dtype=np.float32) - 0.14) / 0.09) ** 2))
    strands = noise(rng, (70, 5), (256, 64))
    return Looks(
        height=rng.uniform(0.94, 1.07),
        breadth=rng.uniform(0.92, 1.1),
        skin=skin,
        faces=(
            _face(skin, hair, glasses=glasses, eyes_open=True),
            _face(skin, hair, glasses=glasses, eyes_open=False),
        ),
        hairstyle=str(rng.choice(_HAIRSTYLES)),
        strands=hair * (1 + 0.2 * strands) + 0.05 * sheen[:, None, None] * (1 + 0.6 * strands),
        parting=rng.uniform(-0.2, 0.2),
        cut=cut,
        shirt=_shirt(rng, cloth, cut),
        sleeve=cloth * (1 + 0.08 * noise(rng, (3, 10), (32, 64))),
        long_sleeves=cut == "jacket" or bool(rng.random() < 0.55),
        book_cover=colour(rng.choice(_COVERS)),
    )


def _front_view(surface: Array) -> Array:
    return np.asarray((1 + surface[:, ::2] * vector(1, -1)) / 2)


def _dab(texture: Array, centre: tuple[int, int], radii: tuple[int, int], tint: Array, soft: float) -> None:
    mask = np.zeros(texture.shape[:2], np.float32)
    cv2.ellipse(mask, centre, radii, 0, 0, 360, (1.0,), -1)
    texture += blur(mask, soft)[..., None] * (tint - texture)


def _face(skin: Array, hair: Array, *, glasses: bool, eyes_open: bool) -> Array:
    face = np.full((128, 128, 3), skin, np.float32)
    dark = vector(0.1, 0.07, 0.06)
    for side in (-1, 1):
        x = 64 + 25 * side
        _dab(face, (x + 7 * side, 80), (12, 8), skin * vector(1, 0.9, 0.89), 6)
        _dab(face, (x, 58), (15, 7), skin * vector(0.78, 0.73, 0.72), 4)
        _dab(face, (x + side, 49), (14, 2), hair * 0.7 + skin * 0.12, 1.3)
        _dab(face, (x, 59 if eyes_open else 61), (12, 3 if eyes_open else 1), dark, 1.1)
        if eyes_open:
            _dab(face, (x, 61), (10, 2), WHITE * 0.6 + skin * 0.3, 0.8)
            _dab(face, (x, 60), (5, 3), dark, 0.8)
        if glasses:
            cv2.ellipse(face, (x, 61), (19, 10), 0, 0, 360, dark.tolist(), 2)
            cv2.line(face, (64, 58), (64 + 6 * side, 59), dark.tolist(), 2)
            cv2.line(face, (x + 19 * side, 58), (64 + 64 * side, 55), dark.tolist(), 2)
    _dab(face, (64, 83), (11, 2), skin * vector(0.66, 0.58, 0.56), 2)
    _dab(face, (64, 96), (17, 4), skin * vector(0.86, 0.62, 0.64), 1.6)
    cv2.ellipse(face, (64, 89), (21, 7), 0, 25, 155, (skin * vector(0.55, 0.36, 0.36)).tolist(), 2)
    return blur(face, 0.8)


def _shirt(rng: np.random.Generator, cloth: Array, cut: str) -> Array:
    shirt = np.full((128, 128, 3), cloth, np.float32)
    contrast = WHITE if cloth.mean() < 0.7 else colour("2b3a5c")
    if cut == "striped":
        shirt[np.arange(128) % 12 < 4] = (cloth + 2 * contrast) / 3
    elif cut == "band":
        shirt[36:50] = contrast
    elif cut == "jacket":
        shirt[:, 47:81] = cloth * 0.55
        shirt[:, 51:77] = contrast
    elif cut == "collar":
        shirt[:, 62:66] = cloth * 0.7
        shirt[30:37, 86:98] = contrast
    folds = noise(rng, (11, 4), (128, 128)) + 0.6 * noise(rng, (6, 12), (128, 128))
    return np.asarray(blur(shirt, 0.9) * (1 + 0.06 * folds))
