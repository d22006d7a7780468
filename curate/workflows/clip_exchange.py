"""Bringing DAiSEE's CSV into a dataset, and writing it."""

from collections import defaultdict
from pathlib import Path

from curate.core.errors import CurateError
from curate.core.files import write_atomic
from curate.core.findings import Finding
from curate.core.progress import Progress
from curate.core.spelling import choose_from
from curate.dataset import Dataset
from curate.dataset.clips import Clip, ClipLabel, ClipLabels, levels_of, open_labels, read_seats
from curate.dataset.lesson_files import CLIPS, VideoNames, vouched_name, vouched_videos
from curate.dataset.videos import read_videos
from curate.formats import daisee


def level_number(dataset: Dataset, video: str, label: ClipLabel, levels: list[str]) -> int:
    if label.level not in levels:
        help = f"restore the list that it was labelled with, or {choose_from(label.level, levels)}"
        raise CurateError(
            f'"{label.level}" is none of the levels', help, dataset.root / vouched_name(CLIPS, video)
        )
    return levels.index(label.level)


def read_rated(dataset: Dataset, path: Path) -> tuple[dict[str, ClipLabels], list[Finding]]:
    """A CSV's levels by video. A row names one of our clips, or else a whole video."""
    levels = levels_of(dataset.settings)
    names = VideoNames(read_videos(dataset.root), vouched_videos(dataset.root, CLIPS))
    videos: dict[str, ClipLabels] = defaultdict(ClipLabels)
    skipped = []
    for row in daisee.read_daisee(path, levels):
        clip = Clip.from_id(row.clip.removesuffix(".mp4"))
        name = names.find(clip.video if clip else row.clip, path)
        label = ClipLabel(levels[row.level], others=row.others, imported_as=None if clip else row.clip)
        if name in names.withdrawn:
            message = f'"{name}" was withdrawn, and is left out'
            skipped.append(Finding("video-withdrawn", "warning", str(path), row.line, message))
        elif clip:
            videos[name].clips[clip._replace(video=name).id] = label
        elif (other := videos[name].whole_video) and other.level != label.level:
            message = f'"{other.imported_as}" and "{row.clip}" both stand for the video "{name}"'
            raise CurateError(message, "rename or remove one", path, row.line)
        else:
            videos[name].whole_video = label
    return dict(videos), skipped


def import_labels(dataset: Dataset, path: Path, progress: Progress) -> tuple[dict[str, int], list[Finding]]:
    """Store a CSV's levels as one undoable change, and count them by video. No label is replaced."""
    videos, skipped = read_rated(dataset, path)
    counts = {}
    with dataset.change("clips --import", progress) as change:
        for name, new in videos.items():
            file = open_labels(dataset.root, name)
            old = file.value
            pairs = {id: (old.clips.get(id), label) for id, label in new.clips.items()}
            if new.whole_video:
                pairs[name] = old.whole_video, new.whole_video
            clashes = [(id, a, b) for id, (a, b) in pairs.items() if a and a.level != b.level]
            for id, kept, refused in clashes:
                message = f'"{id}" is "{kept.level}" already, which is kept in place of "{refused.level}"'
                help = "change it in `curate review --task clips`"
                skipped.append(Finding("label-exists", "error", file.name, None, message, help))
            counts[name] = len(pairs) - len(clashes)
            seats = old.seats | read_seats(dataset.root, name)
            file.save(change, ClipLabels(new.clips | old.clips, old.whole_video or new.whole_video, seats))
    return counts, skipped


def export_labels(dataset: Dataset, path: Path, videos: list[str]) -> dict[str, int]:
    """Write the videos' vouched levels, and count them by video."""
    levels, rows, counts = levels_of(dataset.settings), [], {}
    for name in videos:
        labels = open_labels(dataset.root, name).value
        named = {f"{id}.mp4": label for id, label in sorted(labels.clips.items())}
        if labels.whole_video:
            named[labels.whole_video.imported_as or name] = labels.whole_video
        rows += [daisee.Row(id, level_number(dataset, name, x, levels), x.others) for id, x in named.items()]
        counts[name] = len(named)
    if not rows:
        raise CurateError(
            "no clip is labelled yet", "label some in `curate review --task clips`", dataset.root
        )
    write_atomic(path, daisee.encode_daisee(rows))
    return counts
