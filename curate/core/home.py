"""Where downloads and the files that ship with the package are."""

import os
from pathlib import Path


def home() -> Path:
    """The one folder for weights and the database: `CURATE_HOME`, else the user's cache folder."""
    if chosen := os.environ.get("CURATE_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("curate", appauthor=False)


def shipped(name: str) -> Path:
    """`schemas` or `sample_data`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
