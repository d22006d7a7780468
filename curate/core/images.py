"""Reading pictures. Boxes refer to the upright picture, as labelImg, OpenCV and browsers show it."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.core import limits
from curate.core.errors import CurateError
from curate.core.files import read_bytes
from curate.core.geometry import Array

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"})
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_ORIENTATION_TAG = 0x0112
_REMEDY = "copy the picture again from its source, or remove it"


class ImageHeader(NamedTuple):
    """The upright size, and the EXIF orientation (1 to 8) that turns the stored pixels upright."""

    width: int
    height: int
    orientation: int = 1


def read_header(path: str | Path) -> ImageHeader:
    """Read the size without decoding. Raises CurateError if the file is no picture or too large."""
    from PIL import Image

    too_large = CurateError(
        f"the picture has over {limits.IMAGE_PIXELS:,} pixels", "shrink or remove it", path
    )
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            width, height = image.size
            # Pillow decodes a whole PNG to look for late EXIF data, and turns a TIFF's size by itself.
            orientation = image.getexif().get(_ORIENTATION_TAG, 1) if "exif" in image.info else 1
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or "it is no JPEG, PNG, BMP, WebP or TIFF picture"
        raise CurateError(f"cannot read it: {reason}", _REMEDY, path) from None
    if width * height > limits.IMAGE_PIXELS:
        raise too_large
    if orientation in (5, 6, 7, 8):
        return ImageHeader(height, width, orientation)
    return ImageHeader(width, height, orientation if orientation in (2, 3, 4) else 1)


def read_image(path: str | Path) -> Array:
    """The upright picture as (H, W, 3) uint8 RGB. Raises CurateError if it cannot be decoded."""
    import cv2

    read_header(path)
    data = np.frombuffer(read_bytes(path, limits.IMAGE_BYTES), np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise CurateError("the picture is damaged or cut short", _REMEDY, path)
    return image
