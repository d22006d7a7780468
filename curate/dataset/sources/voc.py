"""Importing a Pascal VOC folder."""

from collections import Counter
from functools import partial
from pathlib import Path

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress
from curate.dataset.folder import Dataset
from curate.dataset.layout import Frame
from curate.dataset.sources.delivery import Delivery, Incoming, Outcome
from curate.dataset.videos import frame_origins
from curate.formats.voc import Dialect
from curate.formats.voc_document import VocDocument


def open_voc(source: Dataset, own: str | None, progress: Progress) -> Delivery:
    delivery = Delivery("voc", source.settings, splits=source.splits, origins=frame_origins(source.root))
    frames = [f for f in source.frames.values() if not (own and str(f.image or f.annotation).startswith(own))]
    delivery.convert(partial(_from_voc, source.root, source.dialect), frames, progress)
    return delivery


def _from_voc(root: Path, dialect: Dialect, frame: Frame) -> Outcome:
    """The XML comes as it is, faults and all, so that `validate` can list them and `--fix` mend them."""
    unlabelled = Incoming(frame.id, frame.image and f"{root}/{frame.image}", None, Counter())
    if frame.annotation is None:
        return unlabelled, None
    try:
        document = VocDocument.read(root / frame.annotation, dialect)
        xml = document.to_bytes(utf8=dialect.encoding is not None)
        return unlabelled._replace(xml=xml, counts=Counter(document.names)), None
    except CurateError as error:
        return unlabelled if frame.image else None, Finding.from_error("xml-unreadable", error)
