"""A dataset folder: its layout, settings, records and the one writer."""

from curate.dataset.folder import Dataset
from curate.dataset.layout import Frame

__all__ = ["Dataset", "Frame"]
