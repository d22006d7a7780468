"""A model's boxes for one frame, stored as Pascal VOC with scores."""

from dataclasses import dataclass, field
from pathlib import Path

from curate.core.boxes import Boxes
from curate.core.files import check_version
from curate.formats import voc
from curate.formats.voc_writing import box_elements, new_file

VERSION = 1
_EXTRAS = ("unclassified", *voc.SCORES)


@dataclass(frozen=True)
class Prediction:
    model: str
    """The id of the model; "" in a file from another tool."""
    size_wh: tuple[float, float]
    boxes: Boxes
    """The boxes offered for review: the file's `<object>`s."""
    candidates: Boxes = field(default_factory=Boxes.of)
    """Lower-scored boxes, which mAP needs: the file's `<candidate>`s."""


def encode_prediction(prediction: Prediction, image_name: str, dialect: voc.Dialect) -> bytes:
    body = "".join(
        box_elements(boxes, prediction.size_wh, dialect.pixel_origin, tag)
        for tag, boxes in (("object", prediction.boxes), ("candidate", prediction.candidates))
    )
    return new_file(
        image_name, prediction.size_wh, body, {"curate_version": VERSION, "model": prediction.model}
    )


def decode_prediction(data: bytes, file: Path, dialect: voc.Dialect) -> Prediction:
    root = voc.parse(voc.decode(data, file, dialect)[0], file)
    version = root.findtext("curate_version", "")
    check_version(int(version) if version.isdecimal() else None, VERSION, file)
    boxes, candidates = (voc.read_boxes(root, file, dialect, _EXTRAS, tag) for tag in ("object", "candidate"))
    return Prediction(root.findtext("model", ""), voc.read_size(root), boxes, candidates)
