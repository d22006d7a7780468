"""`curate setup`: everything that other commands would download, fetched now into one folder."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.home import home
from curate.core.progress import Progress, silent
from curate.models import stock
from curate.models.classifier import CropDescriber
from curate.models.learned import BACKBONES
from curate.models.weights import fetch
from curate.reviewing.database import fetch_mongod


class Part(msgspec.Struct):
    name: str
    used_by: str
    path: str


class SetupResult(msgspec.Struct):
    folder: str
    """Copy it to an offline machine, and set CURATE_HOME to the copy."""
    size_bytes: int
    parts: list[Part]
    skipped: list[Finding]
    """The parts that could not be fetched."""


def setup(*, progress: Progress = silent) -> SetupResult:
    """Fetch the weights and the database that are missing, and convert the models for the CPU."""

    def stock_detector() -> Path:
        weights = fetch(stock.REPOSITORY, progress)
        stock.StockDetector(progress)
        return weights

    def backbones() -> Path:
        folders = [fetch(name, progress) for name in BACKBONES]
        CropDescriber(progress)
        return folders[0].parent

    def database() -> Path:
        progress("Fetching MongoDB", 0, 0)
        return fetch_mongod()

    steps: list[tuple[str, str, Callable[[], Path]]] = [
        (stock.REPOSITORY, "prelabel", stock_detector),
        (", ".join(BACKBONES), "train", backbones),
        ("MongoDB", "review", database),
    ]
    parts, errors = [], {}
    for name, used_by, step in steps:
        try:
            parts.append(Part(name, used_by, str(step())))
        except CurateError as error:
            errors[name] = error
    if not parts:
        raise next(iter(errors.values()))
    size = sum(path.lstat().st_size for path in home().rglob("*") if not path.is_dir())
    skipped = [Finding.from_error("not-fetched", error, name) for name, error in errors.items()]
    return SetupResult(str(home()), size, parts, skipped)
