"""The files that the App may fetch: the pictures and videos under review, and nothing else."""

import io
from contextlib import suppress
from pathlib import Path

from PIL import Image
from starlette.responses import FileResponse, PlainTextResponse, Response

from curate.core.errors import CurateError
from curate.core.images import read_header, read_image
from curate.dataset import Dataset
from curate.dataset.layout import suffix_of

_SHOWN_AS_THEY_ARE = (".jpg", ".jpeg", ".png", ".bmp")


def media_name(dataset: Dataset, frame_id: str) -> str:
    """What the App calls a frame's picture. A kind that it or the browser may not know becomes a JPEG."""
    path = f"{dataset.root}/{dataset.frames[frame_id].image}"
    return path if suffix_of(path) in _SHOWN_AS_THEY_ARE else f"{path}.shown.jpg"


def serve_video(path: Path) -> Response:
    with suppress(OSError), path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":  # A link named like a clip may lead to any file.
            return FileResponse(path)
    return PlainTextResponse("It is missing, or no MP4.", 404)


def serve_picture(path: Path) -> Response:
    try:
        read_header(path)  # A link named like a picture may lead to any file.
        if path.suffix.lower() in _SHOWN_AS_THEY_ARE:
            return FileResponse(path)
        Image.fromarray(read_image(path)).save(jpeg := io.BytesIO(), "JPEG", quality=95)
    except CurateError as error:
        return PlainTextResponse(error.message, 404)
    return Response(jpeg.getvalue(), media_type="image/jpeg")
