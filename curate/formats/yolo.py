"""YOLO text labels: a line a box, with its class number, centre, width and height as shares of the image."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from curate.core import limits
from curate.core.boxes import Boxes
from curate.core.errors import CurateError
from curate.core.files import read_text
from curate.core.geometry import Array, centres, sizes
from curate.formats.voc import to_numbers

_FURTHEST_SHARE = 1.5


def read_data_yaml(path: Path, encoding: str | None) -> tuple[dict[int, str], dict[str, list[str]]]:
    """The class names by number, and the folders or list files that each of train, val and test names."""
    help = "it needs `names: [first, second]`"
    try:
        # The base loader keeps a class called `no` or `007` as the text that it is.
        data = yaml.load(read_text(path, limits.SETTINGS_BYTES, encoding), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = (
            error.problem_mark.line + 1
            if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
            else None
        )
        raise CurateError(
            f"the YAML is malformed: {getattr(error, 'problem', error)}", help, path, line
        ) from None
    listed = data.get("names") if isinstance(data, dict) else None
    names = dict(enumerate(listed)) if isinstance(listed, list) else listed
    if not (names and isinstance(names, dict)) or not all(
        str(number).isdecimal() and isinstance(name, str) for number, name in names.items()
    ):
        raise CurateError("it does not list the classes", help, path)
    places = {side: data.get(side) or [] for side in ("train", "val", "test")}
    return dict(sorted((int(number), name.strip()) for number, name in names.items())), {
        side: [p for p in (place if isinstance(place, list) else [place]) if isinstance(p, str)]
        for side, place in places.items()
    }


def read_labels(path: Path, names: Mapping[int, str], image_wh: tuple[float, float]) -> Boxes:
    """A line may end in a score, or hold a polygon, whose bounds are taken."""
    lines = read_text(path, limits.XML_BYTES).splitlines()
    rows = {
        number: words for number, line in enumerate(lines, 1) if (words := line.partition("#")[0].split())
    }
    if len(rows) > limits.BOXES_A_FRAME:
        raise CurateError(f"it has over {limits.BOXES_A_FRAME:,} boxes", "cut the picture into parts", path)
    numbers = iter(to_numbers([word for words in rows.values() for word in words]).tolist())
    xyxy, labels = [], []
    for line, words in rows.items():
        label, *values = (next(numbers) for _ in words)
        if not (len(values) in (4, 5) or (len(values) > 5 and len(values) % 2 == 0)) or np.isnan(
            label + sum(values)
        ):
            help = "write `class x_centre y_centre width height`, with spaces between and decimal points"
            raise CurateError(f'"{" ".join(words)[:60]}" is no YOLO box', help, path, line)
        if label not in names:
            help = f"the class list has the numbers {min(names)} to {max(names)}"
            raise CurateError(f"there is no class {words[0]}", help, path, line)
        if max(values[:4]) > _FURTHEST_SHARE:
            raise CurateError(
                "the numbers are over 1", "divide them by the picture's width and height", path, line
            )
        if len(values) <= 5:
            x, y, width, height = values[:4]
            xyxy.append((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
        else:
            xyxy.append((min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
        labels.append(names[int(label)])
    return Boxes.of(np.reshape(xyxy, (-1, 4)) * np.tile(image_wh, 2), labels)


def encode_labels(boxes: Boxes, image_wh: Array, numbers: Mapping[str, int]) -> bytes:
    centre, size = (centres(boxes.xyxy) / image_wh).round(7), sizes(boxes.xyxy) / image_wh
    # Rounding must not push an edge past the border: some trainers refuse that.
    size = np.floor(np.minimum(size, 2 * np.minimum(centre, 1 - centre)) * 1e7 - 0.01) / 1e7
    columns = (*centre.T.tolist(), *size.T.tolist())
    return "".join(
        map("{} {:.7f} {:.7f} {:.7f} {:.7f}\n".format, map(numbers.__getitem__, boxes.names), *columns)
    ).encode()


def encode_data_yaml(classes: Sequence[str], folders: Mapping[str, str]) -> bytes:
    """Without a `path` key, trainers look for the folders beside the file, wherever it is moved."""
    data = {**folders, "nc": len(classes), "names": list(classes)}
    return yaml.safe_dump(data, allow_unicode=True, sort_keys=False).encode()
