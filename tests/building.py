"""Small datasets for tests, written without any of the product's code."""

import os
import zlib
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pytest
from PIL import Image


def voc_xml(boxes, size=(100, 80), filename="a.jpg"):
    """labelImg's layout. A box is (name, xmin, ymin, xmax, ymax); the first starts on line 8."""
    objects = "".join(
        f"\t<object>\n\t\t<name>{escape(name)}</name>\n\t\t<pose>Unspecified</pose>\n"
        "\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>\n\t\t<bndbox>\n"
        f"\t\t\t<xmin>{xmin}</xmin>\n\t\t\t<ymin>{ymin}</ymin>\n"
        f"\t\t\t<xmax>{xmax}</xmax>\n\t\t\t<ymax>{ymax}</ymax>\n\t\t</bndbox>\n\t</object>\n"
        for name, xmin, ymin, xmax, ymax in boxes
    )
    return (
        f"<annotation>\n\t<filename>{escape(filename)}</filename>\n\t<size>\n\t\t<width>{size[0]}</width>\n"
        f"\t\t<height>{size[1]}</height>\n\t\t<depth>3</depth>\n\t</size>\n{objects}</annotation>\n"
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_picture(path, size=(100, 80), **options):
    """Noise that differs from path to path."""
    seed = zlib.crc32("/".join(path.parts[-3:]).encode())
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def make_dataset(root, frames, size=(100, 80), images="JPEGImages", annotations="Annotations"):
    """`frames` maps each id to its boxes, or to None for a frame without annotation."""
    for id, boxes in frames.items():
        picture = write_picture(root / images / f"{id}.jpg", size)
        if boxes is not None:
            write(root / annotations / f"{id}.xml", voc_xml(boxes, size, picture.name))
    return root


def snapshot(root: Path, *, hidden=False):
    """Every file's bytes by relative path; `.curate/` only if `hidden`."""
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes() for name, path in files.items() if hidden or not name.startswith(".curate/")
    }


def skip_outside_ci(reason):
    """For what a user's machine may lack, but CI installs."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
