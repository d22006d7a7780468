"""Large synthetic datasets for timing: 36 overlapping boxes a frame, on the sample's pictures."""

import io
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from curate.core.boxes import Boxes
from curate.core.home import shipped
from curate.formats.voc_writing import box_elements, new_file

CLASSES = ("normal", "read", "phone", "sleep", "abnormal")
SIZE = (1280, 720)
FRAMES_A_VIDEO = 100


def looped_video(path: Path, seconds: float) -> Path:
    """A sample lesson, repeated. Needs ffmpeg."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = shipped("sample_data") / "videos/lesson-a.mp4"
    loop = ["-stream_loop", "-1", "-i", source, "-t", str(seconds), "-c", "copy"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *loop, path], check=True)
    return path


def generated_dataset(root: Path, frames: int, *, pictures: bool = True) -> Path:
    """Frames are named `lessonV_N`. A finished folder is used again."""
    if (root / ".finished").exists():
        return root
    random = np.random.default_rng(0)
    row, column = np.divmod(np.arange(36), 9)
    seats = np.stack([640 + (column - 4) * (70 + 20 * row), 200 + 75 * row + 10 * row**2], axis=1)
    half = np.stack([30 + 12 * row, 42 + 16 * row], axis=1)
    jpegs = []
    for path in sorted((shipped("sample_data") / "labelled/JPEGImages").iterdir()):
        Image.open(path).save(buffer := io.BytesIO(), "JPEG", quality=50)
        jpegs.append(buffer.getvalue())
    for folder in ("Annotations", "ImageSets/Main", *["JPEGImages"] * pictures):
        (root / folder).mkdir(parents=True, exist_ok=True)
    ids = [f"lesson{n // FRAMES_A_VIDEO:03}_{n % FRAMES_A_VIDEO:03}" for n in range(frames)]
    for number, id in enumerate(ids):
        centres, sides = seats + random.normal(0, 8, (36, 2)), half * random.lognormal(0, 0.15, (36, 2))
        names = random.choice(CLASSES, 36, p=(0.5, 0.25, 0.12, 0.08, 0.05))
        boxes = Boxes.of(np.hstack([centres - sides, centres + sides]), names)
        (root / f"Annotations/{id}.xml").write_bytes(
            new_file(f"{id}.jpg", SIZE, box_elements(boxes, SIZE, 0))
        )
        if pictures:
            # A comment of random length makes each file unique, with lengths that vary as real frames' do.
            comment = random.bytes(random.integers(16, 8000))
            segment = b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment
            jpeg = jpegs[number % len(jpegs)]
            (root / f"JPEGImages/{id}.jpg").write_bytes(jpeg[:20] + segment + jpeg[20:])
    (root / "ImageSets/Main/train.txt").write_text("".join(f"{id}\n" for id in ids))
    (root / ".finished").touch()
    return root
