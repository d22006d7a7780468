"""Turn lesson videos into reviewed detection datasets.

Each command is a function of the same name here (`import_` for `import`). It returns a result and prints
nothing. The functions load on first use, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from curate.core.errors import CurateError

__all__ = [
    "CurateError",
    "anchors",
    "audit",
    "classes",
    "clips",
    "demo",
    "eval",
    "export",
    "import_",
    "prelabel",
    "report",
    "review",
    "sample",
    "segments",
    "setup",
    "split",
    "stats",
    "status",
    "train",
    "undo",
    "validate",
    "withdraw",
]

if TYPE_CHECKING:
    from curate.workflows.anchors import anchors
    from curate.workflows.audit import audit
    from curate.workflows.classes import classes
    from curate.workflows.clips import clips
    from curate.workflows.demo import demo
    from curate.workflows.eval import eval
    from curate.workflows.export import export
    from curate.workflows.import_ import import_
    from curate.workflows.prelabel import prelabel
    from curate.workflows.report import report
    from curate.workflows.review import review
    from curate.workflows.sample import sample
    from curate.workflows.segments import segments
    from curate.workflows.setup import setup
    from curate.workflows.split import split
    from curate.workflows.stats import stats
    from curate.workflows.status import status
    from curate.workflows.train import train
    from curate.workflows.undo import undo
    from curate.workflows.validate import validate
    from curate.workflows.withdraw import withdraw
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'curate' has no attribute {name!r}")
        return getattr(import_module(f"curate.workflows.{name}"), name)

    def __dir__() -> list[str]:
        return __all__
