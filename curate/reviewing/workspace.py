"""The FiftyOne datasets that a review is shown in: their fields, colours and saved views."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import json_util
from fiftyone.core.odm.views import SavedViewDocument
from fiftyone.core.utils import to_slug

from curate.reviewing.messages import VideoTask

NAME = "review"
NOTHING_SHOWN = "(nothing)"
"""The caption of reviewed time in which none of the classes happens."""
_VERSION = 1  # Of the documents' fields. A checkout of another version is made anew.
_LEAST_SURE_FRAMES = 250
_OWN_VIEW = "Made by curate review"
_UNCLASSIFIED_COLOUR = "#999999"
_OTHER_COLOUR = "#5c6b80"
_SEAT_COLOUR = "#e6194b"
_COLOURS = (
    *("#3cb44b", "#ff8c1a", "#4aa3ff", "#f032e6", "#ffe119"),
    *("#ff4d4d", "#42f4e4", "#a97bff", "#bfef45", "#ffb3c7"),
)


def class_colour(position: int) -> str:
    """The colour of the class at this position in the class list."""
    return _COLOURS[position % len(_COLOURS)]


def open_workspace() -> fo.Dataset:
    """The dataset left by the last review, or a new and empty one."""
    fo.delete_non_persistent_datasets()
    if fo.dataset_exists(NAME):
        if (workspace := fo.load_dataset(NAME)).info.get("version") == _VERSION:
            samples = workspace._sample_collection
            # A killed MongoDB keeps an old count until it validates, and the App believes that count.
            if samples.estimated_document_count() != samples.count_documents({}):
                samples.database.validate_collection(samples)
            return workspace
        workspace.delete()
    # Persistent only once it is complete, so that a start killed halfway is swept up above.
    workspace = fo.Dataset(NAME)
    workspace.media_type = "image"
    for name in ("frame", "video", "status"):
        workspace.add_sample_field(name, fo.StringField)
    for name in ("lowest_score", "suspicion"):
        workspace.add_sample_field(name, fo.FloatField)
    for name in ("findings", "conflicts"):
        workspace.add_sample_field(name, fo.ListField, subfield=fo.StringField)
    for name in ("boxes", "proposed"):
        workspace.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    workspace.add_sample_field("queue", fo.IntField)
    for name in ("frame", "queue", "lowest_score", "suspicion"):
        workspace.create_index(name)
    shown = ["boxes", "proposed", "status"]
    workspace.app_config.active_fields = fo.core.odm.ActiveFields(paths=shown)
    workspace.app_config.sidebar_groups = _sidebar(
        ["boxes", "proposed"], ["status", "video", "frame", "findings"]
    )
    workspace.info = {"version": _VERSION}
    workspace.persistent = True
    return workspace


def new_video_workspace(task: VideoTask, label_fields: Mapping[str, Any]) -> fo.Dataset:
    """An empty dataset for segments or clips. `label_fields` gives each one's type."""
    workspace = fo.Dataset(task.name, overwrite=True)
    workspace.media_type = "video"
    for name, kind in label_fields.items():
        workspace.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=kind)
    kinds = dict.fromkeys(("video", "status", "key", "stamp"), fo.StringField)
    for name, kind in (kinds | {"seat": fo.IntField, "queue": fo.FloatField}).items():
        workspace.add_sample_field(name, kind)
    colours = {name: class_colour(position) for position, name in enumerate(task.classes)}
    colours[NOTHING_SHOWN] = _UNCLASSIFIED_COLOUR
    config, paths = workspace.app_config, list(label_fields)
    fields = [_colour_by_value(path, "label", colours) for path in paths]
    config.color_scheme = fo.ColorScheme(color_by="value", color_pool=[_SEAT_COLOUR], fields=fields)
    config.active_fields = fo.core.odm.ActiveFields(paths=paths)
    config.sidebar_groups = _sidebar(paths, ["video", "seat", "status"])
    workspace.save()
    line = [("video", 1), ("queue", 1)] if task.name == "segments" else [("queue", 1), ("key", 1)]
    workspace.save_view("To review", workspace.match({"queue": {"$gte": 0}}).sort_by(line))
    workspace.save_view("All", workspace.sort_by([("video", 1), ("seat", 1), ("key", 1)]))
    return workspace


def _sidebar(labels: list[str], primitives: list[str]) -> list[fo.SidebarGroupDocument]:
    return [
        fo.SidebarGroupDocument(name="labels", paths=labels),
        fo.SidebarGroupDocument(name="primitives", paths=primitives),
        fo.SidebarGroupDocument(name="tags", paths=[], expanded=False),
        fo.SidebarGroupDocument(name="metadata", paths=[], expanded=False),
    ]


def set_classes(workspace: fo.Dataset, classes: Sequence[str], others: Sequence[str]) -> None:
    """Turn editing on for `classes`, colour them and save the views. `others` are shown grey."""
    boxes = {"type": "detections", "component": "dropdown", "classes": list(classes)}
    proposed = {"type": "detections", "component": "text", "read_only": True}
    workspace.set_label_schemas({"boxes": boxes, "proposed": proposed})
    workspace.active_label_schemas = ["boxes", "proposed"]
    colours = {name: class_colour(position) for position, name in enumerate(classes)}
    colours |= dict.fromkeys(others, _UNCLASSIFIED_COLOUR)
    workspace.app_config.color_scheme = fo.ColorScheme(
        color_by="value",
        color_pool=[_OTHER_COLOUR],
        opacity=0.9,
        fields=[
            _colour_by_value("boxes", "label", colours),
            _colour_by_value("proposed", "kind", {"fix": "#ffffff"}),
            _colour_by_value("status", None, {"accepted": "#2e8540", "unreadable": "#c62828"}),
        ],
    )
    _replace_views(workspace, _views([*classes, *others]))


def _colour_by_value(path: str, attribute: str | None, colours: dict[str, str]) -> dict[str, Any]:
    values = [{"value": value, "color": colour} for value, colour in colours.items()]
    return {"path": path, "colorByAttribute": attribute, "valueColors": values}


def _views(labels: Sequence[str]) -> dict[str, list[Any]]:
    views = {
        "To review": [fo.Match({"queue": {"$gte": 0}}), fo.SortBy("queue")],
        "All frames": [fo.SortBy("frame")],
        "Low confidence": [
            fo.Match({"lowest_score": {"$gte": 0}}),
            fo.SortBy("lowest_score"),
            fo.Limit(_LEAST_SURE_FRAMES),
            fo.ToPatches("boxes"),
            fo.Exists("boxes.confidence"),
            fo.SortBy("boxes.confidence"),
        ],
        "Suspects": [fo.Match({"suspicion": {"$gte": 0}}), fo.SortBy("suspicion", reverse=True)],
        "Validation findings": [fo.Exists("findings"), fo.SortBy("frame")],
        "Conflicts": [fo.Exists("conflicts"), fo.SortBy("frame")],
    }
    for number, label in enumerate(labels, 1):
        is_label = {"$eq": ["$$this.label", {"$literal": label}]}
        views[f"Crops {number}: {label}"] = [
            fo.FilterLabels("boxes", is_label),
            fo.ToPatches("boxes"),
        ]
    return views


def _replace_views(workspace: fo.Dataset, views: dict[str, list[Any]]) -> None:
    # `save_view` would build every grid of crops now; written as documents, they cost nothing
    # until they are opened.
    doc = workspace._doc
    theirs = []
    for view in doc.get_saved_views():
        if view.description == _OWN_VIEW or view.name in views:
            view.delete()
        else:
            theirs.append(view)
    now = datetime.now(UTC)
    ours = [
        SavedViewDocument(
            dataset_id=doc.id,
            name=name,
            slug=to_slug(name),
            description=_OWN_VIEW,
            view_stages=[json_util.dumps(stage._serialize(include_uuid=False)) for stage in stages],
            created_at=now,
            last_modified_at=now,
        )
        for name, stages in views.items()
    ]
    for view in ours:
        view.save(upsert=True)
    doc.saved_views = [*ours, *theirs]
    workspace.save()
