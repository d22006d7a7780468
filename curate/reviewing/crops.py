"""Grids of crops. FiftyOne shows each from a copy of the boxes, which it does not keep up to date."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import fiftyone as fo
from bson import ObjectId
from pymongo import UpdateOne

from curate.reviewing.documents import Document

if TYPE_CHECKING:
    from pymongo.collection import Collection as MongoCollection

DELETED = "(deleted)"


class CropGrids:
    """A crop is a sample whose id is its box's. A grid goes by the name of its generated dataset."""

    def __init__(self) -> None:
        self._database = fo.core.odm.get_db_conn()
        self._stale = set(self._all())

    def _all(self) -> dict[str, "MongoCollection[Document]"]:
        generated = self._database.datasets.find({"sample_collection_name": {"$regex": r"^patches\."}})
        return {doc["name"]: self._database[doc["sample_collection_name"]] for doc in generated}

    def read(self, grid: str, ids: Collection[ObjectId]) -> list[Document]:
        crops = self._all().get(grid)
        return [] if crops is None else list(crops.find({"_id": {"$in": list(ids)}}))

    def update(self, boxes: Mapping[ObjectId, Document | None]) -> None:
        """Change crops where they are, so that nothing moves under the pointer. None: the box is gone."""
        gone = {"boxes.label": DELETED, "boxes.confidence": None}
        writes = [
            UpdateOne({"_id": id}, {"$set": {"boxes": box} if box else gone}) for id, box in boxes.items()
        ]
        for name, crops in self._all().items():
            crops.bulk_write(writes, ordered=False)
            self._stale.add(name)

    def mark_stale(self) -> None:
        self._stale.update(self._all())

    def drop_stale(self, shown: Collection[str | None]) -> None:
        """Drop the out-of-date grids that no tab shows. The next visit builds them again."""
        if unseen := self._stale.difference(shown):
            for name in unseen & self._all().keys():
                fo.delete_dataset(name)
            self._stale -= unseen
