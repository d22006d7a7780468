"""`curate withdraw`: remove everything that came from one video, as when consent is revoked."""

from contextlib import ExitStack
from pathlib import Path

import msgspec

from curate.checks.pictures import find_copies
from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.core.spelling import choose_from
from curate.dataset import Dataset, lesson_files, suspects, videos
from curate.dataset.erasing import erase_frames, frame_files
from curate.dataset.writer import lock
from curate.models import cards
from curate.reviewing import drafts

# A command that is running could write one of the frames again.
_WRITING_COMMANDS = ("sample", "import", "prelabel", "train", "audit", "report", "segments", "clips")


class WithdrawResult(msgspec.Struct):
    video: str
    frames: int
    annotations: int
    files: list[str]
    """The pictures, annotations and predictions, relative to the dataset."""
    models: list[str]
    """The models that trained on any of the frames. They are not removed."""
    source: str | None
    """Where the video file was last seen. It is not removed."""
    dry_run: bool


def withdraw(
    dataset: str | Path, video: str | Path, *, dry_run: bool = False, progress: Progress = silent
) -> WithdrawResult:
    """Remove a video's frames, labels, earlier copies and caches for good. `video` is its name or file."""
    folder = Dataset(dataset, may_be_new=Path(dataset, videos.FOLDER).is_dir())
    record = _find_record(folder.root, str(video))
    ids = {frame.id for frame in record.frames}
    ids |= _stray_copies(folder, ids, progress)
    present = [folder.frames[id] for id in ids if id in folder.frames]
    models = folder.root / cards.MODELS
    result = WithdrawResult(
        video=record.name,
        frames=len(present),
        annotations=sum(frame.annotation is not None for frame in present),
        files=sorted(path.relative_to(folder.root).as_posix() for path in frame_files(folder, ids)),
        models=[card.id for card in cards.read_cards(models) if not ids.isdisjoint(card.frames)],
        source=record.path,
        dry_run=dry_run,
    )
    if dry_run:
        return result
    with ExitStack() as held:
        for command in _WRITING_COMMANDS:
            held.enter_context(folder.lock(command))
        drafts.forget_frames(folder.root, ids)
        held.enter_context(lock(folder.root))
        suspects.forget_frames(folder.root, ids)
        cards.forget_frames(models, ids)
        lesson_files.forget_video(folder.root, record.name)
        own_files = [videos.record_path(Path(), record.name).as_posix()]
        erase_frames(folder, ids, also=own_files + lesson_files.vouched_names(record.name))
        videos.withdraw_video(folder.root, record.name)
    return result


def _find_record(root: Path, video: str) -> videos.VideoRecord:
    records = videos.read_videos(root)
    for matches in (
        [record for record in records if record.name == video],
        [record for record in records if record.path == videos.printable(Path(video).resolve())],
        [
            record
            for record in records
            if video in (Path(record.path or "").name, Path(record.path or "").stem)
        ],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            help = f"name one of: {', '.join(record.name for record in matches)}"
            raise CurateError(f'{len(matches)} videos are called "{video}"', help, root)
    names = [record.name for record in records]
    help = choose_from(video, names) if names else "`curate import --pattern` gives frames their video"
    raise CurateError(f'there is no video "{video}"', help, root)


def _stray_copies(folder: Dataset, ids: set[str], progress: Progress) -> set[str]:
    """Frames of no known video whose picture is one of these."""
    copies, origins = find_copies(folder.image_paths(), progress), videos.frame_origins(folder.root)
    firsts = {copies.get(id, id) for id in ids}
    return {id for id in folder.frames if copies.get(id, id) in firsts and id not in origins}
